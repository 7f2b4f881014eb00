"""A traceback as it reaches us: through launchers, terminals, notebooks, chats and forums."""

import json
import re
import textwrap

FRAME = re.compile(r' *File "(.+)", line (\d+), in (\S+)')


def each_line(template):
    return lambda text: "".join(
        template.format(n, line) for n, line in enumerate(text.splitlines())
    )


def last_line(text):
    return re.findall(r"^[\w.]*(?:Error|Exception): .*", text, re.M)[-1]


def notebook(text):
    header = (
        "-" * 70 + f"\n{last_line(text).partition(':')[0]}    Traceback (most recent call last)\n"
    )
    body = FRAME.sub(r"\nFile \1:\2, in \3(self, *args)", text.rpartition("call last):")[2])
    return header + "Cell In[3], line 1\n----> 1 main()\n" + body


def boxed(text):
    rows = ["╭" + "─" * 20 + " Traceback (most recent call last) " + "─" * 20 + "╮"]
    for frame in FRAME.findall(text):
        rows += [
            f"│ {each:70} │"
            for each in textwrap.wrap("{}:{} in {}".format(*frame), 70, break_on_hyphens=False)
        ]
        rows += [f"│ {'':70} │", f"│ {'❱ 12 │   call()':70} │"]
    return "\n".join([*rows, "╰" + "─" * 72 + "╯", *textwrap.wrap(last_line(text), 74), ""])


def wrapped_by_transformers(text):
    return (
        f"{text}\n\nThe above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\n'
        "RuntimeError: Failed to import transformers.trainer because of the following error "
        f"(look up to see its traceback):\n{last_line(text).partition(': ')[2]}\n"
    )


def on_windows(text):
    moved = re.sub(r"\S*venv/lib/python3.11/", '"C:/Program Files (x86)/Py/Lib/', text)
    return moved.replace("/", "\\").replace("\n", "\r\n")


def hard_wrapped(width):
    def wrap(text):
        rows = (e[n : n + width] for e in text.splitlines() for n in range(0, len(e) or 1, width))
        return "\n".join(each.rstrip() for each in rows)

    return wrap


def json_record(text):
    records = [{"level": "INFO", "message": "step 1"}, {"level": "ERROR", "exc_info": text}]
    return "".join(f"{json.dumps(each)}\n" for each in records)


def docker(text):
    return "".join(f"{json.dumps({'log': e, 'stream': 'stderr'})}\n" for e in text.splitlines(True))


def without_its_type(text):
    steps = "[INFO] step 1 of 99, loss 2.5\n" * 99
    return f"{steps}12:00:01 | ERROR | training failed: {last_line(text).partition(': ')[2]}\n"


FORMS = {
    "80 columns": hard_wrapped(80),
    "67 columns": hard_wrapped(67),
    "json": json_record,
    "docker": docker,
    "repr": lambda text: f"job ended with {text!r}\n",
    "plain": lambda text: text,
    "ranks": each_line("[rank1]: {1}\n[rank0]: step {0} done\n"),
    "two failing ranks": each_line("[rank0]: {1}\n[rank1]: {1}\n"),
    "times": each_line("2026-01-02T03:04:{0:02}.123Z {1}\n"),
    "logger": each_line("[2026-01-02 03:04:{0:02},123] [ERROR] [launch.py:325:run] {1}\n"),
    "colour": lambda text: re.sub(r"(\w+Error|\d+|File)", "\x1b[0;31m\\1\x1b[0m", text),
    "progress bars": each_line("\r 45%|████▌ | {0}/99 [00:01<00:02, 3.1it/s]{1}\n"),
    "rich": boxed,
    "notebook": notebook,
    "windows": on_windows,
    "quoted": each_line("> > {1}\n"),
    "unindented": lambda text: re.sub(r"^ +", "", text, flags=re.M),
    "one paragraph": lambda text: " ".join(text.split()),
    "markdown": lambda text: re.sub(r"__(\w+?)__", r"\1", text).replace("`", ""),
    "markdown bold": lambda text: re.sub(r"__(\w+?)__", r"**\1**", text),
    "chinese": lambda text: f"训练时报错如下\uff1a{text.rstrip()}请问怎么解决\uff1f\n谢谢",
    "wrapped": wrapped_by_transformers,
    "hint": lambda text: text.rstrip() + ". Did you mean: 'other'?\n",
}
# These lose what a commonplace error is told by.
LOSSY = {
    "no type": without_its_type,
    "last line": last_line,
    "python 3.9": lambda text: re.sub(r"\w+\.(\w+\(\) (got|takes))", r"\1", text),
    "wrapper only": lambda text: wrapped_by_transformers(text).rpartition("<module>\n")[2],
}

"""The command's sentences as a page says them: they name its controls, and no flags."""

import re

from markupsafe import Markup, escape

from hf_compat.answers import Caution
from hf_compat.rules.rule import Basis

BASES: dict[Basis, str] = {
    "observed": "seen in a run",
    "inferred": "inferred from runs of nearby releases",
    "source": "read from the source code",
    "declared": "declared, not run",
}
_CONTROLS = [
    (re.compile(pattern), words)
    for pattern, words in {
        r"To settle it, .*--run.*": "Only a run can settle it, and this page runs nothing.",
        r"Name yours with --variant": "Choose yours under Variant",
        r"--(python|variant|task|model)(?= (takes|does|needs))": r"The \1 field",
        r"--with\b": "Keep",
        r"`compat list models` shows .*": "The Model menu lists those that are known.",
        r", and try `compat check --run`": "",
        r"Only the command resolves ranges\.": "For exact versions, paste what pip freeze prints.",
        r"\bstdin:(\d+)": r"Line \1",
        r"\bscript\.(?:py|sh):(\d+)": r"Line \1",
        r"\bscript\.ipynb, cell (\d+):(\d+)": r"Cell \1, line \2",
        r"^(stdin|script\.\w+)\b": "The text",
        r"\bstdin\b": "the text",
        r": Expected (semicolon|end|package name|matching).*": ". A pin looks like trl==0.14.0.",
    }.items()
]
_FLAG = re.compile(r"(?<![\w-])(--(run|env|model|platform|extra|group|trust-remote-code)|-r)\b")


def for_the_page(text: str) -> str:
    """A sentence about a flag for which the page has no control is left out."""
    for pattern, words in _CONTROLS:
        text = pattern.sub(words, text)
    first, *rest = re.split(r"(?<=\.) (?=[A-Z`-])", text)
    is_advice = first.startswith(("`compat", "--"))
    return " ".join(([first] if not is_advice else []) + [e for e in rest if not _FLAG.search(e)])


def sentence(text: str) -> str:
    """It keeps a small first letter where a package's name may stand."""
    if re.match(r"(a|an|the|this|with|silently|seen|inferred|read|declared|some|your)\b,? ", text):
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def warning_text(warning: Caution) -> str:
    """The command puts a warning's id before its text, where it serves as the subject."""
    if warning.text.startswith("fails with"):
        return f"{'It' if warning.kind == 'hazard' else warning.id} {warning.text}"
    return warning.text


def with_code(text: str) -> Markup:
    """Backticks become code, and all else stays text."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))

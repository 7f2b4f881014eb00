"""A rehearsal for a terminal, as Markdown, and as one HTML page."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hf_compat.formats import layout
from hf_compat.formats.layout import code, fenced, part, plain, printable, section
from hf_compat.rehearsal.api import Rehearsal
from hf_compat.rehearsal.compare import Difference
from hf_compat.rehearsal.record import Record, Row

_MAIN = ("transformers", "trl", "peft", "datasets", "accelerate", "deepspeed", "torch")
_SETTINGS = (
    *("learning_rate", "lr_scheduler_type", "per_device_train_batch_size"),
    *("gradient_accumulation_steps", "max_length", "max_seq_length", "packing", "bf16", "fp16"),
    *(
        "optimizer.class",
        "optimizer.lr",
        "optimizer.weight_decay",
        "adapter.r",
        "adapter.lora_alpha",
    ),
)
_PIECE = 160  # characters of each piece of a row, in a terminal


def heading(answer: Rehearsal) -> str:
    if answer.verdict == "untested":
        said = (
            "it could not be compared"
            if answer.record.steps and answer.baseline and not answer.record.exit_code
            else "it could not be rehearsed"
        )
    elif answer.findings:
        said = "it fails"
    elif answer.baseline:
        said = "it trains differently" if answer.verdict == "broken" else "it trains the same"
    else:
        said = "it trains"
    return f"{answer.verdict}: {said}, on a CPU with a tiny model"


def _versions(record: Record) -> str:
    return ", ".join(f"{e} {record.versions[e]}" for e in _MAIN if e in record.versions)


def _change(each: Difference) -> list[str]:
    place = f" ({each.location})" if each.location else ""
    return [f"{each.kind}{place}", f"  before: {each.old}", f"  now:    {each.new}"]


def _marked(row: Row) -> str:
    def short(text: str) -> str:
        text = text if len(text) <= _PIECE else f"{text[: _PIECE // 2]} ... {text[-_PIECE // 2 :]}"
        return text.replace("\n", "\\n")

    return "".join(f"[[{short(text)}]]" if counts else short(text) for counts, text in row.text[:8])


def _rows(record: Record) -> str:
    kept, loaded = record.trained_rows, record.loaded_rows
    if kept is None:
        return f"{len(record.rows)} reached the model in these steps." if record.rows else ""
    words = f"{kept} kept, {record.cut_rows} of them cut at the longest length"
    if loaded and loaded > kept:
        words += (
            f". Of the {loaded} in the sample, {loaded - kept} were dropped, packed or held out"
        )
    unlabelled = sum(each.labels is not None and not each.labelled for each in record.rows)
    return f"{words}." + (f" {unlabelled} carry no loss at all." if unlabelled else "")


def facts(record: Record, verbose: bool = False) -> dict[str, str]:
    trained, settings = sum(record.trainable.values()), record.settings
    names = sorted(settings) if verbose else (e for e in _SETTINGS if settings.get(e) is not None)
    dtypes = ", ".join(f"{kind} in {dtype}" for kind, dtype in record.dtypes.items())
    losses = ("not finite" if e.loss is None else f"{e.loss:.4g}" for e in record.steps)
    saved = (f"{each.folder} ({each.tensors} tensors)" for each in record.saved if not each.problem)
    found = {
        "Rows": _rows(record),
        "Trainable": f"{trained:,} of {record.weights:,} weights; {dtypes}" if trained else "",
        "Settings": ", ".join(f"{name}={settings[name]}" for name in names),
        "Loss": ", ".join(losses),
        "Saved": ", ".join(saved),
        "Versions": f"{_versions(record)}; Python {record.python}",
        "Took": f"{record.seconds:.0f} s and {record.memory / 1e9:.1f} GB",
    }
    return {label: text for label, text in found.items() if text}


def _brought_by(releases: Sequence[str]) -> list[str]:
    return [f"one of {', '.join(releases)}"] if len(releases) > 1 else list(releases)


def text(answer: Rehearsal, verbose: bool = False) -> str:
    record, changes = answer.record, answer.changes
    minor = [f"{each.old} -> {each.new}" for each in changes if not each.matters]
    shown = minor if verbose else minor[:4]
    lines = [heading(answer), "", *section("Why", filter(None, [answer.obstacle]))]
    lines += section("Findings", layout.findings(answer.findings, verbose))
    lines += section("Changes", [line for e in changes if e.matters for line in _change(e)])
    lines += section("Brought by", _brought_by(answer.brought_by))
    lines += section("No matter", [*shown, *layout.more(len(minor) - len(shown))])
    if answer.baseline:
        lines += section("Row before", map(_marked, answer.baseline.rows[:1]))
    legend = (
        ["The loss is on what stands in [[ ]]."] if any(e.labelled for e in record.rows) else []
    )
    lines += section("A row", [*map(_marked, record.rows[:1]), *legend])
    for label, words in facts(record, verbose).items():
        lines += section(label, [words])
    lines += section("Before", [_versions(answer.baseline)] if answer.baseline else [])
    lines += section("Replaced", (f"{each.what}: {each.by}" for each in answer.replaced))
    lines += section("Note", answer.notes)
    if verbose:
        lines += ["", printable(record.output)]
    elif record.exit_code or record.error:
        lines += section("Output", ["-v shows the end of the command's output."])
    return "\n".join(lines) + "\n"


def markdown(answer: Rehearsal) -> str:
    blocks = [f"### compat rehearse: {heading(answer)}", code(shlex.join(answer.command))]
    blocks += [plain(answer.obstacle)] if answer.obstacle else []
    found = (
        f"{code(str(e.location or 'the command'))}: {code(e.error)} {plain(e.summary)}"
        for e in answer.findings
    )
    blocks += part("Findings", list(found))
    for title, matters in (("Changes that matter", True), ("Other changes", False)):
        changes = (each for each in answer.changes if each.matters == matters)
        blocks += part(title, [f"{e.kind}: {code(e.old)} became {code(e.new)}" for e in changes])
    blocks += part("Brought by", list(map(plain, _brought_by(answer.brought_by))))
    blocks += [fenced([_marked(each)], "text") for each in answer.record.rows[:1]]
    blocks += part("The run", [f"{k}: {plain(each)}" for k, each in facts(answer.record).items()])
    blocks += part("Replaced", [f"{code(e.what)}: {plain(e.by)}" for e in answer.replaced])
    return "\n\n".join([*blocks, *map(plain, answer.notes)]) + "\n"


def html(answer: Rehearsal) -> str:
    import jinja2

    page = Path(__file__).with_name("rehearsal.html").read_text(encoding="utf-8")
    runs = (
        {"Before": answer.baseline, "Now": answer.record}
        if answer.baseline
        else {"The run": answer.record}
    )
    rendered = jinja2.Template(page, autoescape=True, trim_blocks=True).render(
        answer=answer,
        heading=heading(answer),
        command=shlex.join(answer.command),
        runs=runs,
        facts=facts,
    )
    return printable(rendered)

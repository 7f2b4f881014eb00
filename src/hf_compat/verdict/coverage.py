"""What an answer does not cover."""

from hf_compat.answers import Question
from hf_compat.catalog.checklist import Checklist
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.assessment import Assessment

_DEVICE_GAPS = {
    "cpu": "GPUs (flash-attn, CUDA kernels, NCCL), half precision, quantisation and full-size "
    "weights: the probes ran tiny float32 models on a CPU.",
    "cuda": "flash-attn, half precision, quantisation and full-size weights: the probes ran tiny "
    "float32 models.",
}


def not_covered(
    known: Evidence, question: Question, listed: Checklist, chosen: Assessment | None
) -> tuple[str, ...]:
    catalog = known.catalog
    asked = catalog.models[question.model]
    probed = catalog.models[catalog.probed_as(question.model)]
    gaps = _DEVICE_GAPS[known.device]
    if any(catalog.probes[check.probe].quantises for check in listed.required):
        gaps = gaps.replace(", quantisation", "")
    notes = [gaps, *listed.not_covered]
    if not any(check.model for check in listed.required):
        notes.append(f"{question.model} itself: no probe of {', '.join(question.tasks)} loads it.")
    else:
        notes += probed.not_covered
        if asked.stand_in:
            notes.append(
                f"{question.model}'s own code: a stand-in ran ({asked.stand_in.ran}). To probe it, "
                "give --model FOLDER --trust-remote-code --run."
            )
        if not probed.fixture.get("reference"):
            notes.append("An independent reference: logits were compared with the library's own.")
    if question.variant:
        notes.append(f"Variants other than {question.variant}.")
    if len(question.tasks) > 1:
        notes.append("The tasks combined in one run: each ran by itself.")
    if chosen:
        touched = {name for each in chosen.passes for name in each.touched.split()}
        versions = chosen.measured.versions
        if absent := [name for name in catalog.packages if name in touched - versions.keys()]:
            notes.append(f"Adding {', '.join(absent)}: the libraries look for them.")
        if unused := [
            name for name in known.tracked(chosen.measured, "axis") if name not in touched
        ]:
            notes.append(f"Using {', '.join(unused)}: pinned, but not part of this question.")
    return tuple(notes)

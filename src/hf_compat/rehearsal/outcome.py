"""Whether a rehearsal trained. What the rehearsal itself caused never counts against the code."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hf_compat.answers import Finding, Location, Verdict
from hf_compat.catalog.reviving import distributions_of
from hf_compat.rehearsal.record import LEFT_OUT, Record

_UNSHARDED = "it uses a part of DeepSpeed or FSDP that the rehearsal does not stand in for"
_IN_SHARDING = re.compile("/distributed/fsdp/|-packages/deepspeed/(runtime|comm|ops)/")
_TOO_FEW_ROWS = (
    r"out of bounds for size|Sample larger than population|larger sample|Sum of input lengths"
    r"|num_samples=0|resulting train set will be empty|increase `total_step`|^StopIteration"
)
_OF_THE_SIZE = (
    r"size mismatch|shapes? .*(invalid|cannot be|do(es)? not match)|must match the (existing )?size"
    r"|Sizes of tensors must match|index \d+ is out of range|Embedding.*divisible"
    r"|^(Value|Assertion)Error.*\b((in|out)_features|hidden.size|dimensions|the base layer)\b"
)
# By a pattern in the error, why it says nothing of the real run.
_OF_THE_REHEARSAL = {
    r"\b(CUDA|cuda|NVIDIA|GPUs?|gpu|NCCL|nccl|MPS|XPU|[Tt]riton|accelerator device)\b"
    r"|'(Half|BFloat16)'|[Ff]lash.?[Aa]tt|vLLM|[Ll]iger"
    r"|No module named '(xformers|apex|vllm|unsloth|transformer_engine|mamba_ssm)": (
        "it needs a GPU in a way that the rehearsal does not stand in for"
    ),
    r"deepspeed|ds_id|[Zz]e[Rr][Oo].?(3|stage)|FSDP|fsdp|FullySharded": _UNSHARDED,
    _OF_THE_SIZE: "its sizes do not fit, which the tiny model may have caused",
    r"^AssertionError.*\b(b?float|fp|bf)16\b": "it insists on half precision, which was replaced",
    r"error: (the following arguments are required|argument \S+ (expected|invalid \w+ ?\w*:))": (
        "the command lacks an argument that the script needs"
    ),
    _TOO_FEW_ROWS: "it needs more rows than the sample has",
    r"^FileNotFoundError|No such file or directory": "a file that it reads is not on this machine",
    r"a rehearsal may|Read-only file system": "it tried something that a rehearsal does not allow",
    r"^(\w*(Connection|HTTP|Offline|Timeout|URL|gai)\w*|GatedRepo\w*|\w*NotFoundError: \d{3}"
    r"|Local(Token|Entry)NotFoundError)|Max retries exceeded|couldn't connect to": (
        "it needs the network or an account"
    ),
    r"^(MemoryError|EOFError)|can't allocate memory|No space left": "this machine could not run it",
}
_OF_AN_EMPTY_LOOP = ("ZeroDivisionError", "StopIteration", "UnboundLocalError", "AssertionError")
_OF_A_MODELS_FILES = re.compile(
    r"chat.template|[Tt]arget modules?.* not found|No modules were targeted"
    r"|Unrecognized configuration class|index out of range in self"
)
_OF_DTYPES = re.compile(
    r"^RuntimeError.*\b[Ff]loat\b.*(BFloat16|Half)|(BFloat16|Half).*\b[Ff]loat\b"
)
_OF_COLUMNS = re.compile(r"^KeyError|[Cc]olumn|indices must be integers")
# A name that a library lacks is missing beside a GPU too, whatever it is called.
_OF_A_NAME = re.compile(r"ImportError: cannot import name '\w+' from '(transformers|trl|peft)\b")
_OF_SIZES = re.compile(r"shape|size|^(Index|Assertion)Error")
_OF_RANKS = re.compile(
    r"[Gg]loo|process group|[Dd]istributed|DDP|Connection (closed|reset)|FileExists"
)


class Outcome(NamedTuple):
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    obstacle: str = ""  # why it could not be rehearsed


def outcome_of(record: Record, cause_of: Callable[[str], tuple[str, tuple[str, ...]]]) -> Outcome:
    """`cause_of` explains a log, in a sentence and with the packages to blame."""
    if record.stopped:
        return Outcome("untested", obstacle=f"It was stopped, as {record.stopped}.")
    # A pipe into tee hides the exit code of a crash.
    if record.exit_code or record.error:
        error = record.error.error if record.error else last_words(record)
        if obstacle := _obstacle(record, error):
            return Outcome("untested", obstacle=obstacle)
        # With no error in the output, a warning in it would pass for the cause.
        log = record.output if _printed_error(record) else error
        summary, packages = cause_of(record.error.traceback if record.error else log)
        place = record.error.place if record.error else None
        return Outcome("broken", (_finding("crash", error, place, summary, packages),))
    if findings := tuple(_faults(record)):
        return Outcome("broken", findings)
    if not record.steps:
        hint = " A batch may take more rows than the sample has." if record.loaded_rows else ""
        return Outcome("untested", obstacle=f"It ended without one step of an optimizer.{hint}")
    return Outcome("verified")


def may_be_the_ranks(record: Record) -> bool:
    """Whether one process might get further than two did."""
    text = record.error.traceback[-1000:] if record.error else last_words(record)
    has_failed = bool(record.exit_code or record.error)
    return record.ranks > 1 and (
        _is_too_large(record) or (has_failed and bool(_OF_RANKS.search(text)))
    )


def may_be_the_batches(record: Record) -> bool:
    """Trainers' batches are small already, and they record their settings."""
    return _is_too_large(record) and record.ranks < 2 and not record.settings


def may_be_the_sample(record: Record) -> bool:
    """Whether more rows might get further, as where one batch of a loop takes more than it has."""
    if record.stopped or record.obstacle or not any("rows)" in e.what for e in record.replaced):
        return False
    error = record.error.error if record.error else ""
    is_unfilled = not record.steps and (not error or error.startswith(_OF_AN_EMPTY_LOOP))
    return is_unfilled or bool(re.search(_TOO_FEW_ROWS, error))


def may_be_the_size(record: Record) -> bool:
    """Whether a larger model might get further, as where an adapter's rank is above its width."""
    has_a_stand_in = any(each.by.startswith("a tiny model") for each in record.replaced)
    is_early = has_a_stand_in and not (record.steps or record.obstacle)
    return is_early and bool(record.error and re.search(_OF_THE_SIZE, record.error.error))


def last_words(record: Record) -> str:
    last = next(reversed(_last_lines(record)), "no output")
    return _printed_error(record) or f"It exited with {record.exit_code}: {last}"


def _printed_error(record: Record) -> str:
    """The code may have printed an error that it caught."""
    lines = reversed(_last_lines(record))
    return next((each for each in lines if re.match(r"[\w.]+(Error|Exception)\b", each)), "")


def _last_lines(record: Record) -> list[str]:
    return [each for each in record.output.splitlines() if each.strip()][-30:]


def _is_too_large(record: Record) -> bool:
    return "--memory" in record.stopped


def _obstacle(record: Record, error: str) -> str:
    seen = record.error
    where = f" at {seen.place}" if seen and seen.place else ""
    if record.obstacle:
        return f"It stopped{where}: {record.obstacle}"
    if _OF_A_NAME.match(error):
        return ""
    reasons = (words for pattern, words in _OF_THE_REHEARSAL.items() if re.search(pattern, error))
    if (module := re.search(r"No module named '(\w+)", error)) and _was_left_out(module[1], record):
        reason = "it needs a package that the rehearsal could not install"
    elif record.has_other_data and _OF_COLUMNS.search(error):
        reason = "the data that stands in may lack a column that it reads"
    elif record.substituted and _OF_A_MODELS_FILES.search(error):
        reason = "the model that stands in may be of another kind"
    elif _OF_DTYPES.search(error) and any(
        each.by.startswith("float32") for each in record.replaced
    ):
        reason = "it mixes half precision with the float32 that stands in for it"
    elif "group has not been init" in error and any(e.by == "one process" for e in record.replaced):
        reason = "it needs the process group of a launcher, for which one process stands in"
    elif "Attention mask should be" in error and any("flash" in e.what for e in record.replaced):
        reason = "plain attention, which stands in for flash-attn, checks what that does not"
    elif _OF_SIZES.search(error) and any(e.what == "a loop's batches" for e in record.replaced):
        reason = "its batches were cut to fit in memory, which it may not allow for"
    elif seen and _IN_SHARDING.search(seen.traceback):
        reason = _UNSHARDED
    elif not seen and record.exit_code in (126, 127):
        reason = "a program that it starts is not on this machine"
    elif not seen and record.exit_code in (-9, 137):
        reason = "the system killed it"
    elif not (reason := next(reasons, "")):
        return ""
    return f"It stopped{where}: {reason}. {' '.join(error.split())[:400]}"


def _was_left_out(module: str, record: Record) -> bool:
    names = {module.lower().replace("_", "-"), *distributions_of(module)}
    return any(each.what in names and each.by == LEFT_OUT for each in record.replaced)


def _faults(record: Record) -> Iterator[Finding]:
    steps, place = record.steps, record.places.get("step")
    labels = [each for each in record.rows if each.labels is not None]
    if labels and not any(each.labelled for each in labels):
        yield _finding("no-labels", "No token of any row carries loss.", place)
    elif any(None in (each.loss, each.gradient, each.update) for each in steps):
        yield _finding("not-finite", "The loss or its gradient is not a finite number.", place)
    elif steps and not any(each.update and each.gradient for each in steps) and _can_learn(record):
        yield _finding("nothing-learned", f"No weight was trained in {len(steps)} steps.", place)
    for each in record.saved:
        if each.problem:
            words = f"{each.folder} was saved, and {each.problem}."
            yield _finding("bad-save", words, each.place)


def _can_learn(record: Record) -> bool:
    """A tiny model earns the same reward for every answer, which leaves no gradient."""
    is_rewarded = "num_generations" in record.settings or "kl_coef" in record.settings
    has_a_rate = any(each.rate for each in record.steps)
    return not (is_rewarded and has_a_rate)


def _finding(
    name: str, error: str, place: Location | None, summary: str = "", packages: tuple[str, ...] = ()
) -> Finding:
    return Finding(name, packages, error, "observed", "the rehearsal", (), summary, place)

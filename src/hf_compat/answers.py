"""Questions and their answers. The answers' field names are the JSON keys, which only ever grow."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct, field, to_builtins
from packaging.specifiers import SpecifierSet

from hf_compat.catalog.schema import Remedy
from hf_compat.environment import Place
from hf_compat.rules.rule import Basis, Rule
from hf_compat.store.records import Device, Observation, Outcome

Verdict = Literal["verified", "broken", "untested"]
Outlook = Literal["likely", "unknown"]
Accept = Literal["likely"]
EXIT_CODES: dict[Verdict, int] = {"verified": 0, "broken": 1, "untested": 3}


def exit_code(verdict: Verdict, outlook: Outlook | None, accept: Accept | None) -> int:
    return 0 if accept and outlook == accept else EXIT_CODES[verdict]


def as_document(answer: object) -> dict[str, Any]:
    return {"schema": 1, **to_builtins(answer)}


class Question(Struct, frozen=True):
    model: str
    tasks: tuple[str, ...]
    variant: str | None
    framework: str | None
    constraints: dict[str, SpecifierSet]
    python: str
    python_is_fixed: bool
    platform: str


class Location(Struct, frozen=True, omit_defaults=True):
    """In the user's own code."""

    file: str
    line: int
    cell: int | None = None  # in a notebook, `line` counts within it

    def __str__(self) -> str:
        return f"{self.file}{f', cell {self.cell}' if self.cell else ''}:{self.line}"


class Edit(Struct, frozen=True, omit_defaults=True):
    file: str
    line: int
    old: str  # the whole line
    new: str  # with every change that the line needs; it may be two lines, or empty
    cell: int | None = None


class Change(Struct, frozen=True):
    old: str | None = field(name="from")
    new: str | None = field(name="to")


class Finding(Struct, frozen=True):
    id: str
    packages: tuple[str, ...]  # the culprits; for one stack's failure, those involved
    error: str
    basis: Basis
    where: str  # the probes and versions concerned, in words
    stacks: tuple[str, ...] = ()
    summary: str = ""
    location: Location | None = None
    suspects: tuple[str, ...] = ()  # no run has cleared them, and none has blamed them
    citations: tuple[str, ...] = ()  # each side's release, file and line


class Left(Struct, frozen=True):
    """One cause that a person must mend. Its lines count in the rewritten files."""

    id: str
    summary: str
    location: Location | None  # the first
    locations: tuple[Location, ...]


class CodeSummary(Struct, frozen=True):
    """How far the user's own code was looked into."""

    ran: bool
    uses: int  # of the libraries
    unchecked: int  # of those uses


class Caution(Struct, frozen=True):
    id: str
    kind: Literal["fault", "not-run", "hazard", "yanked", "unsupported", "ignored"]
    text: str
    error: str = ""
    basis: Basis | None = None
    location: Location | None = None
    concerns_code: bool | None = None  # for a hazard, once the user's code has been read


class Advice(Struct, frozen=True):
    id: str
    text: str


class EvidenceRow(Struct, frozen=True):
    stack: str
    probe: str
    model: str
    variant: str
    outcome: Outcome
    device: Device
    date: date


class WhyNotNewer(Struct, frozen=True):
    text: str
    version: str | None = None
    error: str | None = None
    stack: str | None = None


class Move(Struct, frozen=True):
    package: str  # empty where the whole lock moved to another day
    old: str | None = field(name="from")
    new: str | None = field(name="to")
    reason: str


class EntryVerdict(Struct, frozen=True):
    command: str
    where: str
    served: bool  # nothing that it reaches is known to fail on the lock
    reason: str


class Revival(Struct, frozen=True):
    day: date
    entry_points: tuple[EntryVerdict, ...]  # the lock was made for the first
    moves: tuple[Move, ...]
    added: dict[str, str]  # by each package that the project does not declare, why
    built: tuple[str, ...]  # these need a compiler or a GPU, and are installed last


class Resolution(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    model: str
    variant: str | None
    tasks: tuple[str, ...]
    framework: str | None
    python: str  # the one to use
    platform: str
    notes: tuple[str, ...] = ()
    stack: str | None = None  # the id of the stack that passed
    pins: dict[str, str] = {}  # the tracked packages; empty if there is nothing to offer
    lock: tuple[str, ...] = ()  # as name==version; with `left_to_torch`, the whole lock
    left_to_torch: tuple[str, ...] = ()
    install: str | None = None  # a shell line
    env: dict[str, str] = {}  # variables to set
    overrides: tuple[str, ...] = ()  # pins to force past declared bounds
    advice: tuple[Advice, ...] = ()  # the remedies for pitfalls
    warnings: tuple[Caution, ...] = ()
    findings: tuple[Finding, ...] = ()
    why_not_newer: WhyNotNewer | None = None
    first_working: dict[str, str] = {}  # where old releases predate the model or task
    evidence: tuple[EvidenceRow, ...] = ()
    not_covered: tuple[str, ...] = ()
    staleness: str = ""  # a sentence, if the evidence is old
    outlook: Outlook | None = None  # only if untested
    outlook_reason: str = ""
    held_back: tuple[Finding, ...] = ()  # the user's lines that newer releases would break
    stack_verdict: Verdict = "untested"  # on the versions alone, without the user's code
    code: CodeSummary | None = None
    cuda: str | None = None  # the build that --cuda chose
    requested: dict[str, str] = {}  # what the lock was made from: a version, a range or nothing
    project: Revival | None = None  # under --project


class Fix(Struct, frozen=True):
    changes: dict[str, Change]
    verdict: Verdict
    install: str
    outlook: Outlook | None = None
    edits: tuple[Edit, ...] = ()
    stack_verdict: Verdict = "untested"
    left_by_edits: tuple[str, ...] = ()  # ids of the findings that the edits do not mend


class Baseline(Struct, frozen=True):
    verdict: Verdict
    changes: dict[str, Change]
    regressions: tuple[Finding, ...]
    mended: tuple[Finding, ...]
    already_broken: tuple[Finding, ...]


class Checked(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    exit_code: int  # a baseline, --accept and --allow-untested change it
    model: str
    variant: str | None
    tasks: tuple[str, ...]
    framework: str | None
    python: str
    platform: str
    source: str  # what was read
    versions: dict[str, str]  # of the tracked packages
    unknown: tuple[str, ...]  # tracked packages whose version the input leaves open
    places: dict[str, Place]  # where each version is written
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[Caution, ...]
    variants: dict[str, Verdict]  # where the model's variants disagree
    fix: Fix | None
    baseline: Baseline | None
    stack: str | None
    env: dict[str, str]
    advice: tuple[Advice, ...]
    evidence: tuple[EvidenceRow, ...]
    not_covered: tuple[str, ...]
    staleness: str = ""
    outlook: Outlook | None = None
    outlook_reason: str = ""
    code_read: tuple[str, ...] = ()  # the user's files and the model's
    stack_verdict: Verdict = "untested"  # on the versions alone, without the user's code
    code: CodeSummary | None = None
    differences: dict[str, Change] = {}  # from the stack that passed to these versions


class Match(Struct, frozen=True, kw_only=True):
    id: str  # a symbol's is its dotted name
    kind: Literal["breakage", "hazard", "pitfall", "message"]
    remedy: Remedy
    packages: tuple[str, ...]
    summary: str
    fix: str
    pins: Fix | None = None  # check's fix, where the user's versions were given
    error: str  # what matched
    line: int  # of the log
    implies: tuple[dict[str, str], ...] = ()  # the versions that give the error; any one of these
    sign: str = ""  # how to tell it from another cause of the same error
    stacks: tuple[str, ...] = ()
    upstream: str = ""
    basis: Basis = "observed"
    location: Place | None = None  # in the user's own code
    replacement: str | None = None  # the name to use at `location`
    install: str = ""  # the command for the first move in `fix`


class Diagnosis(Struct, frozen=True):
    matches: tuple[Match, ...]  # best first
    ruled_out: tuple[str, ...]  # ids that the versions rule out
    notes: tuple[str, ...]
    staleness: str = ""


class FileFinding(Struct, frozen=True):
    id: str
    where: str
    summary: str
    fix: str
    count: int = 1
    rows: tuple[int, ...] = ()  # the first few, counted from 1


class Preflight(Struct, frozen=True):
    findings: tuple[FileFinding, ...]
    checkpoint: str
    rows: int | None
    notes: tuple[str, ...]


class SymbolHistory(Struct, frozen=True, kw_only=True):
    """Each list of specifiers holds where any one of them does."""

    name: str
    package: str
    present: tuple[str, ...]  # the first starts no earlier than `oldest`
    replacement: str | None
    kind: str | None  # such as module, class, function, attribute or parameter
    deprecated: tuple[str, ...]  # the releases that warn about it
    unknown: tuple[str, ...]  # nothing is claimed of these releases
    oldest: str  # of the releases that were read
    newest: str
    similar: tuple[str, ...]  # where no release has it
    caveat: str = ""  # what else must change along with the name
    defaults: dict[str, str] = {}  # as source, by the first release with each
    returns: dict[str, str] = {}  # likewise: the class that a function's annotation names


class TableRow(Struct, frozen=True):
    model: str
    task: str
    verdict: Verdict
    python: str
    stack: str | None
    pins: dict[str, str]

    @property
    def headline(self) -> str:
        return self.pins["transformers"] if self.verdict == "verified" else self.verdict


class Mending(Struct, frozen=True):
    id: str
    error: str
    package: str
    version: str


class Moved(Struct, frozen=True):
    old: TableRow = field(name="from")
    new: TableRow = field(name="to")


class Changes(Struct, frozen=True):
    new_stacks: int
    broke: tuple[Rule, ...]
    mended: tuple[Mending, ...]
    moved: tuple[Moved, ...]


class ModelItem(Struct, frozen=True):
    id: str
    summary: str
    aliases: tuple[str, ...]
    variants: tuple[str, ...]
    tasks: tuple[str, ...]


class TaskItem(Struct, frozen=True):
    id: str
    summary: str


class StackItem(Struct, frozen=True):
    id: str
    summary: str
    name: str
    python: str
    platform: str
    pins: dict[str, str]
    outcomes: dict[str, int]


class Sighting(Struct, frozen=True):
    stack: str
    versions: dict[str, str]
    observation: Observation
    flaky: bool


class Explanation(Struct, frozen=True):
    id: str
    kind: Literal[
        "stack", "model", "task", "probe", "pitfall", "breakage", "failure", "symbol", "upgrade"
    ]
    summary: str
    facts: dict[str, str]
    observations: tuple[Sighting, ...] = ()
    lock: tuple[str, ...] = ()

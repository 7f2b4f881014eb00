"""What there is to test, as declared in matrix/. docs/maintaining.md describes each key."""

import re
from collections.abc import Container
from typing import Any, Literal

from msgspec import Struct

from hf_compat.catalog.declared import Declared
from hf_compat.catalog.plans import Plans
from hf_compat.errors import UsageError
from hf_compat.names import LONGEST_NAME, look_up, squash

REVISION = 1  # of the shrinking, which every architecture shares
NOT_COVERED = (
    "Settings and tokenizers of published checkpoints: transformers' default config for the type "
    "ran, shrunken."
)


Kind = Literal["text", "vision", "image-tokens", "encoder", "seq2seq"]
WITH_ENCODER = ("encoder", "seq2seq")
Remedy = Literal["pin", "config", "data"]
EACH_MODEL = "each"
_REPACKED = re.compile(r"(-unsloth)?-bnb-4bit$", re.I)  # the same model, with 4-bit weights


class Architecture(Declared, frozen=True):
    hub: tuple[str, ...] = ()
    config: dict[str, Any] = {}
    revision: int = 0  # raised when `config` changes
    not_covered: tuple[str, ...] = ()


class TorchBuilds(Declared, frozen=True):
    cuda: tuple[str, ...]
    default: str
    partial: bool = False
    old_abi: tuple[str, ...] = ()


class Extension(Declared, frozen=True):
    same_cuda: Literal["major", "minor"] = "major"
    breaks: tuple[str, ...] = ()
    eager: dict[str, str] = {}
    forced_abi: dict[str, str] = {}
    outlives: str = ""
    source: str = ""


class Rebuilt(Declared, frozen=True):
    release: str
    breaks: tuple[str, ...] = ()


class AbiChange(Declared, frozen=True):
    package: str
    from_release: str
    source: str
    rebuilt: dict[str, Rebuilt]


class Binaries(Declared, frozen=True):
    runtimes: tuple[str, ...]
    torch: dict[str, TorchBuilds]  # by minor release
    extensions: dict[str, Extension]
    numpy: AbiChange


class Dependencies(Declared, frozen=True):
    leader: str
    backend: str
    picked_by_backend: tuple[str, ...]
    seeded: str
    data_only: frozenset[str]
    used_if_present: frozenset[str]
    built_on_install: frozenset[str]
    enforced: dict[str, frozenset[str]]
    vendored: dict[str, frozenset[str]]
    import_names: dict[str, str]

    def comes_with_torch(self, package: str, asked_for: Container[str] = ()) -> bool:
        """Each torch build pins these itself, and CPU, ROCm and other CUDA builds pin others."""
        return package not in asked_for and any(
            package.startswith(each) if each.endswith("-") else package == each
            for each in self.picked_by_backend
        )

    def missing_in(self, error: str) -> str:
        """The package whose absence the error reports, if it does."""
        found = re.search(r"No module named '(\w+)'", error)
        return self.package_of(found[1].lower() if found else "")

    def package_of(self, module: str) -> str:
        return self.import_names.get(module, module.replace("_", "-"))


class Neighbour(Declared, frozen=True):
    modules: tuple[str, ...] = ()


class HitRate(Declared, frozen=True):
    model: str
    tasks: tuple[str, ...]
    likely: int
    passed: int


class Package(Declared, frozen=True):
    role: Literal["axis", "support", "framework"]
    modules: tuple[str, ...] = ()
    follows: str = ""


class Asset(Declared, frozen=True):
    requirement: str
    sha256: str


class TooOld(Declared, frozen=True):
    """The errors with which a package's release says that it predates something."""

    package: str
    errors: tuple[str, ...]

    def matches(self, error: str) -> bool:
        return any(text in error for text in self.errors)


class Probe(Declared, frozen=True):
    summary: str
    entry: str
    revision: int
    needs: tuple[str, ...]
    model: str = ""
    with_encoder: str = ""  # the entry for the encoder and seq2seq kinds
    kinds: tuple[Kind, ...] = ()  # a task leaves it out for other kinds of model
    preload: str = ""
    timeout: int = 120
    ranks: int = 1
    env: dict[str, str] = {}
    too_old: TooOld | None = None
    wants_gpu: tuple[str, ...] = ()
    quantises: bool = False
    works_around: str = ""
    hazard: str = ""

    def entry_for(self, kind: Kind) -> str:
        return (self.with_encoder if kind in WITH_ENCODER else "") or self.entry


class Variant(Declared, frozen=True):
    summary: str
    code_sha256: str = ""
    fixture: dict[str, Any] = {}


class StandIn(Declared, frozen=True):
    ran: str
    model: str = ""
    caps: tuple[str, ...] = ()
    reason: str = ""
    source: str = ""


class Model(Declared, frozen=True):
    summary: str
    revision: int = 0
    kind: Kind = "text"
    aliases: tuple[str, ...] = ()
    hub: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    assets: tuple[str, ...] = ()
    only_tasks: tuple[str, ...] = ()
    too_old: tuple[str, ...] = ()
    not_covered: tuple[str, ...] = ()
    stand_in: StandIn | None = None
    fixture: dict[str, Any] = {}
    variants: dict[str, Variant] = {}

    @property
    def from_defaults(self) -> bool:
        return "from_defaults" in self.fixture

    @property
    def model_type(self) -> str:
        """Empty if it brings its own code, which transformers need not know."""
        has_code = self.variants or "code" in self.fixture
        return "" if has_code else str(self.fixture.get("config", {}).get("model_type", ""))


def of_architecture(model_type: str, kind: Kind, declared: Architecture) -> Model:
    return Model(
        summary=f"transformers' {model_type}",
        revision=REVISION + declared.revision,
        kind=kind,
        hub=declared.hub,
        too_old=(f"Unrecognized model identifier: {model_type}.",),
        not_covered=(NOT_COVERED, *declared.not_covered),
        fixture={"from_defaults": True, "config": {**declared.config, "model_type": model_type}},
    )


# Results for a user's checkpoint are stored under this prefix and a hash of its files.
OWN_PREFIX = "own-"
OWN_MODEL = Model("a checkpoint of your own", 1, fixture={"config": {"model_type": ""}})


class Task(Declared, frozen=True):
    summary: str
    probes: tuple[str, ...]
    part: bool = False
    kinds: tuple[Kind, ...] = ()
    only_if_named: tuple[Kind, ...] = ()
    includes: tuple[str, ...] = ()
    vision_probes: tuple[str, ...] = ()
    if_installed: tuple[str, ...] = ()
    warns: tuple[str, ...] = ()
    not_covered: tuple[str, ...] = ()


class Framework(Declared, frozen=True):
    tasks: tuple[str, ...]
    models: tuple[str, ...]
    probes: tuple[str, ...]
    not_covered: tuple[str, ...] = ()


class Pitfall(Declared, frozen=True):
    text: str
    summary: str
    remedy: Remedy
    sign: str
    packages: tuple[str, ...] = ()
    fix: str = ""
    models: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()  # it is advice only for these kinds of model
    words: tuple[str, ...] = ()  # and, once the user's code was read, only if that has one of these
    triggers: tuple[str, ...] = ()
    remedies: tuple[str, ...] = ()
    workaround: str = ""
    cut_short: str = ""  # a pattern for two counts in its error, of which the first was cut


class Note(Declared, frozen=True):
    """Words for the breakages whose error contains `error`. It never sets their ranges."""

    error: str
    summary: str
    upstream: str = ""


SymbolFault = Literal[
    "module",
    "name",
    "attribute",
    "keyword",
    "too-many",
    "required",
    "model-type",
    "taken-type",
    "flag",
]


class Message(Declared, frozen=True):
    """An error known by its wording. It is `like` a hazard or pitfall, or explains itself."""

    pattern: str
    context: str = ""
    like: str = ""
    summary: str = ""
    fix: str = ""
    packages: tuple[str, ...] = ()
    needs: dict[str, str] = {}  # the versions that mend it
    command: str = ""  # that mends it, where no version does
    remedy: Remedy = "pin"
    source: str = ""
    cue: str = ""
    fault: SymbolFault | None = None  # the `name` group is looked up in the index, in `owner`
    owner: str = ""
    overrules: bool = False  # the symbol index is not asked about the same line
    alone: bool = False  # the note is only for a log with no match
    note: str = ""  # in place of a match, for an error that no version causes


class Format(Declared, frozen=True):
    keys: dict[str, tuple[str, ...]]  # by the first release that accepts them


class Catalog(Struct, frozen=True):
    packages: dict[str, Package]
    neighbours: dict[str, Neighbour]
    assets: dict[str, Asset]
    preloads: dict[str, tuple[str, ...]]
    probes: dict[str, Probe]
    models: dict[str, Model]
    tasks: dict[str, Task]
    frameworks: dict[str, Framework]
    pitfalls: dict[str, Pitfall]
    notes: dict[str, Note]
    messages: dict[str, Message]
    formats: dict[str, Format]
    plans: Plans
    dependencies: Dependencies
    binaries: Binaries
    outlook: HitRate

    @property
    def task_ids(self) -> list[str]:
        return [name for name, task in self.tasks.items() if not task.part]

    @property
    def families(self) -> list[str]:
        """The models whose fixtures follow their published checkpoints."""
        return [name for name, model in self.models.items() if not model.from_defaults]

    def model(self, model_id: str) -> Model:
        """Stored results may name a user's checkpoint that this question is not about."""
        return self.models.get(model_id, OWN_MODEL)

    def model_id(self, name: str) -> str:
        """A Hub id must match a pattern whole: one that only starts alike may be another model."""
        spellings = {
            spelling: model_id
            for model_id, model in self.models.items()
            for spelling in (model_id, *model.aliases)
        }
        if name in spellings:
            return spellings[name]
        owner, _, repository = name.strip().rstrip("/")[-LONGEST_NAME:].rpartition("/")
        repository = squash(_REPACKED.sub("", repository))
        for model_id, model in self.models.items():
            for pattern in model.hub:
                # Compiling every pattern would take longer than the rest of an answer.
                could_match = pattern[0] in ("(", repository[:1], repository[:1].upper())
                if could_match and re.fullmatch(re.sub(r"[-_.]", "", pattern), repository, re.I):
                    return model_id
        hint = "`compat list models` shows the families."
        if owner:
            hint = f"It is not a checkpoint of a known family; {hint}"
        return look_up("model", name, spellings, hint)

    def task_id(self, name: str) -> str:
        return look_up("task", name, {task: task for task in self.task_ids})

    def framework_id(self, name: str) -> str:
        return look_up("framework", name, {each: each for each in self.frameworks})

    def variant_id(self, model_id: str, name: str) -> str:
        variants = self.models[model_id].variants
        if not variants:
            raise UsageError(f"{model_id} has no variants, so --variant does not apply.")
        return look_up(f"{model_id} variant", name, {each: each for each in variants})

    def probed_as(self, model_id: str) -> str:
        """The model whose fixture runs when this one is asked for."""
        stand_in = self.models[model_id].stand_in
        return stand_in.model if stand_in and stand_in.model else model_id

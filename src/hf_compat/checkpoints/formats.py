"""Files that the user's versions cannot read. The runs say which versions; this, which files."""

import re
from collections.abc import Iterator, Mapping, Sequence

from hf_compat.answers import FileFinding
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment
from hf_compat.inputs.checkpoints import Checkpoint, Json, table
from hf_compat.question.fixture import family_of
from hf_compat.rules.model_types import PACKAGE, first_release
from hf_compat.scripts.behaviours import spoilt_tokenizer
from hf_compat.snapshot.causes import Cause
from hf_compat.snapshot.exits import exits_in_words
from hf_compat.versions import in_words, is_release, parse_version

_OLD_CALLS = {
    "cache-get-max-length": "get_max_length",
    "cache-get-usable-length": "get_usable_length",
    "cache-from-legacy": "from_legacy_cache",
}


class Formats:
    def __init__(self, catalog: Catalog, causes: Sequence[Cause], setup: Environment) -> None:
        self._catalog, self._causes, self._setup = catalog, causes, setup

    def of_checkpoint(self, checkpoint: Checkpoint) -> Iterator[FileFinding]:
        yield from self._architecture(checkpoint)
        if rule := spoilt_tokenizer(checkpoint, self._setup.versions):
            summary, _, fix = rule.summary.partition("; ")
            yield FileFinding(rule.id, checkpoint.place("tokenizer_config.json"), summary, fix)
        merges = table(checkpoint.document("tokenizer.json"), "model").get("merges")
        if merges and isinstance(merges, list) and isinstance(merges[0], list):
            place = checkpoint.place("tokenizer.json")
            yield from self._hazard("tokenizer-merge-pairs", place, "its merges are pairs")
        processor = checkpoint.document("processor_config.json")
        if (
            "llava"
            in f"{processor.get('processor_class')}{checkpoint.config.get('model_type')}".lower()
        ):
            place = checkpoint.place("processor_config.json")
            yield from self._newer_keys("processor-newer-keys", "transformers", processor, place)
        pickled = sorted(
            name for name in checkpoint.names if re.match(r"pytorch_model.*\.bin$", name)
        )
        if pickled and not any(re.match(r"model.*\.safetensors$", e) for e in checkpoint.names):
            place = checkpoint.place(pickled[0])
            yield from self._hazard("bin-weights", place, "its only weights are pickled", False)
        for probe, method in _OLD_CALLS.items():
            for name, text in checkpoint.code.items():
                call = re.search(rf"^[^#\n]*\.{method}\(", text, re.M)
                if call and not re.search(rf"""["']{method}["']|def {method}\b""", text):
                    line = text.count("\n", 0, call.start()) + 1
                    place = f"{checkpoint.place(name)}:{line}"
                    yield from self._hazard(probe, place, f"its code calls {method}()", False)
        yield from self.of_adapter(checkpoint)

    def of_adapter(self, checkpoint: Checkpoint) -> Iterator[FileFinding]:
        config, place = (
            checkpoint.document("adapter_config.json"),
            checkpoint.place("adapter_config.json"),
        )
        if config.get("peft_type", "LORA") == "LORA":
            yield from self._newer_keys("adapter-newer-keys", "peft", config, place)

    def of_data(self, descriptions: Mapping[str, str]) -> Iterator[FileFinding]:
        files = [
            name for name, text in descriptions.items() if re.search(r'"_type": ?"List"', text)
        ]
        if files:
            what = "its columns are described with the List type"
            yield from self._hazard("datasets-list-feature", files[0], what, count=len(files))

    def _architecture(self, checkpoint: Checkpoint) -> Iterator[FileFinding]:
        family = family_of(self._catalog, checkpoint.config)
        if "AutoConfig" in table(checkpoint.config, "auto_map"):  # its own code stands in
            return
        for cause in self._causes:
            if cause.id == f"{family}-needs-newer-transformers" and self._meets(cause, True):
                version = self._setup.versions["transformers"]
                summary = (
                    f"transformers {version} predates {family}'s architecture or RoPE settings"
                )
                yield FileFinding(cause.id, checkpoint.place("config.json"), summary, _moves(cause))
                return
        model_type, mine = (
            str(checkpoint.config.get("model_type")),
            self._setup.versions.get(PACKAGE),
        )
        first = first_release(model_type)
        if first and mine and is_release(mine) and parse_version(mine) < parse_version(first):
            yield FileFinding(
                f"{family or model_type}-needs-newer-{PACKAGE}",
                checkpoint.place("config.json"),
                f"{PACKAGE} {mine} does not know the model type {model_type}",
                f"Move {PACKAGE} up to {first}, the first release that does.",
            )

    def _newer_keys(
        self, probe: str, package: str, file: Json, place: str
    ) -> Iterator[FileFinding]:
        version = parse_version(self._setup.versions.get(package, "0"))
        keys = self._catalog.formats[probe].keys
        accepted = {key for since in keys if parse_version(since) <= version for key in keys[since]}
        if newer := [key for key in file if key not in accepted]:
            yield from self._hazard(
                probe, place, f"it has {', '.join(newer[:10])}", count=len(newer)
            )

    def _hazard(
        self, probe: str, place: str, what: str, is_newer: bool = True, count: int = 1
    ) -> Iterator[FileFinding]:
        for cause in sorted(self._causes, key=lambda each: -len(each.stacks)):
            breakage = cause.breakage
            own = breakage and breakage.kind == "hazard" and breakage.checks[0].probe == probe
            if breakage and own and cause.signatures and self._meets(cause, is_newer):
                versions = in_words(
                    {e: self._setup.versions.get(e, "absent") for e in breakage.packages}
                )
                summary = f"{what}, which fails with {versions}: {breakage.error}"
                fix = f"{self._catalog.probes[probe].hazard} {_moves(cause)}".strip()
                yield FileFinding(probe, place, summary, fix, count)
                return

    def _meets(self, cause: Cause, is_newer: bool) -> bool:
        """A format that is too new for one release is too new for those before it as well."""
        breakage, versions = cause.breakage, self._setup.versions
        if not breakage or not all(map(self._setup.is_certain, breakage.packages)):
            return False
        package, *others = breakage.packages
        if is_newer and not others and package in versions and cause.exits[package][0] is None:
            return parse_version(versions[package]) <= parse_version(
                breakage.releases_run[package][-1]
            )
        return breakage.covers(versions, breakage.packages)


def _moves(cause: Cause) -> str:
    moves = [e for package, exits in cause.exits.items() for e in exits_in_words(package, exits)]
    return f"Moving {', or '.join(moves)} was seen to work." if moves else ""

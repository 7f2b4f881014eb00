"""What the probes must be told about a checkpoint, and which packages it needs."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from typing import Any

from hf_compat.catalog.schema import OWN_MODEL, WITH_ENCODER, Catalog, Kind, Model
from hf_compat.errors import UnprobeableError
from hf_compat.inputs import tokens
from hf_compat.inputs.checkpoints import Checkpoint, Json, table

# By import name. No other package is ever installed on a checkpoint's say-so.
_INSTALLABLE = {
    **{name: name for name in ("einops", "sentencepiece", "tiktoken", "scipy", "timm")},
    "PIL": "pillow",
    "google": "protobuf",
    "transformers_stream_generator": "transformers-stream-generator",
}
_ALWAYS_THERE = ("packaging", "regex", "requests", "tqdm", "typing_extensions", "yaml", "jinja2")
_WIDTHS = ("hidden_size", "n_embd", "d_model", "embed_dim", "dim")
_NOT_COVERED = ("Your weights, full sizes and generation settings: a shrunken copy ran.",)


def family_of(catalog: Catalog, config: Json) -> str | None:
    """By model type. Llama 3.1 shares Llama's, and differs by the RoPE type in its fixture."""
    alike = {
        name: _rope_type(model.fixture["config"])
        for name, model in catalog.models.items()
        if not model.stand_in and model.fixture["config"]["model_type"] == config.get("model_type")
    }
    return min(alike, key=lambda name: alike[name] != _rope_type(config), default=None)


def variant_of(catalog: Catalog, family: str, checkpoint: Checkpoint) -> str | None:
    """The one whose modeling file the checkpoint has, line ends aside."""
    hashes = {hashlib.sha256(text.encode()).hexdigest() for text in checkpoint.code.values()}
    variants = catalog.models[family].variants
    return next((name for name, each in variants.items() if each.code_sha256 in hashes), None)


def _rope_type(config: Json) -> object:
    settings = table(config, "rope_scaling") or table(config, "rope_parameters")
    return settings.get("rope_type") or settings.get("type") or "default"


def has_own_code(checkpoint: Checkpoint) -> bool:
    return any(table(each, "auto_map") for each in checkpoint.documents.values())


def as_model(catalog: Catalog, checkpoint: Checkpoint, files: list[str], with_code: bool) -> Model:
    config = dict(checkpoint.config)
    if not (table(config, "text_config") or any(config.get(key) for key in _WIDTHS)):
        raise UnprobeableError("its config gives no width under a known name")
    classes = config.pop("auto_map", None) if not with_code else config.get("auto_map")
    if not isinstance(config.get("model_type"), str):
        raise UnprobeableError("its config has no model_type")
    fixture: dict[str, Any] = {
        "config": config,
        "own": {"folder": str(checkpoint.folder), "files": files, "trusted": with_code},
    }
    architectures = str(config.get("architectures") or "ForCausalLM")
    is_vision = "vision_config" in config
    kinds = (e.kind for e in catalog.models.values() if e.model_type == config["model_type"])
    kind: Kind = "vision" if is_vision else "text"
    if with_code and classes:
        if is_vision or "AutoModelForCausalLM" not in classes or "--" in str(classes):
            raise UnprobeableError("its own code is not a text-only causal model in this folder")
        fixture["code"] = {}
    elif is_vision:
        fixture |= _for_images(checkpoint)
    elif with_encoder := next((each for each in kinds if each in WITH_ENCODER), None):
        kind = with_encoder
    elif not ("CausalLM" in architectures or "LMHead" in architectures):
        raise UnprobeableError(
            f"the probes are for causal language models, and it is {architectures}"
        )
    return Model(
        summary=f"a shrunken copy of {checkpoint.source}",
        revision=OWN_MODEL.revision,
        kind=kind,
        needs=tuple(sorted(set(_needs(catalog, checkpoint, with_code)))),
        not_covered=_NOT_COVERED,
        fixture=fixture,
    )


def tokenizer_fault(checkpoint: Checkpoint) -> str:
    """Why a probe that loads the tokenizer would fail whatever the versions."""
    marks = ("tokenizer.json", "vocab", ".model", ".tiktoken")
    if not any(mark in name for name in checkpoint.names for mark in marks):
        return "it has no tokenizer files"
    return (
        "its tokenizer has no EOS token (see compat preflight)"
        if tokens.lacks_eos(checkpoint)
        else ""
    )


def _for_images(checkpoint: Checkpoint) -> dict[str, Any]:
    config, by_id = checkpoint.config, {str(n): e for e, n in tokens.ids(checkpoint).items()}

    def token(*keys: str) -> str:
        return next((by_id[str(config[e])] for e in keys if str(config.get(e)) in by_id), "")

    image = token("boi_token_index", "image_token_index", "image_token_id")
    named = (each.get("processor_class") for each in checkpoint.documents.values())
    processor = next(filter(None, named), None)
    if not (image and processor and config.get("architectures")):
        raise UnprobeableError("its files do not name its architecture, processor and image token")
    return {
        "takes_images": True,
        "placeholder": token("vision_start_token_id") + image + token("vision_end_token_id"),
        "published_vocabulary": 0,
        "files": {"preprocessor_config.json": {"processor_class": processor}},
    }


def _needs(catalog: Catalog, checkpoint: Checkpoint, with_code: bool) -> Iterator[str]:
    if "tokenizer.json" not in checkpoint.names:
        for name in checkpoint.names:
            yield from ("sentencepiece", "protobuf") if name.endswith(".model") else ()
            yield from ("tiktoken",) if name.endswith(".tiktoken") else ()
    for file, module in _imports(checkpoint) if with_code else ():
        if (package := module.replace("_", "-")) in catalog.packages:
            yield package
        elif module in _INSTALLABLE:
            yield _INSTALLABLE[module]
        elif module not in (*sys.stdlib_module_names, *_ALWAYS_THERE):
            raise UnprobeableError(f"{file} imports {module}, which compat does not install")


def _imports(checkpoint: Checkpoint) -> Iterator[tuple[str, str]]:
    """The unguarded imports of the files that auto_map leads to. They are parsed, never run."""
    maps = str([table(each, "auto_map") for each in checkpoint.documents.values()])
    files = [name for name in checkpoint.code if f"'{name[:-3]}." in maps]
    for file in files:  # grows as it goes
        try:
            statements = ast.parse(checkpoint.code[file]).body
        except (SyntaxError, ValueError, RecursionError) as error:
            raise UnprobeableError(f"{file} is not valid Python: {error}") from error
        for each in statements:
            if isinstance(each, ast.Import):
                yield from ((file, name.name.partition(".")[0]) for name in each.names)
            elif isinstance(each, ast.ImportFrom) and each.module and not each.level:
                yield file, each.module.partition(".")[0]
            elif isinstance(each, ast.ImportFrom) and each.module:
                if (other := f"{each.module}.py") not in checkpoint.code:
                    raise UnprobeableError(f"{file} imports {other}, which is not beside it")
                files += [other] if other not in files else []
    if not files:
        raise UnprobeableError("the code that its auto_map names is not in it")

"""Tiny checkpoints in place of those that the code names.

Each is built once and saved in the real one's dtype. Every stack then loads those bytes through
its own `from_pretrained`, so that a change in loading still shows.
"""

from __future__ import annotations

import copy
import fcntl
import fnmatch
import hashlib
import inspect
import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable

from ..fixtures.shrinking import WIDTH, shrunken
from . import loading
from .journal import REQUEST, Unavailable, called_by_user, is_users, replaced, write
from .patching import around, on_import

FOLDER = Path(REQUEST["stand_ins"])
_SIZE = REQUEST["widening"], REQUEST["keeps_depth"]
MOST_WEIGHTS = 200_000_000
_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.tiktoken", "*.py", "*.jinja", "*.codes", "*.spm")
_WEIGHTS = ("*.safetensors", "*.bin")
# A stand-in keeps these, which the probes' tiny models do without.
_KEPT = ("torch_dtype", "dtype", "output_router_logits", "max_position_embeddings")
_WHERE = ("subfolder", "revision", "variant", "use_safetensors", "gguf_file")
_WIDTHS = re.compile(
    r"(hidden|intermediate|embedding)_size|embd|d_model|ffn|d_ff|n_inner|heads?(_kv)?$"
    r"|^(|hidden_|embed_|projection_|word_embed_proj_)dim$"
)
_LARGEST_DOWNLOAD = 200_000_000
_locks: list[Any] = []
tokenizers: list[Any] = []  # those that the code loaded, to show its rows as text


@contextmanager
def _alone() -> Iterator[None]:
    """One rank builds, and the other waits. Building one model may load another."""
    with open(FOLDER / "lock", "w") as lock:
        if not _locks:
            fcntl.flock(lock, fcntl.LOCK_EX)
        _locks.append(lock)
        try:
            yield
        finally:
            _locks.pop()


def stand_in(name: Any, options: dict[str, Any]) -> Any:
    """The folder to load in place of `name`. What the rehearsal itself saved is loaded as it is."""
    if not isinstance(name, (str, os.PathLike)) or _is_ours(Path(name)) or os.path.isfile(name):
        return name
    name = os.fspath(name)
    where = {key: options.pop(key, None) for key in _WHERE}
    key = hashlib.sha256(repr((name, where["subfolder"] or "", _SIZE)).encode()).hexdigest()[:8]
    # Code often tells models apart by their names.
    folder = FOLDER / key / (Path(name).name or "model")
    with _alone():
        if not folder.exists():
            _copy(*_source(name, where["revision"], where["subfolder"] or ""), folder)
    source = (folder.parent / "source").read_text(encoding="utf-8")
    if source != name:
        write("substituted", name=name, by=source)
    whose = "its own config and tokenizer" if source == name else f"the files of {source}"
    replaced(name, f"a tiny model with {whose}")
    return str(folder)


def _is_ours(path: Path) -> bool:
    if FOLDER in path.absolute().parents:
        return True
    files = [each for each in path.glob("*.json") if each.is_file()] if path.is_dir() else []
    return any(each.stat().st_mtime >= REQUEST["started"] for each in files)


def _source(name: str, revision: str | None, subfolder: str) -> tuple[str, Path]:
    models = REQUEST["models"]
    if name in models:
        return models[name], _small_files(models[name], None, "")
    try:
        return name, _small_files(name, revision, subfolder)
    except Unavailable:
        if "" not in models:
            raise
        return models[""], _small_files(models[""], None, "")


def _small_files(name: str, revision: str | None, subfolder: str) -> Path:
    if os.path.isdir(name):
        return Path(name, subfolder)
    import huggingface_hub as hub

    try:
        found = hub.model_info(name, revision=revision)
        names = (each.rfilename for each in found.siblings or ())
        wanted = [e for e in names if os.path.dirname(e) == subfolder and _is_small(Path(e))]
        paths = [hub.hf_hub_download(name, each, revision=found.sha) for each in wanted]
        return Path(paths[0]).parent
    except Exception as error:  # each release of the client raises its own classes
        for each in ("config.json", "tokenizer_config.json", "adapter_config.json"):
            try:
                cached = hub.try_to_load_from_cache(
                    name, os.path.join(subfolder, each), revision=revision
                )
            except ValueError:
                break
            if isinstance(cached, str):
                return Path(cached).parent
        reason = " ".join(str(error).split())[:160]
        raise Unavailable(f"the model {name} cannot be had ({reason}). Give --model.") from None


def _is_small(path: Path) -> bool:
    is_wanted = any(fnmatch.fnmatch(path.name, each) for each in _SMALL_FILES)
    return is_wanted and not path.name.endswith(".index.json")


def _copy(name: str, source: Path, folder: Path) -> None:
    folder.parent.mkdir(exist_ok=True)
    partial = Path(tempfile.mkdtemp(dir=folder.parent))
    for each in source.iterdir():
        if each.is_file() and _is_small(each):
            shutil.copyfile(each, partial / each.name)
    if (config := partial / "config.json").exists():
        real = json.loads(config.read_text(encoding="utf-8-sig"))
        config.write_text(json.dumps(_tiny(real)), encoding="utf-8")
    (folder.parent / "source").write_text(name, encoding="utf-8")
    partial.rename(folder)


def _tiny(real: dict[str, Any]) -> dict[str, Any]:
    if "quantization_config" in real:
        replaced("a quantised checkpoint", "one in full precision")
    return _enlarged(_with_traits(shrunken(real), real), real)


def _enlarged(small: dict[str, Any], real: dict[str, Any]) -> dict[str, Any]:
    """With more heads of the same size, or all its layers, for code that needs the room."""
    for key, each in small.items():
        if isinstance(each, dict) and key.endswith("_config"):
            _enlarged(each, real.get(key) or {})
        elif REQUEST["keeps_depth"] and key in real and re.search("layer|^depth$", key):
            small[key] = real[key]
        elif type(each) is int and each != real.get(key) and _WIDTHS.search(key):
            small[key] = each * REQUEST["widening"]
    return small


def _with_traits(small: dict[str, Any], real: dict[str, Any]) -> dict[str, Any]:
    for key, each in real.items():
        if key in _KEPT or key == "vocab_size":
            small[key] = each
        elif key.endswith("_hidden_size") and type(each) is int:  # of a part that is loaded apart
            small[key] = WIDTH
        elif isinstance(each, dict) and key.endswith("_config") and key in small:
            part = small[key] if key in ("text_config", "vision_config") else shrunken(each)
            small[key] = _with_traits(part, each)
    return small


def _has_weights(folder: Path) -> bool:
    return any(each for pattern in _WEIGHTS for each in folder.glob(pattern))


def _build_weights(folder: Path, cls: Any) -> None:
    import torch
    import transformers

    document = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    names = document.get("architectures") or []
    is_shipped = names and "auto_map" not in document and names[0] in dir(transformers)
    architecture = getattr(transformers, names[0]) if is_shipped else cls
    own = cls.config_class or architecture.config_class
    if not issubclass(own, architecture.config_class) and is_users(inspect.getfile(own)):
        architecture = cls  # the project's own copy of the model's code
    config = architecture.config_class.from_pretrained(str(folder))
    with torch.random.fork_rng([]), tempfile.TemporaryDirectory() as saved:
        torch.manual_seed(zlib.crc32(folder.name.encode()))  # a teacher is not its student
        _refuse_if_large(architecture, config, folder.name)
        model = architecture(config)
        model.to(getattr(torch, document.get("dtype") or document.get("torch_dtype") or "float32"))
        model.generation_config = transformers.GenerationConfig()  # a published one may not save
        with loading.unrecorded():
            model.save_pretrained(saved)
        for each in (each for pattern in _WEIGHTS for each in Path(saved).glob(pattern)):
            shutil.move(str(each), folder)


def _refuse_if_large(architecture: Any, config: Any, name: str) -> None:
    import torch

    try:
        with torch.device("meta"):
            count = sum(each.numel() for each in architecture(copy.deepcopy(config)).parameters())
    except Exception:  # some models can be built only for real
        return
    if count > MOST_WEIGHTS:
        raise Unavailable(f"{name} has {count:,} weights with every known size made tiny.")


def _build_adapter(folder: Path, model: Any) -> None:
    import peft

    if not (folder / "adapter_config.json").exists():  # a model was given in its place
        replaced("an adapter's own config", "LoRA's defaults")
        task = "CAUSAL_LM" if "CausalLM" in type(model).__name__ else None
        peft.LoraConfig(task_type=task).save_pretrained(str(folder))
    kind = peft.PeftConfig.from_pretrained(str(folder)).peft_type
    config = peft.PEFT_TYPE_TO_CONFIG_MAPPING[kind].from_pretrained(str(folder))
    with tempfile.TemporaryDirectory() as saved, loading.unrecorded():
        peft.get_peft_model(copy.deepcopy(model), config).save_pretrained(saved)
        for each in (each for pattern in _WEIGHTS for each in Path(saved).glob(pattern)):
            shutil.move(str(each), folder)


def _redirected(original: Callable[..., Any], cls: Any, *args: Any, **kwargs: Any) -> Any:
    name, *rest = args or (
        kwargs.pop("pretrained_model_name_or_path", None)
        or kwargs.pop("pretrained_model_name", None),
    )
    return original(cls, stand_in(name, kwargs), *rest, **kwargs)


# By module, the classes whose loaders take a checkpoint's name.
_LOADERS = {
    "configuration_utils": "PretrainedConfig",
    "generation.configuration_utils": "GenerationConfig",
    "tokenization_utils_base": "PreTrainedTokenizerBase",
    "processing_utils": "ProcessorMixin",
    "feature_extraction_utils": "FeatureExtractionMixin",
    "image_processing_base": "ImageProcessingMixin",
    "image_processing_utils": "ImageProcessingMixin",
    "video_processing_utils": "BaseVideoProcessor",
    "models.auto.auto_factory": "_BaseAutoModelClass",
    "models.auto.configuration_auto": "AutoConfig",
    "models.auto.tokenization_auto": "AutoTokenizer",
    "models.auto.processing_auto": "AutoProcessor",
    "models.auto.image_processing_auto": "AutoImageProcessor",
    "models.auto.feature_extraction_auto": "AutoFeatureExtractor",
}


@on_import(*(f"transformers.{each}" for each in _LOADERS))
def _loaders(module: Any) -> None:
    cls = getattr(module, _LOADERS[module.__name__.partition(".")[2]], None)
    if cls and cls.__module__ == module.__name__:
        around(cls, "from_pretrained", "get_config_dict")(_redirected)


@on_import("transformers.tokenization_utils_base")
def _tokenizers(module: Any) -> None:
    @around(module.PreTrainedTokenizerBase, "from_pretrained")
    def remember(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        tokenizers.append(original(*args, **kwargs))
        return tokenizers[-1]


@on_import("transformers.modeling_utils")
def _models(module: Any) -> None:
    @around(module.PreTrainedModel, "from_pretrained")
    def load(
        original: Callable[..., Any], cls: Any, name: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        if name is not None and FOLDER in (folder := Path(name)).parents:
            if not _has_weights(folder) and not (folder / "config.json").exists():
                adapter = json.loads((folder / "adapter_config.json").read_text(encoding="utf-8"))
                _build_adapter(folder, cls.from_pretrained(adapter["base_model_name_or_path"]))
            with _alone():
                if not _has_weights(folder):
                    _build_weights(folder, cls)
        return loading.load(original, cls, name, *args, **kwargs)

    around(module.PreTrainedModel, "from_pretrained")(_redirected)


@on_import("peft.peft_model")
def _adapters(module: Any) -> None:
    @around(module.PeftModel, "from_pretrained")
    def load(
        original: Callable[..., Any], cls: Any, model: Any, model_id: Any, *args: Any, **kwargs: Any
    ) -> Any:
        folder = Path(stand_in(model_id, kwargs))
        if FOLDER in folder.parents and not _has_weights(folder):
            _build_adapter(folder, model)
        kwargs.pop("device_map", None)
        return original(cls, model, str(folder), *args, **kwargs)


@on_import("huggingface_hub.hf_api")
def _hub(module: Any) -> None:
    @around(module, "list_repo_files")
    def files(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Code asks this to tell an adapter from a model."""
        name = args[0] if args else kwargs["repo_id"]
        if kwargs.get("repo_type") or os.path.isdir(name):
            return original(*args, **kwargs)
        try:
            return original(*args, **kwargs)
        except Exception:  # each release of the client raises its own classes
            return os.listdir(stand_in(name, {}))


@on_import("huggingface_hub._snapshot_download")
def _snapshots(module: Any) -> None:
    @around(module, "snapshot_download")
    def snapshot(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("repo_type") not in (None, "model") or not called_by_user():
            return original(*args, **kwargs)
        return stand_in(
            args[0] if args else kwargs["repo_id"], {"revision": kwargs.get("revision")}
        )


@on_import("huggingface_hub.file_download")
def _downloads(module: Any) -> None:
    @around(module, "http_get", "xet_get")
    def get(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """What is loaded some other way than through transformers has no stand-in."""
        if (size := kwargs.get("expected_size") or 0) > _LARGEST_DOWNLOAD:
            raise Unavailable(f"it downloads a file of {size / 1e9:.1f} GB from the Hub.")
        return original(*args, **kwargs)


@on_import("timm.models._factory")
def _timm(module: Any) -> None:
    @around(module, "create_model")
    def create(original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        if kwargs.pop("pretrained", False):
            replaced(f"the weights of {name}", "random ones")
        return original(name, *args, **kwargs)

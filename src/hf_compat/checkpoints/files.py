"""Files that a checkpoint lacks, or has only a part of."""

import re
from collections.abc import Iterator, Sequence

from hf_compat.answers import FileFinding
from hf_compat.inputs import weights
from hf_compat.inputs.checkpoints import Checkpoint, read_json, table

# In the order in which from_pretrained looks. It reads the first that is there, and no other.
_MODEL_FILES = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)
_ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")
_SHARD = re.compile(r"(model|pytorch_model)-\d+-of-(\d{1,5})(\.safetensors|\.bin)")
_OTHER_WEIGHTS = re.compile(
    r"(?!training_args|optimizer|scheduler|scaler|rng_state|\.)"
    r".*\.(safetensors|bin|gguf|h5|msgpack|onnx|pth?|ckpt)"
)
_VOCABULARY = re.compile(
    r"(tokenizer|tekken|.*vocab.*)\.json|vocab.*\.txt|.*\.(model(\.v\d+)?|tiktoken|spm|gguf)"
)
_WITHOUT_VOCABULARY = ("ByT5", "Canine", "Perceiver")  # they encode bytes or characters
_AGAIN = "Download or copy it again."
_SAVE_AGAIN = (
    "Save it again from a checkpoint. Code that replaces model.state_dict does this on newer peft, "
    "and so does saving under ZeRO-3 or FSDP without gathering the weights."
)


def of_weights(checkpoint: Checkpoint, is_adapter: bool = False) -> Iterator[FileFinding]:
    names = checkpoint.names
    if not checkpoint.names_are_complete:
        return
    usual = _MODEL_FILES * (not is_adapter) + _ADAPTER_FILES * ("adapter_config.json" in names)
    chosen = next((each for each in usual if each in names), "")
    if chosen.endswith(".json"):
        yield from _of_shards(checkpoint, chosen)
    elif chosen:
        yield from _damaged(checkpoint, [chosen])
    elif shard := next(filter(None, map(_SHARD.fullmatch, sorted(names))), None):
        index = f"{shard[1]}{shard[3]}.index.json"
        summary = "the weights are in shards, and the index that lists them is missing"
        yield FileFinding("shard-missing", checkpoint.place(index), summary, _AGAIN)
    elif others := sorted(filter(_OTHER_WEIGHTS.fullmatch, names)):  # another loader's
        yield from _damaged(checkpoint, [each for each in others if each.endswith(".safetensors")])
    else:
        fix = "Download or copy the weights into this folder."
        if "zero_to_fp32.py" in names:
            fix = "Run the zero_to_fp32.py in this folder, which joins DeepSpeed's pieces."
        summary = f"it has no weights, such as {usual[0]}"
        yield FileFinding("weights-missing", checkpoint.source, summary, fix)


def _of_shards(checkpoint: Checkpoint, index: str) -> Iterator[FileFinding]:
    if checkpoint.is_local:
        listed = table(read_json(checkpoint.folder / index), "weight_map").values()
        shards = set(map(str, listed))
        present = {each for each in shards if (checkpoint.folder / each).is_file()}
    else:  # the index is not downloaded, but each shard's name says how many there are
        named = filter(None, map(_SHARD.fullmatch, checkpoint.names))
        series = {e.groups() for e in named if index == f"{e[1]}{e[3]}.index.json"}
        shards = {
            f"{stem}-{number:0{len(count)}}-of-{count}{suffix}"
            for stem, count, suffix in (series if len(series) == 1 else ())
            for number in range(1, int(count))  # some count from 0, and so lack the last number
        }
        present = shards & checkpoint.names
    if missing := sorted(shards - present):
        summary = f"{index} lists shards that are not there: {_some(missing)}"
        yield FileFinding(
            "shard-missing", checkpoint.place(missing[0]), summary, _AGAIN, len(missing)
        )
    yield from _damaged(checkpoint, sorted(present))


def _damaged(checkpoint: Checkpoint, names: Sequence[str]) -> Iterator[FileFinding]:
    if not checkpoint.is_local:
        return
    pointers = [each for each in names if weights.is_pointer(checkpoint.folder / each)]
    if pointers:
        summary = f"Git LFS left pointers in place of the weights: {_some(pointers)}"
        place = checkpoint.place(pointers[0])
        yield FileFinding("weights-missing", place, summary, "Run `git lfs pull`.", len(pointers))
    for name in names:
        if name not in pointers and (damage := weights.damage(checkpoint.folder / name)):
            summary = f"the file is truncated or damaged: {damage}"
            yield FileFinding("weights-truncated", checkpoint.place(name), summary, _AGAIN)
        elif name not in pointers and weights.holds_nothing(checkpoint.folder / name):
            summary = "the file holds no weights, so what was trained is not in it"
            yield FileFinding("weights-empty", checkpoint.place(name), summary, _SAVE_AGAIN)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def has_tokenizer(checkpoint: Checkpoint) -> bool:
    settings = checkpoint.document("tokenizer_config.json")
    return (
        any(map(_VOCABULARY.fullmatch, checkpoint.names))
        or "AutoTokenizer" in table(settings, "auto_map")  # its own code may read any file
        or str(settings.get("tokenizer_class")).startswith(_WITHOUT_VOCABULARY)
    )


def of_tokenizer(model: Checkpoint, adapter: Checkpoint | None) -> Iterator[FileFinding]:
    """Trainer saves the tokenizer beside an adapter, so either may have it."""
    config = model.config
    takes_no_text = not any("vocab" in e or "text" in e or "token" in e for e in config) and (
        "preprocessor_config.json" in model.names or config.keys() & {"num_channels", "image_size"}
    )
    if takes_no_text or "config.json" not in model.names:
        return
    if all(e.names_are_complete and not has_tokenizer(e) for e in (model, adapter) if e):
        yield FileFinding(
            "tokenizer-missing",
            model.source,
            "it has no tokenizer: no tokenizer.json, tokenizer.model or other vocabulary",
            "Call tokenizer.save_pretrained on this folder, or load the base model's tokenizer.",
        )

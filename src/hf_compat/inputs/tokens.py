"""What a checkpoint's tokenizer files say about its special tokens."""

from collections.abc import Mapping

from hf_compat.inputs.checkpoints import Checkpoint, table

# What published processors use, where their files do not say.
USUAL_TOKENS = {
    "image": (
        "<image>",
        "<|image_pad|>",
        "<|image|>",
        "<image_soft_token>",
        "<IMG_CONTEXT>",
        "[IMG]",
    ),
    "video": ("<video>", "<|video_pad|>", "<|video|>"),
}
_WITHOUT_DEFAULTS = ("PreTrainedTokenizer", "TokenizersBackend", "QWenTokenizer", "BertTokenizer")
_SETTINGS = ("processor_config.json", "tokenizer_config.json", "special_tokens_map.json")


def declared(checkpoint: Checkpoint, key: str) -> list[str]:
    values = (checkpoint.document(name).get(key) for name in _SETTINGS)
    tokens = (each.get("content") if isinstance(each, Mapping) else each for each in values)
    return [each for each in tokens if each and isinstance(each, str)]


def media_tokens(checkpoint: Checkpoint, medium: str) -> list[str]:
    return [*declared(checkpoint, f"{medium}_token"), *USUAL_TOKENS[medium]]


def ids(checkpoint: Checkpoint) -> dict[str, object]:
    fast = checkpoint.document("tokenizer.json")
    found: dict[str, object] = {**table(table(fast, "model"), "vocab")}
    found |= checkpoint.document("added_tokens.json")
    decoder = table(checkpoint.document("tokenizer_config.json"), "added_tokens_decoder")
    found |= {str(table(decoder, e).get("content")): int(e) for e in decoder if e.isdecimal()}
    added = fast.get("added_tokens")
    listed = (e for e in added if isinstance(e, Mapping)) if isinstance(added, list) else ()
    return found | {str(each.get("content")): each.get("id") for each in listed}


def lacks_eos(checkpoint: Checkpoint) -> bool:
    """Most of transformers' own classes bring a default, and a checkpoint's own code may."""
    settings = checkpoint.document("tokenizer_config.json")
    has_files = settings or "tokenizer.json" in checkpoint.documents
    if not has_files or declared(checkpoint, "eos_token"):
        return False
    if any("eos_token" in text for name, text in checkpoint.code.items() if "tokeniz" in name):
        return False
    name = str(settings.get("tokenizer_class") or "")
    if "eos_token" in settings or "AutoTokenizer" in table(settings, "auto_map"):
        return True
    return name.startswith(_WITHOUT_DEFAULTS)


def has_chat_template(checkpoint: Checkpoint) -> bool:
    """Or code that formats a chat: its own, or Mistral's for a tekken.json."""
    settings = ("tokenizer_config.json", "processor_config.json")
    return (
        any(checkpoint.document(name).get("chat_template") for name in settings)
        or any(e.startswith("chat_template.") or e == "tekken.json" for e in checkpoint.names)
        or any("chat_template" in text for text in checkpoint.code.values())
    )

"""Faults in a checkpoint's own files, whatever the libraries' versions."""

from collections.abc import Iterator, Sequence

from hf_compat.answers import FileFinding
from hf_compat.catalog.schema import Catalog
from hf_compat.inputs import tokens
from hf_compat.inputs.checkpoints import Checkpoint

_EOS = "tokenizer-without-eos"


def faults(catalog: Catalog, checkpoint: Checkpoint, tasks: Sequence[str]) -> Iterator[FileFinding]:
    config, place = checkpoint.config, checkpoint.place("config.json")
    if "adapter_config.json" in checkpoint.names and "config.json" not in checkpoint.names:
        base = checkpoint.document("adapter_config.json").get("base_model_name_or_path")
        yield FileFinding(
            "adapter-only-checkpoint",
            checkpoint.place("adapter_config.json"),
            "this holds an adapter and no config.json, so it is not a base model",
            f"Give the base model{f' ({base})' * bool(base)} as the model and this as its adapter, "
            "or merge the adapter into it first.",
        )
    architectures = str(config.get("architectures") or "")
    is_chameleon = config.get("model_type") == "chameleon" or "Chameleon" in architectures
    if is_chameleon and not config.get("vocabulary_map"):
        yield FileFinding(
            "vocabulary-map-missing",
            place,
            "a Chameleon model cannot be built without vocabulary_map, which this config lacks",
            "Copy vocabulary_map from the base model's config.json.",
        )
    for medium in tokens.USUAL_TOKENS:
        yield from _token_id(checkpoint, medium)

    generates = not architectures or any(e in architectures for e in ("CausalLM", "LMHead"))
    needs_eos = set(tasks) & set(catalog.pitfalls[_EOS].tasks) if tasks else generates
    if needs_eos and tokens.lacks_eos(checkpoint):
        yield FileFinding(
            _EOS,
            checkpoint.place("tokenizer_config.json"),
            "the tokenizer has no EOS token, and trl's trainers append one to each answer",
            "Set eos_token, and bos_token for older trl, to the token that ends a text: "
            'for Qwen-1, "<|endoftext|>".',
        )


def _token_id(checkpoint: Checkpoint, medium: str) -> Iterator[FileFinding]:
    for key in (f"{medium}_token_index", f"{medium}_token_id"):
        configured = checkpoint.config.get(key)
        if not isinstance(configured, int) or configured < 0:  # some models splice in a negative id
            continue
        ids, named = tokens.ids(checkpoint), tokens.declared(checkpoint, f"{medium}_token")
        known = [each for each in named or tokens.USUAL_TOKENS[medium] if each in ids]
        if any(ids[each] == configured for each in known):
            continue
        place = checkpoint.place("config.json")
        if known:
            summary = (
                f"{key} is {configured}, but the tokenizer gives {known[0]} the id {ids[known[0]]}"
            )
            yield FileFinding(
                f"{medium}-token-mismatch", place, summary, f"Set {key} to {ids[known[0]]}."
            )
        elif (
            "tokenizer.json" in checkpoint.documents
            and ids
            and medium == "image"
            and (named or configured not in ids.values())
        ):
            token = named[0] if named else "placeholder"
            summary = f"{key} is {configured}, but the tokenizer has no {token} token"
            fix = (
                f"Add the placeholder to the tokenizer as a special token, and set {key} to its id."
            )
            yield FileFinding(f"{medium}-token-mismatch", place, summary, fix)

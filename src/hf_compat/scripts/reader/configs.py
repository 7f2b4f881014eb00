"""The mappings in a YAML or JSON file, with the line of each key. No tag is constructed."""

import json
from collections.abc import Iterator
from pathlib import PurePath

import yaml

from hf_compat.errors import UsageError
from hf_compat.scripts.reader.uses import Place, Section

DEEPEST = 6


def sections(text: str, name: str) -> list[Section]:
    try:
        if name.lower().endswith(".json"):
            json.loads(text)
            text = text.replace("\t", " ")  # then it is YAML too, whose parser knows the lines
        # The C parser recurses without a limit, so the nesting is checked first.
        _refuse_deep_nesting(text)
        documents = list(yaml.compose_all(text, _loader()))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{name} does not parse: {' '.join(str(error).split())}") from error
    seen: set[int] = set()
    start = (PurePath(name).stem,)
    return [each for node in documents for each in _mappings(node, name, start, seen)]


def _loader() -> "type[yaml.BaseLoader]":
    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _refuse_deep_nesting(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, _loader()):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > 200:
            raise ValueError("it is nested too deeply")


def _mappings(
    node: yaml.Node, file: str, path: tuple[str, ...], seen: set[int]
) -> Iterator[Section]:
    if id(node) in seen or len(path) > DEEPEST:  # an alias repeats a node
        return
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for each in node.value:
            yield from _mappings(each, file, path, seen)
    elif isinstance(node, yaml.MappingNode):
        pairs = [
            (key, value)
            for key, value in node.value
            if isinstance(key, yaml.ScalarNode) and key.value != "<<"
        ]
        yield Section(
            path,
            {k.value: Place(file, 0, k.start_mark.line + 1, k.start_mark.column) for k, _ in pairs},
            {k.value: value.value for k, value in pairs if isinstance(value, yaml.ScalarNode)},
        )
        for key, value in pairs:
            yield from _mappings(value, file, (*path, key.value), seen)

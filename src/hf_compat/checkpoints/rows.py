"""One row's media and placeholders, in the ShareGPT, messages, Alpaca and preference layouts."""

from collections.abc import Mapping, Sequence
from typing import Any

MEDIA_COLUMNS = {
    "image": ("images", "image"),
    "video": ("videos", "video"),
    "audio": ("audios", "audio"),
}
_CONVERSATIONS = ("messages", "conversations", "conversation")
_PLAIN = ("history", "instruction", "input", "prompt", "question", "query", "problem", "text")
_ANSWERS = ("output", "response", "completion", "answer")
PREFERRED = ("chosen", "rejected")
TEXT_COLUMNS = frozenset(("system", *_CONVERSATIONS, *_PLAIN, *_ANSWERS, *PREFERRED))
COLUMNS = TEXT_COLUMNS.union(*MEDIA_COLUMNS.values())
_OPENING_ROLES = ("user", "human", "system")
_CHAT_COLUMNS = (*_CONVERSATIONS, "prompt", "completion", *PREFERRED)
_OPENING_COLUMNS = frozenset((*_CONVERSATIONS, *_PLAIN, *PREFERRED))
_TOKEN_COLUMNS = ("input_ids", "chosen_input_ids", "input_ids_chosen", "chosen_ids")

Row = Mapping[str, Any]


def media(row: Row, medium: str) -> list[Any]:
    for column in MEDIA_COLUMNS[medium]:
        if value := row.get(column):
            return value if isinstance(value, list) else [value]
    return []


def sequences(row: Row) -> list[list[Any]]:
    """The texts and content parts of what the model will read: two for a preference row."""
    conversation = next(filter(None, map(row.get, _CONVERSATIONS)), None)
    start = [row.get("system"), conversation or list(map(row.get, _PLAIN))]
    if answers := list(filter(None, map(row.get, PREFERRED))):
        return [_pieces(each if _stands_alone(each) else [start, each]) for each in answers]
    return [_pieces(start if conversation else [start, list(map(row.get, _ANSWERS))])]


def is_tokenized(row: Row) -> bool:
    return any(map(row.get, _TOKEN_COLUMNS))


def is_chat(row: Row) -> bool:
    firsts = (e[0] for e in map(row.get, _CHAT_COLUMNS) if e and isinstance(e, list))
    return any(isinstance(each, dict) and ("role" in each or "from" in each) for each in firsts)


def is_empty(row: Row, sequences: list[list[Any]]) -> bool:
    """Other columns, such as an id, count only in a layout that is not known."""
    for pieces in sequences:
        for each in pieces:
            if not isinstance(each, str) or each.strip():
                return False
    is_known = not _OPENING_COLUMNS.isdisjoint(row)
    pending = [value for key, value in row.items() if key in TEXT_COLUMNS or not is_known]
    for each in pending:  # which grows as it is read
        if isinstance(each, dict):
            pending += (value for key, value in each.items() if key not in ("role", "from", "type"))
        elif isinstance(each, list):
            pending += each
        elif each.strip() if isinstance(each, str) else each is not None and each == each:  # or NaN
            return False
    return True


def _stands_alone(answer: Any) -> bool:
    first = answer[0] if isinstance(answer, list) else None
    return isinstance(first, dict) and (first.get("role") or first.get("from")) in _OPENING_ROLES


def _pieces(value: Any) -> list[Any]:
    found: list[Any] = []
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, list):
            pending += each
        elif isinstance(each, dict):
            if each.get("type") in ("image", "image_url", "video", "audio"):
                found.append(each)
            else:
                pending.append(each.get("content") or each.get("value") or each.get("text"))
    return found


def placeholders(
    pieces: Sequence[Any], medium: str, tokens: Sequence[str]
) -> tuple[int, list[Any]]:
    """How many there are to fill from the row's columns, and the media that parts bring along."""
    count, inline = 0, []
    for each in pieces:
        if isinstance(each, str):
            if "<" in each or "[" in each:
                count += sum(map(each.count, tokens))
        elif each["type"].startswith(medium):
            source = next(filter(None, map(each.get, (medium, "path", "url", "image_url"))), None)
            inline += [source] if source else []
            count += not source
    return count, inline


def local_paths(item: Any) -> list[str]:
    """A video may be a list of frames. URLs and inline bytes name no file."""
    if isinstance(item, list):
        return [path for each in item if not isinstance(each, list) for path in local_paths(each)]
    if isinstance(item, dict):
        item = (
            None if item.get("bytes") or item.get("array") else item.get("path") or item.get("url")
        )
    if not isinstance(item, str) or item.startswith("data:") or len(item) > 4096:
        return []
    path = item.removeprefix("file://")
    return [] if "://" in path else [path]

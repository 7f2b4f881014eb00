"""Rows whose placeholders do not match their media, or whose media files are missing."""

from collections.abc import Callable, Iterator
from typing import Any

from hf_compat.answers import FileFinding
from hf_compat.checkpoints import rows
from hf_compat.checkpoints.tally import Tally
from hf_compat.inputs import tokens
from hf_compat.inputs.checkpoints import Checkpoint

_PLACEHOLDERS = "image-placeholder-missing"


class Media:
    def __init__(self, checkpoint: Checkpoint, exists: Callable[[str], bool]) -> None:
        self._exists = exists
        self._tokens = {
            medium: list(dict.fromkeys((*tokens.media_tokens(checkpoint, medium), *extra)))
            for medium, extra in (("image", ["<start_of_image>"]), ("video", []))
        }
        self._takes_images = any("vision" in e or "image" in e for e in checkpoint.config)
        self._faults: dict[tuple[str, str], tuple[Tally, str, str]] = {}
        self.saw_text = False

    def add(self, number: int, row: rows.Row, sequences: list[list[Any]]) -> None:
        self.saw_text = self.saw_text or any(sequences)
        files = rows.media(row, "audio")
        for medium, spellings in self._tokens.items():
            given = rows.media(row, medium)
            counted = [rows.placeholders(each, medium, spellings) for each in sequences]
            files = [*files, *given, *counted[0][1]]
            # Without media, such a tag in a text model's data is just text, as in HTML.
            if not (given or (self._takes_images and medium == "image") or f"{medium}s" in row):
                continue
            for count, inline in counted if any(sequences) else ():
                if count != len(given) and not (not count and len(inline) == len(given)):
                    self._note(
                        (_PLACEHOLDERS, medium + ("-few" if count < len(given) else "-many")),
                        number,
                        f"a row has {_some(count, 'placeholder')} for {_some(len(given), medium)}",
                        f"Give the text one {tokens.USUAL_TOKENS[medium][0]}, or one "
                        f'{{"type": "{medium}"}} part, for each {medium} of its row.',
                    )
                    break
        if missing := [
            path for e in files for path in rows.local_paths(e) if not self._exists(path)
        ]:
            self._note(
                ("media-file-missing", ""),
                number,
                f"a row names a file that does not exist: {missing[0][:200]}",
                "Fix the path or drop the row. If paths start elsewhere, give --media-dir.",
            )

    def _note(self, key: tuple[str, str], number: int, summary: str, fix: str) -> None:
        self._faults.setdefault(key, (Tally(), summary, fix))[0].add(number)

    def findings(self, file: str) -> Iterator[FileFinding]:
        for (name, _), (tally, summary, fix) in self._faults.items():
            yield tally.finding(name, file, summary, fix)


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"

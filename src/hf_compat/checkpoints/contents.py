"""Rows that a trainer cannot use: empty ones, half a preference, a chat with no template."""

from collections.abc import Iterator, Sequence
from typing import Any

from hf_compat.answers import FileFinding
from hf_compat.checkpoints import rows
from hf_compat.checkpoints.tally import Tally

_TASKS_OF_PAIRS = {"dpo", "reward"}


class Contents:
    def __init__(self, tasks: Sequence[str], lacks_template: bool) -> None:
        self._needs_pairs, self._may_be_pairs = bool(_TASKS_OF_PAIRS & set(tasks)), not tasks
        self._lacks_template = lacks_template
        self._empty, self._chats = Tally(), Tally()
        self._unpaired: dict[str, Tally] = {}

    def add(self, number: int, row: rows.Row, sequences: list[list[Any]]) -> None:
        if rows.is_tokenized(row):
            return
        if rows.is_empty(row, sequences):
            self._empty.add(number)
            return
        if self._needs_pairs or (self._may_be_pairs and ("chosen" in row or "rejected" in row)):
            lacking = [each for each in rows.PREFERRED if row.get(each) in (None, [])]
            if lacking:
                self._unpaired.setdefault(" and no ".join(lacking), Tally()).add(number)
        if self._lacks_template and rows.is_chat(row):
            self._chats.add(number)

    @property
    def saw_empty_rows(self) -> bool:
        return bool(self._empty.count)

    def findings(self, file: str) -> Iterator[FileFinding]:
        if self._empty.count:
            yield self._empty.finding(
                "empty-rows", file, "a row is empty, with no text to train on", "Drop those rows."
            )
        for lacking, tally in self._unpaired.items():
            yield tally.finding(
                "preference-column-missing",
                file,
                f"a preference row has no {lacking}",
                "Give each row a chosen and a rejected answer, under those names, or drop it.",
            )
        if self._chats.count:
            yield self._chats.finding(
                "chat-template-missing",
                file,
                "rows are conversations, and the checkpoint has no chat template to format them",
                "Set tokenizer.chat_template, or start from the model's instruct version. "
                "A framework that brings its own template needs neither.",
            )

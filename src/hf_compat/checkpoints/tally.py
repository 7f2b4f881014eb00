"""A count of faulty rows that keeps only the first few."""

from hf_compat.answers import FileFinding

ROWS_KEPT = 10


class Tally:
    def __init__(self) -> None:
        self.count = 0
        self.rows: list[int] = []

    def add(self, row: int) -> None:
        self.count += 1
        if self.count <= ROWS_KEPT:
            self.rows.append(row)

    def finding(self, name: str, file: str, summary: str, fix: str) -> FileFinding:
        return FileFinding(name, f"{file}:{self.rows[0]}", summary, fix, self.count, (*self.rows,))

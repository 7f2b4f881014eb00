"""Cuts the user's data to a sample that keeps its longest and oddest rows."""

from __future__ import annotations

import builtins
import glob
import itertools
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, Callable

from .journal import REQUEST, Unavailable, called_by_user, frames, is_users, place, replaced, write
from .patching import around, on_import

SAMPLE: int = REQUEST["rows"]
_OF_EACH_KIND = 4
_MOST_SCANNED = 5_000
_MOST_STREAMED = max(500, SAMPLE)
_BUILDERS = {
    ".json": "json",
    ".jsonl": "json",
    ".csv": "csv",
    ".parquet": "parquet",
    ".txt": "text",
}
_LOCAL = {*_BUILDERS.values(), "arrow", "imagefolder", "audiofolder", "webdataset", "pandas"}
_DATA_FLAG = r"data|(train|valid|validation|eval|dev|test)[-_](file|path|json)"
_OTHER_FLAG = r"cache|out|save|config|info|dir|folder|root|name$|type|split|field"
_PLACEHOLDER = r"(?i:path.?to|your)|^_\w+_$|^[A-Z_]*(PATH|FILE|DATA)[A-Z_]*$"
_ODD = (r"''|\"\"|None|\[\]", r"[^\x00-\x7f]", r"<[|/\w]+>")  # empty, foreign, and special tokens
_named_as_data: set[str] = set()


def chosen(count: int, text_of: Callable[[int], str], longest: Sequence[int] = ()) -> list[int]:
    """The positions to keep, in order. It looks at rows spread over the whole."""
    if count <= SAMPLE:
        return list(range(count))
    texts = {at: text_of(at) for at in (*range(0, count, count // _MOST_SCANNED + 1), *longest)}
    by_length = sorted(texts, key=lambda at: (len(texts[at]), at))
    kept = {*by_length[:_OF_EACH_KIND], *by_length[-_OF_EACH_KIND:]}
    for pattern in _ODD:
        kept.update(itertools.islice((e for e in texts if re.search(pattern, texts[e])), 2))
    kept.update(itertools.islice((e for e in range(count) if e not in kept), SAMPLE - len(kept)))
    return sorted(kept)


def _told(name: str, count: int, kept: int) -> None:
    write("data", name=name, rows=kept, place=place())
    if kept < count:
        replaced(f"{name} ({count:,} rows)", f"{kept} of them, with the longest and oddest")


def _told_of_stand_in(name: str, other: str) -> None:
    replaced(name, other)
    write("other-data")


def _substitute(name: str) -> str | None:
    found: str | None = REQUEST["data"].get(name) or REQUEST["data"].get("")
    return found


def replace_missing_files() -> None:
    """In the script's arguments, so that it is found however the code looks for it."""
    flag = ""
    for at, word in enumerate(sys.argv):
        before, equals, value = word.rpartition("=")
        flag = before or (word if word.startswith("--") else flag)
        is_a_file = os.path.splitext(value)[1] in _BUILDERS or re.search(_PLACEHOLDER, value)
        is_data = re.search(_DATA_FLAG, flag) and not re.search(_OTHER_FLAG, flag)
        _named_as_data.update([value] if is_data else [])
        other = _substitute(value) if is_data and is_a_file else None
        if other and os.path.isfile(other) and not glob.glob(value) and word != flag:
            _told_of_stand_in(value, other)
            sys.argv[at] = before + equals + other


def _is_read_for_user() -> bool:
    files = (each.f_code.co_filename for each in frames())
    return is_users(next((e for e in files if not re.search("jsonlines|/pandas/|codecs", e)), "<"))


def sample_files() -> None:
    """For code that reads its rows without datasets."""

    @around(json, "load")
    def load(original: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
        rows = original(file, *args, **kwargs)
        if not (isinstance(rows, list) and rows and isinstance(rows[0], dict) and called_by_user()):
            return rows
        kept = [rows[at] for at in chosen(len(rows), lambda at: str(rows[at]))]
        _told(str(getattr(file, "name", "a JSON file")), len(rows), len(kept))
        return kept

    @around(builtins, "open")
    def open_data(original: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(file, *args, **kwargs)
        except FileNotFoundError:
            name = str(file)
            is_data = name in _named_as_data or os.path.splitext(name)[1] in _BUILDERS
            other = _substitute(name) if is_data else None
            if not (
                other and _is_read_for_user() and "w" not in str((*args[:1], kwargs.get("mode")))
            ):
                raise
            _told_of_stand_in(name, other)
            return original(other, *args, **kwargs)


@on_import("PIL.Image")
def _images(module: Any) -> None:
    @around(module, "open")
    def open_image(original: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
        if REQUEST["data"] and isinstance(file, (str, os.PathLike)) and not os.path.exists(file):
            replaced("images that are not on this machine", "a grey one")
            return module.new("RGB", (64, 48), "grey")
        return original(file, *args, **kwargs)


def _sampled(rows: Any, name: str) -> Any:
    import datasets
    import pyarrow.compute

    if isinstance(rows, dict):
        return type(rows)(
            {split: _sampled(each, f"{name}, {split}") for split, each in rows.items()}
        )
    if not isinstance(rows, datasets.Dataset):
        return rows
    table, longest = rows.data.table, []
    for column in table.columns:
        if "string" in str(column.type)[:12] and len(column):
            lengths = pyarrow.compute.binary_length(column)
            longest += [pyarrow.compute.index(lengths, pyarrow.compute.max(lengths)).as_py()]
    longest = [each for each in longest if 0 <= each < len(rows)]
    kept = chosen(len(rows), lambda at: str(table.slice(at, 1).to_pylist())[:100_000], longest)
    _told(name, len(rows), len(kept))
    return rows.select(kept).flatten_indices(keep_in_memory=True) if len(kept) < len(rows) else rows


def _streamed(original: Callable[..., Any], path: str, args: Any, options: dict[str, Any]) -> Any:
    """The first rows of a dataset on the Hub, without fetching all of it."""
    import datasets

    def first_rows(stream: Any) -> Any:
        return datasets.Dataset.from_list(
            list(stream.take(_MOST_STREAMED)), features=stream.features
        )

    options = {key: each for key, each in options.items() if key != "num_proc"}
    if isinstance(options.get("split"), str):
        options["split"] = re.split(r"[\[+]", options["split"])[0]
    found = original(path, *args, **{**options, "streaming": True})
    if isinstance(found, dict):
        return datasets.DatasetDict({split: first_rows(each) for split, each in found.items()})
    return datasets.Dataset.from_list([]) if found is None else first_rows(found)


def _stand_in(load: Callable[..., Any], name: str, other: str, options: dict[str, Any]) -> Any:
    """The same rows serve for whichever split is asked for."""
    import datasets

    _told_of_stand_in(name, other)
    builder = _BUILDERS.get(os.path.splitext(other)[1])
    rows = load(builder, data_files=other, split="train") if builder else load(other, split="train")
    rows = _sampled(rows, other)
    if options.get("streaming"):
        rows = rows.to_iterable_dataset()
    if split := options.get("split"):
        return [rows for _ in split] if isinstance(split, list) else rows

    class AnySplit(datasets.DatasetDict):  # type: ignore[misc]
        def __missing__(self, split: str) -> Any:
            return rows

    files = options.get("data_files")
    return AnySplit(
        dict.fromkeys(files if isinstance(files, dict) else ("train", "test", "validation"), rows)
    )


@on_import("datasets.load")
def _datasets(module: Any) -> None:
    load_dataset = module.load_dataset

    @around(module, "load_dataset", "load_from_disk")
    def load(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        path, *rest = args or (options.pop("path", None) or options.pop("dataset_path"),)
        name = str(options.get("data_files") or path) if path in _LOCAL else str(path)
        is_local = path in _LOCAL or os.path.exists(path) or original is not load_dataset
        if name in REQUEST["data"]:
            return _stand_in(load_dataset, name, REQUEST["data"][name], options)
        try:
            if is_local or options.get("streaming"):
                return _sampled(original(path, *rest, **options), name)
            return _sampled(_streamed(original, path, rest, options), name)
        except Exception as error:
            if not _is_absence(error, is_local):
                raise
            if other := _substitute(name):
                return _stand_in(load_dataset, name, other, options)
            reason = " ".join(str(error).split())[:160]
            raise Unavailable(
                f"the dataset {name} cannot be had ({reason}). Give --data."
            ) from None


def _is_absence(error: Exception, is_local: bool) -> bool:
    if is_local:
        return isinstance(error, FileNotFoundError)
    return isinstance(error, OSError) or bool(
        re.search("HTTP|Connect|Offline|HFValid", type(error).__name__)
    )


@on_import("datasets.iterable_dataset")
def _streams(module: Any) -> None:
    @around(module.IterableDataset, "skip")
    def skip(original: Callable[..., Any], self: Any, n: int) -> Any:
        if n > SAMPLE // 4 and called_by_user():
            replaced("skipping many rows of a stream", "skipping a few")
            n = SAMPLE // 4
        return original(self, n)


@on_import("datasets.arrow_dataset")
def _rows(module: Any) -> None:
    @around(module.Dataset, "map", "filter")
    def in_process(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return original(*args, **{**kwargs, **({"num_proc": None} if "num_proc" in kwargs else {})})

    @around(module.Dataset, "select")
    def select(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
        asked = args[0] if args else None
        is_before = isinstance(asked, range) and min(asked.start, asked.stop + 1) < 0
        is_past = isinstance(asked, (range, list)) and max(asked, default=0) >= len(self) > 0
        if is_before or is_past:
            replaced("a choice of more rows than the sample has", "those that it has")
            kept = [each for each in args[0] if 0 <= each < len(self)]
            args = (kept or range(len(self)), *args[1:])
        return original(self, *args, **kwargs)

    @around(module.Dataset, "train_test_split")
    def split(
        original: Callable[..., Any],
        self: Any,
        test_size: Any = None,
        train_size: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        counts = [each for each in (test_size, train_size) if type(each) is int]
        if counts and (
            sum(counts) > len(self)
            or max(counts) > len(self) * 0.9
            or (test_size or 0) > len(self) / 2
        ):
            replaced("a split of more rows than the sample has", "a quarter of it for testing")
            test_size, train_size = 0.25, None
        return original(self, test_size, train_size, *args, **kwargs)

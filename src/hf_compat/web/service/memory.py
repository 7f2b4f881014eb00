"""The evidence, opened once for all requests, and again only when a store changes."""

import copy
import os
from collections.abc import Callable, Hashable
from datetime import date
from functools import cached_property
from pathlib import Path
from threading import Lock

from hf_compat.index.lookup import Index
from hf_compat.question.options import open_store, stores_for
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.records import Device
from hf_compat.web.site.pages import Site

_BYTES_KEPT = 32 << 20


class Opened:
    """The stores as they were at one time, and what has been worked out from them."""

    def __init__(self, library: ResultStore, index: Index) -> None:
        self._library, self.index = library, index
        self._kept: dict[Hashable, bytes] = {}
        self._size = 0

    @property
    def library(self) -> ResultStore:
        """A question may add a model to its library, so each gets its own view of the one."""
        return copy.copy(self._library)

    @cached_property
    def site(self) -> Site:
        return Site(self._library, is_served=True, index=self.index)

    def page(self, name: str) -> bytes:
        return self.remembered(name, self.site.files[name])

    def remembered(self, key: Hashable, work_out: Callable[[], bytes]) -> bytes:
        if (found := self._kept.get(key)) is None:
            found = work_out()
            if self._size > _BYTES_KEPT:
                self._kept, self._size = {}, 0
            self._kept[key] = found
            self._size += len(found) + len(repr(key))
        return found


class Memory:
    def __init__(self, results: Path | None, device: Device) -> None:
        self._results, self._device, self._index = results, device, Index()
        self._held: tuple[object, Opened] | None = None
        self._opening = Lock()

    def now(self) -> Opened:
        state = self._state()
        with self._opening:
            if self._held is None or self._held[0] != state:
                self._held = state, Opened(open_store(self._results, self._device), self._index)
            return self._held[1]

    def _state(self) -> object:
        """Results are written by renaming, which moves their folder's time."""
        stores = stores_for(self._results)
        folders = (f"{store}/{each}" for store in stores for each in ("runs", "releases"))
        return date.today(), *((e, os.stat(e).st_mtime_ns) for e in folders if os.path.exists(e))

"""Compiles matrix/ and results/ into the wheel, so that an installed copy answers at once."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig


class SnapshotHook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # a checkout's results change, so it compiles them as it goes
            return
        sys.path.insert(0, str(Path(self.root, "src")))
        from hf_compat.snapshot import result_store

        self._folder = tempfile.TemporaryDirectory()
        result_store.build(Path(self._folder.name))
        build_data["force_include"][self._folder.name] = f"hf_compat/{result_store.BUILT.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._folder.cleanup()

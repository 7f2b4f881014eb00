"""The wheel's build hook."""

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig


class SnapshotHook(BuildHookInterface[WheelBuilderConfig]):
    pass

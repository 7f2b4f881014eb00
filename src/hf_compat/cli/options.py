"""The options that several commands share."""

from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from hf_compat.evidence.records import Device

PLAIN = ("text", "json")


def common(parser: ArgumentParser, formats: Iterable[str] = ()) -> None:
    add = parser.add_argument_group("common options").add_argument
    if choices := list(formats):
        add("--format", type=str.lower, choices=choices, default=choices[0])
        add("-o", "--output", type=Path, metavar="FILE", help="write to FILE")
    add("--device", type=str.lower, choices=get_args(Device), default="cpu")
    add("--results", type=Path, metavar="DIR", help="use this store alone")
    add("-v", "--verbose", action="store_true", help="show details, and log each step")


def repeatable(parser: ArgumentParser, *flags: str, **options: str) -> None:
    parser.add_argument(*flags, action="append", default=[], **options)  # type: ignore[arg-type]


def files(parser: ArgumentParser, help: str) -> None:
    repeatable(parser, "-r", "--requirement", dest="requirements", metavar="FILE", help=help)


def question(parser: ArgumentParser, tasks: str, python: str) -> None:
    add = parser.add_argument
    add(
        "--model",
        help="a family, a Hub id or a checkpoint's folder (default: your code's, or llama)",
    )
    add("--trust-remote-code", action="store_true", help="let --run execute the model's own code")
    repeatable(parser, "--task", help=f"repeat it if several must hold (default: {tasks})")
    add("--variant", help="one revision of the model's code (default: all)")
    add("--framework", help="a trainer built on these libraries, such as llamafactory")
    add("--python", metavar="X.Y", help=python)
    repeatable(parser, "--extra", metavar="NAME", help="an extra of the project to include")
    repeatable(parser, "--group", metavar="NAME", help="a dependency group to include")
    repeatable(parser, "--script", metavar="PATH", help="your own code: a file, notebook or folder")
    add("--accept", type=str.lower, choices=["likely"], help="exit with 0 if the outlook is likely")
    add("--platform", help="such as linux-x86_64 (default: this machine's)")


def versions(parser: ArgumentParser) -> None:
    add = parser.add_argument
    files(parser, "your versions, as for check")
    add("--env", metavar="PYTHON", help="your versions, from an interpreter or environment")
    add("--python", metavar="X.Y", help="default: the input's, or the active one")

"""The options that several commands share, and their values as people type them."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from hf_compat.store.records import Device

PLAIN = ("text", "json")


def common(parser: ArgumentParser, formats: Iterable[str] = ()) -> None:
    add = parser.add_argument_group("common options").add_argument
    if choices := list(formats):
        add("--format", type=str.lower, choices=choices, default=choices[0])
        add("-o", "--output", type=Path, metavar="FILE", help="write to FILE")
    add(
        "--device",
        type=str.lower,
        choices=get_args(Device),
        default="cpu",
        help="use the runs on this device",
    )
    add("--results", type=Path, metavar="DIR", help="use this store alone")
    add("-v", "--verbose", action="store_true", help="show details, and log each step")


def repeatable(parser: ArgumentParser, *flags: str, **options: str) -> None:
    parser.add_argument(*flags, action="append", default=[], **options)  # type: ignore[arg-type]


def files(parser: ArgumentParser, help: str) -> None:
    repeatable(parser, "-r", "--requirement", dest="requirements", metavar="FILE", help=help)


def upgrade(parser: ArgumentParser, help: str) -> None:
    words = f"{help} (alone: of every library)"
    repeatable(parser, "--upgrade", nargs="?", const="all", metavar="SPEC", help=words)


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


def positive(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,2}", text):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999")
    return int(text)


def seconds(text: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h)", text.strip().lower())
    if not found or not float(found[1]):
        raise ArgumentTypeError(f"{text!r} is not a duration such as 90s, 20m or 2h")
    return float(found[1]) * {"s": 1, "m": 60, "h": 3600}[found[2][0]]


def size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mgt])i?b?", text.strip().lower())
    if not found or not float(found[1]):
        raise ArgumentTypeError(f"{text!r} is not a size such as 500M or 12G")
    return int(float(found[1]) * {"m": 10**6, "g": 10**9, "t": 10**12}[found[2]])


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,3}) ?/ ?(\d{1,3})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/5")
    return int(found[1]), int(found[2])


def port(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", text) and int(text) < 2**16):
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)

"""Text that stays text in Markdown."""

import re

from hf_compat.formats.layout import printable


def code(value: str) -> str:
    """A code span, in which nothing becomes a link, a mention or HTML."""
    flat = " ".join(printable(value).split())
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}" if "`" in flat else f"`{flat}`"


def fenced(lines: list[str], language: str) -> str:
    body = printable("\n".join(lines))
    fence = "`" * max(3, max(map(len, re.findall("`+", body)), default=0) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def plain(value: str) -> str:
    flat = " ".join(printable(value).split())
    escaped = re.sub(r"[\\`*_\[\]<>&|~#!$]|(?<=www)\.|:(?=//)", r"\\\g<0>", flat)
    return escaped.replace("@", "@\u200b")


def part(title: str, items: list[str]) -> list[str]:
    return [f"**{title}**", "\n".join(f"- {each}" for each in items)] if items else []

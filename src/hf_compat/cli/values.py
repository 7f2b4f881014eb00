"""Option values, as people type them."""

import re
from argparse import ArgumentTypeError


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

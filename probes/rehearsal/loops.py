"""Ends a training loop of the user's own after a few steps, so that what follows it runs."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, Callable

from . import steps
from .journal import REQUEST, STEPS, frames, is_users, replaced
from .patching import around, on_import

_STOPS_ITSELF = ("transformers/trainer.py", "lightning/")


def _leave_loops() -> None:
    """Python lets a tracer move a frame to another line, as a debugger's `jump` does."""
    running = list(frames())
    if any(each in frame.f_code.co_filename for frame in running for each in _STOPS_ITSELF):
        return
    replaced("the length of training", f"{STEPS} optimizer steps")
    for frame in running:
        if is_users(frame.f_code.co_filename) and (exits := _exits(frame)):
            frame.f_trace = _jumping(exits)
    sys.settrace(lambda *_: None)


steps.after_last.append(_leave_loops)


def _jumping(exits: dict[int, int]) -> Any:
    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line" and (line := exits.get(frame.f_lineno)) is not None:
            if line:
                frame.f_lineno = line  # type: ignore[misc]
            elif frame.f_code.co_name == "<module>" or _is_last_call(frame.f_back):
                raise SystemExit(0)  # nothing follows the loop
        return trace

    return trace


def _is_last_call(frame: FrameType | None) -> bool:
    """Whether the program would end once this frame's present line returns."""
    while frame:
        if is_users(frame.f_code.co_filename) and any(after for _, after in _enclosing(frame)):
            return False
        frame = frame.f_back
    return True


def _exits(frame: FrameType) -> dict[int, int]:
    """By the line at which each loop around the frame's line starts a turn, the line after it."""
    found, following = {}, 0
    for node, after in _enclosing(frame):
        following = after or following
        if isinstance(node, (ast.For, ast.While)):
            found[node.lineno] = found[node.body[0].lineno] = following
    return found


def _enclosing(frame: FrameType) -> list[tuple[ast.stmt, int]]:
    """The statements of the frame's function around its line, each with the next one's line."""
    text = "".join(linecache.getlines(frame.f_code.co_filename))
    found: list[tuple[ast.stmt, int]] = []
    for node, after in _around(ast.parse(text), frame.f_lineno):
        found = [] if isinstance(node, (ast.FunctionDef, ast.ClassDef)) else [*found, (node, after)]
    return found


def _around(node: ast.AST, line: int) -> Iterator[tuple[ast.stmt, int]]:
    for block in (getattr(node, each, []) for each in ("body", "orelse", "finalbody")):
        for each, following in zip(block, [*block[1:], None]):
            if each.lineno <= line <= each.end_lineno:
                yield each, following.lineno if following else 0
                yield from _around(each, line)


@on_import("torch")
def _torch(torch: Any) -> None:
    @around(torch.utils.data.DataLoader, "__iter__")
    def few(original: Callable[..., Any], self: Any) -> Any:
        """Evaluation, and a loop that could not be left, get two batches a pass."""
        batches = original(self)
        if not any(is_users(each.f_code.co_filename) for each in frames()):
            return batches
        return _while_training(batches)


def _while_training(batches: Any) -> Iterator[Any]:
    for count, batch in enumerate(batches):
        if count >= 2 and steps.state.steps >= STEPS:
            replaced("evaluation", "its first two batches")
            return
        yield _first_rows(batch) if REQUEST["cuts_batches"] else batch


def _first_rows(batch: Any) -> Any:
    """Only where every part has one entry for each row."""
    keys = list(batch.keys()) if hasattr(batch, "keys") else None
    parts = [batch[each] for each in keys] if keys else batch
    if not isinstance(parts, (list, tuple)):
        parts = [batch]
    counts = {tuple(getattr(each, "shape", ()))[:1] for each in parts}
    if len(counts) != 1 or counts.pop() <= (2,):
        return batch
    replaced("a loop's batches", "their first two rows")
    if keys:
        batch.update({each: batch[each][:2] for each in keys})
        return batch
    return [each[:2] for each in parts] if parts is batch else batch[:2]

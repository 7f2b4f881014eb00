"""What reading code gives: plain values that say nothing yet about any release."""

from typing import NamedTuple

from msgspec import Struct

from hf_compat.scripts.reader.terms import Term


class Place(Struct, frozen=True, order=True, gc=False):
    file: str
    cell: int  # in a notebook, counting every cell from 1; else 0
    line: int
    column: int = 0  # in UTF-8 bytes, as Python counts


class Parameters(NamedTuple):
    """Of a method of the user's, without `self`."""

    owner: str
    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    required: tuple[str, ...]
    more_positional: bool
    more_keywords: bool
    replaced: frozenset[str]  # the class's methods that never call the base's


class Use(Struct, frozen=True, gc=False):
    need: Term
    place: Place
    guard: Term  # whether the line executes
    caught: frozenset[str] = frozenset()  # exceptions that the code recovers from there


class Given(NamedTuple):
    """What a library is handed under a keyword."""

    value: Term  # a constant, TRUE for a dict, or else unknown
    is_key: bool  # it came out of a dict


class Cell(NamedTuple):
    number: int
    text: str


class Source(NamedTuple):
    """A Python file is one cell, numbered 0."""

    name: str
    cells: tuple[Cell, ...]


class Section(NamedTuple):
    """One mapping in a config."""

    path: tuple[str, ...]  # the file's stem, then the keys that lead here
    keys: dict[str, Place]
    texts: dict[str, str]  # the values that are neither lists nor mappings
    is_launch: bool = False  # they are the flags of a launch line


class Reading(Struct):
    uses: list[Use] = []
    sections: list[Section] = []
    sources: dict[str, Source] = {}
    fed: set[Term] = set()  # library classes that take their arguments from outside the code
    given: dict[Place, Given] = {}  # by the keyword's place
    own_attributes: set[Place] = set()  # where an attribute is evidently not a library's
    loaded: list[str] = []  # the checkpoints that it names
    own_fields: set[str] = set()  # of the user's dataclasses
    named: set[str] = set()  # the configs that the user named, unlike those in a folder
    notes: list[str] = []

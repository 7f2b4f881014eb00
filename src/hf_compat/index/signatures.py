"""What a callable accepts, and the error with which Python refuses a call."""

from collections.abc import Collection
from functools import cache
from typing import Literal, NamedTuple

Kind = Literal["positional-only", "either", "keyword-only"]


class Parameter(NamedTuple):
    name: str
    kind: Kind
    required: bool


class Signature(NamedTuple):
    name: str  # as Python's errors spell it: `Trainer.__init__`
    parameters: tuple[Parameter, ...]  # without `self` or `cls`
    bound: bool = False  # `self` or `cls` comes first, and errors count it
    var_positional: bool = False
    var_keyword: bool = False
    forwards: bool = False  # **kwargs goes to the base class's constructor and nowhere else
    also_accepts: tuple[str, ...] = ()  # old names that a decorator translates

    @property
    def names(self) -> list[str]:
        return [*(each.name for each in self.parameters), *self.also_accepts]

    def refusal(self, positional: int, keywords: Collection[str], *, all_known: bool = True) -> str:
        """The TypeError's message, or nothing if the call fits.

        Without `all_known`, the call also unpacks `*args` or `**kwargs`, so nothing is missing.
        """
        slots = [each for each in self.parameters if each.kind != "keyword-only"]
        named = {each.name for each in self.parameters if each.kind != "positional-only"}
        filled = {each.name for each in slots[:positional]}
        for keyword in keywords:
            if keyword in named and keyword in filled:
                return f"{self.name}() got multiple values for argument '{keyword}'"
            if keyword not in named and keyword not in self.also_accepts and not self.var_keyword:
                return f"{self.name}() got an unexpected keyword argument '{keyword}'"
        if positional > len(slots) and not self.var_positional:
            least = sum(each.required for each in slots) + self.bound
            most, given = len(slots) + self.bound, positional + self.bound
            count = f"from {least} to {most}" if least < most else str(most)
            taken = f"{count} positional argument{'s' * (count != '1')}"
            return (
                f"{self.name}() takes {taken} but {given} {'was' if given == 1 else 'were'} given"
            )
        if not all_known or any(each in keywords for each in self.also_accepts):
            return ""
        absent = [
            each
            for each in self.parameters
            if each.required and each.name not in filled and each.name not in keywords
        ]
        absent = [each for each in absent if each in slots] or absent
        if not absent:
            return ""
        kind = "positional" if absent[0] in slots else "keyword-only"
        *most_names, last = (f"'{each.name}'" for each in absent)
        listed = (
            ", ".join(most_names)
            + ("," if len(absent) > 2 else "")
            + (" and " if most_names else "")
            + last
        )
        what = f"{len(absent)} required {kind} argument{'s' * bool(most_names)}"
        return f"{self.name}() missing {what}: {listed}"


@cache
def parse_signature(name: str, parameters: str, bound: bool = False) -> Signature:
    """From the index's spelling, `self,a,b=,*,c=,**kwargs`."""
    words = parameters.split(",") if parameters else []
    kind: Kind = "positional-only" if "/" in words else "either"
    found, var_positional, var_keyword = [], False, False
    for at, word in enumerate(words):
        if word == "/":
            kind = "either"
        elif word.startswith("**"):
            var_keyword = True
        elif word.startswith("*"):
            kind, var_positional = "keyword-only", word != "*"
        elif at or not bound:
            found.append(Parameter(word.rstrip("="), kind, not word.endswith("=")))
    return Signature(name, tuple(found), bound, var_positional, var_keyword)


@cache
def dataclass_signature(name: str, classes: tuple[tuple[str, bool], ...]) -> Signature:
    """From each dataclass's fields and its `kw_only`, base classes first."""
    fields: dict[str, Parameter | None] = {}
    for spelled, keyword_only in classes:
        for word in filter(None, spelled.split(",")):
            keyword_only |= word == "*"
            field = word.strip("*-=")
            kind: Kind = "keyword-only" if keyword_only or word[0] == "*" else "either"
            inherited = fields.get(field)
            required = not word.endswith("=") and (not inherited or inherited.required)
            fields[field] = Parameter(field, kind, required) if field and word[0] != "-" else None
    ordered = sorted(filter(None, fields.values()), key=lambda each: each.kind == "keyword-only")
    return Signature(name, tuple(ordered), bound=True)

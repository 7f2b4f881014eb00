"""The commands in a shell script, with its variables expanded. Nothing is run."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hf_compat.scripts.reader.uses import Place

UNKNOWN = "\0"  # stands for text that only a run would tell
_MOST_PIECES = 2000  # of one variable, which may be defined by doubling itself
_MOST_SOURCED = 20
_PLACEHOLDER = re.compile(r"<[\w./-]+(?: [\w./-]+)*>")  # as in a README's --model <your_model>
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")


class Word(NamedTuple):
    text: str
    place: Place  # where it was written, which may be in a variable's value


class Command(NamedTuple):
    words: list[Word]
    folder: str  # to which the script has changed by then
    text: str  # as written, with its variables filled in and those that were exported before it
    unset: tuple[str, ...]  # the variables in it that have no value


class _Piece(NamedTuple):
    word: Word
    is_quoted: bool


def commands(
    text: str,
    file: str,
    first_line: int = 1,
    arguments: Sequence[Word] = (),
    read: Callable[[str], str] = lambda _: "",
) -> list[Command]:
    """In the order of the text. Every branch counts, and a loop takes its first value.

    `read` gives the text of a file that is sourced.
    """
    return list(_Script(arguments, read).run(text, file, first_line))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Script:
    def __init__(self, arguments: Sequence[Word], read: Callable[[str], str]) -> None:
        self._file, self._first_line, self._folder = "", 1, ""
        self._read, self._sourced = read, 0
        self._variables = {str(at): [_Piece(e, True)] for at, e in enumerate(arguments, 1)}
        self._exported: dict[str, str] = {}
        self._unset: dict[str, list[str]] = {}  # by a variable, those that its value lacks

    def run(self, text: str, file: str, first_line: int) -> Iterator[Command]:
        text = _PLACEHOLDER.sub(lambda found: re.sub(r"\W", "_", found[0]), text)
        tree = Parser(Language(tree_sitter_bash.language())).parse(text.encode(errors="replace"))
        waiting = [tree.root_node]
        while waiting:
            node, self._file, self._first_line = waiting.pop(), file, first_line
            if node.type == "variable_assignment":
                self._assign(node)
            elif node.type == "command":
                yield from self._command(node)
            else:
                if node.type == "for_statement" and (value := node.child_by_field_name("value")):
                    name = _text(node.child_by_field_name("variable"))
                    self._variables[name] = self._pieces(value, True)
                waiting += reversed(node.named_children)

    def _assign(self, node: Node) -> None:
        name, value = _text(node.child_by_field_name("name")), node.child_by_field_name("value")
        is_added = any(each.type == "+=" for each in node.children)
        before = self._variables.get(name, []) if is_added else []
        pieces = self._pieces(value, value.type != "array") if value else []
        self._unset[name] = self._unset_in(_text(value))
        self._variables[name] = [*before, *pieces][:_MOST_PIECES]
        if node.parent and _text(node.parent.child(0)) == "export":
            text = "".join(each.word.text for each in pieces).replace(UNKNOWN, "")
            self._exported[name] = text

    def _unset_in(self, text: str) -> list[str]:
        names = dict.fromkeys(a or b for a, b in re.findall(r"\$(\w+)|\$\{(\w+)\}", text))
        lacking = (self._unset.get(e, []) if e in self._variables else [e] for e in names)
        return [*dict.fromkeys(e for each in lacking for e in each if e not in os.environ)]

    def _command(self, node: Node) -> Iterator[Command]:
        parts = (*node.children_by_field_name("name"), *node.children_by_field_name("argument"))
        words = [word for each in parts for word in _split(self._pieces(each, False))]
        name = words[0].text if words else ""
        if name == "eval":
            words = [word for each in words[1:] for word in _split([_Piece(each, False)])]
        if len(words) == 2 and name == "cd":
            is_known = UNKNOWN not in words[1].text
            self._folder = os.path.join(self._folder, words[1].text) if is_known else ""
        elif len(words) == 2 and name in ("source", ".") and self._sourced < _MOST_SOURCED:
            self._sourced += 1
            file = os.path.normpath(os.path.join(self._folder, words[1].text))
            yield from self.run(self._read(file), file, 1)
        elif words:
            written = _text(node)
            # Those that the line does not name are read by the program itself.
            read = (
                f"{key}={shlex.quote(each)} "
                for key, each in self._exported.items()
                if each and key not in written and key != "PATH"
            )
            text = "".join(read) + _VARIABLE.sub(self._value, written)
            yield Command(words, self._folder, text, tuple(self._unset_in(written)))

    def _value(self, variable: re.Match[str]) -> str:
        """One that nobody set stands for itself, as a placeholder does."""
        name = variable[1] or variable[2]
        if name not in self._variables:
            return variable[0] if name in os.environ else name
        text = "".join(each.word.text for each in self._variables[name])
        is_blank = not text and not re.search("(?i)arg|opt|flag|extra", name)
        return name if is_blank else text.replace(UNKNOWN, "_")

    def _piece(self, node: Node, text: str, is_quoted: bool, skipped: int = 0) -> _Piece:
        row, column = node.start_point
        place = Place(self._file, 0, row + self._first_line, column + skipped)
        return _Piece(Word(text, place), is_quoted)

    def _pieces(self, node: Node, is_quoted: bool, depth: int = 0) -> list[_Piece]:
        def of_all(nodes: list[Node], is_quoted: bool) -> list[_Piece]:
            return [piece for e in nodes for piece in self._pieces(e, is_quoted, depth + 1)]

        match node.type if depth < 20 else "":
            case "word" | "number" | "string_content":
                return [self._piece(node, _text(node), is_quoted)]
            case "raw_string":
                return [self._piece(node, _text(node)[1:-1], True, 1)]
            case "string" | "concatenation" | "command_name":
                pieces, end = [], node.start_byte + 1
                for each in node.named_children:
                    # The grammar leaves line ends out of a string's parts.
                    pieces += [self._piece(each, " ", True)] if each.start_byte > end else []
                    pieces += of_all([each], is_quoted or node.type == "string")
                    end = each.end_byte
                return pieces
            case "array":
                space = self._piece(node, " ", False)
                return [p for e in node.named_children for p in (space, *of_all([e], False))]
            case "simple_expansion" | "expansion" if node.named_children:
                first, *rest = node.named_children
                is_array = first.type == "subscript"
                name = _text(first.child_by_field_name("name") if is_array else first)
                has_default = any(each.type in (":-", "-", ":=", "=") for each in node.children)
                if name in self._variables and (has_default or not rest):
                    found = self._variables[name]
                    return found if is_array else [e._replace(is_quoted=is_quoted) for e in found]
                if has_default:
                    return of_all(rest, is_quoted)
        return [self._piece(node, UNKNOWN, True)]


def _split(pieces: list[_Piece]) -> Iterator[Word]:
    """At white space that is not quoted, as the shell does after expanding."""
    word = None
    for (text, place), is_quoted in pieces:
        for found in re.finditer(r"(?s).+" if is_quoted else r"(?:\s|\\\n|\\$)+|[^\s\\]+", text):
            if not is_quoted and not found[0].strip(" \t\n\\"):
                yield from [word] if word else []
                word = None
            elif word:
                word = word._replace(text=word.text + found[0])
            else:
                *above, last = text[: found.start()].split("\n")
                column = len(last.encode()) + (0 if above else place.column)
                word = Word(found[0], Place(place.file, 0, place.line + len(above), column))
    yield from [word] if word else []

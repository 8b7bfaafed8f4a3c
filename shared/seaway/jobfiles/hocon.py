"""Reads HOCON and JSON files, and those that they include, into nodes."""

import itertools
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lark import Token

from seaway.errors import BadInput
from seaway.jobfiles.grammar import position_of, syntax_tree
from seaway.jobfiles.nodes import Block, Field, Items, Joined, Node, Position, Reference, Scalar, string
from seaway.jobfiles.text import TYPOGRAPHIC_QUOTES, decoded, read_text, require_decoded, typographic_quote
from seaway.jobs import caller
from seaway.jobs.coercion import exact_number
from seaway.jobs.definition import MAX_JOB_BYTES, MAX_NESTING

MAX_INCLUDES = 64
MAX_INCLUDE_DEPTH = 8
_KEYWORDS = {"true": True, "false": False, "null": None}
_NUMBER = re.compile(r"-?[0-9]++(\.[0-9]*+)?([eE][+-]?[0-9]++)?")
_QUOTED = r'"(?>(?:[^"\\]|\\.)*)"'
_PATH_PIECE = re.compile(rf'{_QUOTED}|->|(?>(?:(?!->)[^"])+)')


class Reader:
    """Of one job, whose files share the limits."""

    def __init__(self, contents: bytes | None = None) -> None:
        """`contents` stand in for those of the first file."""
        self._contents = contents
        self.warnings: list[str] = []
        self._bytes_left, self._includes = MAX_JOB_BYTES, 0
        self._open: list[Path] = []

    def text(self, path: Path) -> str:
        contents, self._contents = self._contents, None
        text = read_text(path, self._bytes_left) if contents is None else decoded(contents, path)
        self._bytes_left -= len(text.encode(errors="replace"))
        return text

    def file(self, path: Path, scope: Block | None = None, depth: int = 0) -> Block:
        text, start = self.text(path), Position(str(path))
        is_json = path.suffix.lower() == ".json"
        if is_json:
            _require_json(text, start)
        self._open.append(path.resolve())
        block = _Builder(self, text, start, scope, is_json).document(depth)
        self._open.pop()
        return block

    def document(self, text: str, start: Position) -> Block:
        """HOCON that stands inside another file."""
        return _Builder(self, text, start).document(0)

    def literal(self, text: str, start: Position) -> Node:
        """A single `{...}` or `[...]`."""
        return _Builder(self, text, start).part(syntax_tree(text, start, "literal").children[0], 0)

    def include(self, statement: str, position: Position, scope: Block, depth: int) -> list[Field]:
        form, quote, rest = statement.partition('"')
        if caller.is_remote():
            raise position.error("A job that is sent over HTTP cannot include files.", "Paste their contents in.")
        if "url(" in form or "classpath(" in form or "://" in rest:
            raise position.error("Only files can be included.", "Save it beside the job, and give its path.")
        self._includes += 1
        if self._includes > MAX_INCLUDES:
            raise position.error(f"The job has more than {MAX_INCLUDES} includes.", "Merge some of the files.")
        if len(self._open) > MAX_INCLUDE_DEPTH:
            raise position.error(f"Includes are nested deeper than {MAX_INCLUDE_DEPTH} levels.", "Merge some files.")
        named = Path(position.file).parent / _unquoted((quote + rest).rstrip(" \t)"), position)
        path = next(filter(_is_file, (named, Path(f"{named}.conf"), Path(f"{named}.json"))), None)
        if path is None:
            if "required(" in form:
                raise position.error(f"There is no file {named} to include.", "Correct the path.")
            self.warnings.append(f"{position}: There is no file {named} to include, so it is left out.")
            return []
        if path.resolve() in self._open:
            raise position.error(f"Including {path} here makes a cycle.", "Remove one of the includes.")
        return self.file(path, scope, depth).fields


@dataclass(frozen=True)
class _Builder:
    reader: Reader
    text: str
    start: Position
    scope: Block | None = None
    is_json: bool = False

    def document(self, depth: int) -> Block:
        entries: list[Any] = syntax_tree(self.text, self.start).children
        braced = entries and not isinstance(entries[0], Token) and entries[0].data == "block"
        return self._block(entries[0].children if braced else entries, depth)

    def part(self, part: Any, depth: int) -> Node:
        if not isinstance(part, Token):
            if part.data == "block":
                return self._block(part.children, depth + 1)
            return Items([self._value(item.children, depth + 1) for item in part.children])
        if part.type == "WORD":
            text = str(part)
            return Scalar(exact_number(text) if _NUMBER.fullmatch(text) else _KEYWORDS.get(text, text), text)
        if part.type == "REFERENCE":
            return self._reference(part)
        return string(part[3:-3] if part.type == "RAW" else _unquoted(part, self._at(part)))

    def _block(self, entries: list[Any], depth: int) -> Block:
        block, seen = Block([]), set()
        for entry in entries:
            if isinstance(entry, Token):
                block.fields += self.reader.include(entry, self._at(entry), block, depth)
                continue
            block.fields.append(field := self._field(entry, depth))
            if self.is_json and field.key in seen:
                raise field.position.error("This key is in its object twice.", "Remove one.")
            seen.add(field.key)
        return block

    def _field(self, entry: Any, depth: int) -> Field:
        first, last = entry.children[0].children[0], entry.children[0].children[-1]
        position = self._at(first)
        path = _path(self.text[first.start_pos : last.end_pos], position)
        if (depth := depth + len(path) - 1) > MAX_NESTING:
            raise position.too_deep()
        if entry.data == "named_block":
            field = Field(path[-1], self.part(entry.children[1], depth), position)
        else:
            _, mark, value = entry.children
            field = Field(path[-1], self._value(value.children, depth), position, appends=mark == "+=")
        for key in reversed(path[:-1]):
            field = replace(field, key=key, value=Block([field]), appends=False)
        return field

    def _value(self, parts: list[Any], depth: int) -> Node:
        nodes: list[Node | str] = [first := self.part(parts[0], depth)]
        if len(parts) == 1:
            return first
        for before, part in itertools.pairwise(parts):
            if isinstance(before, Token) and isinstance(part, Token):
                nodes.append(self.text[before.end_pos : part.start_pos])
            nodes.append(self.part(part, depth))
        return Joined(nodes)

    def _reference(self, token: Token) -> Node:
        inner, position = token[2:-1], self._at(token)
        if re.match(r'[^"?:]+:', inner):  # A default, or a reference to a secret: both are for the pass over strings.
            return string(str(token))
        return Reference(_path(inner.removeprefix("?").strip(), position), inner.startswith("?"), position, self.scope)

    def _at(self, token: Token) -> Position:
        return position_of(token, self.start)


def _path(text: str, position: Position) -> tuple[str, ...]:
    """`->` separates the keys, and a dot is a character like any other."""
    keys: list[list[str]] = [[]]
    for piece in _PATH_PIECE.findall(text):
        if piece == "->":
            keys.append([])
        else:
            keys[-1].append(_unquoted(piece, position) if piece.startswith('"') else piece)
    if not all(keys):
        raise position.error("A name is missing here.", "Write a name, with -> between those of nested blocks.")
    return tuple(map("".join, keys))


def _unquoted(quoted: str, position: Position) -> str:
    if "\\" not in quoted:
        return quoted[1:-1]
    try:
        text: str = json.loads(quoted, strict=False)
        text.encode()
    except json.JSONDecodeError as error:
        raise position.after(quoted[: quoted.rfind("\\", 0, error.pos + 1)]).error(
            "This backslash starts no valid escape.", 'Double it, or put the value in """, which has no escapes.'
        ) from None
    except UnicodeError:
        raise position.error("A \\u escape in this string is half a character.", "Add its other half.") from None
    return text


def _require_json(text: str, start: Position) -> None:
    require_decoded(text, start)
    try:
        value = json.loads(text, parse_int=str)
    except RecursionError:
        raise start.too_deep() from None
    except json.JSONDecodeError as error:
        position = start.after(text[: error.pos])
        if text[error.pos : error.pos + 1] in tuple(TYPOGRAPHIC_QUOTES):
            raise typographic_quote(position) from None
        raise position.error(
            f"This is not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}.",
            "Correct the syntax. For comments and trailing commas, name the file *.conf.",
        ) from None
    if not isinstance(value, dict):
        raise BadInput(f"{start}: The file is not a JSON object.", "Put env, source and sink between { and }.")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False

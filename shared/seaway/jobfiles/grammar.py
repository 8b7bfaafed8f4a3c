"""HOCON's syntax, and what to say when a file breaks it. No message quotes the file, since it holds passwords."""

import functools
import re

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from seaway.errors import BadInput
from seaway.jobfiles.nodes import Position
from seaway.jobfiles.text import TYPOGRAPHIC_QUOTES, require_decoded, typographic_quote
from seaway.jobs.definition import MAX_NESTING

# Atomic groups, because Python before 3.11.5 gets a possessive repeat of a group wrong.
_GRAMMAR = r'''
document: _BREAK? (block _BREAK? | _fields)?
literal: (block | items) _BREAK?

block: _OPEN_BLOCK _BREAK? _fields? _CLOSE_BLOCK
_fields: _one+ | _one* (field | INCLUDE)
_one: (field | INCLUDE) _separator | named_block _separator?
field: key _BREAK? (ASSIGN | APPEND) _BREAK? value
named_block: key _BREAK? block
key: (WORD | QUOTED)+

items: _OPEN_ITEMS _BREAK? (value (_separator value)* _separator?)? _CLOSE_ITEMS
value: (WORD | QUOTED | RAW | REFERENCE | block | items)+
_separator: _BREAK | _BREAK? _COMMA _BREAK?

_OPEN_BLOCK: "{"
_CLOSE_BLOCK: "}"
_OPEN_ITEMS: "["
_CLOSE_ITEMS: "]"
_COMMA: ","
ASSIGN: /[=:]/
APPEND: "+="
INCLUDE.2: /include[ \t]*(?:(?:required|file|url|classpath)\([ \t]*){0,2}"(?>(?:[^"\\\n]|\\.)*)"[ \t)]*/
RAW.2: /"""[\s\S]*?"{3,}/
QUOTED: /"(?!"")(?>(?:[^"\\\n]|\\.)*)"/
REFERENCE: /\$\{(?>(?:[^{}"\n]|"(?>(?:[^"\\\n]|\\.)*)")*)\}/
WORD: /(?>(?:-?[0-9.]++[eE]\+|[^\s\ufeff$"{}\[\]:=,+#`^?!@*&\\\/]++|\/(?!\/))+)/
_BREAK: /(?:\n|(?:#|\/\/)[^\n]*+)(?>(?:[\s\ufeff]|(?:#|\/\/)[^\n]*+)*)/
%ignore /(?:[^\S\n]|\ufeff)+/
'''
_INVISIBLE = re.compile("[\x00-\x1f\x7f\u200b\u200e\u200f\u2060]")
_QUOTE_IT = "Put the whole value in double quotes, and each option on a line of its own."


def syntax_tree(text: str, start: Position, rule: str = "document") -> Tree[Token]:
    parser = _parser().parse_interactive(text, rule)
    unclosed: list[Token] = []
    last: Token | None = None
    try:
        for token in parser.iter_parse():
            if token.type == "_BREAK":
                continue
            _check_characters(token, start)
            if token.type.startswith("_OPEN"):
                unclosed.append(token)
                if len(unclosed) > MAX_NESTING:
                    raise position_of(token, start).too_deep()
            elif token.type.startswith("_CLOSE") and token.type.replace("CLOSE", "OPEN") == _type_of_last(unclosed):
                unclosed.pop()
            last = token
        tree: Tree[Token] = parser.feed_eof()  # type: ignore[no-untyped-call]
        return tree
    except UnexpectedCharacters as error:
        raise _bad_character(text, error.pos_in_stream or 0, start) from None
    except UnexpectedToken as error:
        raise _bad_token(error.token, error.expected, last, unclosed, start) from None


def position_of(token: Token, start: Position) -> Position:
    line, column = token.line or 1, token.column or 1
    return Position(start.file, start.line + line - 1, column + (start.column - 1 if line == 1 else 0))


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["document", "literal"], maybe_placeholders=False)


def _type_of_last(tokens: list[Token]) -> str:
    return tokens[-1].type if tokens else ""


def _check_characters(token: Token, start: Position) -> None:
    if not token.isascii():
        require_decoded(token, position_of(token, start))
    if token.type == "WORD":
        if token[0] in TYPOGRAPHIC_QUOTES:
            raise typographic_quote(position_of(token, start))
        if found := _INVISIBLE.search(token):
            position = position_of(token, start).after(token[: found.start()])
            raise position.error(f"There is an invisible character here, U+{ord(found[0]):04X}.", "Delete it.")


def _bad_character(text: str, offset: int, start: Position) -> BadInput:
    position, rest = start.after(text[:offset]), text[offset:].partition("\n")[0]
    if rest.startswith('"""'):
        return position.error("This triple-quoted string never ends.", 'Close it with """.')
    if rest.startswith('"'):
        if found := re.search(f"[{TYPOGRAPHIC_QUOTES}]", rest):
            return typographic_quote(position.after(rest[: found.start()]))
        return position.error(
            "This quoted string does not end on its line.", 'Close it with ", or put text of several lines in """.'
        )
    if rest.startswith("${"):
        return position.error("This substitution does not end on its line.", "Close it with }.")
    if rest.startswith("*") and text[:offset].endswith("/"):
        return position.error("HOCON has no block comments.", "Start each line with #, or name a SQL job *.sql.")
    return position.error("This character is only allowed inside quotes.", _QUOTE_IT)


def _bad_token(
    token: Token, expected: set[str], last: Token | None, unclosed: list[Token], start: Position
) -> BadInput:
    opened = position_of(unclosed[-1], start) if unclosed else None
    # Only a key is ever followed by `=`.
    if "ASSIGN" in expected and last and "_COMMA" not in expected:
        return position_of(last, start).error(
            "A key ends here without =, : or { after it.", "Give it a value. Quote any value that holds a comma."
        )
    if token.type == "$END":
        if opened:
            return opened.error(f"This {unclosed[-1]} is never closed.", "Add the closing bracket.")
        return position_of(last or token, start).error("The file ends where a value should follow.", "Add the value.")
    position = position_of(token, start)
    if last and last.type in ("ASSIGN", "APPEND") and token.type not in ("ASSIGN", "APPEND"):
        return position_of(last, start).error("The value is missing.", 'Add one. The empty string is "".')
    if token.type.startswith("_CLOSE"):
        if opened:
            return position.error(f"This {token} does not match the {unclosed[-1]} at {opened}.", "Pair the brackets.")
        return position.error(f"This {token} closes nothing.", "Remove it, or add the opening bracket.")
    if token.type in ("ASSIGN", "APPEND"):
        return position.error("An = or : is not expected here.", _QUOTE_IT)
    if token.type == "_COMMA":
        return position.error("A comma is not expected here.", "Remove it.")
    return position.error("A key is expected here.", "Write name = value, or name { ... }.")

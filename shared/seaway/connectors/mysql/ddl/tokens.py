"""Splits a logged statement as the server did. It reads only as far as it is asked to, since DML can be huge."""

import re
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple, TypeVar

_ANSI_QUOTES = 1 << 2
_NO_BACKSLASH_ESCAPES = 1 << 20
_LETTER = r"[0-9A-Za-z_$\x80-\U0010ffff]"
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}

_Item = TypeVar("_Item")
TableName = tuple[str, str]  # Its database, and its own.


class Session(NamedTuple):
    """What a statement's meaning depends on."""

    database: str = ""
    sql_mode: int = 0
    is_mariadb: bool = False
    folds_names: bool = False  # The server has lower_case_table_names.
    thread_specific: bool = False  # A name may mean a temporary table.
    explicit_timestamps: bool = True

    def folded(self, name: TableName) -> TableName:
        return (name[0].lower(), name[1].lower()) if self.folds_names else name


class InDoubt(Exception):
    """The statement's effect is not certain. The message completes "its schema changed on the source: ..."."""

    def __init__(self, cause: str = "a statement changed it in a way that Seaway cannot follow") -> None:
        super().__init__(cause)


class Sort(Enum):
    WORD = "word"
    NAME = "name"  # In quotes.
    STRING = "string"
    NUMBER = "number"
    HEX = "hex"
    BITS = "bits"
    SIGN = "sign"
    END = "end"


class Token(NamedTuple):
    sort: Sort
    text: str
    start: int = 0

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.sort in (Sort.WORD, Sort.SIGN) and self.text.isascii() else ""


@cache
def _pattern(is_mariadb: bool, escapes: bool, ansi_quotes: bool) -> re.Pattern[str]:
    def quoted(quote: str, escapes: bool) -> str:
        plain, special = (rf"[^{quote}\\]*", rf"{quote}{quote}|\\.") if escapes else (f"[^{quote}]*", quote * 2)
        return f"{quote}{plain}(?:(?:{special}){plain})*{quote}"

    double = quoted('"', escapes and not ansi_quotes)
    parts = {
        # The server blanks the `!` of a versioned comment that it did not run.
        "opening": r"/\*M?!(?:\d{5,6})?" if is_mariadb else r"/\*!(?:\d{6}(?=\s)|\d{5})?",
        "space": r"\s+|/\*.*?\*/|(?:\#|--(?=[\x00-\x20]|\Z))[^\n]*",
        "hex": rf"[xX]'[0-9a-fA-F]*'|0x[0-9a-fA-F]+(?!{_LETTER})",
        "bits": rf"[bB]'[01]*'|0b[01]+(?!{_LETTER})",
        "number": rf"(?<!\.)(?:\d+(?:\.\d*)?|(?<!{_LETTER})(?<![`\"])\.\d+)(?:[eE][-+]?\d+)?(?!{_LETTER})",
        "word": f"{_LETTER}+",
        "name": quoted("`", False) + (f"|{double}" if ansi_quotes else ""),
        "string": f"""{quoted("'", escapes)}|{double}""",
        "sign": ".",
    }
    return re.compile("|".join(f"(?P<{name}>{part})" for name, part in parts.items()), re.DOTALL | re.ASCII)


def _scan(text: str, session: Session) -> Iterator[Token]:
    escapes = not session.sql_mode & _NO_BACKSLASH_ESCAPES
    pattern = _pattern(session.is_mariadb, escapes, bool(session.sql_mode & _ANSI_QUOTES))
    start, in_comment = 0, False
    while match := pattern.match(text, start):
        group, found, end = match.lastgroup, match[0], match.end()
        if in_comment and text.startswith("*/", start):
            in_comment, end = False, start + 2
        elif group == "opening":
            in_comment = True
        elif group in ("name", "string"):
            yield Token(Sort(group), _unquoted(found, escapes and group == "string"), start)
        elif group in ("hex", "bits"):
            yield Token(Sort(group), found[2:].rstrip("'"), start)
        elif group != "space" and found != ";":
            yield Token(Sort(group), found, start)
        start = end


def _unquoted(text: str, escapes: bool) -> str:
    quote = text[0]
    if not escapes:
        return text[1:-1].replace(quote * 2, quote)
    return re.sub(rf"(?s)\\(.)|{quote}{quote}", lambda m: _ESCAPES.get(m[1], m[1]) if m[1] else quote, text[1:-1])


class Tokens:
    def __init__(self, text: str, session: Session) -> None:
        self.text, self.session = text, session
        self._unread = _scan(text, session)
        self._ahead: list[Token] = []

    def peek(self, distance: int = 0) -> Token:
        while len(self._ahead) <= distance:
            self._ahead.append(next(self._unread, Token(Sort.END, "", len(self.text))))
        return self._ahead[distance]

    def next(self) -> Token:
        if self.at_end:
            raise InDoubt
        return self._ahead.pop(0)

    @property
    def at_end(self) -> bool:
        return self.peek().sort is Sort.END

    @property
    def at_clause_end(self) -> bool:
        return self.at_end or self.peek().keyword in (",", ")")

    def sees(self, *phrases: str) -> str:
        """The first of these phrases that comes next, if any."""
        for phrase in phrases:
            if all(self.peek(distance).keyword == word for distance, word in enumerate(phrase.split())):
                return phrase
        return ""

    def take(self, *phrases: str) -> str:
        phrase = self.sees(*phrases)
        del self._ahead[: len(phrase.split())]
        return phrase

    def expect(self, *phrases: str) -> str:
        if not (phrase := self.take(*phrases)):
            raise InDoubt
        return phrase

    def of_sort(self, *sorts: Sort) -> str:
        if self.peek().sort not in sorts:
            raise InDoubt
        return self.next().text

    def name(self) -> str:
        return self.of_sort(Sort.WORD, Sort.NAME)

    def setting(self) -> str:
        """The name of such a thing as a character set, after an optional `=`."""
        self.take("=")
        return self.of_sort(Sort.WORD, Sort.NAME, Sort.STRING).lower()

    def integer(self) -> int:
        if not (text := self.of_sort(Sort.NUMBER)).isdigit():
            raise InDoubt
        return int(text)

    def table(self, default_database: str = "") -> TableName:
        self.take(".")
        database, name = default_database or self.session.database, self.name()
        if self.take("."):
            database, name = name, self.name()
        return self.session.folded((database, name))

    def listed(self, read: Callable[[], _Item]) -> list[_Item]:
        """The items between a pair of parentheses."""
        self.expect("(")
        items = [read()]
        while self.expect(",", ")") == ",":
            items.append(read())
        return items

    def group(self) -> str:
        """Passes over a pair of parentheses, and returns the text between them."""
        start, depth = self.peek().start, 1
        self.expect("(")
        while depth:
            token = self.next()
            depth += {"(": 1, ")": -1}.get(token.keyword, 0)
        return self.text[start + 1 : token.start]

    def skip(self) -> None:
        """Passes over one token or group."""
        if self.sees("("):
            self.group()
        else:
            self.next()

    def skip_clause(self) -> None:
        while not self.at_clause_end:
            self.skip()

    def skip_wait(self) -> None:
        if self.take("WAIT", "NOWAIT") == "WAIT":
            self.next()

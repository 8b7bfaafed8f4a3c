"""Reads a job in the SQL form. Its queries are only cut out here; the Sql transform parses them."""

import re
from dataclasses import dataclass

from seaway.errors import BadInput, did_you_mean
from seaway.jobfiles.hocon import Reader
from seaway.jobfiles.nodes import Block, Field, Items, Node, Position, string
from seaway.jobfiles.text import TYPOGRAPHIC_QUOTES, require_decoded, typographic_quote
from seaway.jobfiles.variables import CREDENTIAL

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*+|/\*.*?\*/)|(?P<space>\s++)|(?P<text>'(?>(?:[^']|'')*)')|(?P<name>`[^`]*+`|"[^"]*+")
    |(?P<word>(?>(?:\w|\$\{[^{}]*+\})+))|(?P<unclosed>['"`]|/\*)|(?P<mark>.)""",
    re.DOTALL | re.VERBOSE,
)
_CONFIG = re.compile(r"/\*\s*config\b", re.IGNORECASE)
_STATEMENTS = (
    "Write CREATE TABLE t WITH ('name'='value', ...); CREATE TABLE t AS SELECT ...; or INSERT INTO t SELECT ...;"
)


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    position: Position
    spaced: bool  # Space or a comment stands before it.

    @property
    def value(self) -> str:
        if self.kind == "text":
            return self.text[1:-1].replace("''", "'")
        return self.text[1:-1] if self.kind == "name" else self.text


def read_sql_form(text: str, start: Position, reader: Reader) -> Block:
    job, position, spaced = _Job(reader), start, False
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(text):
        kind, found = match.lastgroup or "", match[0]
        if kind == "unclosed":
            raise position.error("This quote or comment is never closed.", "Close it. Double a ' inside a string.")
        if found in TYPOGRAPHIC_QUOTES:
            raise typographic_quote(position)
        if config := _CONFIG.match(found):
            job.config += reader.document(found[config.end() : -2], position.after(config[0])).fields
        elif found == ";":
            job.add(tokens)
            tokens = []
        elif kind not in ("comment", "space"):
            require_decoded(found, position)
            tokens.append(_Token(kind, found, position, spaced))
        position, spaced = position.after(found), kind in ("comment", "space")
    job.add(tokens)
    return job.block(start)


class _Statement:
    def __init__(self, tokens: list[_Token]) -> None:
        self._left, self._end = tokens[::-1], tokens[-1].position.after(tokens[-1].text)

    @property
    def position(self) -> Position:
        return self._left[-1].position if self._left else self._end

    def accept(self, *words: str) -> bool:
        if found := [token.text.upper() for token in self._left[: -len(words) - 1 : -1]] == list(words):
            del self._left[-len(words) :]
        return found

    def take(self, what: str, *kinds: str) -> _Token:
        if not self._left or self._left[-1].kind not in kinds:
            raise self.expected(what)
        return self._left.pop()

    def rest(self) -> list[_Token]:
        return self._left[::-1]

    def expected(self, what: str) -> BadInput:
        return self.position.error(f"{what} is expected here.", _STATEMENTS)


class _Job:
    def __init__(self, reader: Reader) -> None:
        self.config: list[Field] = []
        self._reader = reader
        self._sources: dict[str, Block] = {}
        self._transforms: dict[str, Block] = {}
        self._declared_sinks: dict[str, list[Field]] = {}
        self._inserts: list[tuple[_Token, str]] = []  # A sink, and its input.
        self._reads: dict[str, _Token] = {}  # The table that each transform or insert reads, by its output.

    def add(self, tokens: list[_Token]) -> None:
        if not tokens:
            return
        statement = _Statement(tokens)
        if statement.accept("CREATE", "TABLE"):
            statement.accept("IF", "NOT", "EXISTS")
            self._create(statement, statement.take("A table's name", "word", "name"))
        elif statement.accept("INSERT", "INTO"):
            self._insert(statement, statement.take("A sink's name", "word", "name"))
        else:
            raise statement.expected("CREATE TABLE or INSERT INTO")

    def block(self, start: Position) -> Block:
        outputs = self._sources | self._transforms
        for token in self._reads.values():
            _require_declared(token, "source or query", outputs)
        sinks: list[Node] = []
        for token, read in self._inserts:
            _require_declared(token, "sink", self._declared_sinks)
            sinks.append(Block([*self._declared_sinks[token.value], _field("plugin_input", read, token.position)]))
        if not sinks:
            raise start.error("The job has no INSERT INTO.", _STATEMENTS)
        # A table that leads to no sink is only a declaration.
        used, waiting = set(), [read for _, read in self._inserts]
        while waiting:
            if (name := waiting.pop()) not in used:
                used.add(name)
                waiting += [self._reads[name].value] if name in self._transforms else []
        sections = {
            "source": [block for name, block in self._sources.items() if name in used],
            "transform": [block for name, block in self._transforms.items() if name in used],
        }
        fields = [Field(section, Items(list(blocks)), start) for section, blocks in sections.items()]
        return Block([*self.config, *fields, Field("sink", Items(sinks), start)])

    def _create(self, statement: _Statement, name: _Token) -> None:
        if any(name.value in tables for tables in (self._sources, self._transforms, self._declared_sinks)):
            raise name.position.error(f"The table {name.value[:80]!r} is created twice.", "Give each its own name.")
        if statement.accept("AS"):
            self._query(statement, name.value)
            return
        if not (statement.accept("WITH") and statement.accept("(")):
            raise statement.expected("WITH ( or AS SELECT")
        options = self._options(statement)
        connector, role = options.pop("connector", None), options.pop("type", None)
        if not connector or not role or role[1].value.lower() not in ("source", "sink"):
            raise name.position.error(
                "The table lacks its connector or its type.", "Give 'connector'='NAME', and 'type'='source' or 'sink'."
            )
        fields = [_field("plugin_name", connector[1].value, connector[0].position)]
        fields += [Field(key.value, self._value(key, value), key.position) for key, value in options.values()]
        if role[1].value.lower() == "sink":
            self._declared_sinks[name.value] = fields
        else:
            self._sources[name.value] = Block([*fields, _field("plugin_output", name.value, name.position)])

    def _options(self, statement: _Statement) -> dict[str, tuple[_Token, _Token]]:
        options = {}
        while not statement.accept(")"):
            key = statement.take("An option's name in single quotes", "text", "name", "word")
            if not statement.accept("="):
                raise statement.expected("=")
            options[key.value] = key, statement.take("A value in single quotes", "text", "name", "word")
            if statement.accept(")"):
                break
            if not statement.accept(","):
                raise statement.expected("A comma or )")
        if statement.rest():
            raise statement.expected("A semicolon")
        return options

    def _value(self, key: _Token, token: _Token) -> Node:
        text = token.value.strip()
        if text[:1] + text[-1:] not in ("{}", "[]") or CREDENTIAL.search(key.value):
            return string(token.value)
        return self._reader.literal(text, token.position.after(token.text[: token.text.index(text[0])]))

    def _insert(self, statement: _Statement, sink: _Token) -> None:
        position, rest = statement.position, statement.rest()
        if rest and rest[0].text == "(":
            raise position.error("A list of columns is not allowed here.", "Name and order the columns in the SELECT.")
        output = f"{sink.value}__insert_{len(self._inserts) + 1}"
        if len(rest) == 2 and rest[0].text.upper() == "SELECT" and rest[1].kind in ("word", "name"):
            self._reads[output] = rest[1]
            self._inserts.append((sink, rest[1].value))
        else:
            self._query(statement, output)
            self._inserts.append((sink, output))

    def _query(self, statement: _Statement, output: str) -> None:
        position, tokens = statement.position, statement.rest()
        if not statement.accept("SELECT"):
            raise statement.expected("SELECT")
        self._reads[output] = table = _table_read(tokens)
        query = "".join(" " * token.spaced + token.text for token in tokens).strip()
        options = {"plugin_name": "Sql", "plugin_input": table.value, "plugin_output": output, "query": query}
        self._transforms[output] = Block([_field(key, value, position) for key, value in options.items()])


def _table_read(tokens: list[_Token]) -> _Token:
    depth, table = 0, None
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        depth += (token.text == "(") - (token.text == ")")
        word = token.text.upper() if depth == 0 and before.text != "." else ""
        if word == "FROM" and before.text.upper() != "DISTINCT" and after.kind in ("word", "name"):
            table = table or after
        if word in ("INSERT", "CREATE") and after.text.upper() in ("INTO", "TABLE"):
            raise token.position.error("A semicolon is expected before this statement.", "End each one with ;.")
    if table is None:
        raise tokens[0].position.error("This query reads no table.", "Name one source or query after FROM.")
    return table


def _require_declared(token: _Token, what: str, tables: dict[str, Block] | dict[str, list[Field]]) -> None:
    if token.value not in tables:
        raise token.position.error(
            f"There is no {what} named {token.value[:80]!r}.", f"{did_you_mean(token.value, tables)}Create it."
        )


def _field(key: str, text: str, position: Position) -> Field:
    return Field(key, string(text), position)

"""Reads the rows of an XML file as it streams by. A file that declares entities is refused."""

import codecs
import contextlib
import json
import re
from collections.abc import Iterator
from xml.parsers import expat

from seaway.errors import TableFault
from seaway.formats import limits
from seaway.formats.readers.cells import Cells
from seaway.formats.readers.encodings import BOM, encoding_of, open_as_utf8
from seaway.formats.readers.headings import places_of
from seaway.formats.request import BadRecord, Input, Range, Request, shown
from seaway.formats.texts import texts_from

_MAX_DEPTH = 100
_SAMPLE_BYTES = 4 << 20
_Row = tuple[int, dict[str, str | None], list[str]]  # Its line, its fields, and those of them that are not plain.


class XmlFile:
    def __init__(self, file: Input, request: Request) -> None:
        self._file, self._request, self._options = file, request, request.options
        self._parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = parser.SkippedEntityHandler = parser.AttlistDeclHandler = self._refuse
        self._rows: list[_Row] = []
        self._row: _Row | None = None
        self._text: list[str] = []
        self._field, self._depth, self._row_depth, self._row_end = "", 0, 0, 0
        self._tags: set[str] = set()

    def cells(self, part: Range | None) -> Iterator[Cells]:
        return map(self._cells, self._batches())

    def samples(self, share: int) -> Iterator[Cells]:
        for number, rows in enumerate(self._batches(), 1):
            names = dict.fromkeys(name for _, fields, _ in rows for name in fields)
            if len(names) > limits.MAX_COLUMNS // 16:
                raise TableFault(f"{self._file.name} has too many fields to infer.", "Give a schema and xml_row_tag.")
            yield Cells({n: texts_from([f.get(n) for _, f, _ in rows]) for n in names}, len(rows), lambda _: (0, ""))
            if number * limits.BATCH_BYTES >= _SAMPLE_BYTES // share:
                return

    def _batches(self) -> Iterator[list[_Row]]:
        size, found = 0, False
        with open_as_utf8(self._file, encoding_of(self._file, self._options.encoding or self._declared())) as stream:
            while True:
                data = stream.read(limits.BATCH_BYTES)
                if not data and not size:
                    return
                try:
                    self._parser.Parse(data if size else data.removeprefix(BOM), not data)
                except expat.ExpatError as error:
                    raise TableFault(
                        f"{self._file.name}, line {error.lineno}, column {error.offset + 1}: "
                        f"the XML is malformed: {expat.ErrorString(error.code)}.",
                        "Correct it, or set `encoding`.",
                    ) from None
                size += len(data)
                if size - self._row_end > limits.MAX_RECORD_BYTES:
                    raise limits.record_too_large(self._file.name, self._parser.CurrentLineNumber)
                if self._rows:
                    rows, self._rows, found = self._rows, [], True
                    yield rows
                if not data:
                    break
        if not found and self._tags:
            self._request.note(f"{self._file.name} has no <{self._options.xml_row_tag}>, only {sorted(self._tags)}.")

    def _declared(self) -> str | None:
        with self._file.open() as stream, contextlib.suppress(LookupError):
            if declared := re.match(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""", stream.read(200)):
                name = codecs.lookup(declared[1].decode()).name
                "".encode(name)
                return None if name.startswith("utf") else name
        return None

    def _cells(self, rows: list[_Row]) -> Cells:
        request, good, bad = self._request, [], []
        found = list(dict.fromkeys(name for _, fields, _ in rows for name in fields))
        names = [column.name for column in request.columns]
        spelt = {name: found[place] for name, place in places_of(names, found).items()}
        if found and not spelt:
            raise TableFault(
                f"{self._file.name} has none of the schema's columns, but {', '.join(map(shown, found[:20]))}.",
                "Correct the schema, xml_row_tag or xml_use_attr_format.",
            )
        wanted = {column.name: spelt[column.name] for column in request.wanted if column.name in spelt}
        unknown = set(found) - set(spelt.values()) if request.inferred else set()
        for line, fields, odd in rows:
            reasons = [
                f"the field {shown(name)} is repeated or holds elements" for name in odd if name in wanted.values()
            ]
            reasons += [f"the field {shown(name)} is not among the columns" for name in unknown if name in fields]
            if not fields and not spelt and self._options.xml_attributes is not None and odd:
                reasons.append("its fields are not where xml_use_attr_format says")
            if reasons:
                bad.append(
                    BadRecord(self._file.name, line, reasons[0], json.dumps(fields), "Check xml_row_tag and the schema")
                )
            else:
                good.append((line, fields))
        columns = {name: texts_from([fields.get(field) for _, fields in good]) for name, field in wanted.items()}
        return Cells(columns, len(good), lambda at: (good[at][0], json.dumps(good[at][1], ensure_ascii=False)), bad)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise TableFault(f"{self._file.name} is nested deeper than {_MAX_DEPTH} levels.", "Flatten it.")
        name, row_tag, in_attributes = tag.rpartition(":")[2], self._options.xml_row_tag, self._options.xml_attributes
        if self._row is None:
            if row_tag in (tag, name) if row_tag else self._depth == 2:
                fields: dict[str, str | None] = {n: v for n, v in attributes.items() if not n.startswith("xmlns")}
                ignored = in_attributes is False
                self._row = self._parser.CurrentLineNumber, {} if ignored else fields, [""] * bool(ignored and fields)
                self._row_depth = self._depth
            elif self._depth > 1 and len(self._tags) < 10:
                self._tags.add(tag)
        elif in_attributes:
            self._row[2].append("")
        elif self._depth == self._row_depth + 1:
            if name in self._row[1]:
                self._row[2].append(name)
            self._field, self._text = name, []
            self._row[1][name] = None if attributes.get("xsi:nil") == "true" else ""
        else:
            self._row[2].append(self._field)

    def _characters(self, text: str) -> None:
        if self._field:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        if self._row is None or self._depth == self._row_depth:
            self._rows += [self._row] if self._row else []
            self._row, self._row_end = None, self._parser.CurrentByteIndex
        elif self._depth == self._row_depth + 1 and self._field:
            if self._text:
                self._row[1][self._field] = "".join(self._text)
            self._field = ""
        self._depth -= 1

    def _refuse(self, *_: object) -> None:
        raise TableFault(
            f"{self._file.name}, line {self._parser.CurrentLineNumber}: "
            "it declares or uses entities or defaults of its own, which are never expanded.",
            "Remove its DOCTYPE, and write the text out.",
        )

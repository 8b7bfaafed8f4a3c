"""Reads one sheet of a workbook. It is loaded whole, so its size is checked first."""

import datetime
import itertools
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from seaway.errors import TableFault, did_you_mean
from seaway.formats import limits
from seaway.formats.packing import check_zip, unpacking
from seaway.formats.readers.cells import Cells
from seaway.formats.readers.headings import HEAD_ROWS, find_heading
from seaway.formats.request import BadRecord, Input, Range, Request, shown
from seaway.formats.texts import texts_from

_BATCH_CELLS = 200_000
_SAMPLE_CELLS = 1_000_000
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})["']""")


def sheet_names(file: Input) -> list[str]:
    """Of those that hold something."""
    _check_size(file)
    workbook = _open(file)
    names = _worksheets(workbook)
    try:
        return [name for name in names if len(names) == 1 or workbook.get_sheet_by_name(name).start]
    except CalamineError as error:
        raise _unreadable(file, error) from None


class Sheet:
    def __init__(self, file: Input, request: Request) -> None:
        self._file, self._request = file, request
        if _check_size(file):
            request.note(f"{file.name} has cells with errors such as #N/A, which are read as null.")
        workbook = _open(file)
        names = _worksheets(workbook)
        name = request.options.sheet_name or next(iter(names), "")
        if name not in names:
            raise TableFault(f"{file.name} has no sheet {name!r}.", f"{did_you_mean(name, names)}It has {names[:20]}.")
        if len(names) > 1 and not request.options.sheet_name:
            request.note(f"{file.name} has {len(names)} sheets, and only {name!r} is read; see sheet_name.")
        try:
            self._sheet = workbook.get_sheet_by_name(name)
        except CalamineError as error:
            raise _unreadable(file, error) from None
        head = itertools.islice(self._rows(), request.options.skip_rows + HEAD_ROWS)
        self.heading = find_heading([[_text(cell) or "" for cell in row] for row in head], file.name, request)
        self.not_all_text: set[str] = set()  # The columns where some sampled cell is a number, a date or a boolean.

    def cells(self, part: Range | None) -> Iterator[Cells]:
        places = self.heading.places
        wanted = {column.name: places[column.name] for column in self._request.wanted if column.name in places}
        return (self._cells(rows, wanted) for rows in self._batches(1))

    def samples(self, share: int) -> Iterator[Cells]:
        for rows in self._batches(self._sheet.height * self._sheet.width * share // _SAMPLE_CELLS + 1):
            for name, place in self.heading.places.items():
                if any(not isinstance(row[place], str) for _, row in rows):
                    self.not_all_text.add(name)
            yield self._cells(rows, self.heading.places)

    def _rows(self) -> Iterator[list[Any]]:
        """From the sheet's first row, without empty columns at the left."""
        return iter(self._sheet.iter_rows()) if self._sheet.start else iter(())

    def _batches(self, step: int) -> Iterator[list[tuple[int, list[Any]]]]:
        keeps_empty, padding = self._request.options.skip_empty_rows is False, [""] * self.heading.width
        numbered = itertools.islice(enumerate(self._rows(), 1), self.heading.first_row, None, step)
        rows = ((n, row + padding[len(row) :]) for n, row in numbered if keeps_empty or row.count("") < len(row))
        while batch := list(itertools.islice(rows, _BATCH_CELLS // max(self._sheet.width, 1) + 1)):
            yield batch

    def _cells(self, rows: list[tuple[int, list[Any]]], wanted: dict[str, int]) -> Cells:
        def record(row: list[Any]) -> str:
            return "\t".join(_text(cell) or "" for cell in row)

        good, bad = [], []
        spare = [*self.heading.spare, *range(self.heading.width, self._sheet.width)]
        for number, row in rows:
            if stray := [row[place] for place in spare if row[place] != ""]:
                reason = f"a cell holds {shown(stray[0])}, but belongs to no column"
                bad.append(BadRecord(self._file.name, number, reason, record(row), unit="row"))
            else:
                good.append((number, row))
        columns = {name: texts_from([_text(row[place]) for _, row in good]) for name, place in wanted.items()}
        return Cells(columns, len(good), lambda at: (good[at][0], record(good[at][1])), bad)


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else repr(cell)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).lower()


def _open(file: Input) -> CalamineWorkbook:
    try:
        with file.open() as stream:
            return CalamineWorkbook.from_filelike(stream)
    except CalamineError as error:
        raise _unreadable(file, error) from None


def _worksheets(workbook: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


def _unreadable(file: Input, error: Exception) -> TableFault:
    return TableFault(f"{file.name} cannot be read as an Excel workbook: {error}.", "Save it as .xlsx, unencrypted.")


def _check_size(file: Input) -> bool:
    """One far cell makes the reader allocate all that lie between. Returns whether some cell holds an error."""
    limits.check_expansion(file.name, file.size, file.size, limits.MAX_WORKBOOK_BYTES)
    has_errors = False
    with file.open() as stream, unpacking(file.name, "an Excel workbook"):
        if stream.read(2) != b"PK":
            return False
        archive = zipfile.ZipFile(stream)
        check_zip(file.name, archive, file.size, limits.MAX_WORKBOOK_BYTES)
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("it is not an .xlsx file")
        for entry in archive.infolist():
            height, width, data = 0, 0, b""
            with archive.open(entry) as member:
                while more := member.read(limits.BATCH_BYTES):
                    data = data[-64:] + more
                    letters, digits = zip(*_PLACE.findall(data) or [(b"", b"0")], strict=True)
                    height = max(height, *map(int, set(digits)))
                    width = max(width, *map(_column_number, set(letters)))
                    has_errors = has_errors or b' t="e"' in data
                    if height * width > limits.MAX_SHEET_CELLS:
                        raise TableFault(
                            f"{file.name} has a sheet that spans more than {limits.MAX_SHEET_CELLS:,} cells.",
                            "Delete the rows and columns beyond its table, or save it as CSV.",
                        )
    return has_errors


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))

"""Finds the header in a grid of cells, under any title rows, and the place of each column."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from seaway.errors import TableFault, did_you_mean
from seaway.formats import limits
from seaway.formats.request import Request, shown

HEAD_ROWS = 100
Row = Sequence[str]
_VALUE = re.compile(r"(?i)[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d.*|\d\d?:\d\d.*|true|false")


@dataclass(frozen=True)
class Heading:
    first_row: int  # Of data.
    width: int
    places: dict[str, int]
    has_header: bool = False
    spare: tuple[int, ...] = ()  # Places without a name, where no value is expected.


def find_heading(rows: Sequence[Row], name: str, request: Request) -> Heading:
    """`rows` are the file's first, from its very start."""
    if max(map(len, rows), default=0) > limits.MAX_COLUMNS:
        raise TableFault(f"{name} has more than {limits.MAX_COLUMNS:,} columns.", "Check its format and line ends.")
    return _as_found(rows, name, request) if request.inferred else _by_schema(rows, name, request)


def places_of(wanted: Collection[str], found: Sequence[str]) -> dict[str, int]:
    """The place of each wanted name: spelt the same, or else but for case, spaces and punctuation."""
    exact: dict[str, int] = {}
    loose: dict[str, int] = {}
    for place, name in enumerate(found):
        exact.setdefault(name, place)
        if name not in wanted and _folded(name):
            loose.setdefault(_folded(name), place)
    places = {name: exact[name] if name in exact else loose.pop(_folded(name), None) for name in wanted}
    return {name: place for name, place in places.items() if place is not None}


def unknown_column(file: str, name: str) -> TableFault:
    return TableFault(
        f"{file} has a column {shown(name)} that the files sampled for this table lack.",
        "Give a schema, or read it as a table of its own.",
    )


def missing_column(file: str, name: str, found: Sequence[str]) -> TableFault:
    return TableFault(
        f"{file} has no column {shown(name)}.",
        f"{did_you_mean(name, found)}Correct the schema or the file, which has {', '.join(map(shown, found[:20]))}.",
    )


def _by_schema(rows: Sequence[Row], name: str, request: Request) -> Heading:
    options, names = request.options, [column.name for column in request.columns]
    needed, skip = [n for n in names if n not in request.optional], options.skip_rows
    # Names such as 0 and 1 could as well be values.
    may_have_one = not all(map(_VALUE.fullmatch, names)) if options.use_header is None else options.use_header
    searched = range(0 if options.use_header else skip, len(rows)) if may_have_one else ()
    for number in searched:
        header = [cell.strip() for cell in rows[number]]
        places = places_of(names, header)
        if places and places.keys() >= set(needed):
            if twice := [header[place] for place in places.values() if header.count(header[place]) > 1]:
                raise TableFault(f"{name} has two columns named {shown(twice[0])}.", "Rename one of them.")
            _note_titles(rows[skip:number], name, request)
            if options.use_header is None:
                request.note(f"{name}: row {number + 1} has the columns' names, so it is taken as the header.")
            first = max(number + 1, skip)
            return Heading(first, _width(header, rows[first:]), places, True, _unnamed(header, rows[first:]))
        if (
            not options.use_header
            and _filled(header)
            and ((len(header) >= len(needed) and _filled(header) > 1) or len(needed) == 1)
        ):
            if len(places) > max(len(needed) // 2, 1):
                raise missing_column(name, next(n for n in needed if n not in places), header)
            break
    if options.use_header and any(map(_filled, rows)):
        best = max(rows, key=lambda row: (len(places_of(needed, row)), _filled(row) > 1))
        raise missing_column(name, next((n for n in needed if n not in places_of(needed, best)), names[0]), best)
    width = _usual_length(rows[skip:])
    names = needed if width < len(names) else names
    places = {n: place for place, n in enumerate(names)}
    if 0 < skip <= len(rows) and any(places[n] != at for n, at in places_of(names, rows[skip - 1]).items()):
        request.note(f"{name}: its header has the columns in another order. Set csv_use_header_line to go by name.")
    padded = width > len(names) and not any(_filled(row[len(names) :]) for row in rows[skip:])
    width = width if padded else len(names)
    return Heading(skip, width, places, spare=tuple(range(len(names), width)))


def _as_found(rows: Sequence[Row], name: str, request: Request) -> Heading:
    assert request.findings
    options = request.options
    numbers = [number for number in range(options.skip_rows, len(rows)) if _filled(rows[number])]
    if not numbers:
        return Heading(len(rows), 1, {})
    told = "skip_rows" in options.model_fields_set
    top = numbers[0 if told else _titles([rows[number] for number in numbers])]
    has_header = request.findings.header if options.use_header is None else options.use_header
    is_data = _is_data(rows[top], rows[top + 1 :])
    if is_data and top == numbers[0] + 1 and len(rows[numbers[0]]) == 1:
        top, is_data = numbers[0], False  # One column, whose values hold the delimiter.
    has_header = not is_data if has_header is None else has_header
    top = top if has_header else numbers[0]
    _note_titles(rows[options.skip_rows : top], name, request)
    first = top + has_header
    header = [cell.strip() for cell in rows[top]] if has_header else [""] * _usual_length(rows[top:])
    width = _width(header, rows[first:])
    found = _distinct((header + [""] * width)[:width])
    spare = _unnamed(header, rows[first:]) if has_header else ()
    if not request.columns:
        return Heading(first, width, {n: place for place, n in enumerate(found)}, has_header, spare)
    places = places_of([column.name for column in request.columns], found)
    unknown = sorted(set(range(width)) - set(places.values()))
    if named := [place for place in unknown if place < len(header) and header[place]]:
        raise unknown_column(name, found[named[0]])
    if lacking := [c.name for c in request.columns if c.name not in places and c.name not in request.optional]:
        request.note(f"{name} has no column {shown(lacking[0])}, so it is null there.")
    return Heading(first, width, places, has_header, tuple(unknown))


def _titles(rows: Sequence[Row]) -> int:
    """How many of these rows, none of them empty, stand above the table."""
    usual = _usual_length(rows)
    full = max(_filled(row) for row in rows if len(row) == usual)
    for number, row in enumerate(rows[:-1]):
        filled, below = _filled(row), rows[number + 1]
        labels_below = _filled(below) == full and not any(map(_VALUE.fullmatch, below))
        if len(row) == usual and filled == usual - 1 and not row[0].strip():
            return number  # The corner above a column of row labels.
        if not (filled == 1 < full or (filled < full and labels_below and (len(row) < usual or filled * 2 <= full))):
            return number
    return len(rows) - 1


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """A header has a name above some column of numbers or dates, or no number or date at all."""
    values = [bool(_VALUE.fullmatch(cell.strip())) for cell in row]
    years = [int(cell) if re.fullmatch(r"(19|20)\d\d", cell) else 0 for cell in itertools.compress(row, values)]
    if len(years) > 1 and not values[0] and years == list(range(years[0], years[0] + len(years))):
        return False  # A column for each year.
    for place, cell in enumerate(row):
        cells = [other[place].strip() for other in below if place < len(other) and other[place].strip()]
        if cell.strip() and not values[place] and cells and all(map(_VALUE.fullmatch, cells)):
            return False
    return any(values)


def _width(header: Row, below: Sequence[Row]) -> int:
    """A delimiter at the end of the header alone, or of the rows alone, adds no column."""
    usual = _usual_length(below) or len(header)
    longer = [header] if usual < len(header) else below
    return (
        len(header) if any(_filled(row[min(usual, len(header)) : max(usual, len(header))]) for row in longer) else usual
    )


def _unnamed(header: Row, below: Sequence[Row]) -> tuple[int, ...]:
    return tuple(
        place
        for place in range(_width(header, below))
        if not any(_filled(row[place : place + 1]) for row in (header, *below))
    )


def _note_titles(rows: Sequence[Row], name: str, request: Request) -> None:
    if titles := [" ".join(row).strip() for row in rows if _filled(row)]:
        request.note(
            f"{name}: {len(titles)} title row(s) above the header are skipped, from {shown(titles[0])}. "
            "If that is wrong, set skip_header_row_number."
        )


def _distinct(header: Row) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = cell.replace("\0", "") or f"column_{place}"
        while name in names:
            name += f"_{place}"
        names[name] = None
    return list(names)


def _usual_length(rows: Sequence[Row]) -> int:
    lengths = Counter(len(row) for row in rows if _filled(row))
    return max(lengths, key=lambda length: (lengths[length], length > 1), default=0)


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _folded(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()

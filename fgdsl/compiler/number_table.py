"""A CSV file of numbers alone, for `file("...")`."""

import csv
import io
import re
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.compiler.faults import plural
from fgdsl.errors import Error, Span
from fgdsl.model.limits import check_memory
from fgdsl.model.numerals import Unreadable, numbers_of
from fgdsl.text import decoded

# A number, or what stands for a lost one. A row that has any is no header.
_VALUE = re.compile(r"[-+−]?(?:[.,]?\d[-+\d.,e]*|inf|nan)|n/?a|null|#[\w/]+[!?]|#n/a", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_numbers(path: Path) -> Floats:
    """Rows of numbers, under any titles and a header. One column gives a plain list."""
    check_memory(str(path), 100 * path.stat().st_size)
    text = str(decoded(path.read_bytes(), path))
    last = text.rstrip().rpartition("\n")[2].rpartition("\r")[2]
    separator = next((sign for sign in ";\t," if sign in last), ",")
    rows = _body(_without_row_names(_rows(text, separator, path)), separator, path)
    width = len(rows[0].cells)
    for row in rows:
        if len(row.cells) != width:
            message = f"this row has {plural(len(row.cells), 'number')}, but the first has {width}"
            raise Error(message, Span(str(path), row.line))
    cells = [cell for row in rows for cell in row.cells]
    try:
        numbers = numbers_of(cells, separator)
        for number in np.flatnonzero(np.isnan(numbers))[:1].tolist():
            raise Unreadable(number, "is not a number")
    except Unreadable as fault:
        span = Span(str(path), rows[fault.number // width].line)
        raise Error(f"{cells[fault.number][:60] or 'an empty cell'} {fault.problem}", span, fault.hint) from None
    return numbers if width == 1 else numbers.reshape(-1, width)


def _rows(text: str, separator: str, path: Path) -> list[_Row]:
    """Without blank rows, or empty cells at the end of a row. In one column, `""` is an empty cell."""
    reader, rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), []
    try:
        for cells in reader:
            filled = list(dropwhile("".__eq__, map(str.strip, reversed(cells))))[::-1]
            if filled or (cells == [""] and '""' in text):
                rows.append(_Row(reader.line_num, filled or cells))
    except csv.Error as fault:
        raise Error(f"this is not a CSV file: {fault}", Span(str(path), reader.line_num)) from None
    return rows


def _without_row_names(rows: list[_Row]) -> list[_Row]:
    """pandas and R write them first, in a column that the header leaves unnamed."""
    header = rows[0].cells if rows else []
    if len(header) < 2 or not all(header[1:]) or any(map(_VALUE.fullmatch, header)):
        return rows
    if header[0] and all(row.cells[0] == str(number) for number, row in enumerate(rows[1:], 1)):
        header = ["", *header]  # R's write.table leaves out the corner cell
    if header[0] or any(len(row.cells) != len(header) for row in rows[1:]):
        return rows
    return [_Row(rows[0].line, header[1:]), *(_Row(row.line, row.cells[1:]) for row in rows[1:])]


def _body(rows: list[_Row], separator: str, path: Path) -> list[_Row]:
    first = next((number for number, row in enumerate(rows) if any(map(_VALUE.fullmatch, row.cells))), None)
    if first is None:
        raise Error(f"{path} holds no rows of numbers")
    above, width = rows[max(first - 2, 0) : first], len(rows[first].cells)
    if above and separator == "," and width == 2 and len(" ".join(above[-1].cells).split()) == 1:
        raise Error(f"{path} has one name in its header but commas in its rows", hint="write decimals with a point")
    # Right under a line that could be the header, a line of words is a row with a slip in it.
    is_slip = len(above) == 2 and above[1].line == above[0].line + 1 and len(above[0].cells) == width
    return rows[first - is_slip :]

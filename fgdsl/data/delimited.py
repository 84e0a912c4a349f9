"""Text with commas, semicolons or tabs between its cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO, StringIO
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.data.cells import Batch, Cells, Groups, cells_of
from fgdsl.data.columns import Request
from fgdsl.data.decoding import LINE
from fgdsl.data.headers import TITLE_ROWS, choose_header
from fgdsl.data.places import Origin
from fgdsl.data.spelling import counted, unprotected
from fgdsl.errors import Error, check_limit
from fgdsl.model.numerals import number_of

if TYPE_CHECKING:
    import polars as pl

SMALL_TEXT = 2**19  # bytes that the csv module reads in less time than Polars takes to load

_SEPARATORS = ",;\t"
_CELLS_AT_A_TIME = 2**20


@dataclass(frozen=True, eq=False)
class Delimited:
    origin: Origin
    header: Sequence[str]
    header_line: int
    skipped: int  # the lines of the title and the header

    def batches(self, groups: Groups) -> Iterator[Batch]:
        for batch in self._as_written(groups):
            yield replace(batch, groups=[Cells(unprotected(cells.texts), cells.ids) for cells in batch.groups])

    def frames(self) -> "Iterator[pl.DataFrame]":
        from fgdsl.data.frames import frame_of

        for batch in self._as_written([range(len(self.header))], in_bulk=[[]]):
            yield frame_of(batch.groups[0]) if batch.frame is None else batch.frame

    def _as_written(self, groups: Groups, in_bulk: Groups | None = None) -> Iterator[Batch]:
        blocks, line = self._body(), self.origin.first_line + self.skipped
        start = list(islice(blocks, 2))
        blocks = chain(start, blocks)
        if sum(map(len, start)) > SMALL_TEXT:
            from fgdsl.data.bulk import regular_batches

            blocks, line = yield from regular_batches(blocks, line, self.origin, len(self.header), in_bulk or groups)
        records = self._records(blocks, line)
        while some := list(islice(records, _CELLS_AT_A_TIME // (len(self.header) + 8) + 1)):
            yield self._batch(some, groups)

    def _body(self) -> Iterator[bytes]:
        ahead = self.skipped
        for block in whole_lines(self.origin):
            if ahead:
                *passed, block = block.split(b"\n", ahead)
                ahead -= len(passed)
            if block:
                yield block

    def _records(self, blocks: Iterable[bytes], first_line: int) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line it begins on. A blank row has no cells."""
        separator, width = self.origin.separator, len(self.header)
        lines = chain.from_iterable(StringIO(_unpadded(block.decode(), separator), "\n") for block in blocks)
        reader, line = csv.reader(lines, delimiter=separator, strict=True), first_line
        try:
            for cells in reader:
                if not "".join(cells).strip() and (cells != [""] or width > 1):
                    cells = []
                elif len(cells) != width:
                    raise self._ragged(line, len(cells))
                yield line, cells
                line = first_line + reader.line_num
        except csv.Error:
            hint = 'put the whole cell in quotes, and double each quote inside it: "5"" nail"'
            message = "a cell of this row opens a quote and does not end where the quote closes"
            raise Error(message, self.origin.shown(line), hint) from None

    def _batch(self, records: Sequence[tuple[int, list[str]]], groups: Groups) -> Batch:
        lines, rows = zip(*records, strict=True)
        empty = [""] * len(self.header)
        columns = list(zip(*(row or empty for row in rows), strict=True))
        cells = [cells_of(chain.from_iterable(columns[p] for p in group), len(group), len(rows)) for group in groups]
        return Batch(cells, np.array(lines), np.array([not row for row in rows]))

    def _ragged(self, line: int, cells: int) -> Error:
        width, name = len(self.header), {",": "comma", ";": "semicolon", "\t": "tab"}[self.origin.separator]
        hint = f"a cell with a {name} in it needs quotes" if cells > width else f"an empty cell still needs its {name}"
        message = f"this row has {counted(cells, 'cell')}, but the header has {width:,}"
        return Error(message, self.origin.shown(line), hint)


def open_delimited(origin: Origin, request: Request) -> Delimited:
    """Finds the header and the separator together: only the right one splits a row into the model's columns."""
    csv.field_size_limit(max(csv.field_size_limit(), LINE))
    lines: list[str] = []
    for block in whole_lines(origin):
        lines += map(bytes.decode, islice(BytesIO(block), 2 * TITLE_ROWS))
        if len(lines) >= TITLE_ROWS:
            break
    candidates = ([_record(lines[start:], sign)[0] for sign in _SEPARATORS] for start in range(len(lines)))
    start, choice = choose_header(candidates, request, origin)
    header, length = _record(lines[start:], _SEPARATORS[choice])
    separator = _SEPARATORS[choice] if len(header) > 1 else _lone_separator(origin, lines[start + length :])
    return Delimited(replace(origin, separator=separator), header, origin.first_line + start, start + length)


def whole_lines(origin: Origin) -> Iterator[bytes]:
    """The text in blocks that each end with a line end."""
    rest = b""
    for block in origin.blocks():
        end = block.rfind(b"\n") + 1
        if end:
            yield b"".join([rest, memoryview(block)[:end]])
        rest = block[end:] if end else rest + block
        check_limit("bytes in a line of data", len(rest), LINE, origin.span(0))
    if rest:
        yield rest + b"\n"


def _record(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """The first row of these lines, and how many of them it takes."""
    reader = csv.reader((_unpadded(line, separator) for line in lines), delimiter=separator, strict=True)
    try:
        return unprotected(next(reader)), reader.line_num
    except csv.Error:
        return [], 1


def _unpadded(text: str, separator: str) -> str:
    """Without the spaces around quoted cells, which would make the quotes part of the text."""
    if '"' not in text:
        return text
    space = "[ \xa0]*+" if separator == "\t" else "[ \xa0\t]*+"
    return re.sub(rf'(?<![^\n{separator}]){space}("(?:[^"]++|"")*+"){space}(?![^\n{separator}])', r"\1", text)


def _lone_separator(origin: Origin, lines: Sequence[str]) -> str:
    """A file of one column shows no separator, but its numbers may show decimal commas."""
    if origin.name.lower().removesuffix(".gz").endswith(".tsv"):
        return "\t"
    with_commas = [line.strip() for line in lines if "," in line]
    return ";" if with_commas and all(number_of(line) is not None for line in with_commas) else ","

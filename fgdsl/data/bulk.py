"""Large delimited text through Polars, for as long as it keeps to RFC 4180.

Polars pads short rows and leaves stray quotes undefined, so each block is checked as bytes. From the first block that
fails, the csv module takes over: it reads what can be read, and names the line of what cannot.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fgdsl.arrays import Bools, Ints
from fgdsl.data.cells import Batch, Groups
from fgdsl.data.frame_cells import frame_cells
from fgdsl.data.frames import blank_rows
from fgdsl.data.places import Origin, Stretch

_QUOTE, _LINE_END = b'"\n'
# Of a batch. It has a fixed cost for each column, but small ones let parsing and coding overlap.
_LEAST_BYTES, _LEAST_BYTES_A_COLUMN, _BYTES_A_COLUMN = 2**21, 2**13, 2**18


@dataclass(frozen=True, eq=False)
class _Rows:
    """The whole rows at the start of a block."""

    data: NDArray[np.uint8]
    quotes: Ints
    lines: Ints | range  # [row + 1], counted from 0

    def __len__(self) -> int:
        return len(self.lines) - 1

    def stretch(self, origin: Origin, first_line: int) -> Stretch:
        if isinstance(self.lines, range):
            return Stretch(origin, len(self), np.array([0]), np.array([first_line]), 1)
        return Stretch.of(origin, first_line + self.lines[:-1])


def regular_batches(
    blocks: Iterator[bytes], line: int, origin: Origin, width: int, groups: Groups
) -> Generator[Batch, None, tuple[Iterator[bytes], int]]:
    """Returns the blocks that are left, and their first line. It parses one block ahead of its caller."""
    rest, separator = b"", origin.separator

    def advance() -> tuple[pl.DataFrame, Stretch, bool] | None:
        nonlocal rest, line
        pieces = [rest]
        while sum(map(len, pieces)) < max(_LEAST_BYTES, _LEAST_BYTES_A_COLUMN * width) and (block := next(blocks, b"")):
            pieces.append(block)
        rest = b"".join(filter(None, pieces))
        rows = _rows(rest[: rest.find(b"\n", max(_LEAST_BYTES, _BYTES_A_COLUMN * width)) + 1 or None], separator)
        if rows is None or (frame := _parsed(rows, separator, width)) is None:
            return None
        lines = rows.stretch(origin, line)
        rest, line = rest[len(rows.data) :], line + int(rows.lines[-1])
        return frame, lines, len(rows.quotes) > 0

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(advance)
        while parsed := coming.result():
            coming = pool.submit(advance)
            yield _batch(*parsed, groups)
    return chain([rest], blocks), line


def _read_texts(rows: _Rows, separator: str, width: int) -> pl.DataFrame:
    # Under a header of our own, no first row can be taken for a compressed stream or a byte-order mark.
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    text = b"".join([separator.join(schema).encode(), b"\n", rows.data.data])
    return pl.read_csv(text, schema=schema, separator=separator, quote_char='"' if len(rows.quotes) else None)


def _rows(block: bytes, separator: str) -> _Rows | None:
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE) if b'"' in block else np.zeros(0, np.int64)
    if not len(quotes) and (count := np.count_nonzero(data == _LINE_END)):
        return _Rows(data[: block.rfind(b"\n") + 1], quotes, range(count + 1))
    line_ends = np.flatnonzero(data == _LINE_END)
    last_lines = np.flatnonzero(_unquoted(line_ends, quotes))
    neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    if not len(last_lines) or not np.isin(neighbours, [_QUOTE, _LINE_END, ord(separator)], kind="table").all():
        return None
    return _Rows(data[: line_ends[last_lines[-1]] + 1], quotes, np.append(0, last_lines + 1))


def _parsed(rows: _Rows, separator: str, width: int) -> pl.DataFrame | None:
    if len(rows) * width > 4 * len(rows.data):  # mostly short rows, which padding would blow up
        return None
    try:
        frame = _read_texts(rows, separator, width)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != len(rows):
        return None
    if width > 1 and frame.to_series(-1).has_nulls():
        short = frame.filter(_short(rows, separator, width))
        if not blank_rows(short.lazy(), short.height, frame_cells(short, [])).all():
            return None
    return frame


def _batch(frame: pl.DataFrame, lines: Stretch, has_quotes: bool, groups: Groups) -> Batch:
    cells = [frame_cells(frame, group) for group in groups]
    blank = blank_rows(frame.lazy(), frame.height, cells[0]) if any(groups) else np.zeros(frame.height, np.bool_)
    if frame.width == 1:
        blank &= (frame.to_series().cast(pl.String) != "").fill_null(True).to_numpy()
    if has_quotes:  # "" is an empty cell, and not worth mending for a caller that asked for cells
        return Batch(cells, lines, blank, None if any(groups) else frame.select(pl.all().replace("", None)))
    return Batch(cells, lines, blank, frame)


def _short(rows: _Rows, separator: str, width: int) -> Bools:
    signs = rows.data == ord(separator)
    if not len(rows.quotes) and np.count_nonzero(signs) == len(rows) * (width - 1):
        return np.zeros(len(rows), np.bool_)  # Polars has refused long rows, so none makes up for a short one
    if len(rows.quotes):
        signs &= ~np.logical_xor.accumulate(rows.data == _QUOTE)
    line_ends = np.flatnonzero(rows.data == _LINE_END)
    ends = line_ends[_unquoted(line_ends, rows.quotes)]
    return np.diff(np.searchsorted(np.flatnonzero(signs), ends), prepend=0) < width - 1


def _unquoted(places: Ints, quotes: Ints) -> Bools:
    return np.searchsorted(quotes, places) % 2 == 0

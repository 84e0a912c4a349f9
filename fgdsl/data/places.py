"""From a row of the data back to its file and line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.data.decoding import utf8_blocks, with_line_feeds
from fgdsl.errors import Span
from fgdsl.model.schema import InlineData

_LONGEST_EXCERPT = 2**16


@dataclass(frozen=True)
class Origin:
    """A file, or a table in memory."""

    name: str
    text: Path | InlineData | None = None  # if its lines can be shown
    separator: str = ""
    has_lines: bool = True  # else its rows are counted from 1

    @property
    def first_line(self) -> int:
        return self.text.first_line if isinstance(self.text, InlineData) else 1

    def blocks(self) -> Iterator[bytes]:
        if isinstance(self.text, InlineData):
            yield with_line_feeds(self.text.text.encode(errors="replace"))
        elif self.text:
            yield from utf8_blocks(self.text)

    def span(self, line: int) -> Span:
        if self.has_lines or not line:
            return Span(self.name, int(line))
        return Span(f"{self.name}, row {line}")

    def shown(self, line: int, place: int | None = None) -> Span:
        """With the line's text and a mark on one of its cells. This reads the file again, so it is for errors."""
        excerpt = self._line(line) if line else ""
        if not excerpt:
            return self.span(line)
        if place is not None and self.separator:
            sign = self.separator
            cells = list(re.finditer(rf'(?:^|{sign}) *((?:"[^"]*")*[^{sign}]*)', excerpt))
            if place < len(cells):
                cell = cells[place]
                return Span(self.name, int(line), cell.start(1) + 1, max(len(cell[1].rstrip()), 1), excerpt)
        return Span(self.name, int(line), excerpt=excerpt)

    def _line(self, line: int) -> str:
        ahead, found = line - self.first_line, b""
        for block in self.blocks():
            if (ends := block.count(b"\n")) < ahead:
                ahead -= ends
                continue
            found, ahead = found + block.split(b"\n", ahead)[-1], 0
            if b"\n" in found or len(found) > _LONGEST_EXCERPT:
                break
        return found[:_LONGEST_EXCERPT].partition(b"\n")[0].decode(errors="ignore")


@dataclass(frozen=True, eq=False)
class Stretch:
    """The lines of some rows of one file, kept only where they do not go up by `stride`."""

    origin: Origin
    count: int
    breaks: Ints  # rows
    lines: Ints  # their lines
    stride: int  # 0 for tokens

    @classmethod
    def of(cls, origin: Origin, lines: Ints) -> "Stretch":
        breaks = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
        return cls(origin, len(lines), breaks, lines[breaks], 1)

    @classmethod
    def of_tokens(cls, origin: Origin, count: int, first_line: int, line_ends: Ints) -> "Stretch":
        """Each line end comes after this many tokens."""
        starts = np.append(0, line_ends)
        filled = np.flatnonzero(np.diff(starts, append=count))
        return cls(origin, count, starts[filled], first_line + filled, 0)

    def only(self, rows: slice) -> "Stretch":
        breaks = np.unique(np.maximum(self.breaks, rows.start))
        breaks = breaks[breaks < rows.stop]
        return Stretch(self.origin, rows.stop - rows.start, breaks - rows.start, self[breaks], self.stride)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Any) -> Any:
        """The line of a row, or of each of an array of them. As in an array, -1 is the last."""
        rows = rows + self.count * (rows < 0)
        runs = np.searchsorted(self.breaks, rows, "right") - 1
        return self.lines[runs] + self.stride * (rows - self.breaks[runs])


@dataclass(frozen=True, eq=False)
class Places:
    """Where rows are. Called with a case, it gives the place of the case's first row."""

    stretches: Sequence[Stretch]
    first_rows: Ints | None = field(default=None, repr=False)  # [case], unless each row is a case

    def __call__(self, case: int) -> Span:
        return self.span(case if self.first_rows is None else int(self.first_rows[case]))

    def span(self, row: int) -> Span:
        origin, line = self.find(row)
        return origin.span(line)

    def shown(self, row: int) -> Span:
        origin, line = self.find(row)
        return origin.shown(line)

    def find(self, row: int) -> tuple[Origin, int]:
        for stretch in self.stretches:
            if row < stretch.count:
                return stretch.origin, int(stretch[row])
            row -= stretch.count
        raise IndexError(row)

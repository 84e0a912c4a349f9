"""A report as plain content, which the terminal, the web page and notebooks each lay out in their own way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fgdsl.arrays import Floats
from fgdsl.report.wording import probability

BETWEEN_ITEMS = ",  "  # in a cell of a listing; a line is better broken here than inside an item


@dataclass(frozen=True)
class Room:
    """How much to show before abridging."""

    tables: int
    rows: int  # of one table
    columns: int
    lines: int  # of one query's answers, of class profiles, or of a list
    labels: int  # named in one line


@dataclass(frozen=True)
class Facts:
    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Listing:
    """Rows of text."""

    title: str
    heads: Sequence[str]  # may be empty
    rows: Sequence[Sequence[str]]
    note: str = ""
    numeric: bool = False  # every column but the first holds numbers
    marked: int | None = None  # a row to draw attention to
    verbatim: bool = False  # the rows form a picture, which needs letters of one width


@dataclass(frozen=True, eq=False)
class Grid:
    """Numbers, in rows that are each named by a few keys."""

    title: str
    key_heads: Sequence[str]
    keys: Sequence[Sequence[str]]
    column_variable: str  # what the columns are labels of, or ""
    columns: Sequence[str]
    values: Floats  # [row, column]
    errors: Floats | None = None
    note: str = ""
    form: Callable[[float], str] = probability
    full: float = 1.0  # the size of value that fills a bar or has the deepest shade
    bars: bool = False

    def cell(self, row: int, column: int) -> tuple[str, str, float]:
        """The value as text, its standard error as text, and its signed share of `full`."""
        value = float(self.values[row, column])
        error = math.nan if self.errors is None else float(self.errors[row, column])
        share = max(-1.0, min(value / self.full, 1.0)) if self.full and math.isfinite(value) else 0.0
        return self.form(value), f"±{self.form(error)}" if 0 < error < math.inf else "", share

    def row_keys(self, row: int) -> list[str]:
        """The row's keys, with those that repeat the row above left blank."""
        keys = list(self.keys[row])
        for place in range(len(keys) - 1 if row else 0):
            if keys[place] != self.keys[row - 1][place]:
                break
            keys[place] = ""
        return keys


@dataclass(frozen=True)
class Remark:
    text: str
    warning: bool = False


Block = Facts | Listing | Grid | Remark


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]

"""Tables that Polars holds or scans."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl
import polars.selectors as cs

from fgdsl.arrays import Bools, code_type
from fgdsl.data.cells import Batch, Cells, Groups
from fgdsl.data.places import Origin
from fgdsl.errors import Error

_CELLS_AT_A_TIME = 2**23
_NARROW_RANGE = 2**12
_GLANCE = 1000  # rows
_FEW_TEXTS = 8  # of a column


@dataclass(frozen=True, eq=False)
class Frame:
    origin: Origin
    data: pl.LazyFrame
    height: int
    header: Sequence[str]
    header_line: int = 0

    def batches(self, groups: Groups) -> Iterator[Batch]:
        wanted = sorted({place for group in groups for place in group})
        narrowed = {place: number for number, place in enumerate(wanted)}
        self._check_types(wanted)
        for first, height, part in self._parts(len(wanted)):
            with unreadable(self.origin):
                frame = part.select(cs.by_index(wanted)).collect() if wanted else pl.DataFrame(height=height)
                cells = [frame_cells(frame, [narrowed[place] for place in group]) for group in groups]
                # Unless it is a sheet's, a lone column's null is a cell that someone put there.
                can_be_blank = len(self.header) > 1 or self.origin.has_lines
                blank = blank_rows(part, height, cells[0]) if can_be_blank else np.zeros(height, np.bool_)
            yield Batch(cells, self.header_line + 1 + np.arange(first, first + height), blank)

    def frames(self) -> Iterator[pl.DataFrame]:
        for _, _, part in self._parts(len(self.header)):
            with unreadable(self.origin):
                frame = part.collect()
            yield frame

    def _parts(self, width: int) -> Iterator[tuple[int, int, pl.LazyFrame]]:
        step = _CELLS_AT_A_TIME // (width + 4) + 1
        for first in range(0, self.height, step):
            yield first, min(step, self.height - first), self.data.slice(first, step)

    def _check_types(self, places: Sequence[int]) -> None:
        types = self.data.collect_schema().dtypes()
        for place in places:
            if types[place].is_nested() or types[place] in (pl.Object, pl.Duration):
                message = f"column {self.header[place]} holds neither text, numbers nor dates"
                raise Error(message, self.origin.span(0), "give each cell one label")


@contextmanager
def unreadable(origin: Origin) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as fault:
        raise Error(f"cannot read this table: {str(fault).partition(chr(10))[0]}", origin.span(0)) from None


def frame_cells(frame: pl.DataFrame, places: Sequence[int]) -> Cells:
    if not places:
        return Cells([], np.zeros((0, frame.height), np.int8))
    distinct, columns = np.unique(places, return_inverse=True)
    chosen = pl.DataFrame([frame.to_series(place) for place in distinct.tolist()])
    cells = _integer_cells(chosen) or _run_cells(chosen) or _compared_cells(chosen) or _text_cells(chosen)
    return cells if np.array_equal(distinct, places) else Cells(cells.texts, cells.ids[columns])


def frame_of(cells: Cells) -> pl.DataFrame:
    """The inverse of `frame_cells`, with columns named by their place."""
    texts = pl.Series(cells.texts, dtype=pl.String).replace("", None)
    return pl.DataFrame({str(place): texts.gather(ids) for place, ids in enumerate(cells.ids)})


def blank_rows(frame: pl.LazyFrame, height: int, known: Cells) -> Bools:
    """The rows that are empty in every column. The cells at hand usually rule out all, without a look at the rest."""
    is_empty = np.array([not text.strip() for text in known.texts], np.bool_)
    rows = np.flatnonzero(is_empty.take(known.ids[0])) if len(known.ids) else np.arange(height)
    rows = rows[is_empty[known.ids[:, rows]].all(0)]
    blank = np.zeros(height, np.bool_)
    if len(rows):
        text = cs.string(include_categorical=True) | cs.enum()
        empty = [text.cast(pl.String).str.strip_chars() == "", cs.float().is_nan(), (~text - cs.float()).is_null()]
        found = frame.select(pl.all().gather(rows)).select(pl.all_horizontal(e.fill_null(True) for e in empty))
        blank[rows] = found.collect().to_series().to_numpy()
    return blank


def _integer_cells(frame: pl.DataFrame) -> Cells | None:
    """Small whole numbers are their own ids, so no cell is turned into text."""
    if not all(kind.is_integer() for kind in frame.dtypes):
        return None
    lows, highs = ([end for end in ends.row(0) if end is not None] or [0] for ends in (frame.min(), frame.max()))
    low, high = min(lows), max(highs)
    if not -_NARROW_RANGE < low <= high < _NARROW_RANGE:
        return None
    ids = frame.select((pl.all().cast(pl.Int16) - low).fill_null(high + 1 - low))
    return Cells([*map(str, range(low, high + 1)), ""], ids.to_numpy(order="fortran").T)


def _run_cells(frame: pl.DataFrame) -> Cells | None:
    """A column that names each row's case comes in runs, and then only one cell of each needs looking up."""
    if frame.dtypes != [pl.String] or 3 * len(frame.to_series().head(_GLANCE).rle()) > _GLANCE:
        return None
    lengths, values = frame.to_series().rle().struct.unnest()
    cells = _text_cells(values.to_frame())
    return Cells(cells.texts, np.repeat(cells.ids, lengths.to_numpy(), 1))


def _compared_cells(frame: pl.DataFrame) -> Cells | None:
    """Where each column holds just the few texts of its first rows, comparing with those is quicker than hashing."""
    if frame.height < 8 * _GLANCE or any(kind != pl.String for kind in frame.dtypes):
        return None
    frame = frame.fill_null("") if any(column.has_nulls() for column in frame) else frame
    firsts = frame.head(_GLANCE).select(pl.all().unique().implode()).row(0)
    texts = sorted({text for column in firsts for text in column})
    if max(map(len, firsts)) > _FEW_TEXTS or len(texts) > np.iinfo(np.int8).max:
        return None
    ids = np.full((frame.width, frame.height), -1, np.int8)
    for found, column, expected in zip(ids, frame, firsts, strict=True):
        for text in expected:
            found += (column == text).to_numpy().view(np.int8) * np.int8(texts.index(text) + 1)
        if found.min() < 0:
            return None
    return Cells(texts, ids)


def _text_cells(frame: pl.DataFrame) -> Cells:
    kind = frame.dtypes[0]
    if not isinstance(kind, pl.Categorical) or kind.categories.is_global() or any(k != kind for k in frame.dtypes):
        kind = pl.Categorical(pl.Categories.random())
        frame = frame.with_columns(cs.float().fill_nan(None)).select(pl.all().cast(pl.String).cast(kind))
    texts = [*kind.categories.to_series().fill_null("").to_list(), ""]
    narrow = pl.Series(np.zeros(0, code_type(len(texts)))).dtype
    ids = frame.select(pl.all().to_physical().cast(narrow).fill_null(len(texts) - 1))
    return Cells(texts, ids.to_numpy(order="fortran").T)

"""Tables that Polars holds or scans."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl
import polars.selectors as cs

from fgdsl.arrays import Bools
from fgdsl.data.cells import Batch, Cells, Groups
from fgdsl.data.frame_cells import frame_cells
from fgdsl.data.places import Origin
from fgdsl.errors import Error

_CELLS_AT_A_TIME = 2**23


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

"""Numbers the cells of Polars columns by their text, in the quickest way that suits what they hold."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import polars.selectors as cs

from fgdsl.arrays import Ints, code_type
from fgdsl.data.cells import Cells, Numbering

_NARROW_RANGE = 2**12
_GLANCE = 1000  # rows
_FEW_TEXTS = 200  # of a column in those rows; a byte must hold it
_COMPARED_TEXTS = 6  # up to here, a comparison with each is quicker than a hash


def frame_cells(frame: pl.DataFrame, places: Sequence[int]) -> Cells:
    if not places:
        return Cells([], np.zeros((0, frame.height), np.int8))
    distinct, columns = np.unique(places, return_inverse=True)
    chosen = pl.DataFrame([frame.to_series(place) for place in distinct.tolist()])
    cells = _integer_cells(chosen) or _run_cells(chosen) or _foreseen_cells(chosen) or _text_cells(chosen)
    return cells if np.array_equal(distinct, places) else Cells(cells.texts, cells.ids[columns])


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


def _foreseen_cells(frame: pl.DataFrame) -> Cells | None:
    """Where the first rows show few texts, only the cells that hold none of those need looking up."""
    if frame.height < 8 * _GLANCE or any(kind != pl.String for kind in frame.dtypes):
        return None
    frame = frame.fill_null("") if any(column.has_nulls() for column in frame) else frame
    firsts = frame.head(_GLANCE).select(pl.all().unique(maintain_order=True).implode()).row(0)
    if max(map(len, firsts)) > _FEW_TEXTS:
        return None
    numbering = Numbering()
    numbers = [numbering.numbers(texts) for texts in firsts]
    ids = np.empty((frame.width, frame.height), code_type(len(numbering)))
    for found, column, texts, own in zip(ids, frame, firsts, numbers, strict=True):
        found[:] = _ids_among(column, texts, own.astype(ids.dtype))
    if ids.min() < 0:
        missed = ids < 0
        rest = _text_cells(pl.concat(map(pl.Series.filter, frame, missed)).to_frame())
        late = numbering.numbers(rest.texts)[rest.ids[0]]
        ids = ids.astype(code_type(len(numbering)), copy=False)
        ids[missed] = late
    return Cells(numbering.texts, ids)


def _ids_among(column: pl.Series, texts: list[str], ids: Ints) -> Ints:
    """Or -1, which is also what one of two texts with the same hash gets."""
    if len(texts) <= _COMPARED_TEXTS:
        found = np.full(len(column), -1, ids.dtype)
        for text, number in zip(texts, ids, strict=True):
            found += (column == text).to_numpy().view(np.int8) * (number + 1)
        return found
    expected, by_hash = pl.Series(texts), np.zeros(2**16, np.uint8)
    by_hash[expected.hash().to_numpy().astype(np.uint16)] = np.arange(len(texts))
    guesses = by_hash.take(column.hash().to_numpy().astype(np.uint16))
    is_right, found = expected.gather(guesses) == column, ids.take(guesses)
    return found if is_right.all() else np.where(is_right.to_numpy(), found, -1)


def _text_cells(frame: pl.DataFrame) -> Cells:
    kind = pl.Categorical(pl.Categories.random())
    frame = frame.with_columns(cs.float().fill_nan(None)).select(pl.all().cast(pl.String).cast(kind))
    texts = [*kind.categories.to_series().fill_null("").to_list(), ""]
    narrow = pl.Series(np.zeros(0, code_type(len(texts)))).dtype
    ids = frame.select(pl.all().to_physical().cast(narrow).fill_null(len(texts) - 1))
    return Cells(texts, ids.to_numpy(order="fortran").T)

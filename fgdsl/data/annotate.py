"""The user's rows, in their order, with columns added."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.arrays import Bools, Ints
from fgdsl.data.cells import Table
from fgdsl.data.outgoing import Coded, Column, Converter
from fgdsl.data.reader import read_whole
from fgdsl.data.scan import Scan
from fgdsl.data.writing import distinct_names, is_text, write_frames
from fgdsl.errors import Error
from fgdsl.model.dataset import Dataset
from fgdsl.model.schema import Reading, Schema

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Coded", "Column", "Placement", "annotate", "read_placed"]

Added = Callable[[slice], Mapping[str, Column]]

_CELLS_AT_A_TIME = 2**22
_FIRST_ROWS = 256  # until it is known how many columns are added


@dataclass(frozen=True, eq=False)
class Placement:
    """Where each row of the input went, in file order; -1 for a row that belongs to no case."""

    cases: Ints
    steps: Ints | None  # counted over all sequences
    positions: Mapping[str, Ints]  # for each long index, the place in it
    tables: Sequence[Table]  # as first opened, since a pipe or a lazy query would not give the same rows again


def read_placed(
    schema: Schema, content: object, reading: Reading, *, absent: Collection[str] = ()
) -> tuple[Dataset, Placement]:
    """The columns of the `absent` variables, and the weights, need not be there."""
    scan = Scan(schema, content, reading, optional_weight=True, absent=absent, keeps_tables=True)
    _, dataset, layout, parts = read_whole(scan)
    filled = ~np.concatenate([part.blank for part in parts])
    cases, steps = _spread(layout.cases_of_rows(dataset.records), filled), None
    if dataset.starts is not None:
        steps = _spread(np.arange(dataset.records) if layout.steps is None else layout.steps, filled)
        if not (reading.by or reading.positions or reading.tokens):
            _place_blank_steps(cases, steps, filled)
    positions = {name: _spread(places, filled) for name, places in layout.positions.items()}
    return dataset, Placement(cases, steps, positions, scan.opened)


def annotate(placement: Placement, added: Added, out: Path | None) -> "pl.DataFrame | None":
    """`added` gives the new columns for a slice of the rows. One whose name the user has taken gets a suffix, _2."""
    tables = placement.tables
    header: dict[str, str] = {}
    for table in tables:
        header.update(zip(distinct_names(table.header), table.header, strict=True))
    converter = Converter(is_text(out))
    own = _own_frames(tables, list(header), len(placement.cases))
    frames = _extended(map(converter.own, own), list(header), added, converter)
    return write_frames(frames, out, list(header.values()))


def _spread(values: Ints, filled: Bools) -> Ints:
    if len(values) == len(filled):
        return values
    spread = np.full(len(filled), -1, values.dtype)
    spread[filled] = values
    return spread


def _place_blank_steps(cases: Ints, steps: Ints, filled: Bools) -> None:
    """A blank row between two rows of one sequence is a step of it."""
    rows, blanks = np.flatnonzero(filled), np.flatnonzero(~filled)
    blanks = blanks[(rows[0] < blanks) & (blanks < rows[-1])]
    following = np.searchsorted(rows, blanks)
    inside = cases[rows[following - 1]] == cases[rows[following]]
    blanks, before = blanks[inside], rows[following - 1][inside]
    cases[blanks], steps[blanks] = cases[before], steps[before] + blanks - before


def _own_frames(tables: Sequence[Table], names: Sequence[str], rows: int) -> "Iterator[pl.DataFrame]":
    """Every shard gets the columns of all, named by their place: Polars takes some names for patterns."""
    import polars as pl

    places = {name: str(place) for place, name in enumerate(names)}
    every_column = pl.DataFrame(schema=dict.fromkeys(places.values(), pl.Null))
    for table in tables:
        own = [places[name] for name in distinct_names(table.header)]
        for frame in table.frames():
            frame.columns = own
            if (rows := rows - frame.height) < 0:
                break
            yield pl.concat([every_column, frame], how="diagonal_relaxed")
    if rows:
        raise Error("the data changed while it was being read", tables[0].origin.span(0))


def _extended(
    frames: "Iterator[pl.DataFrame]", own: Sequence[str], added: Added, converter: Converter
) -> "Iterator[pl.DataFrame]":
    done, step = 0, _FIRST_ROWS
    for frame in frames:
        while frame.height:
            some, frame = frame[:step], frame[step:]
            columns = added(slice(done, done := done + some.height))
            series = (converter.series(column) for column in columns.values())
            some = some.hstack([values.alias(f"+{place}") for place, values in enumerate(series)])
            some.columns = distinct_names([*own, *columns])
            yield some
            step = _CELLS_AT_A_TIME // (len(columns) + 1) + 1

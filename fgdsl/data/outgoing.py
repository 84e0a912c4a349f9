"""Results as Polars columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.arrays import Floats, Ints
from fgdsl.data.spelling import FORMULA, SIGNED_NUMBER, protected, written
from fgdsl.model.variables import Label

if TYPE_CHECKING:
    import polars as pl

_JOINED_TEXTS = 2**11


@dataclass(frozen=True, eq=False)
class Coded:
    codes: Ints  # -1 for an empty cell
    labels: Sequence[Label]


Column = Floats | Ints | Coded  # NaN for an empty cell


class Converter:
    """Makes the columns of a text file, or else of a typed table. It spells each alphabet once."""

    def __init__(self, as_text: bool) -> None:
        self._as_text = as_text
        self._spelled: dict[int, tuple[Sequence[Label], pl.Series]] = {}

    def series(self, column: Column) -> "pl.Series":
        import polars as pl

        if not isinstance(column, Coded):
            return pl.Series(column, nan_to_null=True)
        if isinstance(labels := column.labels, range) and labels.step == 1 and column.codes.min(initial=0) >= 0:
            return pl.Series(np.add(column.codes, labels.start, dtype=np.int64))
        if id(column.labels) not in self._spelled:  # holding the labels keeps their id from being used again
            self._spelled[id(column.labels)] = column.labels, self._labels(column.labels).extend_constant(None, 1)
        places = column.codes.astype(np.uint32)
        return self._spelled[id(column.labels)][1].gather(np.minimum(places, len(column.labels), out=places))

    def own(self, frame: "pl.DataFrame") -> "pl.DataFrame":
        """A user's columns, changed only where a spreadsheet would run them."""
        import polars as pl
        import polars.selectors as cs

        if not self._as_text:
            return frame
        text = (cs.string(include_categorical=True) | cs.enum()).cast(pl.String)
        runs = text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
        return frame.with_columns(pl.when(~runs).then(text).otherwise("'" + text))

    def _labels(self, labels: Sequence[Label]) -> "pl.Series":
        import polars as pl

        if isinstance(labels, range):
            return pl.int_range(labels.start, labels.stop, labels.step, eager=True)
        if self._as_text:
            return pl.Series([self._text(label) for label in labels], dtype=pl.String)
        if all(isinstance(label, int) and abs(label) < 2**63 for label in labels):
            return pl.Series(labels, dtype=pl.Int64)
        if all(isinstance(label, float) or (isinstance(label, int) and abs(label) <= 2**53) for label in labels):
            return pl.Series(labels, dtype=pl.Float64, strict=False)
        return pl.Series([str(label) for label in labels], dtype=pl.String)

    def _text(self, label: Label) -> str:
        return protected(str(label))


class Joiner(Converter):
    """Makes columns that are already quoted. Writing costs by the cell, so neighbours with few labels become one."""

    def __init__(self, separator: str) -> None:
        super().__init__(as_text=True)
        self._separator = separator
        self._joined: dict[tuple[tuple[str, ...], ...], pl.Series] = {}

    def frame(self, columns: Sequence[Column]) -> "pl.DataFrame":
        import polars as pl

        most = min(_JOINED_TEXTS, len(columns[0].codes if isinstance(columns[0], Coded) else columns[0]))
        return pl.DataFrame({str(place): series for place, series in enumerate(self._runs(columns, most))})

    def _runs(self, columns: Sequence[Column], most: int) -> "Iterator[pl.Series]":
        run: list[Coded] = []
        texts = 1
        for column in columns:
            choices = len(column.labels) + 1 if isinstance(column, Coded) else most + 1
            if run and texts * choices > most:
                yield self._join(run)
                run, texts = [], 1
            if isinstance(column, Coded) and choices <= most:
                run.append(column)
                texts *= choices
            else:
                yield self.series(column)
        if run:
            yield self._join(run)

    def _join(self, run: Sequence[Coded]) -> "pl.Series":
        import polars as pl

        choices = tuple(("", *map(self._text, column.labels)) for column in run)
        if choices not in self._joined:
            self._joined[choices] = pl.Series(list(map(self._separator.join, product(*choices))))
        places = np.zeros(len(run[0].codes), np.int16)
        for column, texts in zip(run, choices, strict=True):
            places *= len(texts)
            places += column.codes
            places += 1
        return self._joined[choices].gather(places.astype(np.uint32))

    def _text(self, label: Label) -> str:
        return written(str(label), self._separator)

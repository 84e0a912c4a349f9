"""Lays out labelled arrays of any size as blocks that a person can read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.model.variables import Label
from fgdsl.report.blocks import BETWEEN_ITEMS, Grid, Listing, Room
from fgdsl.report.wording import clauses, count, plural, probability

Codes = tuple[int, ...]

_SHORT = 12  # cells of a column that are always listed in full


@dataclass(frozen=True, eq=False)
class Labelled:
    """An array that is read a row at a time, because the whole may not fit in memory."""

    variables: Sequence[str]
    labels: Sequence[Sequence[Label]]
    row_axes: int  # how many of the first axes pick a row
    read: Callable[[Codes], Floats]
    errors: Floats | None = None
    form: Callable[[float], str] = probability
    probabilities: bool = True

    @property
    def rows(self) -> int:
        return math.prod(map(len, self.labels[: self.row_axes]))

    @property
    def columns(self) -> int:
        return math.prod(map(len, self.labels[self.row_axes :]))

    def first_rows(self, number: int) -> list[Codes]:
        return [_unravel(row, self.labels[: self.row_axes]) for row in range(min(number, self.rows))]

    def row_keys(self, codes: Codes) -> list[str]:
        return [str(axis[code]) for axis, code in zip(self.labels, codes, strict=False)]

    def column_keys(self, column: int) -> list[str]:
        axes = self.labels[self.row_axes :]
        return [str(axis[code]) for axis, code in zip(axes, _unravel(column, axes), strict=True)]


def block(array: Labelled, title: str, note: str, room: Room, common: Sequence[Codes] = ()) -> Grid | Listing:
    """`common` names the rows to show, in place of the first, if there are too many."""
    if not array.row_axes:
        return _column(array, title, note, room)
    rows = array.first_rows(room.rows)
    if array.rows > room.rows:
        rows = list(common) or rows
        which = f"the {len(rows)} most frequent" if common else f"the first {len(rows)}"
        note = clauses(note, f"{which} of {plural(array.rows, 'row')}")
    heads, keys = array.variables[: array.row_axes], [array.row_keys(codes) for codes in rows]
    across = ", ".join(array.variables[array.row_axes :])
    if array.columns > room.columns:
        lines = [[*key, largest(array, codes, room.labels)] for key, codes in zip(keys, rows, strict=True)]
        return Listing(title, [*heads, f"{across}: the largest of {count(array.columns)}"], lines, note)
    values = np.array([array.read(codes).ravel() for codes in rows])
    errors = None if array.errors is None else np.array([array.errors[codes].ravel() for codes in rows])
    columns = [", ".join(map(str, labels)) for labels in product(*array.labels[array.row_axes :])]
    return Grid(title, heads, keys, across, columns, values, errors, note, array.form, _full(array, values))


def largest(array: Labelled, row: Codes, number: int) -> str:
    """One row's largest cells with their labels, on one line."""
    values = array.read(row).ravel()
    if np.isnan(values).all():
        return "impossible condition"
    if not (top := _top(values, number)):
        return f"all {array.form(values[0])}"
    return BETWEEN_ITEMS.join(f"{'/'.join(array.column_keys(column))} {array.form(values[column])}" for column in top)


def _column(array: Labelled, title: str, note: str, room: Room) -> Grid:
    values = array.read(()).ravel()
    shown = list(range(len(values) if len(values) <= 2 * room.rows else room.rows))
    top = (_top(values, len(shown)) or shown) if len(values) > _SHORT else shown
    if len(top) < len(values):
        shown, rest = top, np.delete(values, top)
        alike = f"the other {count(len(rest))} are each {array.form(rest[0])}"
        note = clauses(note, alike if rest.min() == rest.max() else f"the {len(top)} largest of {count(len(values))}")
    errors = None if array.errors is None else array.errors.ravel()[shown, None]
    keys, values = [array.column_keys(place) for place in shown], values[shown, None]
    heads = [""] if len(array.variables) == 1 and f"({array.variables[0]}" in title else array.variables
    full = _full(array, values)
    return Grid(title, heads, keys, "", [""], values, errors, note, array.form, full, array.probabilities)


def _top(values: Floats, number: int) -> list[int]:
    """Leaves out a floor that several cells share, such as zero or what a prior gives to unseen words."""
    floor = values == max(values.min(), 0)
    top = np.argsort(-np.abs(values), kind="stable")[:number]
    return (top[~floor[top]] if floor.sum() > 2 else top).tolist()


def _full(array: Labelled, values: Floats) -> float:
    return 1.0 if array.probabilities else float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _unravel(place: int, axes: Sequence[Sequence[Label]]) -> Codes:
    """NumPy's refuses arrays of more than 2⁶³ cells, and a table of 100 parents has more."""
    codes = []
    for axis in reversed(axes):
        place, code = divmod(place, len(axis))
        codes.append(code)
    return tuple(reversed(codes))

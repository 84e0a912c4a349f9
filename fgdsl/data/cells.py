"""What every kind of table hands to the reader: its cells as numbers into a list of distinct texts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.compute.threads import in_ranges
from fgdsl.data.places import Origin, Stretch

if TYPE_CHECKING:
    import polars as pl

_FEW_TEXTS = 24  # up to here, a pass over bytes for each is quicker than `bincount`
Groups = Sequence[Sequence[int]]  # places in a header; the columns of a group share one list of texts


@dataclass(frozen=True, eq=False)
class Cells:
    texts: Sequence[str]  # as written, "" for an empty cell; not all need be in use
    ids: Ints  # [column, row] -> text

    def rows(self, chosen: Bools) -> "Cells":
        return Cells(self.texts, self.ids.compress(chosen, 1))


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a table."""

    groups: Sequence[Cells]
    lines: Ints | Stretch  # [row]
    blank: Bools  # [row]: empty in every column of the file
    frame: "pl.DataFrame | None" = None  # every column, where the reader has them at hand


class Table(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def header(self) -> Sequence[str]: ...

    @property
    def header_line(self) -> int: ...

    def batches(self, groups: Groups) -> Iterator[Batch]:
        """The first group is the one with many columns and few texts."""

    def frames(self) -> "Iterator[pl.DataFrame]":
        """The same rows, with every column as the user has it, in the order of the header."""


class Numbering:
    """Numbers texts from 0 in the order they are first met."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)

    def __len__(self) -> int:
        return len(self._numbers)

    def numbers(self, texts: Iterable[str]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, texts), np.int32)

    @property
    def texts(self) -> list[str]:
        return list(self._numbers)


def cells_of(texts: Iterable[str], columns: int, rows: int) -> Cells:
    """From the texts of one column after another."""
    numbering = Numbering()
    ids = numbering.numbers(texts).reshape(columns, rows)
    return Cells(numbering.texts, ids)


def in_use(ids: Ints, bound: int, weights: Floats | None = None) -> tuple[Ints, Floats]:
    """The distinct ids, all below `bound`, and the count or the weight of each."""
    ids = ids.ravel()
    if bound > 4 * len(ids):
        used, places = np.unique(ids, return_inverse=True)
        return used, np.bincount(places, weights).astype(float)
    is_few = ids.itemsize == 1 and bound <= min(_FEW_TEXTS, ids.size // 2000)
    counts = np.array([np.count_nonzero(ids == text) for text in range(bound)]) if is_few else np.bincount(ids)
    used = np.flatnonzero(counts)
    return used, (counts if weights is None else np.bincount(ids, weights))[used].astype(float)


def recoded(ids: Ints, used: Ints, values: Ints) -> Ints:
    """Each id replaced by the value that stands beside it in `used`, which is sorted."""
    table = np.zeros(used[-1] + 1 if len(used) else 1, values.dtype)
    table[used] = values
    if ids.itemsize == table.itemsize == 1:  # `take` would first widen every id
        translated = bytearray(np.ascontiguousarray(ids).data).translate(table.tobytes().ljust(256))
        return np.ndarray(ids.shape, table.dtype, translated)
    found: Ints = np.empty_like(ids, table.dtype, "C")
    look_up(table, ids, found)
    return found


def look_up(table: Ints, ids: Ints, out: Ints) -> None:
    """`out[...] = table[ids]`, a stretch of rows at a time, since `take` first widens every id."""
    in_ranges(lambda rows: table.take(ids[..., rows], out=out[..., rows], mode="wrap"), ids.shape[-1], 12 * ids.size)

"""Where some rows of states lie in the vector of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fgdsl.arrays import Floats, Ints, starts_of
from fgdsl.compute.threads import in_ranges
from fgdsl.infer.network import ZERO

_WORK_PER_SUM = 10


class Band(Protocol):
    def __len__(self) -> int: ...

    def read(self, log_cells: Floats, rows: slice, out: Floats) -> None:
        """Fills [row, state] logs, with -inf for the padding."""

    def add(self, row_counts: Floats, counts: Floats) -> None: ...


class Listed:
    """Rows anywhere. Each is the product of `depth` entries, which are [entry, state] cells."""

    def __init__(self, entries: Sequence[Ints], depths: Ints, width: int) -> None:
        self._depths, self._firsts, states = depths, starts_of(depths), entries[0].shape[1]
        self._cells = np.full((self._firsts[-1], width), ZERO)
        np.concatenate(entries, out=self._cells[:, :states])
        self._has_products = len(self._cells) > len(depths)

    def __len__(self) -> int:
        return len(self._depths)

    def read(self, log_cells: Floats, rows: slice, out: Floats) -> None:
        first, last = self._firsts[rows.start], self._firsts[rows.stop]
        if self._has_products:
            np.add.reduceat(log_cells[self._cells[first:last]], self._firsts[rows] - first, out=out)
        else:
            np.take(log_cells, self._cells[first:last], out=out, mode="clip")

    def add(self, row_counts: Floats, counts: Floats) -> None:
        spread = np.repeat(row_counts, self._depths, 0) if self._has_products else row_counts
        np.add.at(counts, self._cells.reshape(-1), spread.reshape(-1))


@dataclass(frozen=True)
class Strided:
    """Rows and states that are evenly spaced, which need no list of their cells."""

    first: int
    shape: tuple[int, int]
    strides: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def read(self, log_cells: Floats, rows: slice, out: Floats) -> None:
        out[:, : self.shape[1]] = self._view(log_cells)[rows]
        out[:, self.shape[1] :] = -np.inf

    def add(self, row_counts: Floats, counts: Floats) -> None:
        mine, amounts = self._view(counts), row_counts[:, : self.shape[1]]
        in_ranges(lambda rows: np.add(mine[rows], amounts[rows], out=mine[rows]), len(self), _WORK_PER_SUM * mine.size)

    def _view(self, cells: Floats) -> Floats:
        return as_strided(cells[self.first :], self.shape, [stride * cells.strides[0] for stride in self.strides])

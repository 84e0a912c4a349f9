"""Noisy-OR without its full table: a chain of small gates, one for the known parents and one for each other parent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, log
from fgdsl.model.lookup import log_one_minus

_HEADROOM = 2.0**200  # lets a count be divided by a probability of 1e-300; a power of two, so it rounds nothing


@dataclass(frozen=True, eq=False)
class Gates:
    """The rows of a table set's noisy-OR tables. A row is off unless one of its active causes fires.

    Causes are numbered as in the flattened `NoisyOr.strengths`. One more, which always fires, is an earlier gate.
    """

    off_cells: Ints  # [row] the cell of "off"; the next is "on"
    rows: Ints  # with `causes`: the causes that are active in each row
    causes: Ints
    cause_count: int

    @cached_property
    def active(self) -> Any:
        """[row, cause], sparse."""
        from scipy.sparse import csr_array

        shape = len(self.off_cells), self.cause_count + 1
        return csr_array((np.ones(len(self.rows)), (self.rows, self.causes)), shape)

    def write(self, strengths: Floats, log_cells: Floats) -> None:
        log_off = self.active @ log_one_minus(np.append(strengths, 1))
        log_cells[self.off_cells], log_cells[self.off_cells + 1] = log_off, log(0.0 - np.expm1(log_off))

    def firings(self, strengths: Floats, log_cells: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """For each cause, how often it is expected to have fired, and how often it was active."""
        on, seen_on = np.exp(log_cells[self.off_cells + 1]), counts[self.off_cells + 1]
        blame = np.divide(seen_on, on * _HEADROOM, out=np.zeros_like(on), where=on > 0)
        fired = strengths * _HEADROOM * (blame @ self.active)[:-1]
        return fired, ((counts[self.off_cells] + seen_on) @ self.active)[:-1]

    @classmethod
    def joined(cls, parts: list["Gates"]) -> "Gates":
        firsts = np.cumsum([0, *(len(part.off_cells) for part in parts)])
        rows = np.concatenate([part.rows + first for part, first in zip(parts, firsts, strict=False)])
        off_cells, causes = np.concatenate([p.off_cells for p in parts]), np.concatenate([p.causes for p in parts])
        return cls(off_cells, rows, causes, parts[0].cause_count)

    @classmethod
    def of_rows(cls, first: int, first_causes: Ints, inputs: Ints, active: Bools, cause_count: int) -> "Gates":
        """Consecutive rows from cell `first`. Where active[row, i], so is cause first_causes[row] + inputs[i]."""
        rows, places = np.nonzero(active)
        return cls(first + 2 * np.arange(len(active)), rows, first_causes[rows] + inputs[places], cause_count)

    @classmethod
    def of_links(cls, first: int, causes: Ints, cause_count: int) -> "Gates":
        """For each cause, a table P(gate | earlier gate, parent)."""
        rows = np.add.outer(4 * np.arange(len(causes)), np.array([1, 3, 2, 3])).ravel()
        active = np.column_stack([causes, causes, np.full((len(causes), 2), cause_count)]).ravel()
        return cls(first + 2 * np.arange(4 * len(causes)), rows, active, cause_count)

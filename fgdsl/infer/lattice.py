"""A piece of a network seen as rows of states: each step has one joint value of a few hidden members.

A mixture is a lattice whose steps stand alone; in a chain, moves tie each step to the one before.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats, Ints, number_keys, starts_of, sums_by
from fgdsl.infer.kernels.chain import Emissions
from fgdsl.infer.kernels.lanes import aligned_zeros, padded
from fgdsl.infer.network import ONE, ZERO

ABSENT = -1
_MOST_BUNDLED_CELLS = 4096  # stays in the fastest cache
_STEPS_PER_BUNDLED_ROW = 32


@dataclass(frozen=True, eq=False)
class Term:
    """A factor at every step, with its known variables sliced out."""

    offsets: Ints  # [step] -> its first cell, or ABSENT
    now: tuple[tuple[int, int], ...]  # (member, stride) of this step's state
    before: tuple[tuple[int, int], ...] = ()  # and of the last step's


@dataclass(frozen=True, eq=False)
class States:
    sizes: tuple[int, ...]  # of the members

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @cached_property
    def labels(self) -> Ints:
        """[member, state]"""
        return np.array(np.unravel_index(np.arange(self.count), self.sizes))

    def offsets(self, axes: tuple[tuple[int, int], ...]) -> Ints:
        """[state] -> its cell within a sliced table."""
        return sum((self.labels[member] * stride for member, stride in axes), np.zeros(self.count, np.int64))


@dataclass(frozen=True, eq=False)
class Lookup:
    picks: Ints  # [step] -> row
    cells: Ints  # [row, state]

    @classmethod
    def of_term(cls, term: Term, states: States) -> "Lookup":
        low = int(term.offsets.min())
        distinct, picks = number_keys(term.offsets - low, int(term.offsets.max()) - low + 1)
        return cls(picks, cells_at(distinct + low, states.offsets(term.now)))

    @classmethod
    def of_codes(cls, member: int, codes: Ints, states: States) -> "Lookup":
        """Rules out the states that disagree with a member's code, at the steps that know it."""
        distinct, picks = number_keys(codes.astype(np.int32) + 1, states.sizes[member] + 1)
        agrees = (distinct[:, None] == 0) | (distinct[:, None] - 1 == states.labels[member])
        return cls(picks, np.where(agrees, ONE, ZERO))


def cells_at(firsts: Ints, within: Ints) -> Ints:
    return np.where(firsts[:, None] == ABSENT, ONE, firsts[:, None] + within)


class Rows:
    """The rows that steps multiply together. Lookups with few rows are multiplied out beforehand, in bundles."""

    def __init__(self, lookups: Iterable[Lookup], steps: int, states: int) -> None:
        self.width = padded(states)
        picks, entries, depths = [], [], []
        rows = 0
        for bundle in _bundles(lookups, steps, states):
            shape = [len(lookup.cells) for lookup in bundle]
            pick = np.zeros(steps, np.int32)
            for lookup in bundle:
                pick *= len(lookup.cells)
                pick += lookup.picks
            combinations = np.unravel_index(np.arange(math.prod(shape)), shape)
            cells = np.stack([lookup.cells[chosen] for lookup, chosen in zip(bundle, combinations, strict=True)], 1)
            picks.append(pick + np.int32(rows))
            entries.append(cells.reshape(-1, states))
            depths.append(np.full(len(cells), len(bundle)))
            rows += len(cells)
        self.picks, self.cells = np.stack(picks, 1), rows * self.width
        self._depths = np.concatenate(depths)
        self._cells = np.pad(np.concatenate(entries), ((0, 0), (0, self.width - states)), constant_values=ZERO)
        self._firsts = starts_of(self._depths)[:-1] if len(self._cells) > rows else None
        self._values, self._logs = aligned_zeros(rows, self.width), aligned_zeros(rows, self.width)

    def scaled(self, log_cells: Floats, with_floors: bool = True) -> tuple[Emissions, Floats]:
        """Each row divided by its largest value, and the logs of those. Overwrites the last result."""
        logs = self._logs
        if self._firsts is None:
            np.take(log_cells, self._cells, out=logs, mode="clip")
        else:
            np.add.reduceat(log_cells[self._cells], self._firsts, out=logs)
        shifts = logs.max(1)
        shifts[shifts == -np.inf] = 0
        logs -= shifts[:, None]
        floors = np.exp(logs.min(1, where=logs > -np.inf, initial=0)) if with_floors else shifts[:0]
        return Emissions(np.exp(logs, out=self._values), logs, floors, self.picks), shifts

    def uses(self, weights: Floats) -> Floats:
        """[row] the weight of the steps that pick it."""
        return sum((sums_by(picks, weights, len(self._depths)) for picks in self.picks.T), np.zeros(1))

    def add_counts(self, row_counts: Floats, counts: Floats) -> None:
        spread = row_counts if self._firsts is None else np.repeat(row_counts, self._depths, 0)
        np.add.at(counts, self._cells.reshape(-1), spread.reshape(-1))


def _bundles(lookups: Iterable[Lookup], steps: int, states: int) -> Iterator[list[Lookup]]:
    most = min(steps // _STEPS_PER_BUNDLED_ROW, _MOST_BUNDLED_CELLS // padded(states))
    bundle: list[Lookup] = []
    rows = 1
    for lookup in lookups:
        if bundle and (rows * len(lookup.cells) > most or len(bundle) >= 16):
            yield bundle
            bundle, rows = [], 1
        bundle.append(lookup)
        rows *= len(lookup.cells)
    yield bundle or [Lookup(np.zeros(steps, np.int32), np.full((1, states), ONE))]

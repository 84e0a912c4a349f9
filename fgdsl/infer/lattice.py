"""A piece of a network seen as rows of states: each step has one joint value of a few hidden members.

A mixture is a lattice whose steps stand alone; in a chain, moves tie each step to the one before.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from fgdsl.arrays import Floats, Ints, number_keys, starts_of, sums_by
from fgdsl.compute.lanes import aligned_zeros, padded
from fgdsl.compute.threads import in_ranges
from fgdsl.infer.bands import Band, Listed, Strided
from fgdsl.infer.kernels.chain import Emissions
from fgdsl.infer.network import ONE, ZERO

ABSENT = -1
_MOST_BUNDLED_CELLS = 4096  # stays in the fastest cache
_STEPS_PER_BUNDLED_ROW = 32
_WORK_PER_CELL = 20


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
    cells: Ints | Strided  # [row, state]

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

    def __init__(self, lookups: Iterable[Lookup], steps: int, states: int, with_floors: bool = True) -> None:
        self.width, self._with_floors = padded(states), with_floors
        bundles = [(*_multiplied(bundle), len(bundle)) for bundle in _bundles(lookups, steps, states)]
        starts = starts_of([len(cells) // depth for _, cells, depth in bundles])
        self.picks, self._count = np.empty((steps, len(bundles)), np.int32), int(starts[-1])
        self.cells = self._count * self.width

        def number(steps: slice) -> None:
            for column, (picks, _, _), first in zip(self.picks[steps].T, bundles, starts.tolist(), strict=False):
                np.add(picks[steps], first, out=column, dtype=np.int32)

        in_ranges(number, steps, 4 * self.picks.size)
        bands = list(_bands([(cells, depth) for _, cells, depth in bundles], self.width))
        self._bands = list(zip(bands, starts_of(list(map(len, bands))).tolist(), strict=False))
        self._values = aligned_zeros(self._count, self.width)

    @cached_property
    def _logs(self) -> Floats:
        return aligned_zeros(self._count, self.width)

    def scaled(self, log_cells: Floats) -> tuple[Emissions, Floats]:
        """Each row divided by its largest value, and the logs of those. Overwrites the last result."""
        shifts, floors = np.empty((2, self._count))

        def scale(rows: slice) -> None:
            logs = self._logs[rows]
            tops = np.maximum.reduceat(logs.ravel(), np.arange(0, logs.size, self.width))
            shifts[rows] = np.where(tops > -np.inf, tops, 0)
            logs -= shifts[rows, None]
            if self._with_floors:
                floors[rows] = np.exp(logs.min(1, where=logs > -np.inf, initial=0))
            np.exp(logs, out=self._values[rows])

        self._read(log_cells, self._logs, scale)
        return Emissions(self._values, self._logs, floors, self.picks), shifts

    def unscaled(self, log_cells: Floats) -> Floats:
        """[row, state] values. Overwrites the last result."""
        self._read(log_cells, self._values, lambda rows: np.exp(self._values[rows], out=self._values[rows]))
        return self._values

    def uses(self, weights: Floats, steps: slice = slice(None)) -> Floats:
        """[row] the weight of those steps that pick it."""
        return sum((sums_by(picks, weights, self._count) for picks in self.picks[steps].T), np.zeros(1))

    def add_counts(self, row_counts: Floats, counts: Floats) -> None:
        for band, first in self._bands:
            band.add(row_counts[first : first + len(band)], counts)

    def _read(self, log_cells: Floats, out: Floats, finish: Callable[[slice], object]) -> None:
        """Finishes each stretch of rows while it is still in the cache."""

        def read(band: Band, first: int, own: slice) -> None:
            rows = slice(first + own.start, first + own.stop)
            band.read(log_cells, own, out[rows])
            finish(rows)

        for band, first in self._bands:
            in_ranges(partial(read, band, first), len(band), _WORK_PER_CELL * len(band) * self.width)


def _multiplied(bundle: list[Lookup]) -> tuple[Ints, Ints | Strided]:
    """A pick for each combination of rows, and the cells of those rows one after another."""
    if len(bundle) == 1:
        return bundle[0].picks, bundle[0].cells
    shape, picks = [len(lookup.cells) for lookup in bundle], bundle[0].picks.astype(np.int32)
    for lookup in bundle[1:]:
        picks *= len(lookup.cells)
        picks += lookup.picks
    combinations = np.unravel_index(np.arange(math.prod(shape)), shape)
    listed = [lookup.cells for lookup in bundle if not isinstance(lookup.cells, Strided)]
    cells = np.stack([rows[chosen] for rows, chosen in zip(listed, combinations, strict=True)], 1)
    return picks, cells.reshape(-1, cells.shape[2])


def _bands(bundles: list[tuple[Ints | Strided, int]], width: int) -> Iterator[Band]:
    """From each bundle's cells and depth. Lists that follow one another make one band, since they may be thousands."""
    for is_listed, run in groupby(bundles, lambda bundle: isinstance(bundle[0], np.ndarray)):
        cells, depths = zip(*run, strict=True)
        if is_listed:
            yield Listed(cells, np.repeat(depths, np.array(list(map(len, cells))) // depths), width)
        else:
            yield from cells


def _bundles(lookups: Iterable[Lookup], steps: int, states: int) -> Iterator[list[Lookup]]:
    most = min(steps // _STEPS_PER_BUNDLED_ROW, _MOST_BUNDLED_CELLS // padded(states))
    bundle: list[Lookup] = []
    rows = 1.0
    for lookup in lookups:
        size = math.inf if isinstance(lookup.cells, Strided) else len(lookup.cells)
        if bundle and (rows * size > most or len(bundle) >= 16):
            yield bundle
            bundle, rows = [], 1
        bundle.append(lookup)
        rows *= size
    yield bundle or [Lookup(np.zeros(steps, np.int32), np.full((1, states), ONE))]

"""A piece whose unknown variables make one clique: latent classes, word clusters, one hidden unit."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats, dot, log
from fgdsl.compute.lanes import WIDTH, aligned_zeros
from fgdsl.compute.threads import chunks, in_parallel
from fgdsl.infer.bands import Strided
from fgdsl.infer.engine import JUNCTION_TREE, ON_A_TREE, Cost
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.mixture import mix
from fgdsl.infer.kernels.sizes import hint_for
from fgdsl.infer.lattice import Lookup, Rows, States, Term
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.slicing import by_unknown_axes, sliced_offsets

_CACHED_ROWS = 2**16
_FEW_FACTORS = 4
_MANY_CELLS = 2**14
_NO_LOGS = np.zeros((0, 0))


class Mixture:
    def __init__(self, network: Network, evidence: Evidence) -> None:
        self._network, self._evidence = network, evidence
        self._members = np.flatnonzero(~evidence.complete).tolist()
        self._states = States(tuple(network.sizes[self._members].tolist()))
        per_case = self._states.count * max(sum(map(len, network.groups)), 1)
        name = ON_A_TREE if len(self._members) == 1 else JUNCTION_TREE
        self.cost = Cost(per_case * evidence.cases, self._states.count, per_case, name=name)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        log_z = math.nan
        if self._is_few_probabilities:
            log_z, found = self._mixed(self._rows.unscaled(log_cells), _NO_LOGS)
        if math.isnan(log_z):
            emissions, shifts = self._rows.scaled(log_cells)
            log_z, found = self._mixed(emissions.values, emissions.logs)
            log_z += float((shifts * self._uses).sum())
        self._rows.add_counts(found, counts)
        return log_z

    def _mixed(self, values: Floats, logs: Floats) -> tuple[float, Floats]:
        picks, weights, width = self._rows.picks, self._evidence.weights, self._rows.width
        work = picks.size * width / WIDTH * 3 + 10 * len(weights)
        kernel, hint = mix.sized(work), hint_for(width, picks.shape[1])

        def solve(bounds: tuple[int, int]) -> tuple[float, Floats]:
            share, found, scratch = 0.0, aligned_zeros(*values.shape), aligned_zeros(2, width)
            for first in range(*bounds, _CACHED_ROWS):
                mine = slice(first, min(first + _CACHED_ROWS, bounds[1]))
                masses = np.empty(mine.stop - first)
                share += kernel(values, logs, picks[mine], weights[mine], found, masses, scratch, hint)
                share += dot(weights[mine], log(masses, masses))
            return share, found

        results = in_parallel(solve, chunks(len(weights), work, values.size))
        log_z, summed = next(results)
        for share, found in results:
            log_z += share
            summed += found
        return log_z, summed

    @cached_property
    def _is_few_probabilities(self) -> bool:
        """Their product cannot overflow, and underflows so seldom that it is first tried without scaling."""
        groups = self._network.groups
        return sum(map(len, groups)) <= _FEW_FACTORS and all(group.children for group in groups)

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self._lookups(), self._evidence.cases, self._states.count, with_floors=False)

    @cached_property
    def _uses(self) -> Floats:
        return self._rows.uses(self._evidence.weights)

    def _lookups(self) -> Iterator[Lookup]:
        network, evidence = self._network, self._evidence
        for group, axes in by_unknown_axes(network, ~evidence.complete):
            for factor in range(len(group)):
                yield self._lookup(group.only(slice(factor, factor + 1)), axes)
        for member, variable in enumerate(self._members):
            if evidence.seen[variable]:
                yield Lookup.of_codes(member, evidence.take(np.array([variable]))[0], self._states)

    def _lookup(self, factor: Factors, unknown: tuple[int, ...]) -> Lookup:
        evidence, states, strides = self._evidence, self._states, factor.strides
        known = [axis for axis in range(len(strides)) if axis not in unknown]
        if len(known) == len(unknown) == len(self._members) == 1:
            (row,), (state,) = known, unknown
            if factor.cells > _MANY_CELLS and factor.shape[row] <= 2 * evidence.cases:
                cells = Strided(factor.offsets[0], (factor.shape[row], states.count), (strides[row], strides[state]))
                return Lookup(evidence.take(factor.scopes[:, row])[0], cells)
        now = tuple((self._members.index(factor.scopes[0, axis]), strides[axis]) for axis in unknown)
        return Lookup.of_term(
            Term(sliced_offsets(self._network, evidence, factor, unknown, slice(None))[0], now), states
        )

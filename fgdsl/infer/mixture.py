"""A piece whose unknown variables make one clique: latent classes, word clusters, one hidden unit."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.infer.engine import JUNCTION_TREE, ON_A_TREE, Cost
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.lanes import WIDTH, aligned_zeros
from fgdsl.infer.kernels.mixture import mix
from fgdsl.infer.kernels.sizes import hint_for
from fgdsl.infer.lattice import Lookup, Rows, States, Term
from fgdsl.infer.network import Network
from fgdsl.infer.slicing import by_unknown_axes, sliced_offsets
from fgdsl.infer.threads import chunks, in_parallel


class Mixture:
    def __init__(self, network: Network, evidence: Evidence) -> None:
        self._network, self._evidence = network, evidence
        self._members = np.flatnonzero(~evidence.complete).tolist()
        self._states = States(tuple(network.sizes[self._members].tolist()))
        per_case = self._states.count * max(sum(map(len, network.groups)), 1)
        name = ON_A_TREE if len(self._members) == 1 else JUNCTION_TREE
        self.cost = Cost(per_case * evidence.cases, self._states.count, per_case, name=name)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        rows, weights = self._rows, self._evidence.weights
        emissions, shifts = rows.scaled(log_cells, with_floors=False)
        work = rows.picks.size * rows.width / WIDTH * 3 + 10 * len(weights)
        kernel, hint = mix.sized(work), hint_for(rows.width, rows.picks.shape[1])

        def solve(bounds: tuple[int, int]) -> tuple[float, Floats]:
            mine, found = slice(*bounds), aligned_zeros(*emissions.values.shape)
            share = kernel(
                emissions.values,
                emissions.logs,
                rows.picks[mine],
                weights[mine],
                found,
                aligned_zeros(rows.width),
                hint,
            )
            return share, found

        results = in_parallel(solve, chunks(len(weights), work, emissions.values.size))
        log_z, summed = next(results)
        for share, found in results:
            log_z += share
            summed += found
        rows.add_counts(summed, counts)
        return log_z + float((shifts * self._uses).sum())

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self._lookups(), self._evidence.cases, self._states.count)

    @cached_property
    def _uses(self) -> Floats:
        return self._rows.uses(self._evidence.weights)

    def _lookups(self) -> Iterator[Lookup]:
        network, evidence = self._network, self._evidence
        for group, axes in by_unknown_axes(network, ~evidence.complete):
            for factor, scope in enumerate(group.scopes.tolist()):
                offsets = sliced_offsets(network, evidence, group.only(slice(factor, factor + 1)), axes, slice(None))
                now = tuple((self._members.index(scope[axis]), group.strides[axis]) for axis in axes)
                yield Lookup.of_term(Term(offsets[0], now), self._states)
        for member, variable in enumerate(self._members):
            if evidence.seen[variable]:
                yield Lookup.of_codes(member, evidence.take(np.array([variable]))[0], self._states)

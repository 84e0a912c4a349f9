"""Pseudo-likelihood: each variable given the rest of its row. Its clamped and free engines differ by just that."""

from functools import cached_property

import numpy as np

from fgdsl.arrays import Bools, Floats
from fgdsl.compute.threads import chunks, in_parallel
from fgdsl.infer.approximate.pairwise import Pairwise
from fgdsl.infer.approximate.walkers import IMPOSSIBLE, web_of, work_of
from fgdsl.infer.completed import Completed
from fgdsl.infer.engine import Cost, Expectations
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.gibbs import conditionals
from fgdsl.infer.network import Network
from fgdsl.infer.unroll import batches

NAME = "each variable given the rest"
_MOST_STATES = 2**20


class Conditionals:
    """The free side: `log_z` is the sum of the logs of all the conditionals' normalisers."""

    def __init__(self, network: Network, evidence: Evidence, modelled: Bools) -> None:
        self._network, self._evidence, self._modelled = network, evidence, modelled
        by_case = [(float(network.sizes[g.scopes].sum()), g.schedule) for g in network.groups]
        cells = sum(size * (evidence.steps if schedule else evidence.cases) for size, schedule in by_case)
        self.cost = Cost(cells, network.sizes[modelled].max(initial=0), cells / evidence.steps, name=NAME)

    def expect(self, log_cells: Floats) -> Expectations:
        counts = np.zeros(len(log_cells))
        return Expectations(sum(part.add(log_cells, counts) for part in self._parts), counts)

    def observed(self) -> Floats:
        """The clamped side's counts."""
        counts = np.zeros(len(self._network.base))
        for part in self._parts:
            part.add_observed(counts)
        return counts

    @cached_property
    def _parts(self) -> "list[Pairwise | _Sparse]":
        found = ((b.network, b.evidence, self._modelled[b.origins]) for b in batches(self._network, self._evidence))
        return [Pairwise(*job) if Pairwise.suits(job[0]) else _Sparse(*job) for job in found]


class Observed:
    """The clamped side."""

    cost = Cost()

    def __init__(self, free: Conditionals) -> None:
        self._free = free

    def expect(self, log_cells: Floats) -> Expectations:
        return self._completed.expect(log_cells)

    @cached_property
    def _completed(self) -> Completed:
        return Completed(self._free.observed())


class _Sparse:
    def __init__(self, network: Network, evidence: Evidence, modelled: Bools) -> None:
        self._web, self._evidence = web_of(network, np.flatnonzero(modelled)), evidence

    def add_observed(self, counts: Floats) -> None:
        self.add(np.zeros(0), counts)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        web, logs, work = self._web, np.maximum(log_cells, IMPOSSIBLE), 2 * work_of(self._web) * self._evidence.cases
        kernel, everything = conditionals.sized(work), np.arange(len(web.sizes))

        def solve(bounds: tuple[int, int]) -> tuple[float, Floats]:
            log_z, found = 0.0, np.zeros_like(counts)
            scratch = np.empty(len(web.offsets), np.int64), np.empty(web.sizes.max())
            for _, shard in self._evidence.only(slice(*bounds)).shards(_MOST_STATES // len(everything)):
                states = shard.take(everything).T.astype(np.int32, "C")
                log_z += kernel(web, logs, states, np.array(shard.weights), found, *scratch)
            return log_z, found

        total = 0.0
        for log_z, found in in_parallel(solve, chunks(self._evidence.cases, work, len(counts))):
            total += log_z
            counts += found
        return total

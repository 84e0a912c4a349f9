"""Loopy belief propagation, as an engine and as a decoder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, runs
from fgdsl.compute.threads import Result, in_parallel
from fgdsl.infer.approximate.ground import Ground
from fgdsl.infer.approximate.propagation import Propagation, Rounds, Settling
from fgdsl.infer.engine import Cost, Expectations, Posterior, Sites, weighted_sum
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network
from fgdsl.infer.unroll import Batch, batches
from fgdsl.model.limits import check_memory, fits_memory

NAME = "loopy belief propagation"
USUAL_ROUNDS = 50
_SHARD_CELLS = 2**18
_BYTES_PER_CELL = 48
_TIE = 1e-7
_MOST_TIES_BROKEN = 30


def cells_of_a_round(network: Network, evidence: Evidence) -> float:
    return sum(
        len(g) * _used_cells(g.shape, evidence.complete[g.scopes]) * (evidence.steps if g.schedule else evidence.cases)
        for g in network.groups
    )


def _used_cells(shape: tuple[int, ...], known: Bools) -> float:
    return float(np.where(known.all(0), 1.0, shape).prod())


@dataclass(eq=False)
class _Shard:
    batch: Batch
    rows: slice
    wanted: Bools
    keep: bool
    _kept: Propagation | None = None

    def propagation(self) -> Propagation:
        found = self._kept or Propagation(Ground(self.batch.network, self.batch.evidence.only(self.rows), self.wanted))
        self._kept = found if self.keep else None
        return found


class Loopy:
    """As an engine, it starts each pass from the messages of the last, if memory allows."""

    def __init__(self, network: Network, evidence: Evidence, rounds: Rounds, wanted: Bools | None = None) -> None:
        self._network, self._evidence, self._rounds, self._learning = network, evidence, rounds, wanted is None
        self._wanted = np.zeros(len(network.sizes), np.bool_) if wanted is None else wanted
        self._cells = cells_of_a_round(network, evidence)
        largest = max((_used_cells(g.shape, evidence.complete[g.scopes]) for g in network.groups), default=0)
        longest = self._cells / evidence.steps * evidence.lengths.max()
        self.cost = Cost(USUAL_ROUNDS * self._cells, largest, longest, _BYTES_PER_CELL * longest, NAME)
        self.settling = Settling()

    def expect(self, log_cells: Floats) -> Expectations:
        def solve(shard: _Shard, propagation: Propagation) -> tuple[float, Floats]:
            weights, counts = shard.batch.evidence.weights[shard.rows], np.zeros(len(log_cells))
            return weighted_sum(weights, propagation.answers(weights, counts)[0]), counts

        log_z, counts = 0.0, np.zeros(len(log_cells))
        for share, found in self._each_shard(log_cells, solve):
            log_z += share
            counts += found
        return Expectations(log_z, counts, False, self.settling.converged, self._notes())

    def marginals(self, log_cells: Floats) -> Posterior:
        sites = Sites(self._network, self._evidence, self._wanted)
        case_logs, probabilities = np.empty(self._evidence.cases), np.empty(sites.first_cell[-1])

        def solve(shard: _Shard, propagation: Propagation) -> None:
            ground, (logs, beliefs) = propagation.ground, propagation.answers()
            case_logs[shard.batch.cases[shard.rows]] = logs
            mine = shard.wanted[ground.variables]
            found = beliefs.reshape(ground.cases, -1)[:, np.repeat(mine, ground.sizes[: len(mine)])]
            shard.batch.write_marginals(sites, ground.variables[mine], found, probabilities, shard.rows)

        list(self._each_shard(log_cells, solve))
        return Posterior(sites, case_logs, probabilities, np.zeros(0, np.int32), exact=False, notes=self._notes())

    def best_codes(self, log_cells: Floats) -> tuple[Ints, bool, tuple[str, ...]]:
        """[site] codes, whether they can be trusted to fit together, and notes. Sums if any variable is not wanted."""
        sites = Sites(self._network, self._evidence, self._wanted)
        codes = np.zeros(sites.first_site[-1], np.int32)

        def solve(shard: _Shard, propagation: Propagation) -> bool:
            variables = propagation.ground.variables
            mine = shard.wanted[variables]
            found, untied = _decoded(propagation, mine, self._rounds)
            shard.batch.write_codes(sites, variables[mine], found[:, mine], codes, shard.rows)
            return untied

        maximise = bool((self._wanted | self._evidence.complete).all())
        untied = list(self._each_shard(log_cells, solve, maximise))
        return codes, all(untied) and self.settling.converged, self._notes(f"max-product {NAME}" if maximise else NAME)

    def _each_shard(
        self, log_cells: Floats, solve: Callable[[_Shard, Propagation], Result], maximise: bool = False
    ) -> Iterator[Result]:
        def run(shard: _Shard) -> tuple[Settling, Result]:
            propagation = shard.propagation()
            return propagation.run(log_cells, self._rounds, maximise), solve(shard, propagation)

        self.settling = Settling()
        for settling, result in in_parallel(run, self._shards):
            self.settling = _worst([self.settling, settling])
            yield result

    @cached_property
    def _shards(self) -> list[_Shard]:
        check_memory("one case's messages", self.cost.memory)
        keep, found = self._learning and fits_memory(4 * _BYTES_PER_CELL * self._cells), []
        for batch in batches(self._network, self._evidence):
            cases = batch.evidence.cases
            at_once = max(int(_SHARD_CELLS * cases / max(cells_of_a_round(batch.network, batch.evidence), 1)), 1)
            rows = (slice(first, min(first + at_once, cases)) for first in range(0, cases, at_once))
            found += [_Shard(batch, mine, self._wanted[batch.origins], keep) for mine in rows]
        return found

    def _notes(self, name: str = NAME) -> tuple[str, ...]:
        state = f"{self.settling.rounds:,} rounds, residual {self.settling.residual:.1e}"
        if self.settling.converged:
            return (f"approximate, by {name} ({state})",)
        return (
            f"{name} did not converge ({state}): its messages keep changing, so these numbers may be far off; "
            "try inference = gibbs, or raise damping or bp_iter",
        )


def _worst(settlings: Iterable[Settling]) -> Settling:
    found = list(settlings)
    return replace(max(found, key=lambda one: one.residual), rounds=max(one.rounds for one in found))


def _decoded(propagation: Propagation, wanted: Bools, rounds: Rounds) -> tuple[Ints, bool]:
    """[case, variable] first best labels. Tied variables may depend on each other, so they are settled one by one."""
    ground = propagation.ground
    firsts, labels = ground.first_slots[:-1], runs(np.zeros_like(ground.sizes), ground.sizes)
    for _ in range(_MOST_TIES_BROKEN):
        is_best = propagation.log_beliefs()[0] >= -_TIE
        codes = np.minimum.reduceat(np.where(is_best, labels, np.repeat(ground.sizes - 1, ground.sizes)), firsts)
        tied = (np.add.reduceat(is_best, firsts) > 1).reshape(ground.cases, -1) & wanted
        if not tied.any():
            break
        nodes = (np.arange(ground.cases) * len(wanted) + tied.argmax(1))[tied.any(1)]
        propagation.pin(nodes, codes[nodes])
        propagation.settle(rounds)
    return codes.reshape(ground.cases, -1), not tied.any()

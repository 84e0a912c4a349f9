"""Exact inference for any network: a junction tree for each case."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, starts_of, sums_by
from fgdsl.compute.threads import Result, affordable, chunks, in_parallel
from fgdsl.errors import check_limit
from fgdsl.infer.engine import JUNCTION_TREE, ON_A_TREE, Cost, Posterior, Sites, weighted_sum
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.buckets import Structure, Tree
from fgdsl.infer.kernels.cliques import BLOCK, Cells, Space
from fgdsl.infer.kernels.junction import Answers, Choices, choose, propagate
from fgdsl.infer.network import Network
from fgdsl.infer.ordering import HOPELESS, Elimination, best_elimination, cost_of, is_worth_searching, links
from fgdsl.infer.structure import UsedTables, pack, without_barren
from fgdsl.infer.unroll import Batch, batches
from fgdsl.model.limits import check_memory

_OPERATIONS_PER_FACTOR = 60
_ONCE = 4  # a query makes one pass and a fit many, so a query may be this much larger before it loads Numba
_SAMPLED_CASES = 6
_COSTED_VARIABLES = 2000  # of a sequence, whose steps are alike
_NO_FLOATS, _NO_MATRIX = np.zeros(0), np.zeros((0, 0))


class _Solver:
    """One batch, with its order of elimination."""

    def __init__(self, batch: Batch, wanted: Bools, maximised: bool, prune: bool) -> None:
        self.batch, network, evidence = batch, batch.network, batch.evidence
        self.wanted = wanted[batch.origins]
        self.kept = self.wanted | (not prune)
        alive, dropped = without_barren(network, evidence.seen | self.kept)
        unknown = ~evidence.complete & ~dropped
        late = self.wanted & maximised
        self.links = links(alive, unknown)
        if network.order is None:
            self._search(np.flatnonzero(unknown), late, passes=evidence.cases * (1 if wanted.any() else 10))
        else:
            self.unknown = network.order[unknown[network.order]]
            self.unknown = self.unknown[np.argsort(late[self.unknown], kind="stable")]
        self.order = np.concatenate([np.flatnonzero(dropped), self.unknown, np.flatnonzero(evidence.complete)])
        self.first_chosen = int((~evidence.complete & ~late).sum()) if maximised else 0

    def _search(self, variables: Ints, late: Bools, passes: float) -> None:
        """Cases that know most of the variables gain little from a better order, so they buy a shorter search."""
        search = partial(best_elimination, self.batch.network.sizes, self.links, variables, late)
        is_patchy = self.batch.evidence.seen[variables].any()
        self.found = search(0 if is_patchy else passes)
        self.unknown = self.found.order
        cells = passes * max(one.cells for one in self._case_costs()) if is_patchy else 0
        if is_worth_searching(cells, len(variables)):
            self.found = search(cells / self.found.cells)
            self.unknown = self.found.order

    def _case_costs(self) -> list[Elimination]:
        """Where cases differ in what they lack, of a few of them."""
        network, evidence = self.batch.network, self.batch.evidence
        first = None if network.order is None else _COSTED_VARIABLES
        if not evidence.seen[self.unknown].any():
            return [cost_of(network.sizes, self.links, self.unknown, first=first) if first else self.found]
        cases = np.unique(np.linspace(0, evidence.cases - 1, _SAMPLED_CASES).astype(int))
        lacking = evidence.take(self.unknown, cases).T < 0
        return [cost_of(network.sizes, self.links, self.unknown[lacks], first=first) for lacks in lacking]

    @cached_property
    def cost(self) -> Cost:
        network, evidence, found = self.batch.network, self.batch.evidence, self._case_costs()
        cells, dearest = sum(one.cells for one in found) / len(found), max(one.cells for one in found)
        largest, length = max(one.largest for one in found), max(int(self.batch.positions.max(initial=0)), 1)
        is_tree = largest <= max((group.cells for group in network.groups), default=largest)
        return Cost(
            (cells + self.factors) * evidence.cases,
            largest,
            dearest if dearest >= HOPELESS else dearest / length,
            8 * (dearest / 2 + 1.5 * largest),
            ON_A_TREE if is_tree else JUNCTION_TREE,
        )

    @cached_property
    def factors(self) -> int:
        return sum(map(len, self.batch.network.groups))

    def codes(self, rows: slice) -> Ints:
        evidence = self.batch.evidence
        return np.ascontiguousarray(evidence.take(self.order[evidence.seen[self.order]], rows).T, np.int32)


class Junction:
    """Serves as a `Part` and as a `Decoder`. With `maximised`, `best` sums out the variables that are not wanted."""

    def __init__(
        self,
        network: Network,
        evidence: Evidence,
        wanted: Bools | None = None,
        maximised: bool = False,
        prune: bool = True,
    ) -> None:
        wanted = np.zeros(len(network.sizes), np.bool_) if wanted is None else wanted
        self.sites, self._evidence = Sites(network, evidence, wanted), evidence
        self._solvers = [_Solver(batch, wanted, maximised, prune) for batch in batches(network, evidence)]

    @cached_property
    def cost(self) -> Cost:
        longest = self._solvers[-1]
        share = self._evidence.steps / self._evidence.lengths[longest.batch.cases].sum()
        return Cost(**{**vars(longest.cost), "cells": longest.cost.cells * share})

    @cached_property
    def operations(self) -> float:
        """Roughly the nanoseconds of one pass."""
        factors = sum(solver.factors * solver.batch.evidence.cases for solver in self._solvers)
        return 6 * self.cost.cells + _OPERATIONS_PER_FACTOR * factors

    def add(self, log_cells: Floats, counts: Floats) -> float:
        def count(cells: Cells, solver: _Solver, structure: Structure, rows: slice) -> tuple[float, Floats]:
            weights = np.array(solver.batch.evidence.weights[rows])
            out = Answers(np.empty(len(weights)), np.zeros(len(cells.logs)), _NO_MATRIX, np.full(len(solver.order), -1))
            self._propagate(structure, cells, solver.codes(rows), weights, out)
            return weighted_sum(weights, out.case_logs), out.counts

        log_z, summed = 0.0, np.zeros(len(self._used.cells))
        for share, found in self._each_chunk(log_cells, count):
            log_z += share
            summed += found
        counts[self._used.cells] += summed
        return log_z

    def case_counts(self, log_cells: Floats) -> Iterator[tuple[int, Floats]]:
        """Each possible case, with its own expected counts."""
        cells = self._used.scaled(log_cells)
        for solver, structure, rows in self._chunks:
            for case, codes in zip(solver.batch.cases[rows].tolist(), solver.codes(rows), strict=True):
                out = Answers(np.empty(1), np.zeros(len(cells.logs)), _NO_MATRIX, np.full(len(solver.order), -1))
                self._propagate(structure, cells, codes[None], np.ones(1), out)
                if out.case_logs[0] > -np.inf:
                    yield case, sums_by(self._used.cells, out.counts, len(log_cells))

    def marginals(self, log_cells: Floats) -> Posterior:
        result = Posterior(
            self.sites, np.empty(self._evidence.cases), np.empty(self.sites.first_cell[-1]), np.zeros(0, int)
        )

        def solve(cells: Cells, solver: _Solver, structure: Structure, rows: slice) -> None:
            wanted, codes = solver.wanted[solver.order], solver.codes(rows)
            firsts = starts_of(structure.sizes * wanted)
            marginals = np.zeros((len(codes), firsts[-1]))
            out = Answers(np.empty(len(codes)), _NO_FLOATS, marginals, np.where(wanted, firsts[:-1], -1))
            self._propagate(structure, cells, codes, np.ones(len(codes)), out)
            result.case_logs[solver.batch.cases[rows]] = out.case_logs
            solver.batch.write_marginals(self.sites, solver.order[wanted], marginals, result.probabilities, rows)

        list(self._each_chunk(log_cells, solve))
        return result

    def best(self, log_cells: Floats) -> Posterior:
        case_logs, codes, tied = self._choose(log_cells, 1, None)
        return Posterior(self.sites, case_logs, _NO_FLOATS, codes[0], tied)

    def sample(self, log_cells: Floats, draws: int, seed: int) -> tuple[Floats, Ints]:
        """`case_logs`, and [draw, site] codes drawn from each case's posterior. The passes are made once a case."""
        return self._choose(log_cells, draws, seed)[:2]

    def _choose(self, log_cells: Floats, draws: int, seed: int | None) -> tuple[Floats, Ints, bool]:
        case_logs, tied = np.empty(self._evidence.cases), np.zeros(1, np.int64)
        found = np.zeros((self.sites.first_site[-1], draws), np.int32)

        def solve(cells: Cells, solver: _Solver, structure: Structure, rows: slice) -> None:
            codes, cases, wanted = solver.codes(rows), solver.batch.cases[rows], solver.wanted[solver.order]
            chosen = np.zeros((len(codes) * draws, len(wanted)), np.int32)
            uniforms = _NO_MATRIX if seed is None else np.random.default_rng([seed, cases[0]]).random(chosen.shape)
            scores = np.empty(structure.sizes.max())
            out = Choices(np.empty(len(codes)), chosen, uniforms, solver.first_chosen, tied, scores)
            kernel = choose.sized(self.operations + _OPERATIONS_PER_FACTOR * chosen.size)
            _run(
                structure,
                len(codes),
                lambda tree, space, first: kernel(structure, tree, cells, space, codes, out, first),
            )
            case_logs[cases] = out.case_logs
            by_case = chosen.reshape(len(codes), draws, -1)[:, :, wanted].transpose(0, 2, 1)
            solver.batch.write_codes(self.sites, solver.order[wanted], by_case, found, rows)

        list(self._each_chunk(log_cells, solve))
        return case_logs, found.T, bool(tied[0])

    def _propagate(self, structure: Structure, cells: Cells, codes: Ints, weights: Floats, out: Answers) -> None:
        kernel = propagate.sized(self.operations / (_ONCE if out.marginals.size else 1))
        _run(
            structure,
            len(codes),
            lambda tree, space, first: kernel(structure, tree, cells, space, codes, weights, out, first),
        )

    @cached_property
    def _used(self) -> UsedTables:
        return UsedTables([solver.batch.network for solver in self._solvers])

    @cached_property
    def _chunks(self) -> list[tuple[_Solver, Structure, slice]]:
        found = []
        for solver in self._solvers:
            network, evidence = solver.batch.network, solver.batch.evidence
            structure = pack(network, solver.order, evidence.seen, solver.kept, self._used)
            work = self.operations * self._evidence.lengths[solver.batch.cases].sum() / self._evidence.steps
            found += [(solver, structure, slice(*rows)) for rows in chunks(evidence.cases, work, len(self._used.cells))]
        return found

    def _each_chunk(
        self, log_cells: Floats, solve: Callable[[Cells, _Solver, Structure, slice], Result]
    ) -> Iterator[Result]:
        cells = self._used.scaled(log_cells)
        return in_parallel(lambda chunk: solve(cells, *chunk), self._chunks, affordable(self.cost.memory))


def _run(structure: Structure, cases: int, kernel: Callable[[Tree, Space, int], int]) -> None:
    """Calls a kernel until every case is done, with more scratch space whenever it stops for lack of some."""
    count, inputs = len(structure.sizes), len(structure.sizes) + len(structure.offsets)
    per_variable, per_input = np.zeros((5, count), np.int64), np.zeros((2, inputs), np.int64)
    (states, marks, heads, cliques, volumes), (following, bases) = per_variable, per_input
    firsts, scopes = np.zeros(count + 1, np.int64), np.zeros(8 * count + 64, np.int64)
    tree = Tree(states, marks, heads, following, bases, firsts, scopes, cliques, volumes, np.zeros(3))
    places = np.zeros(max(BLOCK, structure.sizes.max(initial=0)), np.uint32)
    space = Space(np.empty(2**14), np.empty(count), np.zeros((2, count + 1), np.int64), places)
    first = 0
    while (first := kernel(tree, space, first)) < cases:
        if tree.needs[0] > len(space.arena):
            check_limit("cells of one case's junction tree", tree.needs[0], HOPELESS)
            check_memory("one case's junction tree", 8 * tree.needs[0], hint="use inference = loopy")
            space = space._replace(arena=np.empty(int(min(2 * tree.needs[0], tree.needs[0] + 2**24))))
        else:
            tree = tree._replace(scopes=np.zeros(2 * len(tree.scopes), np.int64))

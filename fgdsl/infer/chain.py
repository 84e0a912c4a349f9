"""Forward-backward and Viterbi over a trellis."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from fgdsl.arrays import Floats, Ints, runs, sums_by
from fgdsl.compute.lanes import WIDTH, aligned_zeros
from fgdsl.compute.threads import affordable, chunks, in_parallel
from fgdsl.infer.engine import Cost, Posterior, Sites, weighted_sum
from fgdsl.infer.kernels.chain import Emissions, Moves, Tallies, forward_backward
from fgdsl.infer.kernels.chain_filter import best_so_far
from fgdsl.infer.kernels.chain_logs import forward_backward_in_logs, viterbi
from fgdsl.infer.kernels.sizes import Hint, hint_for
from fgdsl.infer.lattice import Lookup, Rows
from fgdsl.infer.moves import Edges
from fgdsl.infer.trellis import Trellis
from fgdsl.model.limits import check_memory

_NO_STATES = np.zeros((0, 0))
_CHEAP_IN_LOGS = 10**6  # operations; below this, answers keep even probabilities of 1e-300 to full precision


class Chain:
    """A `Part`; with `sites`, also a `Decoder` of the chain's own factors."""

    def __init__(self, trellis: Trellis, edges: Edges, sites: Sites | None = None, smooth: bool = True) -> None:
        self._trellis, self._edges, self._sites, self._smooth = trellis, edges, sites, smooth
        self._starts, self._lengths = trellis.starts, np.diff(trellis.starts)
        steps, states = int(self._starts[-1]), trellis.states.count
        per_step = edges.count + states * len(trellis.terms)
        memory = 8.0 * edges.width * self._lengths.max()
        self.cost = Cost(steps * per_step, max(edges.count, states), per_step, memory, "forward-backward")
        self.operations = steps * (20 + 3 * edges.operations + 3 * len(trellis.terms) * edges.width / WIDTH)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        (emissions, shifts), (moves, move_shifts) = self._rows.scaled(log_cells), self._edges.scaled(log_cells)
        weights = np.array(self._trellis.weights)
        case_logs = np.empty(len(weights))
        row_counts, edge_counts = np.zeros(emissions.values.shape), np.zeros(moves.values.shape)
        for tallies in self._passes(emissions, moves, weights, case_logs, _NO_STATES, self._smooth):
            row_counts += tallies.emissions
            edge_counts += self._edges.edge_counts(moves, tallies.edges, tallies.matrices)
        self._rows.add_counts(row_counts, counts)
        self._edges.add_counts(edge_counts, counts)
        uses, move_uses = self._uses
        return weighted_sum(weights, case_logs) + float((shifts * uses).sum() + (move_shifts * move_uses).sum())

    def marginals(self, log_cells: Floats) -> Posterior:
        assert self._sites is not None
        (emissions, shifts), (moves, move_shifts) = self._rows.scaled(log_cells), self._edges.scaled(log_cells)
        case_logs, states, wanted = np.empty(len(self._lengths)), self._trellis.states, self._sites.wanted.any()
        cells = self._starts[-1] * self._rows.width * wanted + self._sites.first_cell[-1]
        check_memory("the chain's posteriors", 8 * cells)
        joint = aligned_zeros(self._starts[-1], self._rows.width) if wanted else _NO_STATES
        list(self._passes(emissions, moves, np.ones(len(case_logs)), case_logs, joint, self._smooth and bool(wanted)))
        probabilities = np.empty(self._sites.first_cell[-1])
        for member, _, cells, steps in self._readouts():
            others = tuple(axis + 1 for axis in range(len(states.sizes)) if axis != member)
            found = joint[steps, : states.count].reshape(-1, *states.sizes).sum(others)
            probabilities[cells] = found.ravel()
        case_logs += self._case_shifts(shifts, move_shifts, slice(0, len(case_logs)))
        return Posterior(self._sites, case_logs, probabilities, np.zeros(0, int))

    def best(self, log_cells: Floats) -> Posterior:
        assert self._sites is not None
        emissions, shifts = self._rows.scaled(log_cells)
        moves, move_shifts = self._edges.scaled(log_cells, matrices_in_logs=True)
        case_logs, path = np.empty(len(self._lengths)), np.zeros(self._starts[-1], np.int32)
        kernel = (viterbi if self._smooth else best_so_far).sized(self.operations)

        def solve(cases: slice) -> bool | None:
            starts, scores = self._starts[cases.start : cases.stop + 1], np.empty(self._rows.width)
            tied = kernel(emissions, moves, starts, case_logs[cases], path, self._scratch(cases), scores, self._hint)
            case_logs[cases] += self._case_shifts(shifts, move_shifts, cases)
            return tied

        ties = list(in_parallel(solve, self._chunks, affordable(self.cost.memory)))
        codes = np.zeros(self._sites.first_site[-1], np.int32)
        for member, sites, _, steps in self._readouts():
            labels = self._trellis.states.labels
            codes[sites] = path[steps] if len(labels) == 1 else labels[member][path[steps]]
        return Posterior(self._sites, case_logs, np.zeros(0), codes, any(ties) and not self._trellis.is_in_order)

    def _passes(
        self, emissions: Emissions, moves: Moves, weights: Floats, case_logs: Floats, states: Floats, smooth: bool
    ) -> Iterator[Tallies]:
        only_logs = states.size > 0 and self.operations < _CHEAP_IN_LOGS

        def solve(cases: slice) -> Tallies:
            counts = aligned_zeros(*emissions.values.shape), np.zeros(moves.values.shape), self._edges.new_matrices()
            tallies = Tallies(case_logs[cases], *counts, states)
            alphas = _NO_STATES if states.size else self._scratch(cases)
            starts = self._starts[cases.start : cases.stop + 1]
            job = emissions, moves, starts, weights[cases], smooth, tallies, alphas
            case_logs[cases] = np.nan
            if not only_logs:
                scales = np.empty(self._lengths[cases].max())
                forward_backward.sized(self.operations)(*job, scales, aligned_zeros(3, self._rows.width), self._hint)
            if undone := self._lengths[cases][np.isnan(case_logs[cases])].sum():
                operations = undone * (3 * self._edges.count + 10 * self._rows.width)
                forward_backward_in_logs.sized(operations)(*job, aligned_zeros(3, self._rows.width))
            return tallies

        return in_parallel(solve, self._chunks, affordable(self.cost.memory))

    @cached_property
    def _hint(self) -> Hint:
        return hint_for(self._trellis.states.count, self._rows.picks.shape[1], self._edges.dense)

    def _scratch(self, cases: slice) -> Floats:
        """Kept between passes while one chunk has it all: fresh pages cost as much as the pass."""
        if len(self._chunks) == 1:
            return self._whole_scratch
        return aligned_zeros(self._lengths[cases].max(), self._rows.width)

    @cached_property
    def _whole_scratch(self) -> Floats:
        return aligned_zeros(self._lengths.max(), self._rows.width)

    @cached_property
    def _chunks(self) -> list[slice]:
        check_memory("the longest sequence", self.cost.memory)
        overhead = self._rows.cells + self._edges.cells
        return [slice(*cases) for cases in chunks(len(self._lengths), self.operations, overhead, self._starts)]

    @cached_property
    def _rows(self) -> Rows:
        states = self._trellis.states
        terms = (Lookup.of_term(term, states) for term in self._trellis.terms if not term.before)
        known = (Lookup.of_codes(member, codes, states) for member, codes in self._trellis.known)
        return Rows(chain(terms, known), int(self._starts[-1]), states.count)

    @cached_property
    def _uses(self) -> tuple[Floats, Floats]:
        def row_uses(cases: slice) -> Floats:
            return self._rows.uses(np.repeat(self._trellis.weights[cases], self._lengths[cases]), self._steps(cases))

        uses = sum(in_parallel(row_uses, self._chunks), np.zeros(1))
        if self._edges.contexts == 1:
            return uses, (self._trellis.weights * (self._lengths - 1)).sum(keepdims=True)
        weights = np.repeat(self._trellis.weights, self._lengths)
        weights[self._starts[:-1]] = 0
        return uses, sums_by(self._edges.picks, weights, self._edges.contexts)

    def _steps(self, cases: slice) -> slice:
        return slice(self._starts[cases.start], self._starts[cases.stop])

    def _case_shifts(self, shifts: Floats, move_shifts: Floats, cases: slice) -> Floats:
        steps = self._steps(cases)
        firsts, moves = self._starts[cases] - steps.start, self._edges.picks[steps]
        found = sum(np.add.reduceat(shifts[picks], firsts) for picks in self._rows.picks[steps].T)
        if self._edges.contexts == 1:
            return found + move_shifts * (self._lengths[cases] - 1)
        return found + np.add.reduceat(move_shifts[moves], firsts) - move_shifts[moves[firsts]]

    def _readouts(self) -> Iterator[tuple[int, Ints | slice, Ints | slice, Ints | slice]]:
        """For each wanted member: its sites, their cells, and the steps that give them."""
        assert self._sites is not None
        variables, sites, cases = self._trellis.variables, self._sites, len(self._lengths)
        if not isinstance(variables, list):
            places = np.flatnonzero(sites.wanted[variables])
            mine = variables[places]
            if len(places):
                own: Ints | slice = runs(sites.first_site[mine], sites.rows[mine])
                cells: Ints | slice = runs(sites.first_cell[mine], cases * sites.sizes[mine])
                yield 0, own, cells, (places[:, None] + self._starts[:-1]).ravel()
            return
        for member, variable in enumerate(variables):
            if variable >= 0 and sites.wanted[variable]:
                own, cells = (
                    slice(*firsts[variable : variable + 2]) for firsts in (sites.first_site, sites.first_cell)
                )
                yield member, own, cells, slice(None) if sites.rows[variable] > cases else self._starts[1:] - 1

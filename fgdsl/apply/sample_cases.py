"""The two ways to draw cases. Both give [variable, step] codes, with whole-case variables at the first step."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from fgdsl.apply.sample_tables import drawing_orders, empty_row, is_wide, lags_of, packed_tables, running_totals
from fgdsl.arrays import Floats, Ints, starts_of
from fgdsl.errors import Error
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.ancestral import draw_ancestrally
from fgdsl.infer.layout import lay_out
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.sketch import is_normalised, sketch
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.lookup import cell_values
from fgdsl.model.options import FitOptions
from fgdsl.plan.engines import draw

_STEPS_IN_A_WINDOW = 2048
_CELLS_AT_A_TIME = 2**21


class Sampler(Protocol):
    notes: dict[str, None]

    def draw(self, cases: Ints, random: np.random.Generator) -> Ints:
        """One draw for each of these cases of the evidence, which may repeat."""


def sampler_for(
    graph: Graph, evidence: Evidence, options: FitOptions, total_steps: float, data: Dataset | None = None
) -> Sampler:
    """`evidence` holds the given values and the lengths; `data` says where in a file they are."""
    network = sketch(graph)
    if is_normalised(network):
        return Ancestral(graph, network, evidence, total_steps)
    return ByInference(graph, network, evidence, options, data)


class Ancestral:
    """For networks of conditional tables.

    The kernel cannot evaluate a wide formula. So the kernel and the formulas take turns, on the same random numbers,
    until nothing changes: the one state where that happens is what drawing in order would have given.
    """

    def __init__(self, graph: Graph, network: Network, evidence: Evidence, total_steps: float) -> None:
        self._graph, self._network, self._evidence = graph, network, evidence
        self._wide = [group for group in network.groups if is_wide(graph.table_sets[group.table_set])]
        narrow = [group for group in network.groups if not is_wide(graph.table_sets[group.table_set])]
        self._tables = packed_tables(graph, network, narrow)
        self._orders = drawing_orders(self._tables, narrow, int(evidence.lengths.max()))
        self._kernel = draw_ancestrally.sized(3 * total_steps * len(self._tables.variables))
        parents = np.zeros(len(network.sizes), np.bool_)
        for group in network.groups:
            parents[group.scopes[:, : -group.children]] = True
        self._feeds_back = any(parents[group.scopes[:, -group.children :]].any() for group in self._wide)
        self.notes: dict[str, None] = {}

    def draw(self, cases: Ints, random: np.random.Generator) -> Ints:
        evidence = self._evidence.only(cases)
        codes = given_codes(self._network, evidence)
        uniforms, longest_first = random.random(codes.shape), np.argsort(-evidence.lengths, kind="stable")
        starts, lengths = starts_of(evidence.lengths)[longest_first], evidence.lengths[longest_first]
        first, longest, rows = 0, int(lengths[0]), np.empty(len(cases), np.int64)
        while first < longest:
            width = _STEPS_IN_A_WINDOW // int((lengths > first).sum()) + 1 if self._feeds_back else longest
            last = min(first + width, longest)
            self._kernel(self._tables, self._orders, starts, lengths, (first, last), uniforms, codes, rows)
            turns = [self._take_turn(group, starts, lengths, first, last, uniforms, codes) for group in self._wide]
            first = min(changed for changed, _ in turns) if self._feeds_back else last
            for group, (_, stuck) in zip(self._wide, turns, strict=True):
                if stuck < first:
                    raise empty_row(self._graph.table_sets[group.table_set])
        return codes

    def _take_turn(
        self, group: Factors, starts: Ints, lengths: Ints, first: int, last: int, uniforms: Floats, codes: Ints
    ) -> tuple[int, int]:
        """Redraws a wide formula's children. The first position that changed, and the first with a row of zeros."""
        tables, positions = self._graph.table_sets[group.table_set], np.arange(first, last)
        positions = positions[group.schedule.holds(positions + 1, last) if group.schedule else positions == 0]
        alive = np.searchsorted(-lengths, -positions)
        positions = np.repeat(positions, alive)
        origins = starts[np.arange(len(positions)) - np.repeat(starts_of(alive)[:-1], alive)]
        lags, changed, stuck = lags_of(self._network, group)[: tables.parents].tolist(), last, last
        count, at_once = len(positions) * len(group), _CELLS_AT_A_TIME // (tables.row_length + len(lags)) + 1
        for begin in range(0, count, at_once):
            factors, mine = np.divmod(np.arange(begin, min(begin + at_once, count)), len(positions))
            here, steps = positions[mine], origins[mine] + positions[mine]
            seen = {lag: steps - lag if lag >= 0 else origins[mine] - lag - 1 for lag in set(lags)}
            parents = [codes[group.scopes[factors, axis], seen[lag]] for axis, lag in enumerate(lags)]
            chosen = [*parents, *[None] * tables.children]
            totals = running_totals(cell_values(self._graph, tables, group.offsets[factors], chosen))
            children = group.scopes[factors, tables.parents :].T
            joint = (totals <= uniforms[children[0], steps][:, None]).sum(1)
            drawn = np.array(np.unravel_index(joint, tables.shape[tables.parents :]))
            changed = here[(codes[children, steps] != drawn).any(0)].min(initial=changed)
            stuck = here[np.isnan(totals[:, -1])].min(initial=stuck)
            codes[children, steps] = drawn
        return int(changed), int(stuck)


class ByInference:
    """For every other model: exact through the junction tree where that is affordable."""

    def __init__(
        self, graph: Graph, network: Network, evidence: Evidence, options: FitOptions, data: Dataset | None
    ) -> None:
        self._network, self._options, self._data = network, options, data
        self._wanted = ~graph.schema.has_role("given")
        self._layout, self._evidence = lay_out(graph, network, evidence, ~self._wanted), evidence
        self.notes: dict[str, None] = {}

    def draw(self, cases: Ints, random: np.random.Generator) -> Ints:
        codes, layout = given_codes(self._network, self._evidence.only(cases)), self._layout
        starts = starts_of(self._evidence.lengths[cases])
        distinct, firsts, counts = np.unique(cases, return_index=True, return_counts=True)
        for count in np.unique(counts).tolist():
            mine = counts == count
            evidence = layout.evidence.only(distinct[mine])
            options = replace(self._options, seed=int(random.integers(2**31)))
            draws = draw(layout.network, evidence, layout.padded(self._wanted), count, options)
            if not draws.possible.all():
                raise self._contradiction(int(distinct[mine][np.argmin(draws.possible)]))
            self.notes.update(dict.fromkeys(draws.notes or ([] if draws.exact else ["the draws are approximate"])))
            origins = starts[firsts[mine] + np.arange(count)[:, None]]
            for temporal in (False, True):
                variables = np.flatnonzero(self._wanted & (self._network.temporal == temporal))[:, None]
                steps = origins[:, evidence.case_of_step] + evidence.positions - 1 if temporal else origins
                sites = draws.sites.site(variables, np.arange(steps.shape[1]))
                codes[variables, steps[:, None]] = draws.codes[:, sites]
        return codes

    def _contradiction(self, case: int) -> Error:
        message = "the factors contradict each other: their product is zero for every value of the variables"
        return Error(f"{message} of this case", self._data.locate(case)) if self._data else Error(message)


def given_codes(network: Network, evidence: Evidence) -> Ints:
    """[variable, step], with 0 for what is yet to be drawn."""
    codes = np.zeros((len(network.sizes), evidence.steps), np.int32)
    still, moving = (np.flatnonzero(evidence.seen & (network.temporal == flag)) for flag in (False, True))
    codes[still[:, None], starts_of(evidence.lengths)[:-1]] = evidence.take(still)
    codes[moving] = evidence.take(moving, temporal=True)
    return codes

"""The inference behind `predict`: posteriors and best values for some cases."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, number_rows, runs, starts_of
from fgdsl.errors import check_limit
from fgdsl.infer.engine import Decoder, Sites
from fgdsl.infer.evidence import Evidence, Rows
from fgdsl.infer.exact import chain_decoder
from fgdsl.infer.layout import has_large_tables, lay_out
from fgdsl.infer.network import Network
from fgdsl.infer.sketch import sketch
from fgdsl.infer.unroll import Batch, batches, prefixes
from fgdsl.model.graph import Graph
from fgdsl.model.limits import check_memory
from fgdsl.model.options import FitOptions
from fgdsl.plan.engines import decoder_for

_CELLS_AT_A_TIME = 2**22
_CELLS_PER_BEST = 4
_MOST_REPEATED_STEPS = 10**9


@dataclass(frozen=True, eq=False)
class Answers:
    sites: Sites
    codes: Ints  # [Sites.site]
    probabilities: Floats  # [Sites.cell]; empty if only best values are wanted
    possible: Bools  # [case]; from filtering, [step]


class Predictor:
    """Keeps count of whether every answer so far was exact, and of what approximate engines had to say."""

    def __init__(self, graph: Graph, wanted: Bools, options: FitOptions, only_best: bool) -> None:
        self._graph, self._wanted, self._options, self._only_best = graph, wanted, options, only_best
        self._sketch, self._given = sketch(graph), graph.schema.has_role("given")
        cells = _CELLS_PER_BEST * wanted.sum() + (0 if only_best else self._sketch.sizes[wanted].sum())
        self.steps_at_a_time = int(_CELLS_AT_A_TIME // max(cells, 1)) + 1
        self._in_large_tables = _in_large_tables(graph)
        self.exact = True
        self.notes: dict[str, None] = {}

    def smoothed(self, evidence: Evidence) -> Answers:
        """Given all of each case."""
        if not self._needs_patterns(evidence):
            return self._solved(self._sketch, evidence, self._given, self._wanted)
        found = self._blank(self._sketch, evidence, evidence.cases)
        for batch in _by_pattern(self._sketch, evidence):
            wanted = self._wanted[batch.origins]
            part = self._solved(batch.network, batch.evidence, self._given[batch.origins], wanted)
            variables, cases = np.flatnonzero(wanted), np.arange(batch.evidence.cases)
            batch.write_codes(
                found.sites, variables, part.codes[part.sites.site(variables, cases[:, None])], found.codes
            )
            if not self._only_best:
                sizes = batch.network.sizes[variables]
                cells = runs(part.sites.cell(variables, cases[:, None]).ravel(), np.tile(sizes, len(cases)))
                by_case = part.probabilities[cells].reshape(len(cases), -1)
                batch.write_marginals(found.sites, variables, by_case, found.probabilities)
            found.possible[batch.cases] = part.possible
        return found

    def filtered(self, evidence: Evidence) -> Answers:
        """At each step, given the sequence up to there."""
        found = self._along_chain(evidence)
        if found is None:
            return self._by_prefixes(evidence)
        if found.possible.all():
            return replace(found, possible=np.ones(evidence.steps, np.bool_))
        lengths = self._longest_possible(evidence, found.possible)
        whole, cases = self._blank_by_step(evidence), np.flatnonzero(lengths)
        if len(cases):
            steps = runs(starts_of(evidence.lengths)[cases], lengths[cases])
            self._copy(
                self.filtered(prefixes(evidence, cases, lengths[cases])), (slice(None), slice(None)), whole, steps
            )
            whole.possible[steps] = True
        return whole

    def _needs_patterns(self, evidence: Evidence) -> bool:
        return bool(self._in_large_tables[evidence.seen & ~evidence.complete].any())

    def _solved(self, network: Network, evidence: Evidence, given: Bools, wanted: Bools) -> Answers:
        layout = lay_out(self._graph, network, evidence, given)
        job = layout.network, layout.evidence, layout.padded(wanted), self._options
        for_marginals = None if self._only_best else decoder_for(*job)
        return self._run(decoder_for(*job, maximised=True), for_marginals, layout.network.base)

    def _along_chain(self, evidence: Evidence) -> Answers | None:
        if self._options.inference not in (None, "exact"):
            return None
        if evidence.complete.all():
            return self._spread_over_steps(evidence)
        if self._needs_patterns(evidence):
            return None
        layout = lay_out(self._graph, self._sketch, evidence, self._given)
        wanted = layout.padded(self._wanted)
        decoder = chain_decoder(layout.network, layout.evidence, wanted, maximised=True, filtering=True)
        return self._run(decoder, None if self._only_best else decoder, layout.network.base) if decoder else None

    def _spread_over_steps(self, evidence: Evidence) -> Answers:
        """With nothing unknown, later steps make no difference."""
        found, whole = self.smoothed(evidence), self._blank_by_step(evidence)
        self._copy(found, (evidence.case_of_step, slice(None)), whole, slice(None))
        return replace(whole, possible=found.possible)

    def _run(self, for_best: Decoder, for_marginals: Decoder | None, log_cells: Floats) -> Answers:
        posteriors = [for_best.best(log_cells), *([for_marginals.marginals(log_cells)] if for_marginals else [])]
        for posterior in posteriors:
            self.exact &= posterior.exact
            self.notes.update(dict.fromkeys(posterior.notes))
        best, last = posteriors[0], posteriors[-1]
        return Answers(best.sites, best.codes, last.probabilities, best.case_logs != -np.inf)

    def _by_prefixes(self, evidence: Evidence) -> Answers:
        """Each prefix is a case of its own, so the cost grows with the square of the length."""
        hint = "this model is no chain, so each step is solved afresh; use shorter sequences, or leave out --filter"
        check_limit("steps to go through for --filter", evidence.positions.sum(), _MOST_REPEATED_STEPS, hint=hint)
        whole, order = self._blank_by_step(evidence), np.argsort(evidence.positions, kind="stable")
        shares = np.cumsum(evidence.positions[order]) // self.steps_at_a_time
        for steps in np.split(order, np.flatnonzero(np.diff(shares)) + 1):
            cut = prefixes(evidence, evidence.case_of_step[steps], evidence.positions[steps].astype(np.int64))
            found, lasts = self.smoothed(cut), np.cumsum(cut.lengths) - 1
            self._copy(found, (slice(None), lasts), whole, steps)
            whole.possible[steps] = found.possible
        return whole

    def _longest_possible(self, evidence: Evidence, possible: Bools) -> Ints:
        """For each sequence, the length of its longest possible prefix, by bisection."""
        low, high = np.where(possible, evidence.lengths, 0), evidence.lengths.copy()
        while len(cases := np.flatnonzero(high - low > 1)):
            middle = (low[cases] + high[cases]) // 2
            holds = self._are_possible(prefixes(evidence, cases, middle))
            low[cases[holds]], high[cases[~holds]] = middle[holds], middle[~holds]
        return low

    def _are_possible(self, evidence: Evidence) -> Bools:
        layout = lay_out(self._graph, self._sketch, evidence, self._given)
        decoder = decoder_for(layout.network, layout.evidence, np.zeros_like(layout.modelled), self._options)
        return decoder.marginals(layout.network.base).case_logs != -np.inf

    def _copy(self, source: Answers, rows: tuple[Rows, Rows], out: Answers, steps: Rows) -> None:
        """`rows` picks the source's rows for these steps, of variables without the sequence and with it."""
        for variable in np.flatnonzero(self._wanted).tolist():
            mine = rows[int(self._sketch.temporal[variable])]
            _values(out, variable)[steps] = _values(source, variable)[mine]
            if not self._only_best:
                _marginals(out, variable)[steps] = _marginals(source, variable)[mine]

    def _blank_by_step(self, evidence: Evidence) -> Answers:
        return self._blank(replace(self._sketch, temporal=np.ones_like(self._wanted)), evidence, evidence.steps)

    def _blank(self, network: Network, evidence: Evidence, units: int) -> Answers:
        sites = Sites(network, evidence, self._wanted)
        cells = 0 if self._only_best else sites.first_cell[-1]
        check_memory("the posteriors", 8 * cells, hint="--best leaves them out")
        return Answers(sites, np.zeros(sites.first_site[-1], np.int32), np.zeros(cells), np.zeros(units, np.bool_))


def _in_large_tables(graph: Graph) -> Bools:
    found = np.zeros(len(graph.schema.sizes), np.bool_)
    for tables, groups in zip(graph.table_sets, graph.uses, strict=True):
        for group in groups if has_large_tables(replace(graph, table_sets=(tables,))) else ():
            found[group.scopes] = True
    return found


def _values(answers: Answers, variable: int) -> Ints:
    return answers.codes[slice(*answers.sites.first_site[variable : variable + 2])]


def _marginals(answers: Answers, variable: int) -> Floats:
    cells = slice(*answers.sites.first_cell[variable : variable + 2])
    return answers.probabilities[cells].reshape(-1, answers.sites.sizes[variable])


def _by_pattern(network: Network, evidence: Evidence) -> Iterator[Batch]:
    """Cases that lack the same cells. A large table is then spelled out only along those, not along every column."""
    for batch in batches(network, evidence):
        patchy = np.flatnonzero(batch.evidence.seen & ~batch.evidence.complete)
        _, patterns = number_rows((batch.evidence.take(patchy) < 0).view(np.int8), batch.evidence.cases)
        order = np.argsort(patterns, kind="stable")
        for mine in np.split(order, np.flatnonzero(np.diff(patterns[order])) + 1):
            alike = batch.evidence.only(mine)
            yield replace(batch, evidence=alike, cases=batch.cases[mine], first_steps=batch.first_steps[mine])

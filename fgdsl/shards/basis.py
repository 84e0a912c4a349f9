"""Plans a fit on shards, and answers the learners' questions about the data by adding up the shards' answers."""

from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np

from fgdsl.apply.score import score, score_of
from fgdsl.arrays import Floats
from fgdsl.errors import Error, Span
from fgdsl.infer.engine import Engine
from fgdsl.infer.layout import Layout
from fgdsl.learn.basis import Basis
from fgdsl.learn.objective import Objective
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.sparse_rank import Rank, gram_rank
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.inference import Engines, engines_for
from fgdsl.plan.method import choose_method
from fgdsl.plan.planner import job_with, layout_for
from fgdsl.results import Score
from fgdsl.shards.features import Features
from fgdsl.shards.pooled import Settled, SlottedObjective, SlottedParameters, Summed
from fgdsl.shards.shard import Order, Shard
from fgdsl.shards.sources import Sharded
from fgdsl.shards.wire import Listed, lay_wire, sparsely_counted


class ShardedBasis(Basis):
    def __init__(self, graph: Graph, source: Sharded, options: FitOptions) -> None:
        self.source, self.rows = source, source.pool.derived(_if_it_has_weight)
        layout = layout_for(graph, source.stand_in)
        method, reason = choose_method(graph, layout, options)
        sparse = sparsely_counted(graph, layout)
        listed = self.rows.total(partial(_listed, graph, sparse)) if sparse else Listed({})
        self.wire, layout, self._cells = lay_wire(graph, layout, listed)
        self._is_settled = bool(layout.evidence.complete.all()) and not self.wire.has_slots
        varies = graph.schema.sequence or graph.schema.has_role("given").any() or self.wire.has_slots
        self._needs_z = not layout.normalised and bool(varies or method == "pseudolikelihood")
        self._shards = self.rows.derived(partial(Shard, Order(graph, options, method, self.wire, self._needs_z)))
        engines = self._engines(layout, method, options)
        super().__init__(job_with(graph, source.stand_in, options, layout, (method, reason), engines), source.stand_in)

    def objective(self) -> Objective:
        job = self.job
        self._refuse_sampling()
        if not self.wire.has_slots:
            return super().objective()
        parameters = SlottedParameters(job.graph, job.layout, job.options, self.wire, self._cells)
        if self.wire.params:
            self._features = self._shards.total(Features.of)
            parameters.largest_features = self._features.largest
        return SlottedObjective(parameters, job.engines.clamped, job.engines.free, self.data.total_weight)

    def free_parameters(self, parameters: Parameters) -> Rank:
        if not self.wire.params:
            return super().free_parameters(parameters)
        return Rank(sum(family.free_parameters for family in parameters.families)) + gram_rank(self._features.gram)

    def score(self, fitted: Graph) -> Score:
        found = self.rows.total(partial(_Scores.of, fitted, self.job.options))
        if found.impossible:
            return Score(None, self.data.total_weight, None, found.impossible, found.exact)
        return score_of(found.log_likelihood, self.data.total_weight, found.exact)

    def impossible(self, log_cells: Floats | None) -> list[tuple[Span, int]]:
        return self._shards.total(methodcaller("impossible", None if log_cells is None else log_cells[self._cells]))

    def _engines(self, layout: Layout, method: str, options: FitOptions) -> Engines:
        quote = self._shards.total(Shard.quote)
        clamped: Engine = Summed(self._shards, self._cells, quote.clamped)
        free: Engine | None = Summed(self._shards, self._cells, quote.free, free=True) if self._needs_z else None
        inferences = set(quote.inferences)
        if not (layout.normalised or self._needs_z):
            alone = engines_for(replace(layout, evidence=layout.free_evidence), method, options, needs_z=False)
            free = alone.clamped
            inferences.add(alone.inference)
        inference = min(inferences, key=["gibbs", "loopy", "exact"].index)
        return Engines(inference, Settled(clamped) if self._is_settled else clamped, free)

    def _refuse_sampling(self) -> None:
        """Chains run here, where there are no rows. So only those that need none can run."""
        job, where = self.job, "data larger than memory" if self.source.spill else "a cluster"
        checked = job.plan.inference == "loopy" and not (job.options.inference or job.layout.normalised)
        if job.plan.method == "cd":
            raise Error(f"cd starts its chains at the rows, so it cannot run on {where}", hint=_INSTEAD)
        if (job.plan.inference == "gibbs" or checked) and (self._needs_z or not self._is_settled):
            why = "the plan checks loopy BP by Gibbs sampling" if checked else "this fit needs Gibbs sampling"
            message = f"{why}, which on {where} needs complete data and a Z that is the same for every row"
            raise Error(message, hint=_INSTEAD)


_INSTEAD = "use inference = loopy, or for complete data method = pseudolikelihood"


@dataclass(frozen=True)
class _Scores:
    log_likelihood: float
    impossible: float
    exact: bool

    @classmethod
    def of(cls, graph: Graph, options: FitOptions, data: Dataset) -> "_Scores":
        found = score(graph, data, options)
        return cls(found.log_likelihood or 0.0, found.impossible_rows, found.exact)

    def __add__(self, other: "_Scores") -> "_Scores":
        total = self.log_likelihood + other.log_likelihood
        return _Scores(total, self.impossible + other.impossible, self.exact and other.exact)


def _if_it_has_weight(data: Dataset) -> Dataset | None:
    return data if np.any(data.weights) else None


def _listed(graph: Graph, table_sets: frozenset[int], data: Dataset) -> Listed:
    return Listed.of(layout_for(graph, data), table_sets)

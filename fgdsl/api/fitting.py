"""Plans and carries out a fit, wherever its data is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fgdsl.api.fit import timed
from fgdsl.data.spill import Spill
from fgdsl.learn.basis import Basis
from fgdsl.learn.fit import Learned, learn, training_of
from fgdsl.learn.statistics import FitStatistics
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.model.query import Query
from fgdsl.plan.planner import plan_job, plan_queries
from fgdsl.results import Plan, Training

if TYPE_CHECKING:
    from fgdsl.api.sources import Source


@dataclass(frozen=True, eq=False)
class Done:
    plan: Plan
    data: Dataset | None = None
    training: Training | None = None
    learned: Learned | None = None
    statistics: FitStatistics | None = None


def basis_for(graph: Graph, source: "Source", options: FitOptions) -> Basis:
    if not isinstance(source, Dataset):
        from fgdsl.shards.basis import ShardedBasis
        from fgdsl.shards.sources import on_disk

        found = on_disk(graph, source, options) if isinstance(source, Spill) else source
        if not isinstance(found, Dataset):
            return ShardedBasis(graph, found, options)
        source = found
    return Basis(plan_job(graph, source, options), source)


def carry_out(
    graph: Graph,
    source: "Source | None",
    options: FitOptions,
    queries: Sequence[Query],
    all_statistics: bool,
    seconds: dict[str, float],
) -> Done:
    with timed(seconds, "fit"):
        if source is None:
            return Done(plan_queries(graph, options))
        basis = basis_for(graph, source, options)
        learned = learn(basis) if graph.has_free else None
        training = learned.training if learned else training_of(basis.score(graph), 0, True, (), (), 0)
    plan = learned.plan if learned else basis.job.plan
    if type(basis) is Basis:
        return Done(plan, basis.data, training, learned, FitStatistics(learned, seconds["fit"]) if learned else None)
    from fgdsl.shards.conclusion import conclude

    with timed(seconds, "statistics"):
        digest, statistics = conclude(basis, learned, queries, all_statistics, seconds["fit"])
    return Done(plan, digest, training, learned, statistics)

"""All that a fit asks of its data."""

import numpy as np

from fgdsl.apply.score import case_logs, score
from fgdsl.arrays import Floats
from fgdsl.errors import Span
from fgdsl.infer.layout import Layout
from fgdsl.learn.objective import Objective
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.rank import free_parameters
from fgdsl.learn.sparse_rank import Rank
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.planner import Job
from fgdsl.results import Score


class Basis:
    """For data in memory. A subclass answers for data in shards."""

    def __init__(self, job: Job, data: Dataset) -> None:
        self.job, self.data = job, data

    def objective(self) -> Objective:
        job = self.job
        parameters = Parameters(job.graph, job.layout, job.options)
        return Objective(parameters, job.engines.clamped, job.engines.free, self.data.total_weight)

    def free_parameters(self, parameters: Parameters) -> Rank:
        return free_parameters(parameters)

    def score(self, fitted: Graph) -> Score:
        return score(fitted, self.data, self.job.options)

    def impossible(self, log_cells: Floats | None) -> list[tuple[Span, int]]:
        """As `impossible_cases`."""
        return impossible_cases(self.job.layout, self.data, self.job.options, log_cells)


def impossible_cases(
    layout: Layout, data: Dataset, options: FitOptions, log_cells: Floats | None
) -> list[tuple[Span, int]]:
    """The first case that these cells rule out, and how many they do; with None, that the fixed cells do."""
    logs = case_logs(layout, layout.network.base if log_cells is None else log_cells, options)
    cases = np.flatnonzero(np.isneginf(logs) & (data.weights > 0))
    return [(data.locate(int(cases[0])), len(cases))] if len(cases) else []

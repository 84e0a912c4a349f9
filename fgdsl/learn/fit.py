"""Carries out a plan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fgdsl.apply.score import case_logs, score, score_of
from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.learn.climb import Climbed, climb
from fgdsl.learn.count import counted
from fgdsl.learn.findings import findings
from fgdsl.learn.objective import Evaluation, Objective
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.rank import free_parameters
from fgdsl.learn.relabel import by_prevalence
from fgdsl.learn.search import AT_BEST, Race, Run
from fgdsl.learn.vanishing import with_exact_zeros
from fgdsl.model.graph import Graph
from fgdsl.plan.planner import Job, needs_symmetry_broken
from fgdsl.results import Plan, Score, Training


@dataclass(frozen=True, eq=False)
class Learned:
    job: Job
    plan: Plan  # as carried out
    graph: Graph
    training: Training
    objective: Objective
    point: Floats  # the fitted values, as `objective` takes them
    warnings: tuple[str, ...]
    interrupted: bool = False


def learn(job: Job) -> Learned:
    assert job.data is not None
    parameters = Parameters(job.graph, job.layout, job.options)
    objective = Objective(parameters, job.engines.clamped, job.engines.free, job.data.total_weight)
    counting = job.plan.method == "count"
    climbed = Climbed(_counted(job, objective)) if counting else climb(job, objective, _starts(job, objective))
    found, run = climbed.race, climbed.race.best
    last = with_exact_zeros(objective, run.last) if run.converged and job.options.step is None else run.last
    run.trace[-1] = last.objective
    point, ordered = by_prevalence(parameters, last.point, last.clamped.counts)
    last = last if np.array_equal(point, last.point) else objective(point)
    at_best = sum(value >= found.objectives[0] - AT_BEST for value in found.objectives)
    graph = parameters.fitted(point, rescale=not counting)
    if job.plan.method != "pseudolikelihood" and (last.exact or found.interrupted):
        scored = score_of(last.log_likelihood, objective.total_weight, last.exact)
    else:
        scored = score(graph, job.data, job.options)
    converged, k = run.converged and climbed.sound, free_parameters(parameters)
    training = training_of(scored, k, converged, tuple(run.trace), tuple(found.objectives), at_best)
    warnings = (*climbed.notes, *findings(job, found, last, ordered, at_best))
    plan = replace(job.plan, refined_by=climbed.refined_by)
    return Learned(job, plan, graph, training, objective, point, warnings, found.interrupted)


def training_of(
    score: Score, k: int, converged: bool, trace: tuple[float, ...], objectives: tuple[float, ...], at_best: int
) -> Training:
    aic = bic = None
    if score.exact and score.log_likelihood is not None:
        aic, bic = 2 * k - 2 * score.log_likelihood, k * math.log(score.rows) - 2 * score.log_likelihood
    return Training(score, k, aic, bic, converged, max(len(trace) - 1, 0), trace, objectives, at_best)


def _counted(job: Job, objective: Objective) -> Race:
    start = next(_starts(job, objective))
    best = objective(counted(objective.parameters, start.point, start.log_cells, start.clamped.counts))
    return Race(Run(best, [start.objective, best.objective], converged=True), [best.objective])


def _starts(job: Job, objective: Objective) -> Iterator[Evaluation]:
    symmetric = needs_symmetry_broken(job.graph, job.layout)
    for number in range(job.plan.restarts):
        random = np.random.default_rng([job.options.seed, number]) if number or symmetric else None
        start = objective(objective.parameters.start(random))
        if start.log_likelihood == -math.inf:
            raise _impossible_row(job, start)
        yield start


def _impossible_row(job: Job, start: Evaluation) -> Error:
    assert job.data is not None
    faults = (
        (
            job.layout.network.base,
            "whatever is learned",
            "the model's fixed zeros rule it out; check them, and the row",
        ),
        (start.log_cells, "at the start", "a zero in init rules it out; use a small number instead"),
    )
    for log_cells, when, hint in faults:
        cases = np.flatnonzero(np.isneginf(case_logs(job.layout, log_cells, job.options)) & (job.data.weights > 0))
        if len(cases):
            what = "this row" if job.data.starts is None else "the sequence that starts here"
            others = f" (and so do {len(cases) - 1:,} more)" if len(cases) > 1 else ""
            return Error(f"{what} has probability zero {when}{others}", job.data.locate(int(cases[0])), hint)
    return Error("the data has probability zero at the start")

"""Carries out a plan."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fgdsl.apply.score import case_logs, score_of
from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.learn.count import counted
from fgdsl.learn.em import accelerated_em, plain_em
from fgdsl.learn.findings import findings
from fgdsl.learn.gradient import plain_ascent, quasi_newton
from fgdsl.learn.objective import Climb, Evaluation, Objective
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.rank import free_parameters
from fgdsl.learn.relabel import by_prevalence
from fgdsl.learn.search import AT_BEST, Race, Run, Stopping, race
from fgdsl.learn.vanishing import with_exact_zeros
from fgdsl.model.graph import Graph
from fgdsl.plan.planner import Job, needs_symmetry_broken
from fgdsl.results import Plan, Score, Training

_MAX_ITER = 10_000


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
    objective = Objective(parameters, job.clamped, job.free, job.data.total_weight)
    found = _counted(job, objective) if job.plan.method == "count" else _climbed(job, objective)
    run = found.best
    last = with_exact_zeros(objective, run.last) if run.converged and job.options.step is None else run.last
    run.trace[-1] = last.objective
    point, ordered = by_prevalence(parameters, last.point, last.clamped.counts)
    last = last if np.array_equal(point, last.point) else objective(point)
    at_best = sum(value >= found.objectives[0] - AT_BEST for value in found.objectives)
    score = score_of(last.log_likelihood, objective.total_weight, last.exact)
    training = training_of(
        score, free_parameters(parameters), run.converged, tuple(run.trace), tuple(found.objectives), at_best
    )
    warnings = tuple(findings(job, found, last, ordered, at_best))
    graph = parameters.fitted(point, rescale=job.plan.method != "count")
    return Learned(job, job.plan, graph, training, objective, point, warnings, found.interrupted)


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


def _climbed(job: Job, objective: Objective) -> Race:
    options, rows = job.options, objective.total_weight
    learner: Callable[[Objective, Evaluation], Climb]
    if job.plan.method == "em" and objective.parameters.has_closed_form:
        learner, tol = plain_em if options.tol == 0 else accelerated_em, min(max(1e-11, 1e-16 * rows), 1e-9)
    elif options.step:
        learner, tol = partial(plain_ascent, step=options.step), 1e-13
    else:
        # With hidden variables the E-step gives the gradient, and L-BFGS on it is EM accelerated.
        learner, tol = plain_em if job.plan.method == "em" and options.tol == 0 else quasi_newton, 1e-12
    max_iter = _MAX_ITER if options.max_iter is None else options.max_iter
    stopping = Stopping(max_iter, rows * (tol if options.tol is None else options.tol), rows)
    return race(_starts(job, objective), job.plan.restarts, partial(learner, objective), stopping)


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

"""Carries out a plan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from fgdsl.apply.score import score_of
from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.learn.basis import Basis
from fgdsl.learn.climb import Climbed, climb
from fgdsl.learn.count import counted
from fgdsl.learn.findings import findings
from fgdsl.learn.objective import Evaluation, Objective
from fgdsl.learn.relabel import by_prevalence
from fgdsl.learn.search import Race, Run
from fgdsl.learn.vanishing import with_exact_zeros
from fgdsl.model.graph import Graph
from fgdsl.plan.planner import Job, needs_symmetry_broken
from fgdsl.results import Plan, Score, Training

_K_IS_A_BOUND = "the model is too large to count its free parameters exactly, so k, AIC and BIC may be a little high"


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


def learn(basis: Basis) -> Learned:
    job, objective = basis.job, basis.objective()
    parameters, starts = objective.parameters, _starts(basis, objective)
    counting = job.plan.method == "count"
    climbed = Climbed(_counted(objective, next(starts))) if counting else climb(job, objective, starts)
    found, run = climbed.race, climbed.race.best
    last = with_exact_zeros(objective, run.last) if run.converged and job.options.step is None else run.last
    run.trace[-1] = last.objective
    point, ordered = by_prevalence(parameters, last.point, last.clamped.counts)
    # Renaming labels changes no score, so Ctrl-C need not wait for another pass.
    last = last if found.interrupted or np.array_equal(point, last.point) else objective(point)
    graph = parameters.fitted(point, rescale=not counting)
    if job.plan.method != "pseudolikelihood" and (last.exact or found.interrupted):
        scored = score_of(last.log_likelihood, objective.total_weight, last.exact)
    else:
        scored = basis.score(graph)
    converged, k = run.converged and climbed.sound, basis.free_parameters(parameters)
    training = training_of(scored, k.value, converged, tuple(run.trace), tuple(found.objectives), found.at_best)
    warnings = (*climbed.notes, *findings(job, found, last, ordered), *[_K_IS_A_BOUND][: not k.exact])
    plan = replace(job.plan, refined_by=climbed.refined_by)
    return Learned(job, plan, graph, training, objective, point, warnings, found.interrupted)


def training_of(
    score: Score, k: int, converged: bool, trace: tuple[float, ...], objectives: tuple[float, ...], at_best: int
) -> Training:
    aic = bic = None
    if score.exact and score.log_likelihood is not None:
        aic, bic = 2 * k - 2 * score.log_likelihood, k * math.log(score.rows) - 2 * score.log_likelihood
    return Training(score, k, aic, bic, converged, max(len(trace) - 1, 0), trace, objectives, at_best)


def _counted(objective: Objective, start: Evaluation) -> Race:
    best = objective(counted(objective.parameters, start.point, start.log_cells, start.clamped.counts))
    return Race(Run(best, [start.objective, best.objective], converged=True), [best.objective])


def _starts(basis: Basis, objective: Objective) -> Iterator[Evaluation]:
    job = basis.job
    symmetric = needs_symmetry_broken(job.graph, job.layout)

    def start_of(number: int) -> Evaluation:
        random = np.random.default_rng([job.options.seed, number]) if number or symmetric else None
        start = objective(objective.parameters.start(random))
        if start.log_likelihood == -math.inf:
            raise _impossible_row(basis, start)
        return start

    return map(start_of, count())


def _impossible_row(basis: Basis, start: Evaluation) -> Error:
    faults = (
        (None, "whatever is learned", "the model's fixed zeros rule it out; check them, and the row"),
        (start.log_cells, "at the start", "a zero in init rules it out; use a small number instead"),
    )
    for log_cells, when, hint in faults:
        if found := basis.impossible(log_cells):
            what = "this row" if basis.data.starts is None else "the sequence that starts here"
            more = sum(count for _, count in found) - 1
            others = f" (and so do {more:,} more)" if more else ""
            return Error(f"{what} has probability zero {when}{others}", found[0][0], hint)
    return Error("the data has probability zero at the start")

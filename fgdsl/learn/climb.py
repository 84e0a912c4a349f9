"""Runs the learner that the plan names, and goes on by PCD where loopy BP has failed it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fgdsl.infer.approximate.gibbs import trap_notes
from fgdsl.learn.doubts import belief_fault, moments_miss, while_beliefs_settle
from fgdsl.learn.em import accelerated_em, plain_em
from fgdsl.learn.gradient import plain_ascent, quasi_newton
from fgdsl.learn.objective import Climb, Evaluation, Objective
from fgdsl.learn.search import Race, Stopping, race
from fgdsl.learn.stochastic import plain_stochastic_ascent, stochastic_ascent
from fgdsl.plan.budget import most_restarts
from fgdsl.plan.inference import samplers
from fgdsl.plan.planner import Job

_MAX_ITER = 10_000
_SAMPLED_MAX_ITER = 1000
_LOOPY_TOL = 1e-10
_NO_TOL = 1e-300  # a sampled fit ends when its steps have shrunk, not on a small gain

_BY_PSEUDOLIKELIHOOD = "the estimates maximise the pseudo-likelihood, so they only approximate those of most likelihood"

Learner = Callable[[Evaluation], Climb]


@dataclass(frozen=True, eq=False)
class Climbed:
    race: Race
    notes: tuple[str, ...] = ()
    sound: bool = True  # False if the learner stopped, but approximate inference has let it down
    refined_by: str | None = None


def climb(job: Job, objective: Objective, starts: Iterator[Evaluation]) -> Climbed:
    if job.plan.inference == "gibbs":
        return _sampled(job, objective, starts, job.plan.restarts, job.plan.method)
    learner, tol = _learner(job, objective)
    if job.plan.inference == "exact":
        most = 0 if job.options.restarts or job.options.max_iter is not None else most_restarts(job.plan.restarts)
        found = race(starts, job.plan.restarts, learner, _stopping(job, objective, _MAX_ITER, tol), most)
        return Climbed(found, (_BY_PSEUDOLIKELIHOOD,) if job.plan.method == "pseudolikelihood" else ())
    if job.options.tol != 0:
        learner = partial(while_beliefs_settle, learner, objective, job.options.bp_iter is not None)
    return _checked(
        job, objective, race(starts, job.plan.restarts, learner, _stopping(job, objective, _MAX_ITER, _LOOPY_TOL))
    )


def _learner(job: Job, objective: Objective) -> tuple[Learner, float]:
    """With its default tolerance."""
    plain = job.plan.method == "em" and job.options.tol == 0
    if job.plan.method == "em" and objective.parameters.has_closed_form:
        # Some of a great many cells always creep towards 0, and a tighter tolerance would only wait for them.
        tol = min(max(1e-11, 1e-16 * objective.total_weight, 1e-12 * objective.parameters.simplex.size), 1e-9)
        return partial(plain_em if plain else accelerated_em, objective), tol
    if job.options.step:
        return partial(plain_ascent, objective, step=job.options.step), 1e-13
    # With hidden variables the E-step gives the gradient, and L-BFGS on it is EM accelerated.
    return partial(plain_em if plain else quasi_newton, objective), 1e-12


def _stopping(job: Job, objective: Objective, max_iter: int, tol: float) -> Stopping:
    options, rows = job.options, objective.total_weight
    return Stopping(
        max_iter if options.max_iter is None else options.max_iter,
        rows * (tol if options.tol is None else options.tol),
        rows,
    )


def _sampled(job: Job, objective: Objective, starts: Iterator[Evaluation], count: int, method: str) -> Climbed:
    random = np.random.default_rng([job.options.seed, 0, 2])

    def learner(start: Evaluation) -> Climb:
        clamped, free = samplers(job.layout, job.engines, method, job.options, random)
        noisy = replace(objective, clamped=clamped, free=free)
        if job.options.step:
            return plain_stochastic_ascent(objective, noisy, start, job.options.step)
        return stochastic_ascent(objective, noisy, start)

    found = race(starts, count, learner, _stopping(job, objective, _SAMPLED_MAX_ITER, _NO_TOL))
    found.best.settled = None  # noise is no sign of an infinite estimate
    notes = (
        "the estimates come from sampling, so they are approximate and vary a little with the seed",
        *_trap_notes(job),
    )
    if method != "cd" and found.best.converged and moments_miss(job, objective, found.best.last):
        fault = (
            "not converged: fresh Gibbs chains do not reproduce the data's moments, as chains on this model mix "
            "slowly; raise sweeps, add l2, or for complete data use method = pseudolikelihood"
        )
        return Climbed(found, (fault, *notes), sound=False)
    return Climbed(found, notes)


def _checked(job: Job, objective: Objective, found: Race) -> Climbed:
    last, stopped = found.best.last, found.best.converged
    fault = belief_fault(last, objective.total_weight, stopped and job.options.tol is None)
    said = ("the estimates are approximate: loopy belief propagation is biased on graphs with short loops",)
    if job.options.inference or job.layout.normalised or not stopped:
        advice = "; the estimates may be far off; raise damping, or try inference = gibbs"
        return Climbed(found, (fault + advice,) if fault else said, sound=not fault)
    if not fault and not moments_miss(job, objective, last):
        return Climbed(
            found, ("the estimates come from loopy belief propagation; Gibbs sampling found no bias in them",)
        )
    refined = _sampled(job, objective, iter([last]), 1, "pcd")
    if not (refined.sound or fault) and (traps := _trap_notes(job)):  # PCD may have run far astray
        unchecked = "not converged: sampling could neither confirm nor refine the fit by loopy belief propagation"
        return Climbed(found, (unchecked, *said, *traps), sound=False)
    refined.race.best.trace[:1] = found.best.trace
    why = fault or "Gibbs sampling showed that loopy belief propagation is biased here"
    return replace(refined, notes=(f"{why}, so the fit went on by PCD", *refined.notes), refined_by="pcd")


def _trap_notes(job: Job) -> tuple[str, ...]:
    layout = job.layout
    return trap_notes(
        layout.network, layout.free_evidence if job.engines.free else layout.evidence, layout.network.base
    )

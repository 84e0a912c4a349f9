"""What can go wrong when inference is approximate, and how a fit finds out."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fgdsl.learn.objective import Climb, Evaluation, Objective
from fgdsl.plan.inference import samplers
from fgdsl.plan.planner import Job
from fgdsl.progress import announce

_MOST_UNSETTLED = 12  # iterations in a row
_STATIONARY = 1e-3  # gradient of the mean objective, in standard deviations of its feature
_REPLICAS = 8
_PASSES = 40  # of each replica
_BIAS = 0.3  # standard errors of the data's own moments; less is not worth a refit


def is_settled(here: Evaluation) -> bool:
    return here.clamped.converged and (here.free is None or here.free.converged)


def while_beliefs_settle(
    learner: Callable[[Evaluation], Climb], objective: Objective, patient: bool, here: Evaluation
) -> Climb:
    """A value from messages that still move cannot guide a line search, so the learner starts afresh after each.

    `patient` is for rounds that the user has capped, which settle only over many iterations.
    """
    unsettled = 0
    while unsettled < _MOST_UNSETTLED * (50 if patient else 1):
        for here in learner(here):  # noqa: B020
            yield here
            if not is_settled(here):
                break
            unsettled = max(unsettled - 1, 0)
        else:
            if is_settled(here):
                return
        here, unsettled = objective(here.point), unsettled + 1


def belief_fault(here: Evaluation, total_weight: float, stopped: bool) -> str | None:
    """Why a fit by loopy BP cannot be trusted. One that has `stopped` of its own accord should be at an optimum."""
    if not is_settled(here):
        return "loopy belief propagation did not converge: its messages oscillate"
    if stopped and (np.abs(here.gradient) > _STATIONARY * np.sqrt(total_weight * (here.curvature + 1))).any():
        return "loopy belief propagation did not converge to a fit: its beliefs jump between fixed points"
    return None


def moments_miss(job: Job, objective: Objective, here: Evaluation) -> bool:
    """Whether fresh Gibbs chains find the model's moments further from the data's than noise explains."""
    gradients = []
    for replica in range(_REPLICAS):
        announce("Checking the fit by sampling", replica / _REPLICAS)
        random = np.random.default_rng([job.options.seed, replica, 1])
        clamped, free = samplers(job.layout, job.engines, "pcd", replace(job.options, sweeps=None), random)
        noisy = replace(objective, clamped=clamped, free=free)
        gradients.append(sum(noisy(here.point).gradient for _ in range(_PASSES)) / _PASSES)
    in_errors = np.array(gradients) / np.sqrt(here.curvature + 1)
    miss, noise = (in_errors.mean(0) ** 2).mean(), in_errors.var(0, ddof=1).mean() / _REPLICAS
    return bool(miss > noise * (2 + 10 / math.sqrt(len(here.point))) + _BIAS**2)

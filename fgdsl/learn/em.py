"""Expectation-maximisation."""

from itertools import islice

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.learn.gradient import quasi_newton
from fgdsl.learn.objective import Climb, Evaluation, Objective

_LEAP_GROWTH = 4
_MOST_INNER_STEPS = 200
_INNER_TOLERANCE = 1e-13


def plain_em(objective: Objective, here: Evaluation) -> Climb:
    while True:
        here = objective(_maximised(objective, here))
        yield here


def accelerated_em(objective: Objective, here: Evaluation) -> Climb:
    """SQUAREM (Varadhan and Roland, 2008): leaps along the path of two plain steps, unless that lowers the objective.

    Leaps are taken in the square roots of the probabilities, where none can leave the simplex.
    """
    longest = 1.0
    while True:
        first = objective(_maximised(objective, here))
        yield first
        second = _maximised(objective, first)
        origin, middle = np.sqrt(here.point), np.sqrt(first.point)
        step = middle - origin
        bend = np.sqrt(second) - middle - step
        length = min(np.sqrt((step * step).sum() / max((bend * bend).sum(), 1e-300)), longest)
        if length > 1:
            leap = (origin + 2 * length * step + length**2 * bend) ** 2
            here = objective(objective.parameters.simplex.normalised(leap * (second > 0)))
        if length > 1 and not here.objective >= first.objective:
            here, longest = objective(second), max(length / _LEAP_GROWTH, 1)
        else:
            here, longest = (
                here if length > 1 else objective(second),
                longest * (_LEAP_GROWTH if length == longest else 1),
            )
        yield here
        here = objective(_maximised(objective, here))
        yield here


def _maximised(objective: Objective, here: Evaluation) -> Floats:
    if objective.parameters.has_closed_form:
        return objective.parameters.maximised(here.point, here.log_cells, here.clamped.counts)
    completed = objective.completed(here)
    best = completed(here.point)
    for found in islice(quasi_newton(completed, best), _MOST_INNER_STEPS):
        gain, best = found.objective - best.objective, found
        if gain < _INNER_TOLERANCE * objective.total_weight:
            break
    return best.point

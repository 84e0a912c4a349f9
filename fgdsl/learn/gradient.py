"""Gradient ascent: clamped counts minus free counts."""

from collections import deque

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.learn.objective import Climb, Evaluation, Objective

_MEMORY = 20
_LARGE_MEMORY = 6  # for models so large that the recursion costs as much as inference
_LONGEST_MOVE = 10.0  # in logs; a longer one can strand a weight where its gradient has vanished
_SUFFICIENT_GAIN = 1e-4
_MOST_HALVINGS = 30
_ROUNDING = 1e-15


def plain_ascent(objective: Objective, here: Evaluation, step: float) -> Climb:
    """θ += step × the gradient of the mean objective. A step that overshoots is halved until it gains."""
    parameters = objective.parameters
    while True:
        direction = step * here.gradient / objective.total_weight
        if here.exact:
            found = _search(objective, here, parameters.coordinates(here.point), direction, enough=0)
        else:
            found = objective(parameters.point(parameters.coordinates(here.point) + direction)), direction
        if found is None:
            return
        here = found[0]
        yield here


def quasi_newton(objective: Objective, here: Evaluation) -> Climb:
    """L-BFGS, preconditioned by how often each weight's cells are used.

    SciPy's takes no preconditioner, without which the weights of rare words need many times the iterations.
    """
    parameters = objective.parameters
    coordinates = parameters.coordinates(here.point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY if len(coordinates) < 10**4 else _LARGE_MEMORY)
    while True:
        direction = _direction(here.gradient, history, _inverse_curvature(here))
        direction *= _LONGEST_MOVE / max(np.abs(direction).max(initial=0), _LONGEST_MOVE)
        found = _search(objective, here, coordinates, direction, _SUFFICIENT_GAIN)
        if found is None:
            if not history:
                return
            history.clear()
            continue
        there, move = found
        change = here.gradient - there.gradient
        if (bend := _dot(move, change)) > 0:
            history.append((move, change, bend))
        else:
            history.clear()
        here, coordinates = there, coordinates + move
        yield here


def _inverse_curvature(here: Evaluation) -> Floats:
    return 1 / (here.curvature + 1e-12 * here.curvature.max(initial=0) + 1e-300)


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]], scales: Floats) -> Floats:
    direction, amounts = gradient.copy(), []
    for move, change, bend in reversed(history):
        amounts.append(_dot(move, direction) / bend)
        direction -= amounts[-1] * change
    direction *= scales
    if history:
        _, change, bend = history[-1]
        direction *= bend / _dot(change, scales * change)
    for (move, change, bend), amount in zip(history, reversed(amounts), strict=True):
        direction += (amount - _dot(change, direction) / bend) * move
    return direction


def _search(
    objective: Objective, here: Evaluation, coordinates: Floats, direction: Floats, enough: float
) -> tuple[Evaluation, Floats] | None:
    """Backtracks until the gain is this share of what the slope promises. None if rounding would hide any gain."""
    slope, length = _dot(here.gradient, direction), 1.0
    for _ in range(_MOST_HALVINGS):
        if not slope * length > _ROUNDING * abs(here.objective):
            break
        move = length * direction
        there = objective(objective.parameters.point(coordinates + move))
        if there.objective >= here.objective + enough * slope * length:
            return there, move
        length /= 2 if there.objective > here.objective - 2 * slope * length else 5
    return None


def _dot(left: Floats, right: Floats) -> float:
    """Not BLAS, whose sum depends on its threads."""
    return float(np.einsum("i,i", left, right))

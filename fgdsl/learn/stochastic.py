"""Ascent on a noisy gradient, as CD, PCD and Gibbs sampling give, with no step size to tune.

Updates follow Adam (Kingma and Ba, 2015). An iteration is a run of them, and stands at their average. Whenever the
averages stop drifting, the step is halved and they are taken over longer spans.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.learn.objective import Climb, Evaluation, Objective

_UPDATES = 25  # in an iteration
_STAGES = ((0.08, 2), (0.04, 2), (0.02, 3), (0.01, 4), (0.005, 6), (0.002, 8))  # step, iterations in a span
_DRIFT = 0.2  # cosine between two successive moves above which they are a trend; noise alone gives -0.5
_MOMENTUM, _MEMORY = 0.5, 0.98


class _Adam:
    def __init__(self, noisy: Objective, point: Floats) -> None:
        self._noisy, self._coordinates = noisy, noisy.parameters.coordinates(point)
        self._scales = noisy.parameters.scales
        self._mean, self._square, self._seen = np.zeros(len(point)), np.zeros(len(point)), 0.0

    def averages(self, step: float) -> Iterator[Floats]:
        while True:
            yield sum((self._update(step) for _ in range(_UPDATES)), np.zeros(1)) / _UPDATES

    def _update(self, step: float) -> Floats:
        gradient = self._noisy(self._noisy.parameters.point(self._coordinates)).gradient / self._noisy.total_weight
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient**2 - self._square)
        self._seen += (1 - _MEMORY) * (1 - self._seen)
        # The floor keeps rounding, and cells that the data all but never uses, from moving at full speed.
        spread = np.sqrt(self._square / self._seen) + 0.01 / max(self._noisy.total_weight, 1000)
        self._coordinates = self._coordinates + step * self._scales * self._mean / spread
        return self._coordinates


def stochastic_ascent(judge: Objective, noisy: Objective, here: Evaluation) -> Climb:
    """`noisy` gives the gradients, and `judge` the objective that is reported."""
    parameters, adam = judge.parameters, _Adam(noisy, here.point)
    for step, span in _STAGES:
        centres, averages = [parameters.coordinates(here.point)], adam.averages(step)
        while len(centres) < 3 or _drifts(centres[-3:], here):
            total = np.zeros(1)
            for done, average in enumerate(islice(averages, span), 1):
                total = total + average
                here = judge(parameters.point(total / done))
                yield here
            centres = [*centres[-2:], total / span]


def plain_stochastic_ascent(judge: Objective, noisy: Objective, here: Evaluation, step: float) -> Climb:
    """θ += step × the sampled gradient of the mean objective, until `max_iter`."""
    parameters = judge.parameters
    while True:
        move = step * noisy(here.point).gradient / noisy.total_weight
        here = judge(parameters.point(parameters.coordinates(here.point) + move))
        yield here


def _drifts(centres: list[Floats], here: Evaluation) -> bool:
    """Moves are weighed by how much they matter to the objective."""
    first, second = np.diff(centres, axis=0) * np.sqrt(here.curvature)
    return (
        bool((first * second).sum() > _DRIFT * np.sqrt((first**2).sum() * (second**2).sum()))
        and (second**2).sum() > 1e-2
    )

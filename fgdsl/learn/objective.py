"""The objective of a fit at a point: one pass of inference with the data clamped, and one with it free."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from fgdsl.arrays import Floats
from fgdsl.infer.completed import Completed
from fgdsl.infer.engine import Engine, Expectations
from fgdsl.learn.parameters import Parameters


@dataclass(frozen=True, eq=False)
class Evaluation:
    parameters: Parameters
    point: Floats
    log_cells: Floats
    clamped: Expectations
    free: Expectations | None

    @property
    def log_likelihood(self) -> float:
        if self.free is None or self.clamped.log_z == -math.inf:
            return self.clamped.log_z
        return self.clamped.log_z - self.free.log_z

    @cached_property
    def objective(self) -> float:
        return self.log_likelihood + self.parameters.log_prior(self.point)

    @cached_property
    def gradient(self) -> Floats:
        counts = self.clamped.counts if self.free is None else self.clamped.counts - self.free.counts
        return self.parameters.gradient(self.point, self.log_cells, counts)

    @cached_property
    def curvature(self) -> Floats:
        """A rough second derivative for each coordinate, which may be 0."""
        counts = self.clamped.counts
        typical = self.parameters.evened(counts) if self.free is None else (counts + self.free.counts) / 2
        return self.parameters.curvature(self.point, self.log_cells, typical)

    @property
    def exact(self) -> bool:
        return self.clamped.exact and (self.free is None or self.free.exact)


@dataclass(frozen=True, eq=False)
class Objective:
    parameters: Parameters
    clamped: Engine
    free: Engine | None  # None where Z is 1
    total_weight: float

    def __call__(self, point: Floats) -> Evaluation:
        log_cells = self.parameters.log_cells(point)
        free = self.free.expect(log_cells) if self.free else None
        return Evaluation(self.parameters, point, log_cells, self.clamped.expect(log_cells), free)

    def completed(self, here: Evaluation) -> "Objective":
        """What an M-step maximises."""
        return replace(self, clamped=Completed(here.clamped.counts))


# A learner yields the evaluation after each iteration, and ends only when it can do no better.
Climb = Iterator[Evaluation]

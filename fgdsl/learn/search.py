"""Runs a learner to convergence, from one start or a race of many."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from fgdsl.arrays import Floats
from fgdsl.learn.objective import Climb, Evaluation
from fgdsl.progress import announce

AT_BEST = 1e-3
_SPAN = 3  # iterations over which the gain is taken; one alone may be a slow step between leaps
_WINDOW = 15  # iterations over which a start's pace is judged
_PATIENCE = 300  # windows at that pace in which it must be able to catch the leader
_SETTLED = 1e-7  # gain per row past which finite estimates hardly move


@dataclass(frozen=True)
class Stopping:
    max_iter: int
    tol: float  # of the objective, not divided by N; 0 never stops early
    total_weight: float


@dataclass(eq=False)
class Run:
    last: Evaluation
    trace: list[float]
    converged: bool = False
    settled: Floats | None = None  # the point at which the objective all but stopped rising


@dataclass(eq=False)
class Race:
    best: Run
    objectives: list[float] = field(default_factory=list)
    interrupted: bool = False

    @property
    def at_best(self) -> int:
        best = max(self.objectives)
        return sum(value >= best - AT_BEST for value in self.objectives)


def race(
    starts: Iterable[Evaluation], count: int, learner: Callable[[Evaluation], Climb], stopping: Stopping, most: int = 0
) -> Race:
    """Starts run in turn, and one that cannot catch the leader stops early. Ctrl-C keeps the best so far.

    After `count` of them it goes on, up to `most`, until a second start has reached the best optimum.
    """
    found: Race | None = None
    try:
        for number, run in enumerate(map(_begun, starts)):
            found = found or Race(run)
            try:
                leader = found.best.trace[-1] if number else -math.inf
                _climb(run, learner(run.last), stopping, leader, number, count if number < count else most)
            finally:
                found.objectives.append(run.trace[-1])
                # An equal later start does not displace an earlier, so rounding never picks the winner.
                if run.trace[-1] > found.best.trace[-1] + 1e-9 * stopping.total_weight:
                    found.best = run
            if number + 1 >= count and (number + 1 >= most or found.at_best > 1):
                break
    except KeyboardInterrupt:
        if found is None:
            raise
        found.interrupted, found.best.converged = True, False
    assert found is not None
    found.objectives.sort(reverse=True)
    return found


def _begun(start: Evaluation) -> Run:
    """Only the run keeps the start, which may be large, so it is freed after one iteration."""
    return Run(start, [start.objective])


def _climb(run: Run, climb: Climb, stopping: Stopping, leader: float, number: int, count: int) -> None:
    trace = run.trace
    for iteration in range(1, stopping.max_iter + 1):
        if count > 1:
            announce(f"Fitting: start {number + 1} of {count}, iteration {iteration}", number / count)
        else:
            announce(f"Fitting: iteration {iteration}, objective {trace[-1]:,.3f}")
        found = next(climb, None)
        if found is None and stopping.tol:
            run.converged = True
            return
        run.last = found or run.last
        trace.append(run.last.objective)
        gain = trace[-1] - trace[max(iteration - _SPAN, 0)]
        if run.settled is None and gain < _SETTLED * stopping.total_weight:
            run.settled = run.last.point
        if not stopping.tol:
            continue
        if abs(gain) < stopping.tol:
            run.converged = True
            return
        if iteration >= _WINDOW and _PATIENCE * (trace[-1] - trace[-1 - _WINDOW]) < leader - AT_BEST - trace[-1]:
            return

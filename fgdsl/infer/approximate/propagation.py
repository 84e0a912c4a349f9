"""Rounds of loopy belief propagation on a ground graph, and what its messages then say."""

import math
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Floats, Ints, log, starts_of, sums_by
from fgdsl.infer.approximate.ground import Bundle, Ground
from fgdsl.infer.approximate.messages import Sender
from fgdsl.progress import announce

TOLERANCE = 1e-8
_FOREST_TOLERANCE = 1e-13  # of the logs: there the answer is exact, down to the faintest probability
_CHECK_EVERY = 10  # rounds
_DAMPINGS = (0.0, 0.5, 0.8)  # the next is tried when a check finds little progress
_LITTLE_PROGRESS = 0.9


@dataclass(frozen=True)
class Rounds:
    """None leaves the choice to the engine."""

    damping: float | None = None
    most: int | None = None
    usual_most: int = 1000


@dataclass(frozen=True)
class Settling:
    rounds: int = 0
    residual: float = 0.0

    @property
    def converged(self) -> bool:
        return self.residual < TOLERANCE


class Propagation:
    """Keeps its messages from one run to the next."""

    def __init__(self, ground: Ground) -> None:
        self.ground, self._is_forest = ground, ground.is_forest()
        joining = [bundle for bundle in ground.bundles if len(bundle.shape) > 1]
        firsts = starts_of([sum(bundle.shape) * len(bundle.cases) for bundle in joining])
        self._slots, self._logs = np.empty(firsts[-1], np.int64), np.zeros(firsts[-1])
        self._senders = [self._sender(bundle, first) for bundle, first in zip(joining, firsts, strict=False)]
        self._degrees = np.bincount(self._slots, minlength=ground.first_slots[-1])[ground.first_slots[:-1]]
        self._singles = [(b.cells, self._slots_of(b, 0), b.cases) for b in ground.bundles if len(b.shape) == 1]
        self._case_of_node = np.repeat(np.arange(ground.cases), len(ground.variables))

    def run(self, log_cells: Floats, rounds: Rounds, maximise: bool = False) -> Settling:
        self._log_cells, self._own = log_cells, np.zeros(self.ground.first_slots[-1])
        for cells, slots, _ in self._singles:
            self._own += sums_by(slots.ravel(), np.broadcast_to(log_cells[cells], slots.shape).ravel(), len(self._own))
        known = np.flatnonzero(self.ground.codes >= 0)
        self.pin(known, self.ground.codes[known])
        self._logs[np.isneginf(self._logs)] = 0
        for sender in self._senders:
            sender.load(log_cells, maximise)
        return self.settle(rounds)

    def pin(self, nodes: Ints, codes: Ints) -> None:
        """Rules out the nodes' other labels."""
        allowed = np.ones(len(self.ground.sizes), np.bool_)
        allowed[nodes] = False
        allowed = np.repeat(allowed, self.ground.sizes)
        allowed[self.ground.first_slots[nodes] + codes] = True
        self._own[~allowed] = -np.inf

    @np.errstate(invalid="ignore", over="ignore")
    def settle(self, rounds: Rounds) -> Settling:
        most = rounds.most or rounds.usual_most + self._is_forest * len(self.ground.variables)
        dampings = list(_DAMPINGS if rounds.damping is None and not self._is_forest else [rounds.damping or 0.0])
        done, residual = 0, math.inf if self._senders else 0.0
        self._totals = self._summed()
        while done < most and residual >= (_FOREST_TOLERANCE if self._is_forest else TOLERANCE):
            for _ in range(count := min(_CHECK_EVERY, most - done)):
                for sender in self._senders:
                    sender.send(self._totals, dampings[0])
                self._totals = self._summed()
            done, before = done + count, residual
            residual = max(sender.residual(self._totals, self._is_forest) for sender in self._senders)
            if residual > _LITTLE_PROGRESS * before and len(dampings) > 1:
                dampings.pop(0)
            announce(f"Belief propagation: round {done}, residual {residual:.1e}")
        return Settling(done, residual)

    def log_beliefs(self) -> tuple[Floats, Floats]:
        """[slot] logs, scaled to a largest of 0 at each node; and [node] what that took out."""
        tops = np.maximum.reduceat(self._totals, self.ground.first_slots[:-1])
        return self._totals - np.repeat(np.nan_to_num(tops, neginf=0), self.ground.sizes), tops

    @np.errstate(invalid="ignore")
    def answers(self, weights: Floats | None = None, counts: Floats | None = None) -> tuple[Floats, Floats]:
        """[case] the Bethe ln Z, and [slot] probabilities. Adds weighted expected counts to `counts`."""
        ground, (logs, tops) = self.ground, self.log_beliefs()
        beliefs = np.exp(logs)
        masses = np.add.reduceat(beliefs, ground.first_slots[:-1])
        beliefs /= np.repeat(np.maximum(masses, 1), ground.sizes)
        by_node = np.where(masses > 0, (1 - self._degrees) * (log(masses) + tops), -np.inf)
        case_logs = sums_by(self._case_of_node, by_node, ground.cases)

        def count(cells: Ints, shares: Floats, cases: Ints) -> None:
            if weights is not None and counts is not None:
                shares = shares * weights[cases]
                np.add.at(counts, cells.ravel(), (shares if shares.size == cells.size else shares.sum(-1)).ravel())

        for sender in self._senders:
            shares, log_z = sender.beliefs(self._totals)
            case_logs += sums_by(sender.bundle.cases, log_z, ground.cases)
            count(sender.bundle.cells, shares, sender.bundle.cases)
        for cells, slots, cases in self._singles:
            count(cells, beliefs[slots], cases)
        for known in (bundle for bundle in ground.bundles if not bundle.shape):
            case_logs += sums_by(known.cases, self._log_cells[known.cells] + np.zeros(len(known.cases)), ground.cases)
            count(known.cells, np.ones(len(known.cases)), known.cases)
        return np.fmax(case_logs, -np.inf), beliefs

    def _summed(self) -> Floats:
        totals = sums_by(self._slots, self._logs, len(self._own))
        totals += self._own
        return totals

    def _slots_of(self, bundle: Bundle, axis: int) -> Ints:
        return self.ground.first_slots[bundle.nodes[axis]] + np.arange(bundle.shape[axis])[:, None]

    def _sender(self, bundle: Bundle, first: int) -> Sender:
        slots, logs = [], []
        for axis, size in enumerate(bundle.shape):
            mine = slice(first, first := first + size * len(bundle.cases))
            slots.append(self._slots[mine].reshape(size, -1))
            logs.append(self._logs[mine].reshape(size, -1))
            slots[-1][:] = self._slots_of(bundle, axis)
        return Sender(bundle, slots, logs)

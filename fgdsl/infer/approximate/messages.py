"""The messages from a bundle of factors to their variables. They are kept in logs, so no product underflows."""

from collections.abc import Callable, Iterator

import numpy as np

from fgdsl.arrays import Floats, Ints, log_sum_exp
from fgdsl.infer.approximate.ground import Bundle

_SAFE_MESSAGE = 1e-250  # beside this, whatever underflowed on the way is nothing
_LOWEST = -1e300  # stands for the largest of logs that are all -inf, so that it can be subtracted
_FAINTEST = -1e8  # round a loop of hard constraints, logs grow without bound, and must not become a false zero

# (table [before, label, after, factor], vector [label, factor]) -> [before, after, factor]
Absorb = Callable[[Floats, Floats], Floats]


class Sender:
    """`slots` and `logs` hold a [label, factor] array for each axis of the bundle."""

    def __init__(self, bundle: Bundle, slots: list[Ints], logs: list[Floats]) -> None:
        self.bundle, self._slots, self._logs = bundle, slots, logs

    def load(self, log_cells: Floats, maximise: bool) -> None:
        self._table = log_cells[self.bundle.cells].reshape(-1, self.bundle.cells.shape[-1])
        self._shifts = self._table.max(0, initial=_LOWEST)
        self._table -= self._shifts
        self._maximise, self._values = maximise, None if maximise else np.exp(self._table)

    def send(self, totals: Floats, damping: float) -> None:
        """`totals` [slot] is the sum of all the logs that reach it."""
        for old, new in zip(self._logs, self._fresh(totals), strict=True):
            if damping:
                old *= damping
                new *= 1 - damping
                old += new
            else:
                old[:] = new

    def residual(self, totals: Floats, in_logs: bool) -> float:
        """The most that an undamped round would change a message that is scaled to a largest value of 1."""
        found = 0.0
        for pair in zip(self._logs, self._fresh(totals), strict=True):
            old, new = (logs - logs.max(0, initial=_LOWEST) for logs in pair)
            change = (old - new) / (1 - np.maximum(old, new)) if in_logs else np.exp(old) - np.exp(new)
            found = max(found, np.fmax.reduce(np.abs(change), None, initial=0))
        return found

    def beliefs(self, totals: Floats) -> tuple[Floats, Floats]:
        """[cell, factor] probabilities, and the log of each factor's normaliser."""
        shape = self.bundle.shape
        logs = self._table.reshape(*shape, -1)
        for axis, cavity in enumerate(self._cavities(totals)):
            logs = logs + cavity.reshape(len(cavity), *[1] * (len(shape) - axis - 1), -1)
        logs = logs.reshape(len(self._table), -1)
        log_z = log_sum_exp(logs, 0)[0]
        return np.exp(logs - np.maximum(log_z, _LOWEST)), log_z + self._shifts

    def _cavities(self, totals: Floats) -> list[Floats]:
        """What each variable hears from its other factors. A label that this factor ruled out stays ruled out."""
        found = [totals.take(slots, mode="clip") for slots in self._slots]
        for cavity, logs in zip(found, self._logs, strict=True):
            cavity -= logs
            if self._values is None:
                np.fmax(cavity, -np.inf, out=cavity)
        return found

    def _fresh(self, totals: Floats) -> list[Floats]:
        cavities = self._cavities(totals)
        for cavity in cavities:
            cavity -= cavity.max(0, initial=_LOWEST)
        if self._values is not None:
            found = list(_all_but_each(self._values, [np.exp(cavity, out=cavity) for cavity in cavities], _sum))
            if all(message.min() > _SAFE_MESSAGE for message in found):
                return [np.log(message, out=message) for message in found]
            self._values = None
            return self._fresh(totals)
        found = list(_all_but_each(self._table, cavities, _max_of_logs if self._maximise else _sum_of_logs))
        return [np.maximum(message, _FAINTEST, out=message, where=message > -np.inf) for message in found]


def _all_but_each(table: Floats, vectors: list[Floats], absorb: Absorb) -> Iterator[Floats]:
    """For each axis, the [cell, factor] table with all other axes absorbed. Halving shares most of the work."""
    if len(vectors) == 1:
        yield table
        return
    half, left, right = len(vectors) // 2, table, table
    for vector in reversed(vectors[half:]):
        left = absorb(left.reshape(-1, len(vector), 1, left.shape[-1]), vector)[:, 0]
    yield from _all_but_each(left, vectors[:half], absorb)
    for vector in vectors[:half]:
        right = absorb(right.reshape(1, len(vector), -1, right.shape[-1]), vector)[0]
    yield from _all_but_each(right, vectors[half:], absorb)


def _sum(table: Floats, vector: Floats) -> Floats:
    if table.shape[-1] == 1:
        rows = table[..., 0].transpose(0, 2, 1)
        return (rows.reshape(-1, len(vector)) @ vector).reshape(*rows.shape[:2], -1)
    return np.einsum("alzf,lf->azf", table, vector)


def _sum_of_logs(table: Floats, vector: Floats) -> Floats:
    return log_sum_exp(table + vector[:, None], 1)[:, 0]


def _max_of_logs(table: Floats, vector: Floats) -> Floats:
    return (table + vector[:, None]).max(1)

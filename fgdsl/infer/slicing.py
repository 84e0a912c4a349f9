"""Slices the known variables out of factors, and counts the factors that have no others."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, are_equal, number_rows
from fgdsl.compute.threads import in_parallel
from fgdsl.infer.engine import Cost
from fgdsl.infer.evidence import Evidence, Rows
from fgdsl.infer.network import Factors, Network

_BATCH = 2**17  # cells looked up at a time, to stay in cache


def by_unknown_axes(network: Network, unknown: Bools) -> Iterator[tuple[Factors, tuple[int, ...]]]:
    """The factors, regrouped so that those of a group lack the same axes; and those axes."""
    for group in network.groups:
        lacking = unknown[group.scopes]
        if (lacking == lacking[0]).all():
            yield group, tuple(np.flatnonzero(lacking[0]).tolist())
            continue
        examples, kinds = number_rows(lacking.T.astype(np.int8), len(group))
        for kind, example in enumerate(examples):
            yield group.only(kinds == kind), tuple(np.flatnonzero(lacking[example]).tolist())


def sliced_offsets(network: Network, evidence: Evidence, group: Factors, unknown: tuple[int, ...], rows: Rows) -> Ints:
    """[factor, row]: where the cells begin once the other axes are set. Rows are steps if there is a schedule."""
    count = (
        len(range(evidence.steps if group.schedule else evidence.cases)[rows]) if isinstance(rows, slice) else len(rows)
    )
    kind = np.int32 if len(network.base) < 2**31 else np.int64
    offsets = np.repeat(group.offsets.astype(kind)[:, None], count, 1)
    for axis, stride in enumerate(group.strides):
        if axis not in unknown:
            codes = axis_codes(network, evidence, group, axis, rows)
            offsets += codes if stride == 1 else np.multiply(codes, stride, dtype=kind)
    return offsets


def axis_codes(network: Network, evidence: Evidence, group: Factors, axis: int, rows: Rows) -> Ints:
    variables = group.scopes[:, axis]
    if not group.schedule or isinstance(rows, slice):  # a slice of steps is only for a variable at the same step
        return evidence.take(variables, rows, temporal=bool(group.schedule))
    return evidence.at_steps(variables, bool(network.temporal[variables[0]]), group.lags[axis], rows)


class Tally:
    """The factors whose variables are all known. Their counts never change."""

    def __init__(self, network: Network, evidence: Evidence) -> None:
        self._network, self._evidence = network, evidence
        uses = sum(len(group) * (evidence.steps if group.schedule else evidence.cases) for group in network.groups)
        self.cost = Cost(uses)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        cells, found = self._counts
        counts[cells] += found
        return float((found * log_cells[cells]).sum())

    def case_logs(self, log_cells: Floats) -> Floats:
        logs = np.zeros(self._evidence.cases)
        for cases, shard in self._shards():
            for rows, cells in self._cells(shard):
                logs[cases] += np.bincount(_owners(shard, rows), log_cells[cells].sum(0), shard.cases)
        return logs

    @cached_property
    def _counts(self) -> tuple[Ints, Floats]:
        def count(shard: Evidence) -> Floats:
            found, same = np.zeros(len(reach)), are_equal(shard.weights)
            for rows, cells in self._cells(shard):
                weights = shard.weights[0] if same else np.tile(shard.weights[_owners(shard, rows)], len(cells))
                np.add.at(found, np.subtract(cells, reach.start, out=cells).ravel(), weights)
            return found

        reach = self._reach
        counts = sum(in_parallel(count, (shard for _, shard in self._shards())), np.zeros(len(reach)))
        cells = np.flatnonzero(counts)
        return cells + reach.start, counts[cells]

    @cached_property
    def _reach(self) -> range:
        """The cells that the factors can use, which may be few of the model's."""
        groups = self._network.groups
        first = min((int(group.offsets.min()) for group in groups), default=0)
        return range(first, max((int(group.offsets.max()) + group.cells for group in groups), default=0))

    def _shards(self) -> Iterator[tuple[slice, Evidence]]:
        evidence, schedules = self._evidence, [group.schedule for group in self._network.groups]
        once_a_case = all(not schedule or schedule.is_one_position for schedule in schedules)
        steps_a_row = evidence.steps // max(evidence.cases, 1) if once_a_case else 1
        return evidence.shards(max(_BATCH, len(self._reach) // 2) * steps_a_row)

    def _cells(self, shard: Evidence) -> Iterator[tuple[Rows, Ints]]:
        """Some steps or else all cases, and the [factor, row] cells that they use."""
        for group in self._network.groups:
            rows: Rows = shard.steps_of(group.schedule) if group.schedule else slice(None)
            at_once = max(_BATCH // max(shard.cases if isinstance(rows, slice) else len(rows), 1), 1)
            for first in range(0, len(group), at_once):
                yield rows, sliced_offsets(self._network, shard, group.only(slice(first, first + at_once)), (), rows)


def _owners(shard: Evidence, rows: Rows) -> Ints:
    return np.arange(shard.cases) if isinstance(rows, slice) else shard.case_of_step[rows]

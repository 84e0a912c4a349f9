"""The learners' side of a fit on shards: parameters that read the wire's slots, and engines that are sums."""

from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from fgdsl.arrays import Floats, Ints
from fgdsl.infer.completed import Completed
from fgdsl.infer.engine import Cost, Engine, Expectations
from fgdsl.infer.layout import Layout
from fgdsl.learn.log_linear import LogLinear
from fgdsl.learn.objective import Evaluation, Objective
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.row_families import NoisyOrRows, RowFamily
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.shards.pool import Pool
from fgdsl.shards.shard import Request, Shard
from fgdsl.shards.wire import Wire


@dataclass(frozen=True, eq=False)
class Summed:
    """An engine that is the sum of the shards' engines."""

    pool: Pool[Shard]
    cells: Ints  # [place on the wire]
    cost: Cost
    free: bool = False
    completed_at: Floats | None = None

    def expect(self, log_cells: Floats) -> Expectations:
        found = self.pool.total(methodcaller("expect", Request(log_cells[self.cells], self.free, self.completed_at)))
        counts = np.zeros(len(log_cells))
        counts[self.cells] = found.counts
        return replace(found, counts=counts)


class Settled:
    """For complete data, whose counts never change: the shards are asked once."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.cost = engine, engine.cost
        self._known: tuple[Completed, float] | None = None  # and what the fixed tables add to `log_z`

    def expect(self, log_cells: Floats) -> Expectations:
        if self._known is None:
            first = self._engine.expect(log_cells)
            if np.isfinite(first.log_z):
                completed = Completed(first.counts)
                self._known = completed, first.log_z - completed.expect(log_cells).log_z
            return first
        found = self._known[0].expect(log_cells)
        return replace(found, log_z=found.log_z + self._known[1])


class SlottedObjective(Objective):
    """Slots hold no counts of cells, so an M-step has to go back to the shards."""

    def completed(self, here: Evaluation) -> Objective:
        assert isinstance(self.clamped, Summed)
        return replace(self, clamped=replace(self.clamped, completed_at=here.log_cells[self.clamped.cells]))


class SlottedParameters(Parameters):
    def __init__(self, graph: Graph, layout: Layout, options: FitOptions, wire: Wire, cells: Ints) -> None:
        self._wire, self._cells = wire, cells
        super().__init__(graph, layout, options)

    def _families(self, options: FitOptions) -> tuple[list[RowFamily], LogLinear]:
        families, linear = super()._families(options)
        sets, gates = self.graph.table_sets, self.layout.gates
        families = [family for family in families if not isinstance(family, NoisyOrRows)]
        for number, slot in self._wire.gates.items():
            families.append(slotted := _SlottedNoisyOr(number, sets[number], gates[number], options))
            slotted.slot = self._cells[slot]
        if slots := self._wire.params:
            linear = _SlottedLinear(self.graph, self.layout, options)
            linear.slopes, linear.bends = self._cells[slots.gradient], self._cells[slots.curvature]
        return families, linear

    def evened(self, counts: Floats) -> Floats:
        counts = super().evened(counts)
        if slots := self._wire.params:
            counts[self._cells[slots.curvature]] = counts[self._cells[slots.even_curvature]]
        return counts


class _SlottedNoisyOr(NoisyOrRows):
    slot: Ints

    def write(self, entries: Floats, log_cells: Floats) -> None:
        log_cells[self.slot] = entries

    def counts(self, entries: Floats, log_cells: Floats, cell_counts: Floats) -> Floats:
        return cell_counts[self.slot]


class _SlottedLinear(LogLinear):
    slopes: Ints
    bends: Ints

    def write(self, weights: Floats, log_cells: Floats) -> None:
        super().write(weights, log_cells)
        log_cells[self.slopes] = weights[: self.params]

    def gradient(self, log_cells: Floats, counts: Floats) -> Floats:
        found = super().gradient(log_cells, counts)
        found[: self.params] += counts[self.slopes]
        return found

    def curvature(self, counts: Floats) -> Floats:
        found = super().curvature(counts)
        found[: self.params] += counts[self.bends]
        return found

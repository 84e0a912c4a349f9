"""One shard's side of a fit: from the wire to its own cells, one pass of inference, and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats, sums_by
from fgdsl.errors import Span
from fgdsl.infer.completed import Completed
from fgdsl.infer.engine import Cost, Engine, Expectations
from fgdsl.learn.basis import impossible_cases
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.row_families import NoisyOrRows
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.inference import engines_for
from fgdsl.plan.planner import layout_for
from fgdsl.shards.wire import Wire


@dataclass(frozen=True, eq=False)
class Request:
    values: Floats  # [place on the wire]
    free: bool = False  # which of the job's two engines
    completed_at: Floats | None = None  # the values whose E-step stands for the data


@dataclass(frozen=True, eq=False)
class Sum(Expectations):
    def __add__(self, other: "Sum") -> "Sum":
        return Sum(
            self.log_z + other.log_z,
            self.counts + other.counts,
            self.exact and other.exact,
            self.converged and other.converged,
            self.notes or other.notes,
        )


@dataclass(frozen=True, eq=False)
class Order:
    """What every shard is told before a fit."""

    graph: Graph
    options: FitOptions
    method: str
    wire: Wire
    needs_z: bool  # False if Z is the same for all cases, so that the shards need not find it


@dataclass(frozen=True)
class Quote:
    """What the shards' engines are."""

    inferences: frozenset[str]
    clamped: Cost
    free: Cost

    def __add__(self, other: "Quote") -> "Quote":
        clamped, free = Cost.of([self.clamped, other.clamped]), Cost.of([self.free, other.free])
        return Quote(self.inferences | other.inferences, clamped, free)


class Shard:
    def __init__(self, order: Order, data: Dataset) -> None:
        self._graph, self._options, self._wire, self._data = order.graph, order.options, order.wire, data
        self._layout = layout_for(order.graph, data)
        self._engines = engines_for(self._layout, order.method, order.options, order.needs_z)
        self._cells, self._places = order.wire.places(order.graph, self._layout)
        self._e_step: tuple[Floats, Engine] | None = None

    @cached_property
    def parameters(self) -> Parameters:
        return Parameters(self._graph, self._layout, self._options)

    def quote(self) -> Quote:
        engines = self._engines
        return Quote(
            frozenset([engines.inference]), engines.clamped.cost, engines.free.cost if engines.free else Cost()
        )

    def impossible(self, values: Floats | None) -> list[tuple[Span, int]]:
        log_cells = None if values is None else self._log_cells(values)
        return impossible_cases(self._layout, self._data, self._options, log_cells)

    def _log_cells(self, values: Floats) -> Floats:
        log_cells = self._layout.network.base.copy()
        for family, slot in self._gates:
            family.write(values[slot], log_cells)
        if slots := self._wire.params:
            linear = self.parameters.linear
            linear.write(np.append(values[slots.gradient], np.zeros(len(linear.cells))), log_cells)
        log_cells[self._cells] = values[self._places]
        return log_cells

    def expect(self, request: Request) -> Sum:
        log_cells = self._log_cells(request.values)
        found = self._engine(request).expect(log_cells)
        counts = sums_by(self._places, found.counts[self._cells], self._wire.size)
        for family, slot in self._gates:
            counts[slot] = family.counts(request.values[slot], log_cells, found.counts)
        if slots := self._wire.params:
            linear, rest = self.parameters.linear, found.counts.copy()
            rest[self._cells] = 0
            counts[slots.gradient] = linear.gradient(log_cells, rest)[: linear.params]
            counts[slots.curvature] = linear.curvature(rest)[: linear.params]
            counts[slots.even_curvature] = linear.curvature(self.parameters.evened(rest))[: linear.params]
        return Sum(found.log_z, counts, found.exact, found.converged, found.notes)

    def _engine(self, request: Request) -> Engine:
        if request.free:
            assert self._engines.free is not None
            return self._engines.free
        if (values := request.completed_at) is None:
            return self._engines.clamped
        if self._e_step is None or not np.array_equal(self._e_step[0], values):
            self._e_step = values, Completed(self._engines.clamped.expect(self._log_cells(values)).counts)
        return self._e_step[1]

    @cached_property
    def _gates(self) -> list[tuple[NoisyOrRows, slice]]:
        sets, gates = self._graph.table_sets, self._layout.gates
        return [(NoisyOrRows(n, sets[n], gates[n], self._options), slot) for n, slot in self._wire.gates.items()]

"""Gives every table its place in the one vector of cells that engines read.

A table too large to spell out gets cells only for the values that its known axes take in the data. Its factors then
read a made-up known variable, which says which of those *contexts* a case has. So engines see only small dense tables.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, code_type, joined, log, number_rows
from fgdsl.infer.evidence import Block, Evidence, Rows
from fgdsl.infer.gates import Gates
from fgdsl.infer.network import CONSTANT_LOGS, ONE, Factors, Network
from fgdsl.infer.sketch import is_normalised
from fgdsl.infer.slicing import axis_codes, by_unknown_axes
from fgdsl.model.families import Formula, Linear, NoisyOr, Plain, Sparse
from fgdsl.model.graph import Graph, TableSet
from fgdsl.model.limits import check_dense
from fgdsl.model.lookup import cell_logs, grid

_MOST_DENSE_FORMULA = 2**16
_MOST_DENSE_COUNTED = 2**20


@dataclass(frozen=True, eq=False)
class Region:
    """Cells [context, width] of one table set, as `lookup.grid` lays them out."""

    table_set: int
    first: int
    tables: Ints  # [context]
    chosen: tuple[Ints | None, ...]  # for each axis: [context] codes, or None where the region has every label
    width: int
    linear: Linear | None = None  # of a formula with params to learn

    @property
    def cells(self) -> slice:
        return slice(self.first, self.first + len(self.tables) * self.width)

    @property
    def is_dense(self) -> bool:
        return all(codes is None for codes in self.chosen)


@dataclass(frozen=True, eq=False)
class Layout:
    network: Network  # the sketch's variables, then made-up ones
    evidence: Evidence
    modelled: Bools  # [variable] summed over in Z
    normalised: bool  # Z is 1
    regions: tuple[Region, ...]
    gates: dict[int, Gates]  # by table set

    @property
    def free_evidence(self) -> Evidence:
        """Only what Z depends on."""
        return self.evidence.hiding(self.modelled)

    def padded(self, mask: Bools) -> Bools:
        """A mask over the sketch's variables, as one over the network's."""
        return np.append(mask, np.zeros(len(self.modelled) - len(mask), np.bool_))


def lay_out(graph: Graph, sketch: Network, evidence: Evidence, given: Bools, widest_gate: int = 3) -> Layout:
    """A noisy-OR with more than `widest_gate` unknown parents becomes a chain of gates."""
    builder = _Builder(graph, sketch, evidence, given, widest_gate)
    for number, groups in _by_table_set(sketch).items():
        builder.add(number, groups)
    return builder.finish()


def has_large_tables(graph: Graph) -> bool:
    """Whether some fixed table is given cells only where the evidence needs them."""
    return any(isinstance(t.family, Sparse | Formula) and t.cells > _MOST_DENSE_FORMULA for t in graph.table_sets)


def _children(network: Network) -> Bools:
    """A short sequence, once unrolled, may leave a variable without its table."""
    found = np.zeros(len(network.sizes), np.bool_)
    found[joined(group.scopes[:, -group.children :].ravel() for group in network.groups)] = True
    return found


def _by_table_set(sketch: Network) -> dict[int, list[Factors]]:
    found: dict[int, list[Factors]] = {}
    for group in sketch.groups:
        found.setdefault(group.table_set, []).append(group)
    return found


class _Builder:
    def __init__(self, graph: Graph, sketch: Network, evidence: Evidence, given: Bools, widest_gate: int) -> None:
        self._graph, self._sketch, self._read, self._widest_gate = graph, sketch, evidence, widest_gate
        self._normalised = is_normalised(sketch) and bool((given | _children(sketch)).all())
        self._known = evidence.complete & (given | self._normalised)
        self._evidence, self._count, self._cells = evidence, len(sketch.sizes), len(CONSTANT_LOGS)
        self._variables = [(sketch.sizes, sketch.temporal, ~given)]
        self._groups: list[Factors] = []
        self._regions: list[Region] = []
        self._gates: dict[int, list[Gates]] = {}

    def add(self, number: int, groups: list[Factors]) -> None:
        tables = self._graph.table_sets[number]
        family, size = tables.family, tables.count * tables.cells
        if isinstance(family, Plain) and self._is_counted_sparsely(tables, family, groups):
            self._groups += self._listed(number, groups, tuple(range(len(tables.shape))))
        elif isinstance(family, Plain) or (isinstance(family, Formula) and size <= _MOST_DENSE_FORMULA):
            self._groups += self._listed(number, groups, ())
        else:
            for group, unknown in by_unknown_axes(replace(self._sketch, groups=tuple(groups)), ~self._known):
                whole = isinstance(family, Sparse) and not any(axis >= tables.parents for axis in unknown)
                axes = tuple(
                    axis for axis in range(len(tables.shape) if whole else tables.parents) if axis not in unknown
                )
                if isinstance(family, NoisyOr):
                    self._add_noisy_or(number, group, axes)
                else:
                    self._groups += self._listed(number, [group], axes)

    def finish(self) -> Layout:
        check_dense("all tables together", self._cells, copies=8)
        base = np.zeros(self._cells)
        base[: len(CONSTANT_LOGS)] = CONSTANT_LOGS
        regions = tuple(_filled(self._graph, region, base) for region in self._regions)
        gates = {number: Gates.joined(parts) for number, parts in self._gates.items()}
        for number, gate in gates.items():
            family = self._graph.table_sets[number].family
            assert isinstance(family, NoisyOr)
            gate.write(np.nan_to_num(family.strengths, nan=0.5).ravel(), base)
        sizes, temporal, modelled = map(np.concatenate, zip(*self._variables, strict=True))
        evidence = self._evidence.widened(self._count)
        return Layout(
            Network(sizes, temporal, tuple(self._groups), base), evidence, modelled, self._normalised, regions, gates
        )

    def _is_counted_sparsely(self, tables: TableSet, family: Plain, groups: list[Factors]) -> bool:
        simple = family.values is None and family.init is None and not isinstance(family.prior, np.ndarray)
        large = tables.count * tables.cells > _MOST_DENSE_COUNTED
        return simple and large and self._normalised and all(self._known[group.scopes].all() for group in groups)

    def _listed(
        self, number: int, groups: list[Factors], axes: tuple[int, ...], spread: tuple[int, ...] | None = None
    ) -> list[Factors]:
        """A region with a context for each value of `axes`, and the factors that read it."""
        tables = self._graph.table_sets[number]
        spread = tuple(axis for axis in range(len(tables.shape)) if axis not in axes) if spread is None else spread
        shape = tuple(tables.shape[axis] for axis in spread)
        numbers, codes, contexts = self._contexts(groups, axes) if axes else (np.arange(tables.count), {}, [])
        check_dense(tables.names[0], len(numbers) * math.prod(shape), tables.span, copies=8)
        chosen = tuple(codes.get(axis) for axis in range(len(tables.shape)))
        first = self._allocate(len(numbers) * math.prod(shape))
        self._regions.append(Region(number, first, numbers, chosen, math.prod(shape)))
        found = []
        for place, group in enumerate(groups):
            scopes, lags = group.scopes[:, spread], tuple(group.lags[axis] for axis in spread if group.lags)
            children = tables.children if len(tables.shape) - 1 in spread else 0
            if not axes:
                found.append(
                    Factors(scopes, first + group.offsets * math.prod(shape), shape, children, lags, group.schedule)
                )
                continue
            context = self._new_variables(group, len(numbers), modelled=False)
            self._evidence = self._evidence.with_block(context, Block(contexts[place], bool(group.schedule)))
            scopes, lags = np.column_stack([context, scopes]), (0, *lags) if group.schedule else ()
            found.append(
                Factors(scopes, np.full(len(group), first), (len(numbers), *shape), children, lags, group.schedule)
            )
        return found

    def _contexts(self, groups: list[Factors], axes: tuple[int, ...]) -> tuple[Ints, dict[int, Ints], list[Ints]]:
        """The distinct (table, codes), and for each group which of them [factor, case or step] has."""
        evidence = self._read
        rows: list[Rows] = [evidence.steps_of(g.schedule) if g.schedule else slice(None) for g in groups]
        found = [
            [axis_codes(self._sketch, evidence, g, axis, r) for axis in axes] for g, r in zip(groups, rows, strict=True)
        ]
        kind = code_type(max(int(group.offsets.max()) for group in groups))
        tables = [np.repeat(g.offsets.astype(kind), codes[0].shape[1]) for g, codes in zip(groups, found, strict=True)]
        columns = [np.concatenate([part.ravel() for part in parts]) for parts in (tables, *zip(*found, strict=True))]
        if not len(columns[0]):  # every sequence is too short for these factors
            columns = [np.zeros(1, np.int8) for _ in columns]
        examples, places = number_rows(columns, len(columns[0]))
        contexts = []
        for group, mine, part in zip(groups, rows, np.split(places, np.cumsum([len(t) for t in tables])), strict=False):
            contexts.append(
                np.zeros((len(group), evidence.steps if group.schedule else evidence.cases), code_type(len(examples)))
            )
            contexts[-1][:, mine] = part.reshape(len(group), -1)
        codes = {axis: column[examples] for axis, column in zip(axes, columns[1:], strict=True)}
        return columns[0][examples].astype(np.int64), codes, contexts

    def _add_noisy_or(self, number: int, group: Factors, known: tuple[int, ...]) -> None:
        tables, child = self._graph.table_sets[number], len(group.shape) - 1
        unknown = tuple(axis for axis in range(child) if axis not in known)
        inside, linked = ((), unknown) if len(unknown) > self._widest_gate else (unknown, ())
        (gate,), region = self._listed(number, [group], known, (*inside, child)), self._regions.pop()
        inputs = sorted((*known, *inside))
        codes = grid([2] * len(inputs), [region.chosen[axis] for axis in inputs])
        rows = (len(region.tables), 2 ** len(inside))
        active = np.stack([np.broadcast_to(on, rows).ravel() > 0 for on in (*codes, np.ones((1, 1)))], 1)
        causes = np.repeat(region.tables * (child + 1), rows[1])
        gates, count = self._gates.setdefault(number, []), tables.count * (child + 1)
        gates.append(Gates.of_rows(region.first, causes, np.array([*inputs, child]), active, count))
        for axis in linked:
            between = self._hidden_gate(group)
            self._groups.append(_with_child(gate, between))
            first = self._allocate(8 * tables.count)
            gates.append(Gates.of_links(first, np.arange(tables.count) * (child + 1) + axis, count))
            scopes = np.column_stack([between, group.scopes[:, axis], group.scopes[:, child]])
            lags = (0, group.lags[axis], group.lags[child]) if group.schedule else ()
            gate = Factors(scopes, first + 8 * group.offsets, (2, 2, 2), 1, lags, group.schedule)
        self._groups.append(gate)

    def _hidden_gate(self, group: Factors) -> Ints:
        """Whether any cause so far has fired. None has where the child is off, which keeps cliques small."""
        gates = self._new_variables(group, 2, modelled=True)
        if group.schedule:
            elsewhere = replace(group.schedule, inverted=True)
            self._groups.append(Factors(gates[:, None], np.full(len(group), ONE), (2,), 1, (0,), elsewhere))
        else:
            children = self._read.take(group.scopes[:, -1])
            self._evidence = self._evidence.with_block(gates, Block(-np.abs(children)))
        return gates

    def _new_variables(self, group: Factors, size: int, modelled: bool) -> Ints:
        count = len(group)
        self._variables.append((np.full(count, size), np.full(count, bool(group.schedule)), np.full(count, modelled)))
        self._count += count
        return np.arange(self._count - count, self._count)

    def _allocate(self, cells: int) -> int:
        self._cells += cells
        return self._cells - cells


def _with_child(gate: Factors, children: Ints) -> Factors:
    lags = (*gate.lags[:-1], 0) if gate.schedule else ()
    return replace(gate, scopes=np.column_stack([gate.scopes[:, :-1], children]), lags=lags)


def _filled(graph: Graph, region: Region, base: Floats) -> Region:
    """Writes the logs of the region's fixed cells."""
    tables = graph.table_sets[region.table_set]
    cells = base[region.cells].reshape(-1, region.width)
    if not graph.is_free(tables):
        cells[:] = cell_logs(graph, tables, region.tables, region.chosen)
    elif isinstance(tables.family, Formula):
        linear = tables.family.evaluate(region.tables, grid(tables.shape, region.chosen))
        cells[:] = linear.base
        return replace(region, linear=linear)
    elif isinstance(tables.family, Plain) and tables.family.values is not None:
        rows = tables.family.values.reshape(-1, tables.row_length)
        spare = spare_mass(rows) if tables.children else 1
        cells[:] = log(np.where(np.isnan(rows), spare, rows)).reshape(-1, region.width)
    return region


def spare_mass(rows: Floats) -> Floats:
    """[row, 1] what the fixed cells of conditional rows leave for the free ones."""
    spare = 1 - np.nansum(rows, 1, keepdims=True)
    return np.where(spare > 1e-15, spare, 0)

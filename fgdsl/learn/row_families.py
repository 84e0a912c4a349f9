"""The families whose parameters are rows of probabilities, so that their M-step is to count and normalise."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from fgdsl.arrays import Floats, Ints, dot, joined_floats, log, number_rows, starts_of
from fgdsl.compute.threads import in_ranges
from fgdsl.infer.gates import Gates
from fgdsl.infer.layout import Layout, Region, spare_mass
from fgdsl.learn.simplex import Simplex
from fgdsl.model.families import Family, NoisyOr, Plain, Sparse
from fgdsl.model.graph import Graph, TableSet
from fgdsl.model.options import FitOptions

_WORK_PER_LOG = 8


class RowFamily(Protocol):
    simplex: Simplex
    free_parameters: int
    log_prior_offset: float  # Σ prior · ln(cell), less Σ prior · ln(entry)

    def write(self, entries: Floats, log_cells: Floats) -> None: ...

    def counts(self, entries: Floats, log_cells: Floats, cell_counts: Floats) -> Floats:
        """Expected counts of the entries."""

    def fitted(self, entries: Floats) -> Iterator[tuple[int, Family]]:
        """Each table set, with nothing left to learn."""


def row_families(graph: Graph, layout: Layout, options: FitOptions) -> list[RowFamily]:
    sets = graph.table_sets
    plain = [
        region
        for region in layout.regions
        if isinstance(sets[region.table_set].family, Plain) and sets[region.table_set].children
        if graph.is_free(sets[region.table_set])
    ]
    dense = [region for region in plain if region.is_dense]
    return [
        *([DenseRows(graph, dense, options)] if dense else []),
        *(ListedRows(sets[region.table_set], region, options) for region in plain if not region.is_dense),
        *(NoisyOrRows(n, sets[n], gates, options) for n, gates in layout.gates.items() if graph.is_free(sets[n])),
    ]


class DenseRows:
    """The free cells of all plain conditional tables. Those of a row share what its fixed cells leave."""

    def __init__(self, graph: Graph, regions: list[Region], options: FitOptions) -> None:
        self._graph, self.regions = graph, regions
        cells, masses, parts = zip(*(self._free_cells(region, options) for region in regions), strict=True)
        self._firsts = starts_of([len(part) for part in cells])
        self.masses = joined_floats(masses)
        self.simplex = Simplex.joined(list(parts))
        self.free_parameters = self.simplex.size - len(self.simplex.lengths)
        self._log_masses = None if (self.masses == 1).all() else np.log(self.masses)
        self.log_prior_offset = 0.0 if self._log_masses is None else dot(self.simplex.prior, self._log_masses)
        places = np.concatenate(cells)
        whole = len(places) and places[-1] - places[0] == len(places) - 1
        self.places: Ints | slice = slice(places[0], places[-1] + 1) if whole else places

    def cells_of(self, entries: Ints) -> Ints:
        return self.places.start + entries if isinstance(self.places, slice) else self.places[entries]

    def write(self, entries: Floats, log_cells: Floats) -> None:
        if isinstance(self.places, slice) and self._log_masses is None:
            mine = log_cells[self.places]
            in_ranges(lambda part: log(entries[part], mine[part]), len(mine), _WORK_PER_LOG * len(mine))
        else:
            log_cells[self.places] = log(entries) + (0 if self._log_masses is None else self._log_masses)

    def counts(self, entries: Floats, log_cells: Floats, cell_counts: Floats) -> Floats:
        return cell_counts[self.places]

    def fitted(self, entries: Floats) -> Iterator[tuple[int, Family]]:
        for place, region in enumerate(self.regions):
            tables, mine = self._graph.table_sets[region.table_set], slice(*self._firsts[place : place + 2])
            assert isinstance(tables.family, Plain)
            values = entries[mine] * self.masses[mine]
            if tables.family.values is not None:
                learned, values = values, np.nan_to_num(spelled_out(tables.family.values, tables))
                values[self.cells_of(np.arange(mine.start, mine.stop)) - region.first] = learned
            yield region.table_set, Plain(values.reshape(tables.count, *tables.shape))

    def _free_cells(self, region: Region, options: FitOptions) -> tuple[Ints, Floats, Simplex]:
        tables = self._graph.table_sets[region.table_set]
        family, length = tables.family, tables.row_length
        assert isinstance(family, Plain)
        prior = spelled_out(options.prior if family.prior is None else family.prior, tables)
        init = spelled_out(family.init, tables)
        if family.values is None:
            ones = np.broadcast_to(1.0, len(init))
            return (
                np.arange(region.first, region.cells.stop),
                ones,
                Simplex(np.full(len(init) // length, length), prior, (init,), ones),
            )
        rows = spelled_out(family.values, tables).reshape(-1, length)
        spare = spare_mass(rows)
        free = np.isnan(rows) & (spare > 0)
        places, lengths = np.flatnonzero(free), free.sum(1)
        simplex = Simplex(lengths[lengths > 0], prior[places], (init[places],), np.ones(len(places)))
        return region.first + places, spare[places // length, 0], simplex


def spelled_out(numbers: Floats | float | None, tables: TableSet) -> Floats:
    """One number for each cell of each table; NaN for None. It may be a read-only view."""
    if not isinstance(numbers, np.ndarray):
        return np.broadcast_to(np.nan if numbers is None else float(numbers), tables.count * tables.cells)
    return np.broadcast_to(numbers, (tables.count, *tables.shape)).reshape(-1)


class ListedRows:
    """Tables counted sparsely. A row that occurs has an entry for each cell that does, then one for the rest."""

    def __init__(self, tables: TableSet, region: Region, options: FitOptions) -> None:
        assert isinstance(tables.family, Plain)
        self.tables, self._region = tables, region
        prior = options.prior if tables.family.prior is None else float(tables.family.prior)
        self._codes = [region.tables, *(codes for codes in region.chosen if codes is not None)]
        self._examples, self._rows = number_rows(self._codes[: 1 + tables.parents], len(region.tables))
        listed = np.bincount(self._rows)
        self._places, self._rests = np.arange(len(self._rows)) + self._rows, np.cumsum(listed + 1) - 1
        spans = np.ones(len(self._rows) + len(listed))
        spans[self._rests] = tables.row_length - listed
        self.simplex = Simplex(listed + 1, prior * spans, (np.broadcast_to(np.nan, len(spans)),), spans)
        all_rows = tables.count * tables.cells // tables.row_length
        self.free_parameters = all_rows * (tables.row_length - 1)
        unseen = (all_rows - len(listed)) * tables.row_length * np.log(tables.row_length)
        self.log_prior_offset = -prior * float(unseen + dot(spans, np.log(np.maximum(spans, 1))))

    def write(self, entries: Floats, log_cells: Floats) -> None:
        log_cells[self._region.cells] = log(entries[self._places])

    def counts(self, entries: Floats, log_cells: Floats, cell_counts: Floats) -> Floats:
        found = np.zeros(len(entries))
        found[self._places] = cell_counts[self._region.cells]
        return found

    def fitted(self, entries: Floats) -> Iterator[tuple[int, Family]]:
        parents = self.tables.parents
        rows = np.array([codes[self._examples] for codes in self._codes[: 1 + parents]])
        rest = entries[self._rests] / np.maximum(self.simplex.spans[self._rests], 1)
        children = np.ravel_multi_index(self._codes[1 + parents :], self.tables.shape[parents:])
        yield self._region.table_set, Sparse(rows, rest, np.array([self._rows, children]), entries[self._places])


class NoisyOrRows:
    """Each free strength is a row of two: the cause, when active, stays quiet or fires."""

    def __init__(self, table_set: int, tables: TableSet, gates: Gates, options: FitOptions) -> None:
        assert isinstance(tables.family, NoisyOr)
        self.tables, self._table_set, self._family, self._gates = tables, table_set, tables.family, gates
        self._free = np.flatnonzero(np.isnan(self._family.strengths))
        self.free_parameters, self.log_prior_offset = len(self._free), 0.0
        init = np.broadcast_to(np.nan if self._family.init is None else self._family.init, self._family.strengths.shape)
        init, ones = init.ravel()[self._free], np.ones(2 * len(self._free))
        prior = options.prior if self._family.prior is None else self._family.prior
        self.simplex = Simplex(
            np.full(len(self._free), 2), prior * ones, (np.column_stack([1 - init, init]).ravel(),), ones
        )

    def write(self, entries: Floats, log_cells: Floats) -> None:
        self._gates.write(self._strengths(entries), log_cells)

    def counts(self, entries: Floats, log_cells: Floats, cell_counts: Floats) -> Floats:
        fired, active = self._gates.firings(self._strengths(entries), log_cells, cell_counts)
        return np.column_stack([active - fired, fired])[self._free].ravel()

    def fitted(self, entries: Floats) -> Iterator[tuple[int, Family]]:
        strengths = self._strengths(entries).reshape(self._family.strengths.shape)
        yield self._table_set, replace(self._family, strengths=strengths, init=None, prior=None)

    def _strengths(self, entries: Floats) -> Floats:
        strengths = self._family.strengths.flatten()
        strengths[self._free] = entries[1::2]
        return strengths

"""The family whose parameters are real weights: params, and the logs of free potential cells."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fgdsl.arrays import Floats, Ints, log, log_sum_exp
from fgdsl.infer.layout import Layout, Region
from fgdsl.learn.row_families import spelled_out
from fgdsl.model.families import Family, Plain
from fgdsl.model.graph import Graph, Param
from fgdsl.model.options import FitOptions

LOG_OF_NOTHING = -1e4  # its exp is exactly 0, and unlike -inf it can be subtracted from itself


class LogLinear:
    """ln(cell) = base + features · weights. The params come first, then a weight for each free cell."""

    def __init__(self, graph: Graph, layout: Layout, options: FitOptions) -> None:
        self._graph, self._base, sets = graph, layout.network.base, graph.table_sets
        self.free_theta = np.flatnonzero(np.isnan(graph.theta))
        self.formulas = [region for region in layout.regions if region.linear]
        self._potentials = [
            (region, family)
            for region in layout.regions
            if isinstance(family := sets[region.table_set].family, Plain) and not sets[region.table_set].children
            if graph.is_free(sets[region.table_set])
        ]
        cells, init, l2 = [np.zeros(0, np.int64)], [np.zeros(0)], [np.zeros(0)]
        for param in graph.params:
            free = np.isnan(param.values)
            init.append(np.broadcast_to(np.nan if param.init is None else param.init, free.shape)[free])
            l2.append(np.full(free.sum(), options.l2 if param.l2 is None else param.l2))
        for region, family in self._potentials:
            places = np.flatnonzero(np.isnan(spelled_out(family.values, sets[region.table_set])))
            cells.append(region.first + places)
            init.append(np.maximum(log(spelled_out(family.init, sets[region.table_set])[places]), LOG_OF_NOTHING))
            l2.append(np.full(len(places), options.l2 if family.l2 is None else family.l2))
        self.cells, self.init, self.l2 = np.concatenate(cells), np.concatenate(init), np.concatenate(l2)
        self.size, self.params = len(self.init), len(self.free_theta)

    def write(self, weights: Floats, log_cells: Floats) -> None:
        log_cells[self.cells] = weights[self.params :]
        if self.formulas:
            features, cells, fixed = self.features
            log_cells[cells] = fixed + features @ weights[: self.params]
        for rows in self.conditional_rows(log_cells):
            rows -= np.nan_to_num(log_sum_exp(rows, 1), neginf=0)

    def gradient(self, log_cells: Floats, counts: Floats) -> Floats:
        """Of Σ counts · ln(cell)."""
        if not self.formulas:
            return np.concatenate([np.zeros(self.params), counts[self.cells]])
        counts = counts.copy()
        for rows, logs in zip(self.conditional_rows(counts), self.conditional_rows(log_cells), strict=True):
            rows -= np.exp(logs) * rows.sum(1, keepdims=True)
        features, cells, _ = self.features
        return np.concatenate([counts[cells] @ features, counts[self.cells]])

    def curvature(self, counts: Floats) -> Floats:
        """Σ counts · feature², a bound on each weight's second derivative."""
        if not self.formulas:
            return np.concatenate([np.zeros(self.params), counts[self.cells]])
        return np.concatenate([counts[self.features[1]] @ self._squares, counts[self.cells]])

    @cached_property
    def _squares(self) -> Any:
        features = self.features[0]
        return type(features)((features.data**2, features.indices, features.indptr), features.shape)

    @cached_property
    def features(self) -> tuple[Any, Ints, Floats]:
        """The sparse [formula cell, param] matrix, those cells, and the part of their logs that is fixed."""
        from scipy.sparse import vstack

        cells = np.concatenate([np.arange(region.first, region.cells.stop) for region in self.formulas])
        matrix = vstack([_feature_matrix(region, len(self._graph.theta)) for region in self.formulas], format="csr")
        fixed = self._base[cells] + matrix @ np.nan_to_num(self._graph.theta)
        return matrix if self.params == matrix.shape[1] else matrix[:, self.free_theta], cells, fixed

    def conditional_rows(self, by_cell: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Views [row, child] of each conditional formula's cells."""
        for region in self.formulas:
            tables = self._graph.table_sets[region.table_set]
            if tables.children:
                yield by_cell[region.cells].reshape(-1, tables.row_length)

    def fitted_params(self, weights: Floats) -> tuple[Param, ...]:
        theta = self._graph.theta.copy()
        theta[self.free_theta] = weights[: self.params]
        return tuple(
            replace(p, values=theta[p.first : p.first + p.values.size].reshape(p.values.shape), init=None, l2=None)
            for p in self._graph.params
        )

    def fitted(self, weights: Floats, rescale: bool) -> Iterator[tuple[int, Family]]:
        """With `rescale`, a table whose fixed cells set no scale gets a largest cell of 1."""
        first = self.params
        for region, family in self._potentials:
            tables = self._graph.table_sets[region.table_set]
            values = spelled_out(family.values, tables).reshape(tables.count, -1)
            free, logs = np.isnan(values), np.full(values.shape, -np.inf)
            logs[free] = weights[first : (first := first + free.sum())]
            if rescale:
                logs -= np.where((values > 0).any(1) | ~free.any(1), 0, logs.max(1))[:, None]
            yield region.table_set, Plain(np.where(free, np.exp(logs), values).reshape(tables.count, *tables.shape))


def _feature_matrix(region: Region, params: int) -> Any:
    from scipy.sparse import csr_array

    assert region.linear is not None
    shape = (len(region.tables), region.width)
    values, rows, columns = [np.zeros(0)], [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
    for coefficients, numbers in region.linear.terms:
        flat = np.broadcast_to(coefficients, shape).ravel()
        places = np.flatnonzero(flat)
        values.append(flat[places])
        rows.append(places.astype(np.int32))
        columns.append(np.broadcast_to(numbers, shape).astype(np.int32).ravel()[places])
    return csr_array(
        (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))), (shape[0] * shape[1], params)
    )

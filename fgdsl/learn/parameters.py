"""Everything a model has to learn, as one vector. Learners work on this and know no family by name."""

from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from fgdsl.arrays import Floats, Ints, log, starts_of
from fgdsl.infer.layout import Layout
from fgdsl.learn.log_linear import LOG_OF_NOTHING, LogLinear
from fgdsl.learn.row_families import DenseRows, RowFamily, row_families
from fgdsl.learn.simplex import Simplex
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions

_TYPICAL_DEGREE = 8  # a variable with more factors gets smaller random weights, so as not to start saturated


class Parameters:
    """A *point* is the probabilities of `simplex`, then the weights of `linear`.

    Its *coordinates*, in which gradients are taken, have logits in place of the probabilities.
    """

    def __init__(self, graph: Graph, layout: Layout, options: FitOptions) -> None:
        self.graph, self.layout = graph, layout
        self.families, self.linear = self._families(options)
        self.simplex = Simplex.joined([family.simplex for family in self.families])
        firsts = starts_of([family.simplex.size for family in self.families])
        self.shares = [(family, slice(firsts[n], firsts[n + 1])) for n, family in enumerate(self.families)]
        self.rows, self.weights = slice(0, self.simplex.size), slice(self.simplex.size, None)
        self._with_prior = np.flatnonzero(self.simplex.prior)

    def _families(self, options: FitOptions) -> tuple[list[RowFamily], LogLinear]:
        return row_families(self.graph, self.layout, options), LogLinear(self.graph, self.layout, options)

    @property
    def has_closed_form(self) -> bool:
        """Whether the M-step is to normalise the expected counts."""
        return self.layout.normalised and not self.linear.size

    def start(self, random: np.random.Generator | None) -> Floats:
        """`init` where the model gives it; elsewhere random, or without a generator uniform and 0."""
        simplex, linear = self.simplex, self.linear
        entries = np.concatenate([np.zeros(0), *simplex.init])
        unset = np.isnan(entries)
        entries[unset] = simplex.spans[unset] * (random.standard_exponential(np.count_nonzero(unset)) if random else 1)
        weights = random.standard_normal(linear.size) * self._weight_scales if random else np.zeros(linear.size)
        return np.concatenate([simplex.normalised(entries), np.where(np.isnan(linear.init), weights, linear.init)])

    def generic_point(self, random: np.random.Generator) -> Floats:
        """Random, well inside the boundaries, and with no regard to `init`."""
        return self.point(random.standard_normal(len(self.scales)) * self.scales)

    def log_cells(self, point: Floats) -> Floats:
        base, written = self.layout.network.base, self._written
        log_cells = np.empty(len(base))
        log_cells[: written.start], log_cells[written.stop :] = base[: written.start], base[written.stop :]
        for family, mine in self.shares:
            family.write(point[mine], log_cells)
        if self.linear.size:
            self.linear.write(point[self.weights], log_cells)
        return log_cells

    def log_prior(self, point: Floats) -> float:
        """What the objective adds to the log-likelihood."""
        found = sum(family.log_prior_offset for family in self.families)
        if len(self._with_prior):
            found += (self.simplex.prior[self._with_prior] * log(point[self._with_prior])).sum()
        if self.linear.size:
            found -= (self.linear.l2 * point[self.weights] ** 2).sum() / 2
        return float(found)

    def entry_counts(self, point: Floats, log_cells: Floats, counts: Floats) -> Floats:
        """Expected counts of the probabilities, with their prior."""
        found = np.empty(self.simplex.size)
        for family, mine in self.shares:
            np.add(self.simplex.prior[mine], family.counts(point[mine], log_cells, counts), out=found[mine])
        return found

    def maximised(self, point: Floats, log_cells: Floats, counts: Floats) -> Floats:
        """The closed-form M-step."""
        if list(map(type, self.families)) == [DenseRows] and not len(self._with_prior):  # saves passes over them
            return self.simplex.normalised(self.families[0].counts(point, log_cells, counts))
        found = self.entry_counts(point, log_cells, counts)
        return self.simplex.normalised(np.maximum(found, 0, out=found))

    def gradient(self, point: Floats, log_cells: Floats, counts: Floats) -> Floats:
        """Of Σ counts · ln(cell) + `log_prior`, in coordinates."""
        entries = self.entry_counts(point, log_cells, counts)
        entries -= point[self.rows] * self.simplex.spread(self.simplex.totals(entries))
        return np.concatenate([entries, self.linear.gradient(log_cells, counts) - self.linear.l2 * point[self.weights]])

    def curvature(self, point: Floats, log_cells: Floats, counts: Floats) -> Floats:
        """A rough second derivative for each coordinate, given typical counts."""
        rows = self.simplex.spread(
            self.simplex.totals(self.entry_counts(point, log_cells, counts)) / self.simplex.lengths
        )
        return np.concatenate([rows, self.linear.curvature(counts) + self.linear.l2])

    def evened(self, counts: Floats) -> Floats:
        """The counts, with each row of a conditional formula spread evenly over its cells."""
        if self.linear.formulas:
            counts = counts.copy()
            for rows in self.linear.conditional_rows(counts):
                rows[:] = rows.mean(1, keepdims=True)
        return counts

    def coordinates(self, point: Floats) -> Floats:
        return np.concatenate([np.maximum(log(point[self.rows]), LOG_OF_NOTHING), point[self.weights]])

    def point(self, coordinates: Floats) -> Floats:
        return np.concatenate([self.simplex.softmax(coordinates[self.rows]), coordinates[self.weights]])

    def fitted(self, point: Floats, rescale: bool = True) -> Graph:
        """The graph with nothing left to learn."""
        sets = list(self.graph.table_sets)
        found = (family.fitted(point[mine]) for family, mine in self.shares)
        for number, family in chain(*found, self.linear.fitted(point[self.weights], rescale)):
            sets[number] = replace(sets[number], family=family)
        return replace(self.graph, table_sets=tuple(sets), params=self.linear.fitted_params(point[self.weights]))

    @cached_property
    def _written(self) -> slice:
        """A run of cells that every point sets, often nearly all."""
        runs = (family.places for family in self.families if isinstance(family, DenseRows))
        return next((run for run in runs if isinstance(run, slice)), slice(0, 0))

    @cached_property
    def place_of_cell(self) -> Ints:
        """[cell] its place in a point if it is a free cell of a plain dense table, else -1."""
        places = np.full(len(self.layout.network.base), -1)
        for family, mine in self.shares:
            if isinstance(family, DenseRows):
                places[family.places] = np.arange(mine.start, mine.stop)
        places[self.linear.cells] = self.simplex.size + self.linear.params + np.arange(len(self.linear.cells))
        return places

    @cached_property
    def scales(self) -> Floats:
        """For each coordinate, a change that matters but saturates nothing."""
        return np.concatenate([np.ones(self.simplex.size), self._weight_scales])

    @cached_property
    def largest_features(self) -> Floats:
        """[param]"""
        return abs(self.linear.features[0]).max(axis=0).toarray().ravel()

    @cached_property
    def _weight_scales(self) -> Floats:
        scales = np.ones(self.linear.size)
        if self.linear.formulas:
            largest = self.largest_features
            scales[: self.linear.params] = np.divide(1, largest, out=np.zeros_like(largest), where=largest > 0)
        return scales * min(1, np.sqrt(_TYPICAL_DEGREE / self.layout.network.degrees.max()))

"""Standard errors from the observed information."""

from functools import cached_property

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.learn.objective import Evaluation, Objective
from fgdsl.learn.row_families import DenseRows, NoisyOrRows
from fgdsl.model.families import NoisyOr, Plain
from fgdsl.model.graph import Param
from fgdsl.model.limits import fits_memory
from fgdsl.progress import announce

_STEP = 1e-4
_FLAT = 1e-6  # share of the information of complete data below which a direction counts as unidentified
_NOISE = 1e-11  # between this share and _FLAT, the objective itself is asked
_PROBE = 0.2  # standard errors
_BOUNDARY = 1e-5  # a probability this small, with next to no expected count, is on its way to 0


class StandardErrors:
    """NaN on a boundary, for fixed cells, and for whatever the data does not pin down."""

    def __init__(self, objective: Objective, point: Floats, counted: bool) -> None:
        self._objective, self._point, self._parameters = objective, point, objective.parameters
        parameters = self._parameters
        only_tables = not any(isinstance(family, NoisyOrRows) for family in parameters.families)
        complete = bool(parameters.layout.evidence.complete.all())
        self.by_formula = counted or (parameters.has_closed_form and only_tables and complete)

    @property
    def size(self) -> int:
        return len(self._point)

    def of_table(self, table_set: int, table: int) -> Floats | None:
        parameters = self._parameters
        tables = parameters.graph.table_sets[table_set]
        if self._errors is None or not parameters.graph.is_free(tables):
            return None
        if isinstance(tables.family, NoisyOr):
            mine = next(mine for f, mine in parameters.shares if isinstance(f, NoisyOrRows) and f.tables is tables)
            found = np.full(tables.family.strengths.shape, np.nan)
            found[np.isnan(tables.family.strengths)] = self._errors[mine][1::2]
            return found[table]
        region = next(region for region in parameters.layout.regions if region.table_set == table_set)
        if not isinstance(tables.family, Plain) or not region.is_dense:
            return None
        cells = region.first + table * tables.cells + np.arange(tables.cells)
        places = parameters.place_of_cell[cells]
        if tables.children:
            found = self._errors[places]
        else:
            found = self._of_counted_potential(cells) if self.by_formula else self._of_potential(cells)
        return np.where(places >= 0, found, np.nan).reshape(tables.shape)

    def of_param(self, param: Param) -> Floats | None:
        if self._errors is None or param.name not in self._parameters.graph.free_params:
            return None
        linear, found = self._parameters.linear, np.full(len(self._parameters.graph.theta), np.nan)
        found[linear.free_theta] = self._errors[self._parameters.weights][: linear.params]
        return found[param.first : param.first + param.values.size].reshape(param.values.shape)

    @cached_property
    def _here(self) -> Evaluation:
        return self._objective(self._point)

    @cached_property
    def _counts(self) -> Floats:
        return self._parameters.entry_counts(self._point, self._here.log_cells, self._cell_counts)

    @cached_property
    def _cell_counts(self) -> Floats:
        """Either pass may skip a table that sums to 1 in it."""
        here = self._here
        return here.clamped.counts if here.free is None else np.maximum(here.clamped.counts, here.free.counts)

    @cached_property
    def _interior(self) -> Bools:
        simplex, entries = self._parameters.simplex, self._point[self._parameters.rows]
        least = 0 if self.by_formula else _BOUNDARY
        inside = (self._counts > 0) & ((entries > least) | (self._counts > 0.01))
        return inside & (simplex.spread(simplex.totals(inside.astype(np.float64))) > 1)

    @cached_property
    def _errors(self) -> Floats | None:
        """For each number of the point; those of rows are scaled as their cells are."""
        parameters = self._parameters
        simplex, entries = parameters.simplex, self._point[parameters.rows]
        if self.by_formula:
            totals = simplex.spread(simplex.totals(self._counts))
            found = np.sqrt(entries * (1 - entries) / np.where(self._interior, totals, np.nan))
        elif fits_memory(48 * self.size**2):
            # d p = p · (d logit - the row's mean d logit)
            slopes = [self._through_softmax(roots) for roots in self._roots]
            found = _errors_of(slopes, np.concatenate([self._interior, np.ones(parameters.linear.size, np.bool_)]))
        else:
            return None
        for family, mine in parameters.shares:
            if isinstance(family, DenseRows):
                found[mine] *= family.masses
        return found

    def _through_softmax(self, roots: Floats) -> Floats:
        simplex, rows = self._parameters.simplex, self._parameters.rows
        entries, slopes = self._point[rows, None], roots.copy()
        means = np.add.reduceat(entries * roots[rows], simplex.starts[:-1])
        slopes[rows] = entries * (roots[rows] - np.repeat(means, simplex.lengths, 0))
        return slopes

    def _of_counted_potential(self, cells: Ints) -> Floats:
        """Each cell is a conditional probability: its count over its row's."""
        values, counts = np.exp(self._here.log_cells[cells]), self._here.clamped.counts[cells]
        return values * np.sqrt((1 - values) / np.where((counts > 0) & (values < 1), counts, np.nan))

    def _of_potential(self, cells: Ints) -> Floats:
        """Each cell is reported over the largest, unless fixed cells set the scale."""
        places, logs = self._parameters.place_of_cell[cells], self._here.log_cells[cells]
        top = np.argmax(logs) if not (logs[places < 0] > -np.inf).any() else None
        slopes = [roots[places] - (0 if top is None else roots[places[top]]) for roots in self._roots]
        values = np.exp(logs - (0 if top is None else logs[top]))
        return values * _errors_of(slopes, (values > 0) & (np.arange(len(places)) != top))

    @cached_property
    def _roots(self) -> tuple[Floats, Floats]:
        """[coordinate, direction]: a square root of the covariance, and the same for the flat directions."""
        parameters = self._parameters
        weights = parameters.linear.curvature(self._cell_counts) + parameters.linear.l2
        complete = np.concatenate([self._counts * self._interior, weights])
        active = np.flatnonzero(complete > 0)
        scales = 1 / np.sqrt(complete[active])
        values, vectors = np.linalg.eigh(self._information(active, scales) * scales * scales[:, None])
        roots = np.zeros((self.size, len(active)))
        roots[active] = scales[:, None] * vectors
        curved = values > _FLAT
        for direction in np.flatnonzero(~curved & (values > _NOISE)).tolist():
            curved[direction] = self._is_parabola(roots[:, direction] / np.sqrt(values[direction]))
        idle = np.concatenate([np.zeros(parameters.simplex.size), weights == 0]) * (1 + np.arange(self.size))
        return roots[:, curved] / np.sqrt(values[curved]), np.column_stack([roots[:, ~curved], idle])

    def _information(self, active: Ints, scales: Floats) -> Floats:
        """By central differences of the gradient."""
        information = np.empty((len(active), len(active)))
        steps = _STEP * np.minimum(1, scales * np.sqrt(self._objective.total_weight))
        for column, (place, step) in enumerate(zip(active, steps, strict=True)):
            announce("Standard errors", column / len(active))
            nudge = step * (np.arange(self.size) == place)
            information[column] = (self._moved(-nudge).gradient - self._moved(nudge).gradient)[active] / (2 * step)
        return (information + information.T) / 2

    def _is_parabola(self, one_error: Floats) -> bool:
        """Tells weak but real curvature, as of a regression on calendar years, from a ridge or an infinite estimate."""
        with np.errstate(all="ignore"):
            drops = (self._here.objective - self._moved(side * one_error).objective for side in (_PROBE, -_PROBE))
            return all(0.7 < drop / (_PROBE**2 / 2) < 1.3 for drop in drops)

    def _moved(self, change: Floats) -> Evaluation:
        return self._objective(self._parameters.point(self._parameters.coordinates(self._point) + change))


def _errors_of(slopes: list[Floats], wanted: Bools) -> Floats:
    """From each quantity's slopes along the curved directions and along the flat ones."""
    errors, drift = (np.linalg.norm(along, axis=1) for along in slopes)
    return np.where(wanted & (drift <= 1e-3 * errors) & (errors > 0), errors, np.nan)

"""What a statistician asks of a fit. Each answer is computed on first use."""

import math
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats, Ints, are_equal, dot, log, sums_by
from fgdsl.learn.fit import Learned
from fgdsl.learn.identifiability import is_identifiable, rows_needed
from fgdsl.learn.standard_errors import StandardErrors
from fgdsl.model.limits import fits_memory
from fgdsl.results import Statistics

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FEW_SECONDS = 2.0
_SECONDS_PER_CELL = 2e-9
_SECONDS_PER_CALL = 2e-4
_SECONDS_PER_FLOP = 1e-10


class FitStatistics:
    def __init__(self, learned: Learned, fit_seconds: float) -> None:
        self._learned, self._job, self._k = learned, learned.job, learned.training.free_parameters
        self._allowance = max(_FEW_SECONDS, fit_seconds)
        self._exact = learned.training.score.exact

    def summary(self, whatever_the_cost: bool) -> Statistics:
        if whatever_the_cost:
            return Statistics(*self.deviance, self.identifiable)
        deviance = self.deviance if self._deviance_seconds() < self._allowance else (None, None)
        cheap = self._identifiability_seconds() < self._allowance
        return Statistics(*deviance, self._identifiable(self._allowance) if cheap else None)

    @cached_property
    def errors(self) -> StandardErrors | None:
        """Only a maximum of the exact likelihood has them."""
        learned = self._learned
        at_maximum = learned.plan.method in ("count", "gradient", "em") and learned.plan.inference == "exact"
        if not (at_maximum and learned.training.converged):
            return None
        return StandardErrors(learned.objective, learned.point, counted=learned.plan.method == "count")

    @property
    def errors_are_cheap(self) -> bool:
        if self.errors is None or self.errors.by_formula:
            return True
        size, parameters = self.errors.size, self._learned.objective.parameters
        features = parameters.linear.features[0].nnz if parameters.linear.formulas else 0
        cells = self._job.plan.cost / 2 + 10 * size + 3 * len(parameters.layout.network.base) + features
        each = _SECONDS_PER_CALL + _SECONDS_PER_CELL * cells
        return 2 * size * each + 10 * size**3 * _SECONDS_PER_FLOP < self._allowance

    @cached_property
    def deviance(self) -> tuple[float | None, int | None]:
        """G² and its degrees of freedom. With `given` variables, against a full table for each of their values seen."""
        schema, evidence = self._job.graph.schema, self._job.layout.evidence
        observed, given = np.flatnonzero(schema.has_role("observed")), np.flatnonzero(schema.has_role("given"))
        log_likelihood = self._learned.training.score.log_likelihood
        if (
            evidence.starts is not None
            or not evidence.complete[observed].all()
            or not self._exact
            or log_likelihood is None
        ):
            return None, None
        rows, contexts = self._pooled_weights(np.append(given, observed)), self._pooled_weights(given)
        saturated = dot(rows, log(rows)) - dot(contexts, log(contexts))
        countable = np.log2(schema.sizes[observed]).sum() + math.log2(len(contexts)) < 53
        df = len(contexts) * (math.prod(schema.sizes[observed].tolist()) - 1) - self._k if countable else None
        return max(2 * (saturated - log_likelihood), 0.0), df

    @cached_property
    def identifiable(self) -> bool | None:
        return self._identifiable(math.inf)

    def _identifiable(self, seconds: float) -> bool | None:
        if self._is_plainly_identifiable():
            return True
        if not self._exact or not fits_memory(400 * self._k**2):
            return None
        return is_identifiable(self._job.graph, self._k, self._has_zeros, seconds)

    def _is_plainly_identifiable(self) -> bool:
        """With nothing hidden, k is the rank by its very definition, unless tables overlap or zeros cut a row off."""
        graph = self._job.graph
        has_rows = any(tables.children and graph.is_free(tables) for tables in graph.table_sets)
        all_count = not has_rows or (self._job.layout.normalised and not self._has_zeros)
        return all_count and not graph.schema.has_role("hidden").any()

    @cached_property
    def _has_zeros(self) -> bool:
        """Whether fixed cells rule some rows of data out. Every noisy-OR's gates have zeros, so they do not count."""
        layout = self._job.layout
        return any(np.isneginf(layout.network.base[region.cells]).any() for region in layout.regions)

    def _pooled_weights(self, variables: Ints) -> Floats:
        evidence = self._job.layout.evidence
        keys = np.zeros(evidence.cases, np.uint64)
        for variable in variables:  # a 64-bit hash of each row, since sorting whole rows is several times slower
            keys += evidence.take(variable[None])[0].astype(np.uint64)
            keys *= _MIXER
            keys ^= keys >> np.uint64(32)
        if are_equal(evidence.weights):
            return np.unique(keys, return_counts=True)[1] * evidence.weights[0]
        weights = sums_by(np.unique(keys, return_inverse=True)[1], evidence.weights)
        return weights[weights > 0]

    def _deviance_seconds(self) -> float:
        variables, cases = len(self._job.graph.schema.sizes), self._job.layout.evidence.cases
        return variables * (5 * _SECONDS_PER_CELL * cases + 1e-5)

    def _identifiability_seconds(self) -> float:
        if self._is_plainly_identifiable():
            return 0
        if self._job.plan.inference != "exact" or self._job.plan.method == "pseudolikelihood":
            return math.inf  # the plan has not costed a junction tree
        per_row = _SECONDS_PER_CALL + 50 * _SECONDS_PER_CELL * (self._job.engines.cost.per_case + self._k)
        return 3 * rows_needed(self._k) * per_row + 40 * float(self._k) ** 3 * _SECONDS_PER_FLOP

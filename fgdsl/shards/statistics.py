"""The statistics of a fit on shards."""

import math
import time
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from fgdsl.arrays import Floats, Ints, number_rows, sums_by
from fgdsl.infer.sketch import evidence_of
from fgdsl.learn.fit import Learned
from fgdsl.learn.statistics import FitStatistics
from fgdsl.model.dataset import Dataset
from fgdsl.model.schema import Schema
from fgdsl.shards.basis import ShardedBasis

# G² needs the counts of the table of all the variables. With few rows to a cell, those are the rows themselves.
_SMALL_TABLE, _LARGEST_TABLE, _ROWS_TO_A_CELL = 2**12, 2**20, 10
_MOST_POOLED = 2**23  # codes
_WAIT_SECONDS = 10.0  # that standard errors may spend waiting for the shards, if the fit took less


class ShardedStatistics(FitStatistics):
    def __init__(self, learned: Learned, fit_seconds: float, basis: ShardedBasis) -> None:
        super().__init__(learned, fit_seconds)
        self._rows, self._spill, self._schema = basis.rows, basis.source.spill, learned.graph.schema
        allowed = min(max(_SMALL_TABLE, basis.data.cases / _ROWS_TO_A_CELL), _LARGEST_TABLE)
        self._is_small = np.log2(self._schema.sizes[~self._schema.has_role("hidden")]).sum() <= math.log2(allowed)

    def settle(self, whatever_the_cost: bool) -> None:
        """Finds now whatever needs the cluster, which is about to be let go."""
        self.deviance = self.deviance if self._is_small else (None, None)
        if self.errors and (whatever_the_cost or self.errors_are_cheap):
            self.errors.of_table(0, 0)
        else:
            self.errors = None

    @property
    def errors_are_cheap(self) -> bool:
        if self.errors is None or self.errors.by_formula:
            return True
        return super().errors_are_cheap and 2 * self.errors.size * self._pass_seconds < _WAIT_SECONDS + self._allowance

    @cached_property
    def _pass_seconds(self) -> float:
        began = time.perf_counter()
        self._learned.objective(self._learned.point)
        return time.perf_counter() - began

    def _pooled_weights(self, variables: Ints) -> Floats:
        weights = self._rows.total(partial(_Distinct.among, self._schema, variables)).weights
        return weights[weights > 0]

    def _deviance_seconds(self) -> float:
        return 0 if self._is_small or self._has_few_distinct_rows() else math.inf

    def _has_few_distinct_rows(self) -> bool:
        """On disk: so few that pooling them takes no more memory than a chunk does."""
        if not (self._spill and self._spill.is_wide):
            return False
        read = np.flatnonzero(~self._schema.has_role("hidden"))
        chunks = map(self._spill.chunk, range(len(self._spill)))
        sizes = accumulate(_Distinct.among(self._schema, read, chunk).codes.size for chunk in chunks)
        return all(size <= _MOST_POOLED for size in sizes)


@dataclass(frozen=True, eq=False)
class _Distinct:
    codes: Ints  # [variable, distinct row]
    weights: Floats

    @classmethod
    def of(cls, codes: Ints, weights: Floats) -> "_Distinct":
        examples, places = number_rows(codes, len(weights))
        return cls(codes[:, examples], sums_by(places, weights))

    @classmethod
    def among(cls, schema: Schema, variables: Ints, data: Dataset) -> "_Distinct":
        return cls.of(evidence_of(schema, data).take(variables), data.weights)

    def __add__(self, other: "_Distinct") -> "_Distinct":
        return self.of(np.concatenate([self.codes, other.codes], 1), np.append(self.weights, other.weights))

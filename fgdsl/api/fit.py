"""The result of fitting."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from fgdsl.api.shown import shown
from fgdsl.api.tables import Tables, estimates
from fgdsl.apply.queries import answer
from fgdsl.apply.score import log_partition, score
from fgdsl.errors import Error
from fgdsl.learn.standard_errors import StandardErrors
from fgdsl.learn.statistics import FitStatistics
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.model.query import Query
from fgdsl.results import Candidate, Estimate, Outcome, Plan, QueryResult, Score, Statistics, Table, Training

if TYPE_CHECKING:
    from fgdsl.api.model import Model


@contextmanager
def timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    seconds[stage] = seconds.get(stage, 0) + time.perf_counter() - began


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model and how it was found. Statistics, answers and the test score are computed on first use."""

    model: "Model"  # with nothing left to learn
    plan: Plan
    interrupted: bool
    _before: Graph
    _options: FitOptions
    _data: Dataset | None
    _training: Training | None
    _statistics: FitStatistics | None
    _warnings: tuple[str, ...]
    _seconds: dict[str, float]
    _test_data: Dataset | None = None
    _queries: tuple[Query, ...] = ()
    _all_statistics: bool = False
    comparison: tuple[Candidate, ...] = field(default=())

    @property
    def training(self) -> Training:
        if self._training is None:
            raise Error("this model was run without data, so it has no likelihood", hint="pass data to fit()")
        return self._training

    @property
    def log_likelihood(self) -> float | None:
        return self.training.score.log_likelihood

    @property
    def exact(self) -> bool:
        return self.training.score.exact

    @property
    def rows(self) -> float:
        return self.training.score.rows

    @property
    def impossible_rows(self) -> float:
        return self.training.score.impossible_rows

    @property
    def perplexity(self) -> float | None:
        return self.training.score.perplexity

    @property
    def free_parameters(self) -> int:
        return self.training.free_parameters

    @property
    def aic(self) -> float | None:
        return self.training.aic

    @property
    def bic(self) -> float | None:
        return self.training.bic

    @property
    def converged(self) -> bool:
        return self.training.converged

    @property
    def iterations(self) -> int:
        return self.training.iterations

    @property
    def trace(self) -> tuple[float, ...]:
        return self.training.trace

    @property
    def restarts_at_best(self) -> int:
        return self.training.restarts_at_best

    @property
    def restarts(self) -> int:
        return len(self.training.restart_objectives)

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        return Tables(self.model.graph(), self._before, self._errors)

    @cached_property
    def params(self) -> Mapping[str, Estimate]:
        return estimates(self.model.graph(), self._before, self._errors)

    @property
    def g2(self) -> float | None:
        return self._statistics.deviance[0] if self._statistics else None

    @property
    def df(self) -> int | None:
        return self._statistics.deviance[1] if self._statistics else None

    @property
    def identifiable(self) -> bool | None:
        return self._statistics.identifiable if self._statistics else None

    @cached_property
    def test(self) -> Score | None:
        return score(self.model.graph(), self._test_data, self._options) if self._test_data else None

    @cached_property
    def queries(self) -> tuple[QueryResult, ...]:
        with timed(self._seconds, "queries"):
            return tuple(shown(answer(self.model.graph(), q, self._options, self._data)) for q in self._queries)

    @property
    def warnings(self) -> tuple[str, ...]:
        read = [warning for data in (self._data, self._test_data) if data for warning in data.warnings]
        return (*self._before.warnings, *read, *self._warnings)

    @cached_property
    def outcome(self) -> Outcome:
        """Everything that `fgdsl run` reports. It leaves out statistics that would take long."""
        graph, wanted = self.model.graph(), self._statistics if not self.interrupted else None
        queries, test = ((), None) if self.interrupted else (self.queries, self.test)
        with timed(self._seconds, "statistics"):
            statistics = wanted.summary(self._all_statistics) if wanted else Statistics()
        errors = wanted.errors if wanted and (self._all_statistics or wanted.errors_are_cheap) else None
        warnings = [*self.warnings, *(warning for query in queries for warning in query.warnings)]
        if statistics.identifiable is False:
            warnings.append(
                "the model is not identifiable: other values give exactly the same distribution of the data, "
                "so read the tables with care; fewer hidden labels or more observed variables would help"
            )
        log_z, exact = (None, True) if self.interrupted else log_partition(graph, self._options)
        plan = self.plan
        if self._data is None and plan.inference == "exact" and not all(query.exact for query in queries):
            plan = replace(plan, inference="loopy")
        return Outcome(
            graph,
            plan,
            self.model.source,
            self._data,
            self._test_data,
            log_z,
            exact,
            self._training,
            statistics,
            test,
            Tables(graph, self._before, lambda: errors),
            estimates(graph, self._before, lambda: errors),
            queries,
            self.comparison,
            tuple(warnings),
            self._seconds,
        )

    def _errors(self) -> StandardErrors | None:
        return self._statistics.errors if self._statistics else None

    def __repr__(self) -> str:
        found = f", log-likelihood {self.log_likelihood}, converged {self.converged}" if self._training else ""
        return f"<Fit by {self.plan.method}{found}>"

    def _repr_html_(self) -> str:
        from fgdsl.report.notebook import outcome_html

        return outcome_html(self.outcome)

"""What a run hands to its reader: frozen records that the Python API returns and the reports render."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.variables import Label


@dataclass(frozen=True)
class Plan:
    method: str
    inference: str
    reason: str
    engine: str  # in words, such as "junction tree" or "forward-backward"
    largest_clique: float  # cells
    cost: float  # cells visited in one pass over the data
    restarts: int = 1
    refined_by: str | None = None


@dataclass(frozen=True)
class Score:
    log_likelihood: float | None  # None if some row is impossible
    rows: float
    perplexity: float | None
    impossible_rows: float = 0
    exact: bool = True


@dataclass(frozen=True, eq=False)
class Training:
    """How the fit went."""

    score: Score
    free_parameters: int
    aic: float | None
    bic: float | None
    converged: bool
    iterations: int
    trace: tuple[float, ...]
    restart_objectives: tuple[float, ...]  # where each start ended or was stopped, best first
    restarts_at_best: int


@dataclass(frozen=True)
class Statistics:
    """Each is None where it does not apply or was not computed."""

    g2: float | None = None
    df: int | None = None
    identifiable: bool | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """One table of a model. Its axes are the parents as written, then the children."""

    name: str
    variables: tuple[str, ...]  # as in its first use
    labels: tuple[Sequence[Label], ...]
    children: int  # 0 for a potential
    uses: int  # the factors that share it; along a sequence, at each step
    learned: bool
    # `read(codes)`: the cells whose first axes have these label numbers. Cheap even where `values` would not fit.
    read: Callable[[Sequence[int]], Floats] = field(repr=False)
    # The standard errors of `values`, or for noisy-OR of the strengths and then the leak. NaN where there is none.
    find_errors: Callable[[], Floats | None] = field(repr=False)
    strengths: Floats | None = None  # of a noisy-OR
    leak: float | None = None

    @cached_property
    def values(self) -> Floats:
        return self.read(())

    @property
    def errors(self) -> Floats | None:
        return self.find_errors()


@dataclass(frozen=True, eq=False)
class Estimate:
    """The values of a param."""

    name: str
    labels: tuple[Sequence[Label], ...]
    values: Floats
    learned: bool
    find_errors: Callable[[], Floats | None] = field(repr=False)

    @property
    def errors(self) -> Floats | None:
        return self.find_errors()


@dataclass(frozen=True, eq=False)
class Distribution:
    """Its axes are the tabulated conditions, then the targets. A row whose condition is impossible is NaN."""

    variables: tuple[str, ...]
    labels: tuple[Sequence[Label], ...]
    values: Floats
    conditions: int = 0  # how many of the first axes are conditions
    when: Mapping[str, Label] = field(default_factory=dict)  # set conditions that vary with a free index
    event: Mapping[str, Label] = field(default_factory=dict)  # targets that were given a value


@dataclass(frozen=True, eq=False)
class Best:
    """The most probable joint value."""

    best: Mapping[str, Label]
    log_probability: float
    when: Mapping[str, Label] = field(default_factory=dict)
    frequency: float = 0.0  # of `when` in the training data, where known; reports list frequent ones first


@dataclass(frozen=True, eq=False)
class QueryResult:
    query: str
    exact: bool
    log_evidence: float | None
    answers: Sequence[Distribution | Best]
    warnings: tuple[str, ...] = ()

    @property
    def values(self) -> Floats:
        """The probabilities of a query that has a single answer."""
        if len(self.answers) != 1 or not isinstance(self.answers[0], Distribution):
            raise Error(f"{self.query} has no single table of values", hint="read .answers")
        return self.answers[0].values

    @property
    def best(self) -> Mapping[str, Label]:
        """The labels of an argmax query that has a single answer."""
        if len(self.answers) != 1 or not isinstance(self.answers[0], Best):
            raise Error(f"{self.query} has no single best value", hint="read .answers")
        return self.answers[0].best


@dataclass(frozen=True)
class Candidate:
    """One fit of a comparison over constants."""

    constants: Mapping[str, Label]
    training: Training


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that `run`, `query` or `check` found. After `check` there are no tables, params or training."""

    graph: Graph  # fitted, except after `check`
    plan: Plan
    source: str | None = None  # the text of the .fg file
    data: Dataset | None = None
    test_data: Dataset | None = None
    log_partition: float | None = None
    log_partition_exact: bool = True
    training: Training | None = None
    statistics: Statistics = Statistics()
    test: Score | None = None
    tables: Mapping[str, Table] = field(default_factory=dict)  # lazy: there may be millions
    params: Mapping[str, Estimate] = field(default_factory=dict)
    queries: tuple[QueryResult, ...] = ()
    comparison: tuple[Candidate, ...] = ()
    warnings: tuple[str, ...] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)

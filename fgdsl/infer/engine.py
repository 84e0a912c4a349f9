"""What every engine answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, starts_of
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network

ON_A_TREE, JUNCTION_TREE = "belief propagation on a tree", "junction tree"


@dataclass(frozen=True)
class Cost:
    """Of one pass over the cases."""

    cells: float = 0
    largest: float = 0  # cells of the largest clique
    per_case: float = 0  # cells of the dearest case that has no sequence, or of one step
    memory: float = 0  # bytes of scratch space
    name: str = "counting"

    @classmethod
    def of(cls, parts: Iterable["Cost"]) -> "Cost":
        costs = [cls(), *parts]
        return cls(
            sum(cost.cells for cost in costs),
            max(cost.largest for cost in costs),
            max(cost.per_case for cost in costs),
            max(cost.memory for cost in costs),
            max(costs, key=lambda cost: (cost.name != cls.name, cost.cells)).name,
        )


@dataclass(frozen=True, eq=False)
class Expectations:
    log_z: float  # Σ weight · ln Σ (product of the factors); -inf if a case is impossible
    counts: Floats  # [cell] Σ weight · expected uses
    exact: bool = True
    converged: bool = True
    notes: tuple[str, ...] = ()  # for the report: what an approximate engine has to say of this answer


class Engine(Protocol):
    """The inner loop of learning, bound to its evidence."""

    @property
    def cost(self) -> Cost: ...

    def expect(self, log_cells: Floats) -> Expectations: ...


class Part(Protocol):
    """An independent piece of an exact engine."""

    @property
    def cost(self) -> Cost: ...

    def add(self, log_cells: Floats, counts: Floats) -> float:
        """Adds the piece's expected counts, and returns its share of `log_z`."""


class Sites:
    """Numbers the wanted variables in every case, and at every step if they are temporal."""

    def __init__(self, network: Network, evidence: Evidence, wanted: Bools) -> None:
        self.wanted = wanted
        self.sizes = network.sizes
        self.rows = np.where(network.temporal, evidence.steps, evidence.cases) * wanted
        self.first_site = starts_of(self.rows)
        self.first_cell = starts_of(self.rows * self.sizes)

    def site(self, variables: Ints | int, rows: Ints) -> Ints:
        return self.first_site[variables] + rows

    def cell(self, variables: Ints | int, rows: Ints) -> Ints:
        """Where the probability of the first label goes."""
        return self.first_cell[variables] + rows * self.sizes[variables]


@dataclass(frozen=True, eq=False)
class Posterior:
    """Answers case by case. Those of an impossible case are meaningless."""

    sites: Sites
    case_logs: Floats  # [case] ln Σ (product of the factors); from `best`, the wanted variables are maximised instead
    probabilities: Floats  # [Sites.cell], from `marginals`
    codes: Ints  # [Sites.site], from `best` and `sample`
    tied: bool = False  # another joint value is as good, and may come earlier in label order
    exact: bool = True
    notes: tuple[str, ...] = ()

    def marginal(self, variable: int) -> Floats:
        """[case or step, label]"""
        first, last = self.sites.first_cell[variable : variable + 2]
        return self.probabilities[first:last].reshape(-1, self.sites.sizes[variable])

    def value(self, variable: int) -> Ints:
        """[case or step]"""
        return self.codes[self.sites.first_site[variable] : self.sites.first_site[variable + 1]]


class Decoder(Protocol):
    """Answers about the wanted variables of each case; bound to the evidence and to what is wanted."""

    @property
    def cost(self) -> Cost: ...

    def marginals(self, log_cells: Floats) -> Posterior: ...

    def best(self, log_cells: Floats) -> Posterior: ...


def weighted_sum(weights: Floats, logs: Floats) -> float:
    """A case of weight 0 counts for nothing, even if it is impossible."""
    return float((weights * np.where(weights > 0, logs, 0)).sum())


@dataclass(frozen=True, eq=False)
class Draws:
    """Values drawn from each case's posterior. Those of an impossible case are meaningless."""

    sites: Sites
    possible: Bools  # [case]
    codes: Ints  # [draw, Sites.site]
    exact: bool = True
    notes: tuple[str, ...] = ()

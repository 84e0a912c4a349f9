"""A compiled query."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from fgdsl.errors import Span


class Site(NamedTuple):
    """A variable instance at one position of the sequence, or at position 0 if it has none."""

    instance: int
    position: int = 0


class Condition(NamedTuple):
    site: Site
    code: int | None  # None: tabulated, one row of the answer for each label
    do: bool = False


@dataclass(frozen=True, slots=True)
class Ask:
    """One entry of a query's answers."""

    targets: tuple[Site, ...]
    codes: tuple[int | None, ...]  # for each target: the label asked about, or None for all of them
    conditions: tuple[Condition, ...] = ()  # the tabulated ones, and set ones that vary with a free index


@dataclass(frozen=True, eq=False)
class Query:
    """`P(*)` has an ask for each remaining variable; `argmax P(*)` has one, whose targets are all of them."""

    text: str
    asks: tuple[Ask, ...]
    evidence: tuple[Condition, ...] = ()  # set conditions that hold for every ask
    argmax: bool = False
    filter: bool = False
    length: int | None = None  # of the sequence, if the model has one
    tables: tuple[tuple[int, int], ...] = ()  # (table set, table) pairs to read, in place of `asks`
    span: Span | None = None

    def under(self, conditions: tuple[Condition, ...]) -> "Query":
        """With more evidence. Variables that it sets are no longer asked about."""
        known = {condition.site for condition in (*self.evidence, *conditions)}
        asks = tuple(ask for ask in self.asks if len(self.asks) == 1 or not known.issuperset(ask.targets))
        return replace(self, asks=asks, evidence=(*self.evidence, *conditions))

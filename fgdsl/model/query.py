"""A compiled query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.errors import Span
from fgdsl.lazy import Computed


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


@dataclass(frozen=True, eq=False, repr=False)
class Marginals(Computed[Ask]):
    """An ask for the whole distribution of each of many sites, with no conditions of its own."""

    sites: Ints  # [ask, 2] instance and position

    def __len__(self) -> int:
        return len(self.sites)

    def item(self, place: int) -> Ask:
        return Ask((Site(*self.sites[place].tolist()),), (None,))


@dataclass(frozen=True, eq=False)
class Query:
    """`P(*)` has an ask for each remaining variable; `argmax P(*)` has one, whose targets are all of them."""

    text: str
    asks: Sequence[Ask]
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
        return replace(self, asks=packed(asks), evidence=(*self.evidence, *conditions))


def packed(asks: Sequence[Ask]) -> Sequence[Ask]:
    """As `Marginals`, if that is what they are."""
    if not asks or any(ask.conditions or ask.codes != (None,) for ask in asks):
        return asks
    return Marginals(np.array([ask.targets[0] for ask in asks]))

"""The factor graph: groups of like factors, the tables they use, and params."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.errors import Span
from fgdsl.model.families import Family, Formula, NoisyOr, Plain
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Label


@dataclass(frozen=True, order=True)
class Time:
    """The sequence's subscript in one use of a variable: `t + offset`, or if `absolute`, position `offset`."""

    offset: int
    absolute: bool = False

    def text(self, sequence: str) -> str:
        if self.absolute:
            return str(self.offset)
        return f"{sequence}{self.offset:+d}" if self.offset else sequence


@dataclass(frozen=True, eq=False)
class TableSet:
    """Tables of one shape and family, such as all the `pair[i, j]` of one statement."""

    names: Sequence[str]  # one for each table; a lazy sequence where there are many
    shape: tuple[int, ...]  # parents as written, then children
    children: int  # how many of the last axes are children; 0 for a potential
    family: Family
    span: Span | None = None  # the statement that gives the value, else the first that uses the tables

    @property
    def count(self) -> int:
        return len(self.names)

    @property
    def cells(self) -> int:
        """Of one table."""
        return math.prod(self.shape)

    @property
    def parents(self) -> int:
        return len(self.shape) - self.children

    @property
    def row_length(self) -> int:
        return math.prod(self.shape[self.parents :])


@dataclass(frozen=True, eq=False)
class FactorGroup:
    """Like factors. Each column of `scopes` holds instances of one variable.

    Where some time is relative, each factor stands at every t that keeps all its positions within the sequence
    and passes `when`. Otherwise it stands once, if the sequence reaches its absolute positions.
    """

    scopes: Ints  # [factor, axis] -> variable instance
    times: tuple[Time | None, ...]  # for each axis; None for a variable without the sequence
    table_set: int
    tables: Ints  # [factor] -> table of the set
    when: Callable[[Ints], Bools] | None = None  # the part of `where` that tests t
    span: Span | None = None

    def first_use(self, table: int) -> int | None:
        """The first factor here that uses this table."""
        distinct, firsts = self._first_uses
        place = min(int(np.searchsorted(distinct, table)), len(distinct) - 1)
        return int(firsts[place]) if distinct[place] == table else None

    @cached_property
    def _first_uses(self) -> tuple[Ints, Ints]:
        return np.unique(self.tables, return_index=True)


@dataclass(frozen=True, eq=False)
class Param:
    """Real numbers, which are θ[first], θ[first + 1], ... in row-major order."""

    name: str
    first: int
    labels: tuple[Sequence[Label], ...]  # for each subscript
    values: Floats  # NaN where still to be learned
    init: Floats | None = None  # the same shape
    l2: float | None = None  # None: the fit's
    span: Span | None = None


@dataclass(frozen=True, eq=False)
class Graph:
    schema: Schema  # with every alphabet known
    groups: tuple[FactorGroup, ...]
    table_sets: tuple[TableSet, ...]
    params: tuple[Param, ...] = ()
    warnings: tuple[str, ...] = ()

    @cached_property
    def theta(self) -> Floats:
        return np.concatenate([np.zeros(0), *(param.values.ravel() for param in self.params)])

    @cached_property
    def free_params(self) -> frozenset[str]:
        return frozenset(param.name for param in self.params if np.isnan(param.values).any())

    @cached_property
    def uses(self) -> tuple[list[FactorGroup], ...]:
        """For each table set, the groups that use it."""
        found: tuple[list[FactorGroup], ...] = tuple([] for _ in self.table_sets)
        for group in self.groups:
            found[group.table_set].append(group)
        return found

    @cached_property
    def has_free(self) -> bool:
        return any(map(self.is_free, self.table_sets))

    @property
    def is_directed(self) -> bool:
        return all(tables.children for tables in self.table_sets)

    def is_free(self, tables: TableSet) -> bool:
        match tables.family:
            case Plain(values=numbers) | NoisyOr(strengths=numbers):
                return numbers is None or bool(np.isnan(numbers).any())
            case Formula(params=params):
                return bool(params & self.free_params)
        return False

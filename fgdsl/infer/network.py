"""A factor graph as the engines see it: numbered variables, and factors that point into one vector of cells."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, joined

# The first two cells of every vector are constants. Their expected counts mean nothing.
ONE, ZERO = 0, 1
CONSTANT_LOGS = (0.0, -math.inf)


@dataclass(frozen=True)
class Schedule:
    """The positions of a sequence, counted from 1, at which a factor's latest variable can stand."""

    first: int = 1
    last: float = math.inf
    when: Callable[[Ints], Bools] | None = None  # tests position - shift
    shift: int = 0
    least_length: int = 1
    room: int = 0  # steps that must follow
    inverted: bool = False

    @property
    def depends_on_length(self) -> bool:
        return self.least_length > 1 or self.room > 0

    @property
    def is_one_position(self) -> bool:
        return self == Schedule(self.first, self.first)

    def holds(self, positions: Ints, lengths: Ints | int) -> Bools:
        found = positions >= self.first
        if self.last < math.inf:
            found &= positions <= self.last
        if self.depends_on_length:
            found &= np.maximum(positions + self.room, self.least_length) <= lengths
        if self.when:
            found[found] = self.when(positions[found] - self.shift)
        return ~found if self.inverted else found


ALWAYS = Schedule()


@dataclass(frozen=True, eq=False)
class Factors:
    """Factors of one shape. Each reads a row-major table that begins at its offset among the cells."""

    scopes: Ints  # [factor, axis] -> variable
    offsets: Ints  # [factor]
    shape: tuple[int, ...]
    children: int = 0  # if not 0, the table sums to 1 over this many last axes
    # Along a sequence, for each axis: how many steps back it looks, or -p for position p. Otherwise empty.
    lags: tuple[int, ...] = ()
    schedule: Schedule | None = None
    table_set: int = -1  # only before the layout, while `offsets` are still table numbers within this set

    def __len__(self) -> int:
        return len(self.offsets)

    @cached_property
    def strides(self) -> tuple[int, ...]:
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    def only(self, chosen: Bools | Ints | slice) -> "Factors":
        return replace(self, scopes=self.scopes[chosen], offsets=self.offsets[chosen])


@dataclass(frozen=True, eq=False)
class Network:
    """A temporal variable stands for one at each step. `unroll` makes a network without any."""

    sizes: Ints  # [variable] -> labels
    temporal: Bools  # [variable]
    groups: tuple[Factors, ...]  # none is empty
    base: Floats  # [cell]: its log where it is fixed, else any finite number
    order: Ints | None = None  # a good order of elimination, where the maker knows one

    @cached_property
    def degrees(self) -> Ints:
        members = joined(group.scopes.ravel() for group in self.groups)
        return np.bincount(members, minlength=len(self.sizes))

    @cached_property
    def ranks_in_kind(self) -> tuple[Ints, int]:
        """Each variable's place among the temporal ones or among the others, and how many are temporal."""
        temporal = self.temporal
        return np.where(temporal, np.cumsum(temporal), np.cumsum(~temporal)) - 1, int(temporal.sum())

    def with_groups(self, groups: Iterable[Factors]) -> "Network":
        return replace(self, groups=tuple(group for group in groups if len(group)))

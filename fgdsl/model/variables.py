"""Alphabets, indices and variables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fgdsl.errors import Span

Label = str | int | float
Role = Literal["observed", "hidden", "given"]


@dataclass(frozen=True, eq=False)
class Alphabet:
    """`name` is its key in the schema; one written in place is keyed `labels of VARIABLE`."""

    name: str
    labels: Sequence[Label]  # a `range` for `a..b`; empty while a `from data` alphabet waits for its data
    from_data: bool = False  # such labels match by exact text, also once they are known or saved with `match = exact`
    top: int | None = None
    other: Label | None = None
    span: Span | None = None

    @property
    def is_open(self) -> bool:
        return not self.labels


@dataclass(frozen=True)
class Index:
    name: str
    values: Sequence[Label]


@dataclass(frozen=True, eq=False)
class Variable:
    """A declared name. It has one *instance* for each value of its indices, numbered row-major from `first`.

    The sequence is not among the indices: an instance of a variable with a `time_axis` stands for all its steps.
    """

    name: str
    role: Role
    alphabet: str
    first: int
    indices: tuple[Index, ...] = ()
    time_axis: int | None = None  # where the sequence stands among the subscripts as written
    column: str | None = None  # may hold `{index}` fields
    span: Span | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(index.values) for index in self.indices)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def instances(self) -> slice:
        return slice(self.first, self.first + self.count)

    @property
    def is_temporal(self) -> bool:
        return self.time_axis is not None

    def subscripts(self, instance: int) -> list[Label]:
        found, rest = [], instance - self.first
        for index in reversed(self.indices):
            rest, place = divmod(rest, len(index.values))
            found.append(index.values[place])
        return found[::-1]

    def instance_name(self, instance: int, time: str | int | None = None) -> str:
        """`X`, `G[1,2]` or `S[t-1]`. Without `time`, the sequence's subscript is left out."""
        subscripts = self.subscripts(instance)
        if self.time_axis is not None and time is not None:
            subscripts.insert(self.time_axis, time)
        return subscripted(self.name, subscripts)


def subscripted(name: str, subscripts: Sequence[Label]) -> str:
    return f"{name}[{','.join(map(str, subscripts))}]" if subscripts else name

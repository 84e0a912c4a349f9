"""Shards, wherever they are, and what can be asked of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool(ABC, Generic[Item]):
    """Functions must be importable, and must give the same answer if they are called again."""

    @abstractmethod
    def derived(self, function: Callable[[Item], Result | None]) -> "Pool[Result]":
        """A pool of the function's results, each made when it is needed and where its shard is."""

    @abstractmethod
    def total(self, function: Callable[[Item], Result]) -> Result:
        """The sum of the function's results, always taken in the same order; None if no shard has rows."""


class Lazy(Generic[Item]):
    """A recipe for a shard, or None for one without rows. Only the recipe is ever pickled, so rows cannot travel."""

    def __init__(self, make: Callable[[], Item | None], keep: bool) -> None:
        self._make, self._keep = make, keep
        self._made: list[Item | None] = []

    def __call__(self) -> Item | None:
        if not self._keep:
            return self._make()
        self._made = self._made or [self._make()]
        return self._made[0]

    def then(self, function: Callable[[Item], Result | None]) -> "Lazy[Result]":
        return Lazy(partial(_applied, function, self), self._keep)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self._make, self._keep)


@dataclass(frozen=True, eq=False)
class LocalPool(Pool[Item]):
    """The shards of this process, one after another."""

    shards: Sequence[Lazy[Item]]

    def derived(self, function: Callable[[Item], Result | None]) -> "LocalPool[Result]":
        return LocalPool([shard.then(function) for shard in self.shards])

    def total(self, function: Callable[[Item], Result]) -> Result:
        return reduce(added, (_applied(function, shard) for shard in self.shards))  # type: ignore[return-value]


def added(left: Any, right: Any) -> Any:
    return right if left is None else left if right is None else add(left, right)


def _applied(function: Callable[[Item], Result | None], shard: Lazy[Item]) -> Result | None:
    item = shard()
    return None if item is None else function(item)

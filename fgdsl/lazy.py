"""Sequences that may be too long to spell out as Python objects."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


class Computed(Sequence[Item]):
    """Makes an item each time it is asked for."""

    @abstractmethod
    def item(self, place: int) -> Item: ...

    def __getitem__(self, place: Any) -> Any:
        chosen = range(len(self))[place]
        return list(map(self.item, chosen)) if isinstance(chosen, range) else self.item(chosen)

    def __iter__(self) -> Iterator[Item]:
        return map(self.item, range(len(self)))

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:3]))}{f', ... {len(self):,} in all' * (len(self) > 3)}]"

"""A table that is gone through twice: for its cells, and again for the user's own columns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fgdsl.data.cells import Batch, Groups, Table

if TYPE_CHECKING:
    import polars as pl


class Held:
    """Keeps what the first pass parsed, if that is at most `room` cells."""

    def __init__(self, table: Table, room: int) -> None:
        self._table, self._room, self._frames = table, room, list[Any]()
        self.origin, self.header, self.header_line = table.origin, table.header, table.header_line

    def batches(self, groups: Groups) -> Iterator[Batch]:
        for batch in self._table.batches(groups):
            self._room = -1 if batch.frame is None else self._room - len(batch.lines) * len(self.header)
            self._frames = [*self._frames, batch.frame] if self._room >= 0 else []
            yield batch

    def frames(self) -> "Iterator[pl.DataFrame]":
        return iter(self._frames) if self._frames else self._table.frames()

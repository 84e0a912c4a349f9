"""Decides which values of a saved model go into its .npz, and collects them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.formats.literals import array_text, table_text, value_text
from fgdsl.model.archive import Members, members
from fgdsl.model.families import NoisyOr, Plain, Sparse
from fgdsl.model.graph import Graph
from fgdsl.model.limits import SHOWN_CELLS
from fgdsl.model.lookup import table_axes, table_values
from fgdsl.syntax.spelling import quoted


@dataclass(eq=False)
class Shelf:
    graph: Graph
    file: str
    arrays: Members = field(default_factory=dict)
    _stored: set[int] = field(default_factory=set)

    def table_text(self, table_set: int, table: int) -> str:
        """The value of one table."""
        tables = self.graph.table_sets[table_set]
        if isinstance(tables.family, NoisyOr):
            strengths, leak = tables.family.strengths[table, :-1], float(tables.family.strengths[table, -1])
            listed = array_text(strengths) if len(strengths) else "0"
            return f"noisy_or({listed}, leak = {value_text(leak)})" if leak else f"noisy_or({listed})"
        if tables.cells > SHOWN_CELLS:
            return self.store_tables([table_set])
        return table_text(table_values(self.graph, tables, table), *table_axes(self.graph, table_set, table))

    def store_tables(self, table_sets: Sequence[int]) -> str:
        """The value of a statement that has all the tables of these sets."""
        for number in sorted(set(table_sets) - self._stored):
            tables = self.graph.table_sets[number]
            if isinstance(tables.family, Sparse):
                self.arrays |= members(tables.names, tables.shape, tables.family)
            else:
                assert isinstance(tables.family, Plain) and tables.family.values is not None
                values = np.broadcast_to(tables.family.values, (tables.count, *tables.shape))
                self.arrays |= members(tables.names, tables.shape, values)
            self._stored.add(number)
        return self._reference()

    def store_array(self, name: str, values: Floats) -> str | None:
        """The value of a large param or constant. None if it is small, or a table has taken its name."""
        if values.size <= SHOWN_CELLS or name in self.arrays or f"{name}#shape" in self.arrays:
            return None
        self.arrays |= members([name], values.shape, values[None])
        return self._reference()

    def _reference(self) -> str:
        return f"file({quoted(self.file)})"

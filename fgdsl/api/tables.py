"""A fitted graph's tables and params, by name."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from types import MappingProxyType

import numpy as np

from fgdsl.api.shown import ShownTable
from fgdsl.arrays import Floats, Ints, read_only
from fgdsl.errors import Error, did_you_mean
from fgdsl.learn.standard_errors import StandardErrors
from fgdsl.model.families import NoisyOr
from fgdsl.model.graph import Graph, Param
from fgdsl.model.lookup import table_axes, table_values
from fgdsl.results import Estimate, Table

FindErrors = Callable[[], StandardErrors | None]

_SHOWN = 20


class UnknownTable(Error, KeyError):
    """A `KeyError` too, so that `in` and `get` work."""


class Tables(Mapping[str, Table]):
    """A `Table` is made only when it is asked for. `before` is the graph as it was before fitting."""

    def __init__(self, graph: Graph, before: Graph, errors: FindErrors) -> None:
        self._graph, self._before, self._errors = graph, before, errors
        self._uses: dict[int, Ints] = {}
        self._places: dict[str, tuple[int, int]] = {}
        self._unlisted = self._all_places()

    def __len__(self) -> int:
        return sum(tables.count for tables in self._graph.table_sets)

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._all_places())

    def __getitem__(self, name: str) -> Table:
        while name not in self._places:
            found = next(self._unlisted, None)
            if found is None:
                raise UnknownTable(
                    f"there is no table {name} among {self!r}", hint=did_you_mean(str(name), islice(self, 1000))
                )
            self._places[found[0]] = found[1]
        return self.table(*self._places[name])

    def __repr__(self) -> str:
        return f"<{len(self):,} tables: {', '.join(islice(self, 10))}{', ...' * (len(self) > 10)}>"

    def _repr_html_(self) -> str:
        rest = f"<p>and {len(self) - _SHOWN:,} more tables</p>" if len(self) > _SHOWN else ""
        return "".join(self.table(*place)._repr_html_() for _, place in islice(self._all_places(), _SHOWN)) + rest

    def table(self, number: int, table: int) -> ShownTable:
        graph, tables = self._graph, self._graph.table_sets[number]
        if number not in self._uses:
            self._uses[number] = np.bincount(np.concatenate([group.tables for group in graph.uses[number]]))
        causes = tables.family.strengths[table] if isinstance(tables.family, NoisyOr) else None
        return ShownTable(
            tables.names[table],
            *table_axes(graph, number, table),
            tables.children,
            int(self._uses[number][table]),
            self._before.is_free(self._before.table_sets[number]),
            lambda codes: read_only(table_values(graph, tables, table, codes)),
            lambda: errors.of_table(number, table) if (errors := self._errors()) else None,
            None if causes is None else read_only(causes[:-1]),
            None if causes is None else float(causes[-1]),
        )

    def _all_places(self) -> Iterator[tuple[str, tuple[int, int]]]:
        for number, tables in enumerate(self._graph.table_sets):
            for table, name in enumerate(tables.names):
                yield name, (number, table)


def estimates(graph: Graph, before: Graph, errors: FindErrors) -> Mapping[str, Estimate]:
    def find(param: Param) -> Floats | None:
        return known.of_param(param) if (known := errors()) else None

    found = {
        param.name: Estimate(
            param.name, param.labels, read_only(param.values), param.name in before.free_params, partial(find, param)
        )
        for param in graph.params
    }
    return MappingProxyType(found)

"""The one vector that travels: the logs of the free cells on the way out, and their expected counts on the way back.

Each shard lays out its cells in its own way. Those of plain tables and small formulas have a place that all agree on.
Noisy-OR and wide formulas have cells for each row of the data, so their parameters travel instead, in *slots*.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Ints, joined, number_rows
from fgdsl.infer.layout import Layout, Region
from fgdsl.model.families import NoisyOr, Plain
from fgdsl.model.graph import Graph
from fgdsl.model.lookup import grid


class ParamSlots(NamedTuple):
    """Each has a place for every free param. The weights go out in the first."""

    gradient: slice
    curvature: slice
    even_curvature: slice  # of `Parameters.evened` counts


@dataclass(frozen=True, eq=False)
class Listed:
    """For each table set that is counted sparsely: [1 + axis, cell] the table and the codes, in sorted order."""

    cells: Mapping[int, Ints]

    @classmethod
    def of(cls, layout: Layout, table_sets: frozenset[int]) -> "Listed":
        return cls({r.table_set: _codes(r) for r in layout.regions if r.table_set in table_sets})

    def __add__(self, other: "Listed") -> "Listed":
        both = {number: np.concatenate([mine, other.cells[number]], 1) for number, mine in self.cells.items()}
        return Listed({number: codes[:, number_rows(codes, codes.shape[1])[0]] for number, codes in both.items()})


@dataclass(frozen=True, eq=False)
class Wire:
    regions: Mapping[int, Region]  # by table set
    gates: Mapping[int, slice]  # by table set: the entries of its free strengths
    params: ParamSlots | None  # if a formula is wide
    size: int

    @property
    def has_slots(self) -> bool:
        return bool(self.gates or self.params)

    def places(self, graph: Graph, layout: Layout) -> tuple[Ints, Ints]:
        """The cells of a shard that have a place here, and those places."""
        regions = [region for region in layout.regions if region.table_set in self.regions]
        cells = [np.arange(region.first, region.cells.stop) for region in regions]
        places = [_places(graph, region, self.regions[region.table_set]) for region in regions]
        return joined(cells), joined(places)


def sparsely_counted(graph: Graph, layout: Layout) -> frozenset[int]:
    listed = (region.table_set for region in layout.regions if not region.is_dense)
    return frozenset(number for number in listed if isinstance(graph.table_sets[number].family, Plain))


def lay_wire(graph: Graph, layout: Layout, listed: Listed) -> tuple[Wire, Layout, Ints]:
    """From the stand-in's layout: the wire, that layout with cells for all that travels, and which cells those are."""
    dense = {r.table_set: r for r in layout.regions if r.is_dense and graph.is_free(graph.table_sets[r.table_set])}
    cells = joined([np.arange(region.first, region.cells.stop) for region in dense.values()])
    size, regions = 0, {}

    def allocate(count: int) -> slice:
        nonlocal size
        return slice(size, size := size + count)

    for number, region in dense.items():
        regions[number] = replace(region, first=allocate(len(region.tables) * region.width).start, linear=None)
    for number, (tables, *chosen) in listed.cells.items():
        regions[number] = Region(number, allocate(len(tables)).start, tables.astype(np.int64), tuple(chosen), 1)
    strengths = {n: t.family.strengths for n, t in enumerate(graph.table_sets) if isinstance(t.family, NoisyOr)}
    gates = {n: allocate(2 * int(np.isnan(found).sum())) for n, found in strengths.items() if np.isnan(found).any()}
    is_wide = any(region.linear and region.table_set not in regions for region in layout.regions)
    params = ParamSlots(*(allocate(int(np.isnan(graph.theta).sum())) for _ in range(3))) if is_wide else None

    base, shift = layout.network.base, len(layout.network.base) - len(cells)
    longer = replace(layout.network, base=np.append(base, np.zeros(size - len(cells))))
    moved = {number: replace(regions[number], first=regions[number].first + shift) for number in listed.cells}
    layout = replace(layout, network=longer, regions=tuple(moved.get(r.table_set, r) for r in layout.regions))
    return Wire(regions, gates, params, size), layout, np.append(cells, np.arange(len(base), len(longer.base)))


def _places(graph: Graph, mine: Region, shared: Region) -> Ints:
    tables = graph.table_sets[mine.table_set]
    if mine.is_dense:
        return np.arange(shared.first, shared.cells.stop)
    if shared.is_dense:
        codes = np.broadcast_arrays(mine.tables[:, None], *grid(tables.shape, mine.chosen))
        return shared.first + np.ravel_multi_index(codes, (tables.count, *tables.shape)).ravel()
    both = np.concatenate([_codes(shared), _codes(mine)], 1)
    return shared.first + number_rows(both, both.shape[1])[1][len(shared.tables) :].astype(np.int64)


def _codes(region: Region) -> Ints:
    return np.array([region.tables, *region.chosen], np.int32)

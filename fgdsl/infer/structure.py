"""Packs a network without a sequence into the flat arrays that the junction-tree kernels read."""

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, joined, runs, starts_of
from fgdsl.infer.kernels.buckets import DROPPED, UNKNOWN, Structure, drop_barren
from fgdsl.infer.kernels.cliques import Cells
from fgdsl.infer.network import Network


class UsedTables:
    """The tables that some networks read, end to end."""

    def __init__(self, networks: list[Network]) -> None:
        groups = [group for network in networks for group in network.groups]
        offsets = joined([group.offsets for group in groups])
        self.offsets, examples = np.unique(offsets, return_index=True)
        self.sizes = np.repeat([group.cells for group in groups], [len(group) for group in groups])[examples].astype(
            int
        )
        self.starts = starts_of(self.sizes)
        self.cells = runs(self.offsets, self.sizes)

    def scaled(self, log_cells: Floats) -> Cells:
        """Each table divided by its largest cell."""
        logs = log_cells[self.cells]
        shifts = np.nan_to_num(np.maximum.reduceat(logs, self.starts[:-1]), neginf=0)
        logs -= np.repeat(shifts, self.sizes)
        floors = np.exp(np.minimum.reduceat(np.where(logs > -np.inf, logs, 0), self.starts[:-1]))
        return Cells(np.exp(logs), logs, floors, shifts)


def pack(network: Network, order: Ints, seen: Bools, kept: Bools, used: UsedTables | None = None) -> Structure:
    """Renumbers the variables by `order`. The tables of `kept` children are never dropped."""
    groups, count = network.groups, len(order)
    place = np.empty(count, np.int64)
    place[order] = np.arange(count)
    arities = np.repeat([len(group.shape) for group in groups], [len(group) for group in groups]).astype(np.int64)
    factors = np.repeat(np.arange(len(arities)), arities)
    variables = place[joined([group.scopes.ravel() for group in groups])]
    strides = joined([np.tile(group.strides, len(group)) for group in groups])
    is_child = joined([np.tile(np.arange(len(g.shape))[::-1] < g.children, len(g)) for g in groups])
    parent_factor = np.full(count, -1)
    parent_factor[variables[is_child > 0]] = factors[is_child > 0]
    parent_factor[kept[order]] = -1
    by_variable = np.argsort(factors * count + variables, kind="stable")
    tables = np.zeros_like(arities)
    if used:
        tables = np.searchsorted(used.offsets, joined([group.offsets for group in groups]))
    return Structure(
        network.sizes[order].astype(np.int64),
        np.where(seen[order], np.cumsum(seen[order]) - 1, -1),
        parent_factor,
        network.degrees[order],
        starts_of(arities),
        variables[by_variable],
        strides[by_variable],
        is_child[by_variable],
        used.starts[tables] if used else tables,
        tables,
    )


def without_barren(network: Network, needed: Bools) -> tuple[Network, Bools]:
    """Drops the conditional tables with no needed descendant. Also returns the variables that went with them."""
    count = len(network.sizes)
    leaves = (network.degrees == 1) & ~needed
    if not any(group.children and leaves[group.scopes[:, -1]].any() for group in network.groups):
        return network, np.zeros(count, np.bool_)
    structure = pack(network, np.arange(count), needed, needed)
    states, bases = np.full(count, UNKNOWN), np.zeros(len(structure.offsets), np.int64)
    drop_barren(structure, states, bases, np.empty(count, np.int64), np.empty(count, np.int64))
    alive = np.split(bases != DROPPED, starts_of([len(group) for group in network.groups])[1:-1])
    return network.with_groups(g.only(a) for g, a in zip(network.groups, alive, strict=True)), states == DROPPED

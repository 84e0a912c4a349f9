"""Packs a network's tables, and the order to draw them in, for the ancestral kernel."""

from collections.abc import Sequence

import numpy as np

from fgdsl.arrays import Floats, Ints, joined, number_rows, starts_of
from fgdsl.errors import Error
from fgdsl.infer.kernels.ancestral import DENSE, NOISY_OR, SPARSE, Orders, Tables, sort_parents_first
from fgdsl.infer.network import Factors, Network
from fgdsl.model.families import Formula, NoisyOr, Sparse
from fgdsl.model.graph import Graph, TableSet
from fgdsl.model.lookup import cell_values

_MOST_EXPANDED = 2**20


def is_wide(tables: TableSet) -> bool:
    """Whether this is a formula to evaluate row by row, not to spell out."""
    return isinstance(tables.family, Formula) and tables.parents > 0 and tables.count * tables.cells > _MOST_EXPANDED


def lags_of(network: Network, group: Factors) -> Ints:
    """[axis] as in `Factors`, with a variable that lacks the sequence at position 1."""
    return np.where(network.temporal[group.scopes[0]], group.lags or 0, -1)


def running_totals(rows: Floats) -> Floats:
    """They end in exactly 1, so that rounding never draws a cell of probability zero. NaN for a row of zeros."""
    totals = np.cumsum(rows, 1)
    with np.errstate(invalid="ignore"):
        return totals / totals[:, -1:]


def empty_row(tables: TableSet) -> Error:
    return Error(f"{tables.names[0]} is 0 for every label in one of its rows, so nothing can be drawn", tables.span)


def packed_tables(graph: Graph, network: Network, groups: Sequence[Factors]) -> Tables:
    store = _Store(graph)
    stored = {number: store.add(graph.table_sets[number]) for number in dict.fromkeys(g.table_set for g in groups)}
    kinds, places, spans = np.array([stored[group.table_set] for group in groups], np.int64).reshape(-1, 3).T
    counts, tables = [len(group) for group in groups], joined([group.offsets for group in groups])
    firsts = starts_of(np.repeat([len(group.shape) for group in groups], counts))
    variables = joined([group.scopes.ravel() for group in groups])
    return Tables(
        np.repeat(kinds, counts),
        np.repeat(places, counts) + np.repeat(spans, counts) * tables,
        tables,
        firsts,
        firsts[1:] - np.repeat([group.children for group in groups], counts).astype(np.int64),
        variables,
        joined([np.tile(lags_of(network, group), len(group)) for group in groups]),
        network.sizes[variables],
        np.concatenate([np.zeros(0), *store.numbers]),
        joined(store.listings),
    )


def drawing_orders(tables: Tables, groups: Sequence[Factors], longest: int) -> Orders:
    """Which table comes first may change along a sequence, so each pattern of standing factors is sorted alone."""
    positions = np.arange(1, longest + 1)
    standing = [group.schedule.holds(positions, longest) if group.schedule else positions == 1 for group in groups]
    # A numbered position is the current step there, and an earlier one everywhere else.
    numbered = np.where(np.isin(positions, -tables.lags), positions, 0)
    examples, patterns = number_rows([numbered, *(mask.view(np.int8) for mask in standing)], longest)
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    orders = [
        _parents_first(
            tables, np.flatnonzero(np.array([mask[example] for mask in standing], bool)[owners]), example + 1
        )
        for example in examples.tolist()
    ]
    return Orders(patterns.astype(np.int64), starts_of([len(order) for order in orders]), joined(orders))


def _parents_first(tables: Tables, factors: Ints, position: int) -> Ints:
    places = np.full(len(tables.kinds), -1)
    places[factors] = np.arange(len(factors))
    owners = np.repeat(np.arange(len(tables.kinds)), np.diff(tables.firsts))
    now = (places[owners] >= 0) & ((tables.lags == 0) | (tables.lags == -position))
    is_child = np.arange(len(owners)) >= tables.children[owners]
    makers = np.full(tables.variables.max(initial=0) + 1, -1)
    makers[tables.variables[now & is_child]] = places[owners[now & is_child]]
    edges = np.flatnonzero(now & ~is_child & (makers[tables.variables] >= 0))
    sources, targets = makers[tables.variables[edges]], places[owners[edges]]
    firsts, order = starts_of(np.bincount(sources, minlength=len(factors))), np.zeros(len(factors), np.int64)
    waiting = np.bincount(targets, minlength=len(factors))
    sort_parents_first.sized(len(factors) + len(edges))(firsts, targets[np.argsort(sources)], waiting, order)
    return factors[order]


class _Store:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._numbers, self._listings = graph, 0, 0
        self.numbers: list[Floats] = []
        self.listings: list[Ints] = []

    def add(self, tables: TableSet) -> tuple[int, int, int]:
        """The set's kind, its place, and how far apart its tables are."""
        if isinstance(tables.family, Sparse):
            return SPARSE, self._add_listing(tables.family, tables.row_length), 0
        if isinstance(tables.family, NoisyOr):
            return NOISY_OR, self._add_numbers(1 - tables.family.strengths), len(tables.shape)
        values = cell_values(self._graph, tables, np.arange(tables.count), [None] * len(tables.shape))
        totals = running_totals(values.reshape(-1, tables.row_length))
        if np.isnan(totals[:, -1]).any():
            raise empty_row(tables)
        return DENSE, self._add_numbers(totals), tables.cells

    def _add_numbers(self, numbers: Floats) -> int:
        self.numbers.append(numbers.ravel())
        self._numbers += numbers.size
        return self._numbers - numbers.size

    def _add_listing(self, sparse: Sparse, width: int) -> int:
        rows, labels = sparse.cells
        listed = np.bincount(rows, minlength=len(sparse.rest))
        firsts, totals = starts_of(listed), np.append(0, np.cumsum(sparse.values))
        masses = totals[firsts[1:]] - totals[firsts[:-1]] + sparse.rest * (width - listed)
        place = self._add_numbers((totals[1:] - totals[firsts[rows]]) / masses[rows])
        gaps = labels - (np.arange(len(rows)) - firsts[rows])
        listing = joined([np.array([len(listed), len(rows), place]), sparse.rows.ravel(), firsts, labels, gaps])
        self.listings.append(listing)
        self._listings += len(listing)
        return self._listings - len(listing)

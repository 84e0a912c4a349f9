"""Draws each variable of a network from its table, parents first."""

from typing import NamedTuple

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import Kernel, helper

DENSE, SPARSE, NOISY_OR = 0, 1, 2
_SHORT_ROW = 8  # counting is quicker than bisection up to here


class Tables(NamedTuple):
    """What a factor's `place` points at depends on its kind.

    DENSE: its first row in `numbers`, as running totals that end in 1.
    NOISY_OR: in `numbers`, the chance that each parent stays quiet, then that the leak does.
    SPARSE: in `listings`, a header (see `_draw_listed`); `tables` says which table of the set.
    """

    kinds: Ints  # [factor]
    places: Ints
    tables: Ints
    firsts: Ints  # [factor + 1] -> axis
    children: Ints  # [factor] -> the axis of its first child
    variables: Ints  # [axis]
    lags: Ints  # [axis] steps back, or -p for position p
    sizes: Ints  # [axis]
    numbers: Floats
    listings: Ints


class Orders(NamedTuple):
    """The factors that stand at each position, parents first. Positions with the same ones share a pattern."""

    patterns: Ints  # [position - 1]
    firsts: Ints  # [pattern + 1] -> place in `factors`
    factors: Ints


@Kernel
def sort_parents_first(firsts: Ints, followers: Ints, waiting: Ints, order: Ints) -> None:
    """Node n comes before `followers[firsts[n] : firsts[n + 1]]`. `waiting` counts what each node must follow."""
    count = 0
    for node in range(len(order)):
        if waiting[node] == 0:
            order[count] = node
            count += 1
    for place in range(len(order)):
        for edge in range(firsts[order[place]], firsts[order[place] + 1]):
            waiting[followers[edge]] -= 1
            if waiting[followers[edge]] == 0:
                order[count] = followers[edge]
                count += 1


@Kernel
def draw_ancestrally(
    tables: Tables,
    orders: Orders,
    starts: Ints,
    lengths: Ints,
    window: tuple[int, int],
    uniforms: Floats,
    codes: Ints,
    rows: Ints,
) -> None:
    """Fills [variable, step] `codes` at a window of positions, counted from 0. Cases come longest first.

    A variable without the sequence is kept at its case's first step. `rows` is scratch, one for each case.
    """
    cases = len(lengths)
    for position in range(window[0], window[1]):
        while lengths[cases - 1] <= position:
            cases -= 1
        pattern = orders.patterns[position]
        for place in range(orders.firsts[pattern], orders.firsts[pattern + 1]):
            factor = orders.factors[place]
            child, width = tables.children[factor], 1
            for axis in range(child, tables.firsts[factor + 1]):
                width *= tables.sizes[axis]
            lots = uniforms[tables.variables[child]]
            if tables.kinds[factor] == DENSE:
                _draw_dense(tables, factor, width, position, starts, cases, lots, codes, rows)
            else:
                for case in range(cases):
                    first, lot = starts[case], lots[starts[case] + position]
                    if tables.kinds[factor] == SPARSE:
                        rows[case] = _draw_listed(tables, factor, width, position, first, lot, codes)
                    else:
                        rows[case] = lot >= _chance_of_off(tables, factor, position, first, codes)
            for axis in range(tables.firsts[factor + 1] - 1, child, -1):
                for case in range(cases):
                    codes[tables.variables[axis], starts[case] + position] = rows[case] % tables.sizes[axis]
                    rows[case] //= tables.sizes[axis]
            drawn = codes[tables.variables[child]]
            for case in range(cases):
                drawn[starts[case] + position] = rows[case]


@helper
def _seen_from(position: int, lag: int) -> int:
    return position - lag if lag >= 0 else -lag - 1


@helper
def _draw_dense(
    tables: Tables,
    factor: int,
    width: int,
    position: int,
    starts: Ints,
    cases: int,
    lots: Floats,
    codes: Ints,
    rows: Ints,
) -> None:
    for case in range(cases):
        rows[case] = 0
    for axis in range(tables.firsts[factor], tables.children[factor]):
        parent, at, size = codes[tables.variables[axis]], _seen_from(position, tables.lags[axis]), tables.sizes[axis]
        for case in range(cases):
            rows[case] = rows[case] * size + parent[starts[case] + at]
    totals, place = tables.numbers, tables.places[factor]
    for case in range(cases):
        first, lot, code = place + rows[case] * width, lots[starts[case] + position], 0
        if width <= _SHORT_ROW:
            for cell in range(first, first + width - 1):
                code += totals[cell] <= lot
        else:
            code = _first_above(totals, first, first + width, lot) - first
        rows[case] = code


@helper
def _first_above(values: Floats | Ints, low: int, high: int, bound: float) -> int:
    while low < high:
        middle = (low + high) // 2
        if values[middle] <= bound:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _chance_of_off(tables: Tables, factor: int, position: int, first: int, codes: Ints) -> float:
    quiet = tables.places[factor] - tables.firsts[factor]
    chance = tables.numbers[quiet + tables.children[factor]]
    for axis in range(tables.firsts[factor], tables.children[factor]):
        if codes[tables.variables[axis], first + _seen_from(position, tables.lags[axis])]:
            chance *= tables.numbers[quiet + axis]
    return chance


@helper
def _draw_listed(tables: Tables, factor: int, width: int, position: int, first: int, lot: float, codes: Ints) -> int:
    """The header says how many rows are listed, how many cells, and where the cells' running totals are in `numbers`.

    After it come `Sparse.rows`, each row's first cell, each cell's code, and how many unlisted codes precede it.
    """
    listings, header = tables.listings, tables.places[factor]
    rows, cells, totals, keys = listings[header], listings[header + 1], listings[header + 2], header + 3
    low, high, key = 0, rows, tables.tables[factor]
    for axis in range(tables.firsts[factor], tables.children[factor] + 1):
        low = _first_above(listings, keys + low, keys + high, key - 1) - keys
        high = _first_above(listings, keys + low, keys + high, key) - keys
        key = codes[tables.variables[axis], first + _seen_from(position, tables.lags[axis])]
        keys += rows
    if low == high:
        return int(lot * width)
    low, high, labels = listings[keys + low], listings[keys + low + 1], keys + rows + 1
    cell = _first_above(tables.numbers, totals + low, totals + high, lot) - totals
    if cell < high:
        return listings[labels + cell]
    listed, unlisted = tables.numbers[totals + high - 1] if high > low else 0.0, width - (high - low)
    rank, gaps = min(int((lot - listed) / (1 - listed) * unlisted), unlisted - 1), labels + cells
    return rank + _first_above(listings, gaps + low, gaps + high, rank) - gaps - low

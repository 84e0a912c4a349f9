"""Finds an order of elimination, and what it costs."""

import heapq
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fgdsl.arrays import Bools, Ints
from fgdsl.infer.network import Network

HOPELESS = 1e13  # cells; counting stops here
_MOST_GREEDY = 20_000  # variables
_MOST_UNPROBED = 2000  # variables
_WIDEST_PROBED = 64  # neighbours
_WIDEST_SCORED = 48  # neighbours; a clique past this is hopeless, whatever its fill
_CELLS_PER_GREEDY_STEP = 50_000  # inference does this many cells while the search places five variables
_MOST_ATTEMPTS = 24


@dataclass(frozen=True, eq=False)
class Elimination:
    order: Ints
    cells: float  # of all cliques; HOPELESS or more means at least that
    largest: float


def links(network: Network, among: Bools) -> Ints:
    """[2, link]: the pairs of these variables that share a factor, perhaps repeated."""
    found = [np.zeros((2, 0), np.int64)]
    for group in network.groups:
        inside = among[group.scopes]
        for left, right in combinations(np.flatnonzero(inside.any(0)).tolist(), 2):
            found.append(group.scopes[inside[:, left] & inside[:, right]][:, [left, right]].T)
    return np.concatenate(found, 1)


def adjacency(pairs: Ints, count: int) -> Any:
    from scipy.sparse import csr_array

    both = np.concatenate([pairs, pairs[::-1]], 1).astype(np.int32)
    return csr_array((np.ones(both.shape[1], np.bool_), (both[0], both[1])), (count, count))


def best_elimination(sizes: Ints, pairs: Ints, variables: Ints, late: Bools, passes: float) -> Elimination:
    """Searches for as long as that is cheap beside `passes` passes of inference. `late` variables go last."""
    best = Elimination(variables, math.inf, math.inf)
    only_banded = len(variables) > _MOST_GREEDY or (len(variables) > _MOST_UNPROBED and _is_too_wide(pairs, variables))
    for attempt in range(_MOST_ATTEMPTS):
        if attempt == 1 or only_banded:
            order = _banded(pairs, variables, late)
        else:
            order = _greedy(sizes, pairs, variables, late, attempt, min(best.cells, HOPELESS))
        best = min(best, cost_of(sizes, pairs, order, min(best.cells, HOPELESS)), key=lambda found: found.cells)
        goes_on = is_worth_searching(best.cells * passes, (attempt + 1) * len(variables))
        if only_banded or not goes_on or (attempt and best.cells > HOPELESS / 100):
            break
    return best


def is_worth_searching(cells: float, placed: int) -> bool:
    """Whether inference on this many cells outweighs a search that has placed this many variables."""
    return cells > placed * _CELLS_PER_GREEDY_STEP


def cost_of(sizes: Ints, pairs: Ints, order: Ints, cap: float = HOPELESS, first: int | None = None) -> Elimination:
    """Of eliminating the variables in `order`, all others being known. With `first`, scaled up from that many."""
    place = np.full(len(sizes), -1)
    place[order] = np.arange(len(order))
    earlier, later = np.sort(place[pairs], 0)
    by_earlier = np.flatnonzero(earlier >= 0)[np.argsort(earlier[earlier >= 0], kind="stable")]
    counted = min(first or len(order), len(order))
    firsts = np.searchsorted(earlier[by_earlier], np.arange(counted + 1)).tolist()
    neighbours, labels = later[by_earlier][: firsts[-1]].tolist(), sizes[order].tolist()
    inherited: dict[int, set[int]] = {}
    cells = largest = 0
    for variable in range(counted):
        scope = inherited.pop(variable, set())
        scope.update(neighbours[firsts[variable] : firsts[variable + 1]])
        volume = min(labels[variable] * math.prod([labels[other] for other in scope]), 10**300)
        cells, largest = cells + volume, max(largest, volume)
        if cells > cap:
            return Elimination(order, float(cells), float(largest))
        if len(scope) > 1:
            parent = min(scope)
            inherited.setdefault(parent, set()).update(scope - {parent})
    return Elimination(order, cells * len(order) / max(counted, 1), float(largest))


def _banded(pairs: Ints, variables: Ints, late: Bools) -> Ints:
    """Sweeps the graph from one end: perfect for trees, and better than any greedy rule on grids."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    order = reverse_cuthill_mckee(adjacency(pairs, len(late)), symmetric_mode=True).astype(np.int64)
    order = order[np.isin(order, variables)]
    return order[np.argsort(late[order], kind="stable")]


def _neighbours(pairs: Ints, variables: Ints) -> dict[int, set[int]]:
    near: dict[int, set[int]] = {variable: set() for variable in variables.tolist()}
    for left, right in zip(*pairs.tolist(), strict=True):
        near[left].add(right)
        near[right].add(left)
    return near


def _is_too_wide(pairs: Ints, variables: Ints) -> bool:
    """Whether taking the fewest neighbours first, which is quick, meets a clique that no better rule could save."""
    near = _neighbours(pairs, variables)
    heap = sorted((len(around), variable) for variable, around in near.items())
    while heap:
        degree, variable = heapq.heappop(heap)
        if variable in near and degree != len(near[variable]):
            heapq.heappush(heap, (len(near[variable]), variable))
        elif variable in near:
            if degree > _WIDEST_PROBED:
                return True
            for one in (around := near.pop(variable)):
                before = len(near[one])
                near[one] |= around
                near[one] -= {one, variable}
                if len(near[one]) < before:
                    heapq.heappush(heap, (before - 1, one))
    return False


def _greedy(sizes: Ints, pairs: Ints, variables: Ints, late: Bools, attempt: int, cap: float) -> Ints:
    """Takes next the variable that adds the least fill, weighed by labels on even attempts. Later ones add noise."""
    near = _neighbours(pairs, variables)
    labels, stages, noise = sizes.tolist(), late.tolist(), random.Random(attempt)
    weighed = attempt % 2 == 0 and len({labels[variable] for variable in near}) > 1

    def score(variable: int) -> tuple[bool, float, float, int]:
        around = near[variable]
        if len(around) > _WIDEST_SCORED:
            return stages[variable], math.inf, len(around), variable
        if weighed:
            fill = sum([labels[one] * (sum([labels[x] for x in around - near[one]]) - labels[one]) for one in around])
        else:
            fill = sum([len(around - near[one]) - 1 for one in around])
        volume = math.prod([labels[one] for one in around], start=labels[variable])
        return stages[variable], fill * (noise.uniform(1, 1.5) if attempt > 3 else 1), volume, variable

    scores = {variable: score(variable) for variable in near}
    heap, order, cells = sorted(scores.values()), [], 0.0
    while heap and cells <= cap:
        entry = heapq.heappop(heap)
        if scores.get(entry[-1]) != entry:
            continue
        order.append(entry[-1])
        del scores[entry[-1]]
        cells += min(entry[2], HOPELESS) if entry[1] < math.inf else 2.0 ** min(entry[2], 64)
        for changed in _eliminate(near, entry[-1]):
            scores[changed] = score(changed)
            heapq.heappush(heap, scores[changed])
    return np.array([*order, *sorted(scores, key=stages.__getitem__)], np.int64)


def _eliminate(near: dict[int, set[int]], variable: int) -> Iterator[int]:
    """Joins its neighbours, and yields the variables whose fill may have changed."""
    around = near.pop(variable)
    changed = set(around)
    for one in around:
        near[one].discard(variable)
    for one in around:
        for other in around - near[one] - {one}:
            changed |= near[one] & near[other]
            near[one].add(other)
            near[other].add(one)
    yield from sorted(changed)

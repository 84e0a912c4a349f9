"""Recognises potentials that can be counted: their graph is chordal, with each maximal clique inside one factor."""

import heapq
from itertools import chain

from fgdsl.infer.network import Network


def conditioning_axes(network: Network) -> list[tuple[int, ...]] | None:
    """For each factor, group after group: the axes that earlier factors cover, going out from the first variable.

    This is Tarjan and Yannakakis's maximum cardinality search. None if the graph is not decomposable.
    """
    scopes = list(chain.from_iterable(group.scopes.tolist() for group in network.groups))
    touching: list[list[int]] = [[] for _ in network.sizes]
    for factor, scope in enumerate(scopes):
        for variable in scope:
            touching[variable].append(factor)
    covered_by: dict[int, tuple[int, int]] = {}  # variable -> (when, factor)
    found: dict[int, tuple[int, ...]] = {}
    overlaps = [0] * len(scopes)
    for factors in touching:
        waiting = [(0, factor) for factor in factors[:1]]
        while waiting:
            factor = heapq.heappop(waiting)[1]
            if factor in found:
                continue
            scope = scopes[factor]
            found[factor] = tuple(axis for axis, variable in enumerate(scope) if variable in covered_by)
            shared = {scope[axis] for axis in found[factor]}
            if shared and not shared <= set(scopes[max(covered_by[variable] for variable in shared)[1]]):
                return None
            for variable in set(scope) - shared:
                covered_by[variable] = len(found), factor
                for other in touching[variable]:
                    overlaps[other] += 1
                    heapq.heappush(waiting, (-overlaps[other], other))
    return [found[factor] for factor in range(len(scopes))]

"""Splits a network into pieces that the known variables make independent, and merges rows that agree on a piece."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, number_rows, run_starts, sums_by
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network
from fgdsl.infer.ordering import links

_MANY_KEYS = 2**20
_MOST_PIECES = 64  # more would cost more in Python than they save, so they stay together


def pieces(network: Network, evidence: Evidence, unknown: Bools) -> Iterator[tuple[Network, Evidence]]:
    """Each piece has its own numbering, and only factors with an unknown variable."""
    labels = np.where(unknown, components(links(network, unknown), len(unknown)), -1)
    names = np.unique(labels[unknown])
    if len(names) > _MOST_PIECES:
        labels, names = np.where(unknown, 0, -1), np.zeros(1, np.int64)
    owners = [labels[group.scopes].max(1) for group in network.groups]
    for name in names:
        groups = [g.only(owner == name) for g, owner in zip(network.groups, owners, strict=True) if name in owner]
        yield restricted(network.with_groups(groups), evidence, labels == name)


def components(pairs: Ints, count: int) -> Ints:
    """For each node, the lowest node that it is linked to. SciPy's would add its import time to small jobs."""
    labels = np.arange(count)
    while (ends := labels[pairs]).size and (ends[0] != ends[1]).any():
        np.minimum.at(labels, ends.max(0), ends.min(0))
        while ((jumped := labels[labels]) != labels).any():
            labels = jumped
    return labels


def restricted(network: Network, evidence: Evidence, also: Bools) -> tuple[Network, Evidence]:
    """Keeps the variables that the factors mention, and these."""
    kept = also | (network.degrees > 0)
    numbers = np.cumsum(kept) - 1
    groups = tuple(replace(group, scopes=numbers[group.scopes]) for group in network.groups)
    smaller = Network(network.sizes[kept], network.temporal[kept], groups, network.base)
    return smaller, replace(evidence, block=evidence.block[kept], column=evidence.column[kept])


def merged(network: Network, evidence: Evidence) -> Evidence:
    """Equal cases become one, with their weights added. Sequences merge only if nothing is known of them."""
    seen = np.flatnonzero(evidence.seen)
    if evidence.starts is None:
        codes, weights = _distinct_rows(evidence.take(seen), network.sizes[seen].tolist(), evidence.weights)
        return Evidence.of(len(network.sizes), seen, codes, weights)
    if len(seen):
        return evidence
    examples, places = number_rows([evidence.lengths], evidence.cases)
    return replace(evidence.only(examples), weights=sums_by(places, evidence.weights))


def _distinct_rows(codes: Ints, sizes: list[int], weights: Floats) -> tuple[Ints, Floats]:
    if math.prod(size + 1 for size in sizes) >= 2**63 or weights.min() != weights.max() or len(sizes) > 8:
        examples, places = number_rows(codes, len(weights))
        return codes[:, examples], sums_by(places, weights)
    # Sorting bare keys is several times faster than finding where each row went.
    keys: Any = np.zeros(len(weights), np.uint32 if math.prod(size + 1 for size in sizes) < 2**32 else np.uint64)
    for column, size in zip(codes, sizes, strict=True):
        keys *= size + 1
        np.add(keys, column + 1, out=keys, casting="unsafe", dtype=keys.dtype)
    keys = _sorted(keys)
    firsts = run_starts([keys])
    keys, distinct = keys[firsts], np.empty((len(sizes), len(firsts)), codes.dtype)
    for place in reversed(range(len(sizes))):
        keys, distinct[place] = np.divmod(keys, sizes[place] + 1)
    distinct -= 1
    return distinct, np.diff(firsts, append=len(weights)) * weights[0]


def _sorted(keys: Any) -> Any:
    if len(keys) < _MANY_KEYS:
        return np.sort(keys)
    import polars as pl

    return pl.Series(keys).sort().to_numpy()  # on all cores

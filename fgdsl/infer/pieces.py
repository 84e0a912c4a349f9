"""Splits a network into pieces that the known variables make independent."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fgdsl.arrays import Bools, Ints
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network
from fgdsl.infer.ordering import links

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

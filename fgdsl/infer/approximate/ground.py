"""Some cases as one graph over the cells that they lack, with like factors side by side."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Bools, Ints, number_rows, starts_of
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.pieces import components

_BUNDLE_CELLS = 2**17  # of all the tables of a bundle, to stay in cache


@dataclass(frozen=True, eq=False)
class Bundle:
    """Factors whose unknown axes have one shape. The factor is the last axis of every array."""

    cells: Ints  # [*shape, factor]; the last axis has length 1 if all read the same table
    nodes: Ints  # [axis, factor]
    cases: Ints  # [factor]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape[:-1]


class Ground:
    """A *node* is one of `variables` in one case, case after case. Its labels have consecutive *slots*."""

    def __init__(self, network: Network, evidence: Evidence, also: Bools) -> None:
        self.cases = evidence.cases
        self.variables = np.flatnonzero(~evidence.complete | also)
        self.codes = evidence.take(self.variables).T.ravel()  # [node]; negative where unknown
        self.sizes = np.tile(network.sizes[self.variables], self.cases)
        self.first_slots = starts_of(self.sizes)
        numbers = np.zeros(len(network.sizes), np.int64)
        numbers[self.variables] = np.arange(len(self.variables))
        by_shape: dict[tuple[int, ...], list[Bundle]] = {}
        for group in network.groups:
            for bundle in _sliced(group, evidence, numbers, len(self.variables)):
                by_shape.setdefault(bundle.shape, []).append(bundle)
        self.bundles = [piece for shape in sorted(by_shape) for piece in _evened(by_shape[shape])]

    def is_forest(self) -> bool:
        joining = [bundle.nodes for bundle in self.bundles if len(bundle.nodes) > 1]
        links = sum(nodes[1:].size for nodes in joining)
        if not 0 < links < len(self.sizes):
            return not links
        pairs = np.concatenate([np.array([nodes[:-1].ravel(), nodes[1:].ravel()]) for nodes in joining], 1)
        return len(np.unique(components(pairs, len(self.sizes)))) == len(self.sizes) - links


def _sliced(group: Factors, evidence: Evidence, numbers: Ints, nodes_per_case: int) -> Iterator[Bundle]:
    codes = np.array([evidence.take(variables).ravel() for variables in group.scopes.T])
    offsets = np.repeat(group.offsets, evidence.cases) + np.array(group.strides) @ np.maximum(codes, 0)
    lacking = codes < 0
    examples, kinds = number_rows(lacking.view(np.int8), len(offsets))
    by_kind = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
    for example, mine in zip(examples, by_kind, strict=True):
        axes, (factors, cases) = np.flatnonzero(lacking[:, example]), np.divmod(mine, evidence.cases)
        within = sum(np.ix_(*(np.arange(group.shape[a]) * group.strides[a] for a in axes)), np.zeros((), np.int64))
        firsts = offsets[mine]
        firsts = firsts[:1] if (firsts == firsts[0]).all() else firsts
        yield Bundle(
            within[..., None] + firsts, numbers[group.scopes.T[axes][:, factors]] + cases * nodes_per_case, cases
        )


def _evened(bundles: list[Bundle]) -> Iterator[Bundle]:
    """Joins the small ones, and splits the large."""
    shape = bundles[0].shape
    most = max(_BUNDLE_CELLS // math.prod(shape), 1)
    small = [bundle for bundle in bundles if 16 * len(bundle.cases) < most]
    large = [bundle for bundle in bundles if 16 * len(bundle.cases) >= most]
    if len(small) > 1:
        cells = np.concatenate([np.broadcast_to(one.cells, (*shape, len(one.cases))) for one in small], -1)
        nodes, cases = np.concatenate([one.nodes for one in small], 1), np.concatenate([one.cases for one in small])
        small = [Bundle(cells, nodes, cases)]
    for bundle in (*small, *large):
        for first in range(0, len(bundle.cases), most):
            mine = slice(first, first + most)
            cells = bundle.cells if bundle.cells.shape[-1] == 1 else np.ascontiguousarray(bundle.cells[..., mine])
            yield Bundle(cells, bundle.nodes[:, mine], bundle.cases[mine])

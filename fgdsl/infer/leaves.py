"""Sums out the variables that touch one factor only.

Such a leaf gets one more label, which stands for an empty cell and whose value is the sum of the others.
Then it is always known, and what is left may be a plain mixture or chain.
"""

from dataclasses import replace

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, code_type, starts_of
from fgdsl.infer.engine import Cost, Decoder, Part, Posterior
from fgdsl.infer.evidence import Block, Evidence
from fgdsl.infer.network import ALWAYS, ZERO, Factors, Network


def find_leaves(network: Network, candidates: Bools) -> Bools:
    """At most one of each factor, and only where the factor stands once for each time the variable does."""
    leaves = np.zeros(len(candidates), np.bool_)
    for group in network.groups:
        if group.schedule in (None, ALWAYS):
            lone = (candidates & (network.degrees == 1) & (network.temporal == bool(group.schedule)))[group.scopes]
            lone &= np.array(group.lags or [0]) == 0
            last = lone.shape[1] - 1 - lone[:, ::-1].argmax(1)
            leaves[group.scopes[np.arange(len(group)), last][lone.any(1)]] = True
    return leaves


class SummedLeaves:
    """With `prune`, an empty child adds nothing to its table's counts; EM reaches the same fit sooner."""

    def __init__(self, network: Network, evidence: Evidence, leaves: Bools, prune: bool) -> None:
        self._first = len(network.base)
        groups, sources, lengths, spreads = [], [], [], []
        cells = self._first
        for whole in network.groups:
            groups.append(whole.only(leaves[whole.scopes].sum(1) == 0))
            for axis in np.flatnonzero(leaves[whole.scopes].any(0)).tolist():
                group, source = _widened(whole.only(leaves[whole.scopes[:, axis]]), axis, cells)
                groups.append(group)
                cells += source.size
                sources.append(source.ravel())
                lengths.append(np.full(len(source), group.shape[-1]))
                spreads.append(
                    np.full(len(source), not (prune and whole.children == 1 and axis == len(whole.shape) - 1))
                )
                evidence = _completed(evidence, group)
        self._sources, self._lengths, self._spreads = map(np.concatenate, (sources, lengths, spreads))
        self._starts = starts_of(self._lengths)
        self.network = replace(network, sizes=network.sizes + leaves, base=self.extended(network.base)).with_groups(
            groups
        )
        self.evidence = evidence

    def extended(self, log_cells: Floats) -> Floats:
        logs = log_cells[self._sources]
        logs[self._starts[1:] - 1] = np.logaddexp.reduceat(logs, self._starts[:-1])
        return np.concatenate([log_cells, logs])

    def fold(self, extended: Floats, found: Floats, counts: Floats) -> None:
        """Adds counts over the extended cells to counts over the plain ones."""
        counts += found[: self._first]
        logs, mine, ends = extended[self._first :], found[self._first :], self._starts[1:] - 1
        if self._spreads.any():
            shares = np.exp(logs - np.repeat(np.nan_to_num(logs[ends], neginf=0), self._lengths))
            mine = mine + shares * np.repeat(mine[ends] * self._spreads, self._lengths)
        np.add.at(counts, self._sources, mine)


class LeafPart:
    def __init__(self, leaves: SummedLeaves, parts: list[Part]) -> None:
        self._leaves, self._parts = leaves, parts
        self.cost = Cost.of(part.cost for part in parts)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        extended = self._leaves.extended(log_cells)
        found = np.zeros(len(extended))
        log_z = sum(part.add(extended, found) for part in self._parts)
        self._leaves.fold(extended, found, counts)
        return log_z


class LeafDecoder:
    def __init__(self, leaves: SummedLeaves, decoder: Decoder) -> None:
        self._leaves, self._decoder, self.cost = leaves, decoder, decoder.cost

    def marginals(self, log_cells: Floats) -> Posterior:
        return self._decoder.marginals(self._leaves.extended(log_cells))

    def best(self, log_cells: Floats) -> Posterior:
        return self._decoder.best(self._leaves.extended(log_cells))


def _widened(group: Factors, axis: int, first: int) -> tuple[Factors, Ints]:
    """The factors with the leaf's axis last and one longer, and the plain cell behind each [row, label]."""
    offsets, tables = np.unique(group.offsets, return_inverse=True)
    within = np.moveaxis(np.arange(group.cells).reshape(group.shape), axis, -1).reshape(-1, group.shape[axis])
    sources = np.pad(
        (offsets[:, None, None] + within).reshape(-1, group.shape[axis]), ((0, 0), (0, 1)), constant_values=ZERO
    )
    axes = [*range(axis), *range(axis + 1, len(group.shape)), axis]
    shape = (*(group.shape[other] for other in axes[:-1]), group.shape[axis] + 1)
    lags = tuple(group.lags[other] for other in axes) if group.lags else ()
    offsets = first + tables * (sources.size // len(offsets))
    return Factors(group.scopes[:, axes], offsets, shape, 0, lags, group.schedule), sources


def _completed(evidence: Evidence, group: Factors) -> Evidence:
    leaves, empty, temporal = group.scopes[:, -1], group.shape[-1] - 1, bool(group.schedule)
    codes = evidence.take(leaves, temporal=temporal).astype(code_type(empty))
    codes[codes < 0] = empty
    return evidence.with_block(leaves, Block(codes, temporal))

"""Pseudo-likelihood of a densely linked pairwise model, as matrix products.

A row is a vector of indicators, and the scores of all its variables' labels are that vector times one matrix.
First labels are left out of both, since the rest determine them.
"""

from collections.abc import Iterator

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, sums_by
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network

_PRODUCTS_PER_LOOKUP = 40  # a multiply-add in a matrix product is this much cheaper than reading a cell
_MOST_LABELS = 4000
_BLOCK = 2**15  # scores at a time, to stay in cache
_NOTHING = -1e4  # its exp is exactly 0, and it can be subtracted from itself


class Pairwise:
    """A label's number is code · variables + variable; one more number stands for a constant 1."""

    @staticmethod
    def suits(network: Network) -> bool:
        labels = len(network.sizes) * int(network.sizes.max())
        lookups = sum(len(group) * sum(group.shape) for group in network.groups)
        small = network.sizes.max() > 1 and labels <= _MOST_LABELS and labels**2 <= _PRODUCTS_PER_LOOKUP * lookups
        return bool(small) and all(len(group.shape) <= 2 for group in network.groups)

    def __init__(self, network: Network, evidence: Evidence, modelled: Bools) -> None:
        count, depth = len(network.sizes), int(network.sizes.max())
        self._count, self._labels, self._weights = count, count * depth, evidence.weights
        self._codes, self._others = evidence.take(np.arange(count)), np.arange(1, depth)[:, None, None]
        self._places, self._cells = map(np.concatenate, zip(*self._entries(network, modelled), strict=True))
        absent = (self._others[:, 0] >= np.where(modelled, network.sizes, 0)).ravel()
        self._absent = np.where(absent, -np.inf, 0)[:, None] if absent.any() else None
        self._totals = sum((rows @ weights for rows, weights in self._blocks()), np.zeros(1))

    def add_observed(self, counts: Floats) -> None:
        self._add_counts(sum(((rows[:-1] * weights) @ rows.T for rows, weights in self._blocks()), np.zeros(1)), counts)

    def add(self, log_cells: Floats, counts: Floats) -> float:
        count, labels = self._count, self._labels
        whole = sums_by(self._places, np.maximum(log_cells[self._cells], _NOTHING), labels * (labels + 1))
        whole = whole.reshape(labels, labels + 1)
        firsts = whole[:, :count]
        matrix = whole[:, count:] - np.column_stack([np.tile(firsts, len(self._others)), -firsts.sum(1)])
        log_z = float(matrix[:count].sum(0) @ self._totals)
        matrix = matrix[count:] - np.tile(matrix[:count], (len(self._others), 1))
        moments = np.zeros_like(matrix)
        for rows, weights in self._blocks():
            scores = matrix @ rows
            if self._absent is not None:
                scores += self._absent
            scores = scores.reshape(-1, count, len(weights))
            tops = scores.max(0, initial=0)
            scores -= tops
            masses = np.exp(scores, out=scores).sum(0)
            masses += np.exp(-tops)
            scores *= weights / masses
            moments += scores.reshape(len(matrix), -1) @ rows.T
            log_z += float((np.log(masses).sum(0) + tops.sum(0)) @ weights)
        self._add_counts(moments, counts)
        return log_z

    def _add_counts(self, moments: Floats, counts: Floats) -> None:
        """Restores the first labels to [label, indicator] sums of probability · indicator."""
        count, depth = self._count, len(self._others)
        moments = np.vstack([self._totals - moments.reshape(depth, count, -1).sum(0), moments])
        firsts = moments[:, -1:] - moments[:, :-1].reshape(-1, depth, count).sum(1)
        found = np.hstack([firsts, moments]).ravel()[self._places]
        counts += sums_by(self._cells, np.where(found > 1e-13 * self._totals[-1], found, 0), len(counts))

    def _blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """[indicator, row] and the rows' weights."""
        at_once = max(_BLOCK // (self._labels - self._count), 256)
        for first in range(0, len(self._weights), at_once):
            codes = self._codes[:, first : first + at_once]
            rows = np.ones((self._labels - self._count + 1, codes.shape[1]))
            rows[:-1] = (codes == self._others.astype(codes.dtype)).reshape(len(rows) - 1, -1)
            yield rows, self._weights[first : first + at_once]

    def _entries(self, network: Network, modelled: Bools) -> Iterator[tuple[Ints, Ints]]:
        """Places in the [label, label or constant] matrix, and the cell that adds to each."""
        for group in network.groups:
            codes = np.unravel_index(np.arange(group.cells), group.shape)
            labels = [
                code * self._count + variables[:, None] for code, variables in zip(codes, group.scopes.T, strict=True)
            ]
            for axis, own in enumerate(labels):
                places = own * (self._labels + 1) + (labels[1 - axis] if len(labels) == 2 else self._labels)
                mine = modelled[group.scopes[:, axis]]
                yield places[mine].ravel(), (group.offsets[mine, None] + np.arange(group.cells)).ravel()

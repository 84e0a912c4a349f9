"""The rank of a large sparse matrix."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, sums_by
from fgdsl.infer.pieces import components

_MOST_DENSE = 6000  # columns of a block whose rank is found by factoring it; past that, its pattern gives a bound
_NEGLIGIBLE = 1e-12
_SUMS_PER_ROW = 3


@dataclass(frozen=True)
class Rank:
    value: int
    exact: bool = True  # else an upper bound

    def __add__(self, other: "Rank") -> "Rank":
        return Rank(self.value + other.value, self.exact and other.exact)


def sparse_rank(matrix: Any) -> Rank:
    """Peels off what is plainly independent, then factors each block that is left."""
    from scipy.sparse import coo_array

    if 0 < matrix.shape[1] <= _MOST_DENSE and matrix.nnz > matrix.shape[1] ** 2:
        return _block_rank(_mixed(matrix))
    entries = matrix.tocoo()
    scales = np.full(matrix.shape[1], np.finfo(float).tiny)  # each column has its own unit
    np.maximum.at(scales, entries.col, np.abs(entries.data))
    values = entries.data / scales[entries.col]
    large = (np.abs(values) > _NEGLIGIBLE) & _first_of_their_kind(entries.row, entries.col, values, matrix.shape)
    rows, columns, values, rank = entries.row[large], entries.col[large], values[large], Rank(0)
    while True:
        before = len(rows)
        for _ in range(2):
            # A row with one entry makes its column independent of all the others.
            alone = np.unique(columns[np.bincount(rows)[rows] == 1])
            rank, left = rank + Rank(len(alone)), ~np.isin(columns, alone)
            columns, rows, values = rows[left], columns[left], values[left]
        if len(rows) == before:
            break
    blocks = components(np.array([rows + matrix.shape[1], columns]), sum(matrix.shape))[columns]
    order = np.argsort(blocks, kind="stable")
    for mine in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(order) else ():
        block = coo_array(
            (values[mine], tuple(np.unique(side[mine], return_inverse=True)[1] for side in (rows, columns)))
        )
        rank += _block_rank(block.tocsr() if block.shape[0] >= block.shape[1] else block.T.tocsr())
    return rank


def _mixed(tall: Any) -> Any:
    """Random sums of the rows, a few more than the columns, which all but surely keep the rank."""
    from scipy.sparse import csc_array

    random, (rows, columns) = np.random.default_rng(0), tall.shape
    places, height = _SUMS_PER_ROW * rows, 2 * columns + 50
    entries = random.standard_normal(places), random.integers(height, size=places), np.arange(rows + 1) * _SUMS_PER_ROW
    return csc_array(entries, (height, rows)).tocsr() @ tall


def _first_of_their_kind(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> Bools:
    """The entries of rows that repeat no earlier row, as the rows of a sequence's steps do."""
    random = np.random.default_rng(0)
    first, second = (sums_by(rows, values * random.random(shape[1])[columns], shape[0]) for _ in range(2))
    is_first = np.zeros(shape[0], np.bool_)
    is_first[np.unique(first.view(np.uint64) ^ second.view(np.uint64) << np.uint64(12), return_index=True)[1]] = True
    return is_first[rows]


def _block_rank(tall: Any) -> Rank:
    if tall.shape[1] > _MOST_DENSE:
        from scipy.sparse.csgraph import structural_rank

        return Rank(int(structural_rank(tall)), exact=False)
    gram = np.zeros((tall.shape[1],) * 2)
    at_once = 2**22 // tall.shape[1]
    for first in range(0, tall.shape[0], at_once):
        part = tall[first : first + at_once]
        part = part.toarray() if part.nnz * 20 > math.prod(part.shape) else part
        gram += part.T @ part
    return _dense_gram_rank(gram)


def gram_rank(gram: Any) -> Rank:
    """Of a matrix that is known only by its sparse product with itself."""
    used = np.flatnonzero(gram.diagonal())
    gram = gram[used][:, used]
    blocks = components(np.array(gram.nonzero()), len(used))
    sizes = np.bincount(blocks)
    rank = Rank(int(sizes[(sizes == 1) | (sizes > _MOST_DENSE)].sum()), not (sizes > _MOST_DENSE).any())
    for block in np.flatnonzero((sizes > 1) & (sizes <= _MOST_DENSE)):
        mine = np.flatnonzero(blocks == block)
        rank += _dense_gram_rank(gram[mine][:, mine].toarray())
    return rank


def _dense_gram_rank(gram: Floats) -> Rank:
    """By Cholesky's method with pivoting, which stops at the rank."""
    from scipy.linalg.lapack import dpstrf

    scales = np.maximum(np.sqrt(np.diag(gram)), np.finfo(float).tiny)
    gram /= scales
    gram /= scales[:, None]
    return Rank(int(dpstrf(gram.T, tol=1e-10, overwrite_a=True)[2]))

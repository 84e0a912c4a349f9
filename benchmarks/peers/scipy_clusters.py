"""EM for word clusters in SciPy's sparse products, over the distinct pairs of words."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.worker import Answer

_BLOCK = 4096  # pairs whose rows fit in the cache


def fit() -> Answer:
    counts, last = _counts()
    membership, following = np.load("membership.npy"), np.load("following.npy").T.copy()
    before, ratios = counts.tocoo().row, counts.copy()
    for _ in range(np.load("iterations.npy")):
        for first in range(0, counts.nnz, _BLOCK):
            block = slice(first, first + _BLOCK)
            pairs = membership.take(before[block], 0), following.take(counts.indices[block], 0)
            ratios.data[block] = counts.data[block] / np.einsum("pc,pc->p", *pairs)
        membership, following = membership * (ratios @ following + last), following * (ratios.T @ membership)
        membership /= membership.sum(1, keepdims=True)
        following /= following.sum(0)
    return {"following": following.T}


def _counts() -> tuple[sparse.csr_array, NDArray[np.int64]]:
    """Of pairs, and of words that end a line: those have a cluster too."""
    lines = pl.scan_csv("corpus.txt", has_header=False, new_columns=["line"], quote_char=None)
    split = lines.select(pl.col("line").str.split(" ").cast(pl.List(pl.Categorical))).collect()["line"]
    tokens = split.explode()
    words = tokens.unique().sort()
    places = np.zeros(words.to_physical().max() + 1, np.int32)
    places[words.to_physical().to_numpy()] = np.arange(len(words))
    codes, inside = places[tokens.to_physical().to_numpy()], np.ones(len(tokens), bool)
    inside[split.list.len().to_numpy().cumsum() - 1] = False
    pairs = codes[inside], codes[1:][inside[:-1]]
    last = np.bincount(codes[~inside], minlength=len(words))[:, None]
    return sparse.csr_array((np.ones(len(pairs[0])), pairs), (len(words),) * 2), last

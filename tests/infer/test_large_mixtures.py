"""Mixtures large enough for merged rows, strided tables and threads, against EM written out in NumPy."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import fgdsl
from fgdsl.infer.merging import _distinct_rows


def table(random, rows, length):
    return random.dirichlet(np.ones(length), rows)


def normalised(counts):
    return counts / counts.sum(-1, keepdims=True)


@pytest.mark.parametrize("sizes", [[], [5], [127, 127], [300, 40_000], [3, 200, 2, 9, 4], [700, 700, 700]])
def test_equal_rows_merge(sizes):
    random, rows = np.random.default_rng(0), 700_000
    kind = np.int8 if max(sizes, default=0) < 128 else np.int32
    codes = np.array([random.zipf(1.5, rows) % (size + 1) - 1 for size in sizes], kind).reshape(-1, rows)
    distinct, weights = _distinct_rows(codes, sizes, np.full(rows, 0.5))
    expected = Counter(map(tuple, codes.T.tolist()))
    assert len(weights) == len(expected)
    assert dict(zip(map(tuple, distinct.T.tolist()), 2 * weights, strict=True)) == expected


@pytest.mark.parametrize("clusters", [7, 32, 41])
def test_a_step_of_word_clustering(clusters, tmp_path):
    random, size = np.random.default_rng(clusters), 3000
    tokens = np.concatenate([np.arange(size), random.zipf(1.2, 200_000) % size])
    ends = random.random(len(tokens)) < 0.1
    ends[-1] = True
    (tmp_path / "d.txt").write_text(
        "".join(f"w{n:04}" + " \n"[end] for n, end in zip(tokens, ends.tolist(), strict=True))
    )
    membership, following = table(random, size, clusters), table(random, clusters, size)
    np.save(tmp_path / "a.npy", membership)
    np.save(tmp_path / "b.npy", following)
    (tmp_path / "m.fg").write_text(
        f"alphabet Word = from data\nsequence t\nobserved W[t] : Word\nhidden Z[t] : 1..{clusters}\n"
        'factor P(Z[t] | W[t]) as a with init = file("a.npy")\nfactor P(W[t] | Z[t-1]) as b with init = file("b.npy")\n'
        f'factor P(W[1]) = 1 / {size}\ndata "d.txt" with tokens = words'
    )
    fit = fgdsl.load(tmp_path / "m.fg").fit(max_iter=1, tol=0)

    before, after = tokens[~ends], tokens[1:][~ends[:-1]]
    joint = membership[before] * following.T[after]
    of_words, of_clusters = membership * np.bincount(tokens[ends], minlength=size)[:, None], np.zeros((size, clusters))
    np.add.at(of_words, before, normalised(joint))
    np.add.at(of_clusters, after, normalised(joint))
    assert fit.trace[0] == pytest.approx(np.log(joint.sum(1)).sum() - ends.sum() * np.log(size), rel=1e-12)
    assert_allclose(fit.tables["a"].values, normalised(of_words), rtol=1e-9)
    assert_allclose(fit.tables["b"].values, normalised(of_clusters.T), rtol=1e-9)


@pytest.mark.parametrize("rare", [1, 1e-180])
def test_one_large_table_used_twice(rare, tmp_path):
    """With a rare label in both columns, a row's product underflows."""
    random, size = np.random.default_rng(0), 6000
    emission = table(random, 3, size)
    emission[:, 0] *= rare
    emission = normalised(emission)
    np.save(tmp_path / "b.npy", emission)
    (tmp_path / "m.fg").write_text(
        f"index i in 1..2\nobserved X[i] : 0..{size - 1}\nhidden Z : 1..3\nfactor P(Z) = [0.2, 0.3, 0.5]\n"
        'factor P(X[i] | Z) as b with init = file("b.npy")'
    )
    codes = random.zipf(1.1, (2, 150_000)) % size
    codes[:, :10] = 0
    fit = fgdsl.load(tmp_path / "m.fg").fit({"X1": codes[0], "X2": codes[1]}, max_iter=1, tol=0)

    logs = np.log([0.2, 0.3, 0.5]) + np.log(emission.T)[codes].sum(0)
    totals, counts = logsumexp(logs, 1, keepdims=True), np.zeros((size, 3))
    for column in codes:
        np.add.at(counts, column, np.exp(logs - totals))
    assert fit.trace[0] == pytest.approx(totals.sum(), rel=1e-12)
    assert_allclose(fit.tables["b"].values, normalised(counts.T), rtol=1e-9)

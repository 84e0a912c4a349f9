"""What is learned depends on the model, the data and the seed, and on nothing else."""

import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import fgdsl

ITEMS = "index i in 1..6\nobserved X[i] : 0..2\n"
PAIRS = ITEMS + "index j in 1..6\nfactor pair[i, j](X[i], X[j]) where i < j with l2 = 1"
MODELS = {
    "counted": ITEMS + "factor P(X[1])\nfactor P(X[i] | X[i-1])",
    "classes": ITEMS + "hidden Z : 1..3\nfactor P(Z)\nfactor P(X[i] | Z)",
    "two layers": ITEMS + "hidden Z, Y : 1..2\nfactor P(Z)\nfactor P(Y)\nfactor P(X[i] | Z, Y)",
    "hmm": ITEMS + "hidden S[i] : 1..2\nfactor P(S[1])\nfactor P(S[i] | S[i-1]) as a\nfactor P(X[i] | S[i]) as b",
    "empty cells": ITEMS + "factor P(X[1])\nfactor P(X[2] | X[1])\nfactor P(X[i] | X[i-1], X[i-2])",
    "pairs": PAIRS,
}
APPROXIMATE = ({"method": "pseudolikelihood"}, {"method": "pcd"}, {"inference": "loopy"})


def survey(rows, name=""):
    generator = np.random.default_rng(0)
    kinds = generator.choice(3, rows, p=[0.5, 0.3, 0.2])
    codes = np.where(generator.random((6, rows)) < 0.7, (kinds + np.arange(6)[:, None] // 3) % 3, 0)
    codes = np.where(generator.random((6, rows)) < 0.2, generator.integers(3, size=(6, rows)), codes).astype(float)
    codes[(generator.random((6, rows)) < 0.2) & (name == "empty cells")] = np.nan
    return pl.DataFrame({f"X{i + 1}": column for i, column in enumerate(codes)})


def numbers(fit):
    return np.concatenate([fit.tables[name].values.ravel() for name in sorted(fit.tables)])


@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in MODELS), *(("pairs", options) for options in APPROXIMATE)]
)
def test_the_threads_change_no_bit(name, options, monkeypatch):
    monkeypatch.setattr("fgdsl.compute.threads._LEAST_WORK", 1000)
    monkeypatch.setattr("fgdsl.infer.slicing._BATCH", 500)
    found = []
    for threads in "137":
        monkeypatch.setenv("FGDSL_THREADS", threads)
        fit = fgdsl.parse(MODELS[name]).fit(survey(3000, name), max_iter=4, restarts=2, seed=5, **options)
        found.append((fit.trace, numbers(fit).tolist()))
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "two layers"])  # whose layers can swap
def test_the_order_of_statements_and_of_rows_changes_nothing(name):
    lines, data = MODELS[name].splitlines(), survey(3000, name)
    first = fgdsl.parse("\n".join(lines)).fit(data)
    for seed in (1, 2):
        shuffled = fgdsl.parse("\n".join(random.Random(seed).sample(lines, len(lines))))
        other = shuffled.fit(data.sample(fraction=1, shuffle=True, seed=seed))
        assert other.log_likelihood == pytest.approx(first.log_likelihood, abs=1e-6)
        np.testing.assert_allclose(numbers(other), numbers(first), atol=2e-4)


def test_kernels_run_where_no_cache_can_be_written():
    code = (
        "import numba.core.caching as caching, fgdsl, numpy as np\n"
        "caching.CacheImpl._locator_classes = []\n"
        "rows = np.arange(300_000)\n"
        "text = 'observed A, B : 0..999\\nhidden Z : 1..1\\nfactor P(Z)\\nfactor P(A | Z)\\nfactor P(B | Z)'\n"
        "print(fgdsl.parse(text).fit({'A': rows % 1000, 'B': rows // 300}).perplexity)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(done.stdout) == pytest.approx(1000**2)


def test_starts_go_on_until_a_second_one_reaches_the_best_optimum(monkeypatch):
    monkeypatch.setattr("fgdsl.plan.planner.default_restarts", lambda *_: 1)
    monkeypatch.setattr("fgdsl.learn.climb.most_restarts", lambda _: 30)
    model, data = fgdsl.parse(MODELS["classes"]), survey(500)
    fit = model.fit(data)
    assert fit.restarts_at_best == 2 <= fit.restarts < 30
    assert model.fit(data, restarts=1).restarts == 1

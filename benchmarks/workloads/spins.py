"""Pseudo-likelihood for spins with a coupling between every pair."""

from pathlib import Path

import numpy as np
import polars as pl

import fgdsl
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_SPINS, _SWEEPS = 60, 30

_MODEL = f"""\
index i, j in 1..{_SPINS}
observed X[i] : {{-1, 1}}
param h[i], J[i, j]

factor field[i](X[i]) = exp(h[i] * X[i])
factor bond[i, j](X[i], X[j]) = exp(J[i, j] * X[i] * X[j]) where i < j

data "data.csv"
fit with method = pseudolikelihood
"""


def generate(folder: Path, scale: float) -> None:
    rng, rows = np.random.default_rng(0), scaled(50_000, scale, 5000)
    upper, fields = np.triu(rng.normal(0, 0.1, (_SPINS, _SPINS)), 1), rng.normal(0, 0.2, _SPINS)
    couplings, spins = upper + upper.T, rng.choice([-1.0, 1.0], (_SPINS, rows))
    for spin in list(range(_SPINS)) * _SWEEPS:
        spins[spin] = np.where(rng.uniform(-1, 1, rows) < np.tanh(fields[spin] + couplings[spin] @ spins), 1, -1)
    pl.DataFrame({f"X{spin + 1}": spins[spin].astype(int) for spin in range(_SPINS)}).write_csv(folder / "data.csv")
    (folder / "model.fg").write_text(_MODEL)


def fit() -> Answer:
    return {"couplings": fgdsl.load("model.fg").fit().params["J"].values[np.triu_indices(_SPINS, 1)]}


ROWS = (
    Row(
        "pseudo",
        "pseudo-likelihood: 60 spins, all pairs, 50k rows",
        generate,
        fit,
        (Peer("scikit-learn", "sklearn_spins:fit"),),
        3,
        2,
        tolerance=1e-2,  # a regression for each spin is a slightly different estimator
    ),
)

"""Word clusters: a bigram model that passes through a hidden cluster."""

from pathlib import Path

import numpy as np

import fgdsl
from benchmarks.generate.corpus import write_corpus
from benchmarks.generate.draws import random_table
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_CLUSTERS, _ITERATIONS = 32, 10

_MODEL = f"""\
alphabet Word = from data
sequence t
observed W[t] : Word
hidden   Z[t] : 1..{_CLUSTERS}

factor P(W[1])
factor P(Z[t] | W[t]) with init = file("membership.npy")
factor P(W[t] | Z[t-1]) with init = file("following.npy")

data "corpus.txt" with tokens = words
fit with tol = 0, max_iter = {_ITERATIONS}
"""


def generate(folder: Path, scale: float) -> None:
    rng = np.random.default_rng(1)
    words = write_corpus(folder / "corpus.txt", scaled(20_000, scale, 100), scaled(5_000_000, scale))
    np.save(folder / "membership.npy", random_table(rng, words, _CLUSTERS))
    np.save(folder / "following.npy", random_table(rng, _CLUSTERS, words))
    np.save(folder / "iterations.npy", _ITERATIONS)
    (folder / "model.fg").write_text(_MODEL)


def fit() -> Answer:
    return {"following": fgdsl.load("model.fg").fit().tables["P(W[t] | Z[t-1])"].values}


ROWS = (
    Row(
        "clusters",
        "word clusters: 20k words, 5M tokens, 32 clusters, 10 iterations",
        generate,
        fit,
        (Peer("SciPy", "scipy_clusters:fit"),),
        3,
        1.5,
    ),
)

"""A linear-chain conditional random field."""

from pathlib import Path

import numpy as np
import polars as pl

import fgdsl
from benchmarks.generate.draws import draw, markov_states, random_table, sequence_numbers
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_TAGS, _ITERATIONS, _L2 = 10, 50, 1.0

_MODEL = f"""\
sequence t
given    Word[t] : from data
observed Tag[t]  : from data

factor emit(Word[t], Tag[t])
factor move(Tag[t-1], Tag[t])

data "data.csv" with by = sentence
fit with l2 = {_L2}, tol = 0, max_iter = {_ITERATIONS}
"""


def generate(folder: Path, scale: float) -> None:
    rng, tokens, words = np.random.default_rng(0), scaled(200_000, scale), scaled(5000, scale, 50)
    uses = random_table(rng, words, _TAGS, concentration=0.2).T / np.arange(3, words + 3)
    tags = markov_states(rng, random_table(rng, _TAGS, _TAGS), tokens)
    text = draw(rng, uses / uses.sum(1, keepdims=True), tags)
    frame = pl.DataFrame({"sentence": sequence_numbers(rng, tokens, 5, 35), "Word": text, "Tag": tags})
    frame.with_columns(Word=pl.format("w{}", "Word"), Tag=pl.format("t{}", "Tag")).write_csv(folder / "data.csv")
    np.savez(folder / "job.npz", iterations=_ITERATIONS, l2=_L2)
    (folder / "model.fg").write_text(_MODEL)


def fit() -> Answer:
    return {"objective": fgdsl.load("model.fg").fit().trace[-1]}


ROWS = (
    Row(
        "crf",
        "chain CRF: 10 labels, 200k tokens, 50 iterations",
        generate,
        fit,
        (Peer("CRFsuite", "crfsuite_chain:fit"),),
        4,
        2,
        higher_is_better=True,  # two kinds of L-BFGS, both stopped short of the optimum
    ),
)

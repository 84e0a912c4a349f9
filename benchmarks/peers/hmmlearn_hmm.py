"""hmmlearn."""

from typing import Any

import numpy as np
import polars as pl
from hmmlearn.hmm import CategoricalHMM

from benchmarks.worker import Answer


def fit() -> Answer:
    model = _model().fit(*_sequences())
    return {"first": model.startprob_, "moves": model.transmat_, "emissions": model.emissionprob_}


def viterbi() -> Answer:
    return {"path": _model().decode(*_sequences())[1]}


def _model() -> CategoricalHMM:
    start = np.load("start.npz")
    states, symbols = start["emissions"].shape
    model = CategoricalHMM(
        states,
        n_features=symbols,
        n_iter=int(start["iterations"]),
        tol=-np.inf,
        init_params="",
        implementation="scaling",
    )
    model.startprob_, model.transmat_, model.emissionprob_ = start["first"], start["moves"], start["emissions"]
    return model


def _sequences() -> tuple[Any, Any]:
    frame = pl.read_csv("data.csv")
    return frame["O"].to_numpy()[:, None], np.bincount(frame["run"].to_numpy())

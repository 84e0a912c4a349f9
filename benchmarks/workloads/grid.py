"""Loopy belief propagation on a grid, with its own field at each site and its own coupling on each edge."""

import time
from functools import partial
from pathlib import Path

import numpy as np

import fgdsl
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_MODEL = """\
const Field  = file("field.npy")
const Across = file("across.npy")
const Down   = file("down.npy")

index i, j in 1..{side}
hidden X[i, j] : 1..{states}

factor field[i, j](X[i, j]) = exp(Field[i, j, X[i, j]])
factor across[i, j](X[i, j], X[i, j+1]) = exp(Across[i, j] * (X[i, j] == X[i, j+1]))
factor down[i, j](X[i, j], X[i+1, j]) = exp(Down[i, j] * (X[i, j] == X[i+1, j]))

fit with inference = loopy, damping = {damping}, bp_iter = {rounds}
query P(*)
"""


def generate(folder: Path, scale: float, side: int, states: int, damping: float = 0.5, rounds: int = 100) -> None:
    rng, side = np.random.default_rng(0), scaled(side, scale**0.5, 4)
    np.save(folder / "field.npy", rng.normal(0, 0.5, (side, side, states)))
    for name in ("across", "down"):
        np.save(folder / f"{name}.npy", rng.uniform(-1, 1, (side, side)))
    np.savez(folder / "job.npz", damping=damping, rounds=rounds)
    (folder / "model.fg").write_text(_MODEL.format(side=side, states=states, damping=damping, rounds=rounds))


def marginals() -> Answer:
    return {"marginals": np.array([found.values for found in fgdsl.load("model.fg").query("P(*)").answers])}


def rounds_alone() -> Answer:
    """The time that the rounds add to a query of one round. They are too few and too damped to stop early."""
    model, rounds = fgdsl.load("model.fg"), int(np.load("job.npz")["rounds"])
    began = time.perf_counter()
    model.query("P(X[1, 1])", bp_iter=1)
    between = time.perf_counter()
    result = model.query("P(X[1, 1])", bp_iter=rounds + 1)
    seconds = (time.perf_counter() - between) - (between - began)
    if not any("converge" in warning for warning in result.warnings):
        raise RuntimeError("the messages converged early, so fewer rounds were timed than the peer runs")
    return {"corner": result.values, "seconds": seconds}


def _rows(name: str, about: str, side: int, states: int) -> tuple[Row, Row]:
    files = partial(generate, side=side, states=states)
    whole, rounds = (Peer("PGMax", f"pgmax_grid:{task}", "pgmax") for task in ("marginals", "rounds_alone"))
    return (
        Row(name, f"loopy BP: {about}, at most 100 rounds", files, marginals, (whole,), 5, 2, tolerance=1e-5),
        Row(
            f"{name}-rounds",
            f"loopy BP: {about}, 500 rounds of messages alone",
            partial(files, damping=0.98, rounds=500),
            rounds_alone,
            (rounds,),
            1,
            None,
            command=None,
            tolerance=1e-2,  # neither has converged, and each damps in its own way
        ),
    )


ROWS = (*_rows("ising", "100×100 Ising", 100, 2), *_rows("potts", "50×50 Potts with 8 states", 50, 8))

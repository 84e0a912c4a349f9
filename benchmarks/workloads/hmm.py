"""Hidden Markov models: Baum-Welch and Viterbi."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import fgdsl
from benchmarks.generate.draws import Floats, draw, markov_states, random_table, sequence_numbers
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_SYMBOLS, _ITERATIONS = 30, 10
_TABLES = {"first": "P(S[1])", "moves": "P(S[t] | S[t-1])", "emissions": "P(O[t] | S[t])"}
_HMMLEARN = Peer("hmmlearn", "hmmlearn_hmm:fit")
_DYNAMAX = Peer("dynamax", "dynamax_hmm:fit", "dynamax")


def generate(
    folder: Path, scale: float, states: int, steps: int, lengths: tuple[int, int], fixed: bool = False
) -> None:
    rng, steps = np.random.default_rng(0), scaled(steps, scale)
    if lengths[0] == lengths[1] < steps:
        steps -= steps % lengths[0]
    truth, start = _random_hmm(rng, states), _random_hmm(rng, states)
    symbols = draw(rng, truth["emissions"], markov_states(rng, truth["moves"], steps))
    pl.DataFrame({"run": sequence_numbers(rng, steps, *lengths), "O": symbols}).write_csv(folder / "data.csv")
    tables = truth if fixed else start
    np.savez(folder / "start.npz", iterations=_ITERATIONS, **tables)
    lines = ["sequence t", f"hidden S[t] : 0..{states - 1}", f"observed O[t] : 0..{_SYMBOLS - 1}"]
    for name, factor in _TABLES.items():
        np.save(folder / f"{name}.npy", tables[name])
        lines.append(f'factor {factor} {"=" if fixed else "with init ="} file("{name}.npy")')
    fit = ['data "data.csv" with by = run', f"fit with tol = 0, max_iter = {_ITERATIONS}"]
    (folder / "model.fg").write_text("\n".join(lines + (["data with by = run"] if fixed else fit)) + "\n")


def _random_hmm(rng: np.random.Generator, states: int) -> dict[str, Floats]:
    return {
        "first": random_table(rng, states),
        "moves": (np.eye(states) + random_table(rng, states, states)) / 2,
        "emissions": random_table(rng, states, _SYMBOLS),
    }


def fit() -> Answer:
    tables = fgdsl.load("model.fg").fit().tables
    return {name: tables[factor].values for name, factor in _TABLES.items()}


def viterbi() -> Answer:
    frame = fgdsl.load("model.fg").predict("data.csv", best=True)
    return {"path": frame[:, -1]}


def _path_probability(folder: Path, answer: Answer) -> Answer:
    """Best paths can tie, so they are compared by probability."""
    frame, tables = pl.read_csv(folder / "data.csv"), np.load(folder / "start.npz")
    path, starts = answer["path"].astype(int), frame["run"].is_first_distinct().to_numpy()
    moves = np.where(starts, tables["first"][path], tables["moves"][np.roll(path, 1), path])
    return {"log_probability": np.log(moves * tables["emissions"][path, frame["O"].to_numpy()]).sum()}


def _row(
    name: str, about: str, size: tuple[int, int, int, int], peers: tuple[Peer, ...], goals: tuple[float, float]
) -> Row:
    """`size` is the states, the steps, and the shortest and the longest sequence."""
    files = partial(generate, states=size[0], steps=size[1], lengths=size[2:])
    return Row(name, f"HMM, 10 iterations: {size[0]} states, {about}", files, fit, peers, *goals)


ROWS = (
    _row("hmm4", "1M steps, ragged", (4, 1_000_000, 100, 1900), (_HMMLEARN,), (8, 2)),
    _row("hmm16", "500k steps", (16, 500_000, 500, 500), (_DYNAMAX, _HMMLEARN), (10, 3)),
    _row("hmm64", "100k steps", (64, 100_000, 500, 500), (_DYNAMAX,), (8, 3)),
    _row("hmm-long", "one sequence of 1M steps", (8, 1_000_000, 10**9, 10**9), (_HMMLEARN,), (5, 2)),
    _row("hmm2", "1M steps, ragged", (2, 1_000_000, 100, 1900), (_HMMLEARN,), (1, 1)),
    _row("hmm11", "300k steps", (11, 300_000, 500, 500), (_DYNAMAX, _HMMLEARN), (1, 1)),
    _row("hmm200", "10k steps", (200, 10_000, 200, 200), (_DYNAMAX,), (1, 1)),
    _row("hmm-short", "100k sequences of 5 steps", (4, 500_000, 5, 5), (_DYNAMAX,), (1, 1)),
    Row(
        "viterbi",
        "Viterbi: 16 states, 1M steps",
        partial(generate, states=16, steps=1_000_000, lengths=(100, 1900), fixed=True),
        viterbi,
        (Peer("hmmlearn", "hmmlearn_hmm:viterbi"),),
        2,
        1,
        command=lambda _: ("predict", "model.fg", "data.csv", "--best", "-o", "best.csv"),
        tolerance=1e-12,
        comparable=_path_probability,
    ),
)

"""Chains and text."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.generate.corpus import write_corpus
from benchmarks.generate.draws import Ints, draw, markov_states, random_table
from benchmarks.wide.shape import Shape, around, write_model

_STATES, _SYMBOLS, _YEARS, _MAP, _COLOURS = 4, 12, 50, 50, 6
_TEN_ITERATIONS = "fit with restarts = 1, tol = 0, max_iter = 10"
_HMM = (
    f"hidden S[t] : 1..{_STATES}",
    f"observed O[t] : 0..{_SYMBOLS - 1}",
    *("factor P(S[1])", "factor P(S[t] | S[t-1]) as move", "factor P(O[t] | S[t]) as emit"),
)


def _symbols(steps: int) -> Ints:
    rng = np.random.default_rng(0)
    states = markov_states(rng, 0.8 * np.eye(_STATES) + 0.2 * random_table(rng, _STATES, _STATES), steps)
    return draw(rng, random_table(rng, _STATES, _SYMBOLS, concentration=0.5), states)


def _hmm(folder: Path, sequences: int, length: int, fit: str) -> None:
    runs = np.arange(sequences).repeat(length)
    pl.DataFrame({"run": runs, "O": _symbols(len(runs))}).write_csv(folder / "data.csv")
    write_model(folder, "sequence t", *_HMM, 'data "data.csv" with by = run', fit)


def triples(folder: Path, sequences: int) -> None:
    _hmm(folder, sequences, 3, _TEN_ITERATIONS)


def default_hmm(folder: Path, sequences: int) -> None:
    _hmm(folder, sequences, 100, "")


def panel(folder: Path, people: int) -> None:
    """An HMM along an ordinary index: a row for each person, a column for each year."""
    years = _symbols(people * _YEARS).reshape(people, _YEARS)
    pl.DataFrame({f"O{year + 1}": years[:, year] for year in range(_YEARS)}).write_csv(folder / "data.csv")
    write_model(folder, f"index t in 1..{_YEARS}", *_HMM, 'data "data.csv"', _TEN_ITERATIONS)


def robot(folder: Path, steps: int) -> None:
    """Runs of 100 moves to a neighbouring tile. The sensor is learned."""
    rng = np.random.default_rng(0)
    floor, moves = rng.integers(_COLOURS, size=(_MAP, _MAP)), np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
    free = rng.integers(_MAP, size=(steps // 100, 1, 2)) + moves[rng.integers(4, size=(steps // 100, 100))].cumsum(1)
    row, column = np.abs((free + _MAP - 1) % (2 * _MAP - 2) - _MAP + 1).reshape(-1, 2).T  # reflected at the walls
    seen = np.where(rng.random(len(row)) < 0.9, floor[row, column], rng.integers(_COLOURS, size=len(row)))
    np.save(folder / "floor.npy", floor)
    pl.DataFrame({"run": np.arange(len(row)) // 100, "Colour": seen}).write_csv(folder / "data.csv")
    write_model(
        folder,
        *('const Floor = file("floor.npy")', "sequence t", "param trust with init = 1"),
        f"hidden Row[t], Col[t] : 1..{_MAP}",
        f"observed Colour[t] : 0..{_COLOURS - 1}",
        "factor P(Row[1], Col[1]) = 1",
        "factor P(Row[t], Col[t] | Row[t-1], Col[t-1]) = abs(Row[t] - Row[t-1]) + abs(Col[t] - Col[t-1]) == 1",
        "factor P(Colour[t] | Row[t], Col[t]) = exp(trust * (Colour[t] == Floor[Row[t], Col[t]]))",
        *('data "data.csv" with by = run', _TEN_ITERATIONS),
    )


def trigram(folder: Path, tokens: int) -> None:
    write_corpus(folder / "corpus.txt", 60_000, tokens)
    write_corpus(folder / "test.txt", 60_000, tokens // 10)
    write_model(
        folder,
        *('alphabet Word = from data with top = 60000, other = "<unk>"', "sequence t", "observed W[t] : Word"),
        *("factor P(W[1])", "factor P(W[2] | W[1])", "factor P(W[t] | W[t-2], W[t-1])"),
        *('data "corpus.txt" with tokens = words', 'test "test.txt"', "fit with prior = 0.001"),
    )


SHAPES = (
    Shape("triples", "sequences of 3 steps", (100_000, 1_000_000, 10_000_000), triples),
    Shape("default-hmm", "sequences of 100 steps, to convergence", around(300), default_hmm),
    Shape("panel", f"rows of {_YEARS} years", around(10_000), panel),
    Shape("robot", f"steps on a {_MAP}×{_MAP} map", around(2000), robot),
    Shape("trigram", "tokens of 60,000 words", around(2_000_000), trigram),
)

"""Grids, wide factors and hidden variables."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.generate.draws import Floats, Ints, draw, random_table
from benchmarks.wide.actions import CHECK, RUN
from benchmarks.wide.shape import Shape, around, write_model


def _write_data(folder: Path, inputs: Ints, **others: Ints) -> None:
    columns = {f"X{number + 1}": column for number, column in enumerate(inputs)}
    pl.DataFrame(columns | others).write_csv(folder / "data.csv")


def _bits(rng: np.random.Generator, chance: Floats) -> Ints:
    return (rng.random(chance.shape) < chance).astype(np.int64)


def grid(folder: Path, side: int) -> None:
    np.save(folder / "field.npy", np.random.default_rng(0).normal(0, 0.5, (side, side)))
    write_model(
        folder,
        *('const Field = file("field.npy")', f"index i, j in 1..{side}", "hidden X[i, j] : {-1, 1}"),
        "factor field[i, j](X[i, j]) = exp(Field[i, j] * X[i, j])",
        "factor across(X[i, j], X[i, j+1]) = exp(0.25 * X[i, j] * X[i, j+1])",
        "factor down(X[i, j], X[i+1, j]) = exp(0.25 * X[i, j] * X[i+1, j])",
        "query P(*)",
    )


def softmax(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    inputs = _bits(rng, np.full((300, rows), 0.3))
    scores = rng.normal(0, 0.15, (5, 300)) @ inputs + rng.gumbel(size=(5, rows))
    _write_data(folder, inputs, Y=scores.argmax(0))
    write_model(
        folder,
        *("index i in 1..300", "given X[i] : 0..1", "observed Y : 0..4", "param w[i, Y] with l2 = 1"),
        *("factor P(Y | X[*]) = exp(sum(w[i, Y] * X[i] for i))", 'data "data.csv"'),
    )


def noisy_or(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    causes = _bits(rng, np.full((200, rows), 0.02))
    _write_data(folder, causes, Y=_bits(rng, 1 - 0.95 * np.exp(np.log(rng.uniform(0.5, 1, 200)) @ causes)))
    write_model(
        folder,
        *("index i in 1..200", "given X[i] : 0..1", "observed Y : 0..1"),
        *("factor P(Y | X[*]) = noisy_or(?, leak = ?)", 'data "data.csv"'),
    )


def _survey(folder: Path, rows: int, items: int, labels: int) -> None:
    rng = np.random.default_rng(0)
    kinds = rng.integers(4, size=rows)
    _write_data(folder, np.array([draw(rng, random_table(rng, 4, labels), kinds) for _ in range(items)]))


def default_classes(folder: Path, rows: int) -> None:
    _survey(folder, rows, 12, 3)
    write_model(
        folder,
        *("index i in 1..12", "hidden Class : 1..4", "observed X[i] : 0..2"),
        *("factor P(Class)", "factor P(X[i] | Class)", 'data "data.csv"'),
    )


def default_pairs(folder: Path, rows: int) -> None:
    _survey(folder, rows, 12, 2)
    write_model(
        folder,
        *("index i, j in 1..12", "observed X[i] : 0..1", "factor pair[i, j](X[i], X[j]) where i < j"),
        'data "data.csv"',
    )


def boltzmann(folder: Path, rows: int) -> None:
    _survey(folder, rows, 50, 2)
    write_model(
        folder,
        *("index i in 1..50", "index j in 1..30", "observed X[i] : 0..1", "hidden H[j] : 0..1", "param w[i, j]"),
        "factor link[i, j](X[i], H[j]) = exp(w[i, j] * X[i] * (2 * H[j] - 1))",
        *('data "data.csv"', "fit with method = pcd, restarts = 1, max_iter = 100"),
    )


SHAPES = (
    Shape("grid", "spins a side", (100, 316, 1000), grid, (CHECK, RUN)),
    Shape("softmax", "rows of 300 parents", around(10_000), softmax),
    Shape("noisy-or", "rows of 200 parents", around(10_000), noisy_or),
    Shape("default-classes", "rows, to convergence", around(5000), default_classes),
    Shape("default-pairs", "rows, to convergence", around(20_000), default_pairs),
    Shape("boltzmann", "rows, 100 updates of PCD", around(1000), boltzmann),
)

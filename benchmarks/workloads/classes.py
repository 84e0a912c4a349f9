"""Latent classes."""

from pathlib import Path

import numpy as np
import polars as pl

import fgdsl
from benchmarks.generate.draws import draw, random_table
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_ITEMS, _LABELS, _CLASSES, _ITERATIONS = 20, 4, 8, 20


def generate(folder: Path, scale: float) -> None:
    rng, names = np.random.default_rng(0), [f"Q{item + 1}" for item in range(_ITEMS)]
    kinds = rng.integers(_CLASSES, size=scaled(200_000, scale))
    answers = {name: draw(rng, random_table(rng, _CLASSES, _LABELS), kinds) for name in names}
    pl.DataFrame(answers).write_csv(folder / "data.csv")
    shares, items = random_table(rng, _CLASSES, concentration=5), random_table(rng, _ITEMS, _CLASSES, _LABELS)
    np.savez(folder / "start.npz", shares=shares, items=items, iterations=_ITERATIONS)
    lines = [
        f"hidden Class : 1..{_CLASSES}",
        f"observed {', '.join(names)} : 0..{_LABELS - 1}",
        f"factor P(Class) with init = {shares.tolist()}",
        *(f"factor P({name} | Class) with init = {item.tolist()}" for name, item in zip(names, items, strict=True)),
        'data "data.csv"',
        f"fit with tol = 0, max_iter = {_ITERATIONS}",
    ]
    (folder / "model.fg").write_text("\n".join(lines) + "\n")


def fit() -> Answer:
    shares, *items = (table.values for table in fgdsl.load("model.fg").fit().tables.values())
    return {"shares": shares, "items": np.array(items)}


ROWS = (
    Row(
        "classes",
        "latent classes: 200k rows, 20 items, 8 classes, 20 iterations",
        generate,
        fit,
        (Peer("StepMix", "stepmix_classes:fit"),),
        5,
        2,
    ),
)

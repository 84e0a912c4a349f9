"""Bayesian networks: wide, long, with odd alphabets, with empty cells, and through every command."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.generate.network import Network, bif_text, model_text, random_network, read_bif, sample
from benchmarks.wide.actions import CHECK, DRAW, FMT, JSON, PREDICT, REPORT, RUN, SAMPLE, TO_FG, TO_XDSL
from benchmarks.wide.shape import Shape, around, write_model
from benchmarks.workloads.marginals import large_network

_STAND_INS = {"alarm": 37, "hepar2": 70, "andes": 223}  # variables of the generated network, where there is no file


def _to_fit(folder: Path, network: Network, rows: int, empty: float = 0) -> None:
    sample(network, rows, empty).write_csv(folder / "data.csv")
    write_model(folder, model_text(network), 'data "data.csv"')


def columns(folder: Path, count: int) -> None:
    _to_fit(folder, random_network(count), 5000)


def lines(folder: Path, count: int) -> None:
    network = random_network(count // 2, (2,), (1, 2), window=3)
    write_model(folder, model_text(network, "="), f"query P({network[-1].name})")
    shutil.copy(folder / "model.fg", folder / "copy.fg")


def binary(folder: Path, rows: int) -> None:
    _to_fit(folder, random_network(40, (2,)), rows)


def many_labels(folder: Path, rows: int) -> None:
    """Two tables of 5,000 × 5,000 cells."""
    rng = np.random.default_rng(0)
    codes = (rng.integers(5000, size=rows) + rng.geometric(0.02, (3, rows)).cumsum(0)) % 5000
    frame = pl.DataFrame(dict(zip("ABC", codes, strict=True)))
    frame.select(pl.format("w{}", name).alias(name) for name in "ABC").write_csv(folder / "data.csv")
    factors = (f"factor P({table})" for table in ("A", "B | A", "C | B"))
    write_model(
        folder, "alphabet Word = from data", "observed A, B, C : Word", *factors, 'data "data.csv"', "query P(C)"
    )


def empty_cells(folder: Path, rows: int, source: Path | int, empty: float) -> None:
    _to_fit(folder, read_bif(source) if isinstance(source, Path) else random_network(source, (2, 2, 3)), rows, empty)


def known(folder: Path, source: Path | int) -> None:
    network = read_bif(source) if isinstance(source, Path) else large_network(source / 1041)
    (folder / "network.bif").write_text(bif_text(network))
    sample(network, 100, empty=0.1).write_csv(folder / "data.csv")
    write_model(folder, model_text(network, "="), "query P(*)")
    shutil.copy(folder / "model.fg", folder / "copy.fg")


def shapes(networks: Path | None) -> list[Shape]:
    """`networks` is a folder of .bif or .bif.gz files. Its three largest go through every command."""
    files = sorted(networks.glob("*.bif*"), key=lambda file: file.stat().st_size) if networks else []
    named = {file.name.split(".")[0]: file for file in files}
    tools = (CHECK, RUN, JSON, REPORT, PREDICT, SAMPLE, TO_FG, TO_XDSL, FMT, DRAW)
    return [
        Shape("columns", "columns of 5,000 rows", around(2000), columns, (CHECK, RUN)),
        Shape("lines", "lines of model", around(5000), lines, (CHECK, RUN, FMT)),
        Shape("labels2", "rows of 40 columns", around(500_000), binary),
        Shape("labels5000", "rows of 3 columns", around(1_000_000), many_labels),
        *(
            Shape(
                f"{name}-{percent}",
                f"rows, {percent}% empty" + ("" if name in named else f", generated network of {variables}"),
                around(1000),
                partial(empty_cells, source=named.get(name, variables), empty=percent / 100),
            )
            for name, variables in _STAND_INS.items()
            for percent in (1, 60)
        ),
        Shape("tools", "variables", around(1000), known, tools),
        *([Shape("tools-files", "", tuple(files[-3:]), known, tools)] if len(files) >= 3 else []),
    ]

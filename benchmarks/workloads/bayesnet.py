"""A Bayesian network: counting, EM with empty cells, and sampling."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import fgdsl
from benchmarks.generate.network import bif_text, model_text, random_network, sample, table_rows, with_other_tables
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

_VARIABLES = 40
_EM_ITERATIONS = 5


def complete(folder: Path, scale: float, variables: int, rows: int) -> None:
    network = random_network(variables)
    sample(network, scaled(rows, scale, 1000)).write_csv(folder / "data.csv")
    (folder / "model.fg").write_text(model_text(network) + 'data "data.csv"\n')
    (folder / "network.bif").write_text(bif_text(with_other_tables(network)))
    families = {node.name: {"labels": node.labels, "parents": node.parents} for node in network}
    (folder / "job.json").write_text(json.dumps(families))


def incomplete(folder: Path, scale: float) -> None:
    network = random_network(_VARIABLES)
    start = with_other_tables(network)
    sample(network, scaled(400, scale, 20), empty=0.2).write_csv(folder / "data.csv", null_value="?")
    fit = f'data "data.csv"\nfit with tol = 0, max_iter = {_EM_ITERATIONS}, prior = 1e-6\n'
    (folder / "model.fg").write_text(model_text(start, "with init =") + fit)
    (folder / "network.bif").write_text(bif_text(start))
    (folder / "job.json").write_text(json.dumps({"iterations": _EM_ITERATIONS, "prior": 1e-6}))


def known(folder: Path, scale: float) -> None:
    (folder / "network.bif").write_text(bif_text(random_network(_VARIABLES)))
    (folder / "job.json").write_text(json.dumps({"rows": scaled(1_000_000, scale)}))


def fit_tables() -> Answer:
    return {table.variables[-1]: table.values for table in fgdsl.load("model.fg").fit().tables.values()}


def draw_rows() -> Answer:
    fgdsl.load("network.bif").sample(_rows(Path()), out="sample.csv")
    return {}


def _rows(folder: Path) -> int:
    return json.loads((folder / "job.json").read_text())["rows"]


def _family_counts(folder: Path, _: Answer) -> Answer:
    """How far the root of each count is from its expected value, in units of 20 standard deviations."""
    network = random_network(_VARIABLES)
    frame = pl.read_csv(folder / "sample.csv", schema_overrides={node.name: pl.Enum(node.labels) for node in network})
    codes = {node.name: frame[node.name].to_physical().to_numpy().astype(np.int64) for node in network}
    answer: Answer = {"rows": len(frame) - _rows(folder)}
    for node in network:
        cells = table_rows(node, codes, len(frame)) * len(node.labels) + codes[node.name]
        counts = np.bincount(cells, minlength=node.table.size).reshape(node.table.shape)
        answer[node.name] = (np.sqrt(counts) - np.sqrt(counts.sum(-1, keepdims=True) * node.table)) / 10
    return answer


ROWS = (
    Row(
        "count",
        "count: 40 variables, 1M-row CSV of words",
        partial(complete, variables=_VARIABLES, rows=1_000_000),
        fit_tables,
        (Peer("pyAgrum", "agrum:count"), Peer("pgmpy", "pgmpy_count:count", "pgmpy")),
        3,
        2,
    ),
    Row(
        "em",
        "EM: 40 variables, 20% of cells empty, 400 rows, 5 iterations",
        incomplete,
        fit_tables,
        (Peer("pyAgrum", "agrum:em"),),
        200,
        5,
    ),
    Row(
        "sample",
        "sample 1M rows of 40 variables to CSV",
        known,
        draw_rows,
        (Peer("pyAgrum", "agrum:sample"),),
        10,
        5,
        command=lambda folder: ("sample", "network.bif", "-n", str(_rows(folder)), "-o", "sample.csv"),
        tolerance=0.4,  # about 5.5 standard deviations of a difference
        comparable=_family_counts,
    ),
    Row(
        "tiny",
        "a 4-variable network on 1,000 rows",
        partial(complete, variables=4, rows=1000),
        fit_tables,
        (Peer("pyAgrum", "agrum:count"),),
        None,
        1 / 3,
    ),
)

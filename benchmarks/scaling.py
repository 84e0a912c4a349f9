"""What an iteration costs on a cluster, and the memory of counting a large CSV: `python -m benchmarks.scaling`."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import distributed
import numpy as np
import polars as pl
import psutil
from scipy.optimize import nnls

import fgdsl
from benchmarks.processes import FGDSL, run
from benchmarks.table import header, line, megabytes
from fgdsl.arrays import Floats
from fgdsl.compute.threads import thread_count
from fgdsl.progress import listening
from fgdsl.shards.local_cluster import local_cluster

ITEMS, CLASSES = 20, 4
WORKERS = (1, 2, 4)
SIZES = ((10**4, 4), (4 * 10**5, 4), (16 * 10**5, 4), (10**4, 256), (10**4, 2048))  # rows, labels of an item
UNTIMED, TIMED = 2, 12  # iterations
MIXTURE = """
index i in 1..{items}
hidden Z : 1..{classes}
observed X[i] : 1..{labels}
factor P(Z)
factor P(X[i] | Z)
"""
COLUMNS, WORDS, ROW_BYTES = 40, 20, 200
CHAIN = f"""
index i in 1..{COLUMNS}
observed X[i] : from data
factor P(X[1])
factor P(X[i] | X[i-1])
data "words.csv"
"""


class Job(NamedTuple):
    rows: int
    cells: int  # free ones
    workers: int
    cores: int  # that the workers have between them

    @property
    def byte_terms(self) -> dict[str, float]:
        return {"workers": self.workers, "workers × cells": self.workers * self.cells}

    @property
    def time_terms(self) -> dict[str, float]:
        return {"1": 1, "rows / cores": self.rows / self.cores, "cells": self.cells, **self.byte_terms}


def cells_of(labels: int) -> int:
    return CLASSES * (1 + ITEMS * labels)


def iteration(address: str, rows: int, labels: int, workers: int) -> tuple[float, float]:
    """The median bytes and seconds of one iteration of plain EM. Bytes are all that crosses loopback, on any link."""
    marks = []

    def mark(doing: str, _: float | None) -> None:
        if "iteration" in doing:
            loopback = next(found for name, found in psutil.net_io_counters(True).items() if name.startswith("lo"))
            marks.append((loopback.bytes_sent, time.perf_counter()))

    model = fgdsl.parse(MIXTURE.format(items=ITEMS, classes=CLASSES, labels=labels))
    with tempfile.TemporaryDirectory() as folder, listening(mark):
        for shard in range(workers):
            codes = np.random.default_rng(shard).integers(1, labels + 1, (rows // workers, ITEMS), np.int16)
            pl.DataFrame(codes, schema=_names(ITEMS), orient="row").write_parquet(Path(folder, f"{shard}.parquet"))
        model.fit(Path(folder, "*.parquet"), cluster=address, restarts=1, tol=0, max_iter=UNTIMED + TIMED + 1)
    moved, seconds = np.median(np.diff(marks[UNTIMED:], axis=0), axis=0)
    return moved, seconds


def fitted(terms: list[dict[str, float]], measured: Floats) -> tuple[dict[str, float], float]:
    """Coefficients of at least 0 that make the relative errors least, and the worst of those errors."""
    matrix = np.array([list(row.values()) for row in terms]) / measured[:, None]
    scales = matrix.max(0)
    coefficients = nnls(matrix / scales, np.ones(len(matrix)))[0] / scales
    return dict(zip(terms[0], coefficients, strict=True)), np.abs(matrix @ coefficients - 1).max()


def cluster_costs() -> None:
    header("rows", "cells", "workers", "kB an iteration", "ms an iteration")
    jobs, costs = [], []
    for workers in WORKERS:
        with local_cluster(workers) as address:
            with distributed.Client(address) as client:
                client.wait_for_workers(workers)
            for rows, labels in SIZES:
                jobs.append(Job(rows, cells_of(labels), workers, min(workers, thread_count())))
                costs.append(iteration(address, rows, labels, workers))
                _show(jobs[-1], *costs[-1])
    moved, seconds = np.array(costs).T
    models = fitted([job.byte_terms for job in jobs], moved), fitted([job.time_terms for job in jobs], seconds)
    print()
    for unit, (model, error) in zip(("bytes", "seconds"), models, strict=True):
        parts = (f"{number:.3g} × {term}".removesuffix(" × 1") for term, number in model.items() if number)
        print(f"- {unit} = {' + '.join(parts)} (within {error:.0%} of each measurement)")
    print("\nA prediction, not a measurement:\n")
    header("rows", "cells", "workers", "kB an iteration", "ms an iteration")
    for labels in (4, 2048):
        job = Job(10**9, cells_of(labels), 100, 100)
        _show(job, *(sum(number * job.time_terms[term] for term, number in model.items()) for model, _ in models))


def counting_memory(gigabytes: float) -> None:
    """Each word is drawn on its own, so next to no two rows are alike."""
    rows, random = int(gigabytes * 1e9 / ROW_BYTES), np.random.default_rng(0)
    words = pl.Series([f"w{number:03}" for number in range(WORDS)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "words.csv").open("wb") as file:
            for first in range(0, rows, 10**6):
                count = min(10**6, rows - first)
                batch = {column: words.gather(random.integers(WORDS, size=count)) for column in _names(COLUMNS)}
                pl.DataFrame(batch).write_csv(file, include_header=not first)
        (folder / "words.fg").write_text(CHAIN)
        usage = run([FGDSL, "run", "words.fg", "--json"], folder, limit=3600)
        assert json.loads((folder / "output.txt").read_text())["fit"]["rows"] == rows
        header("CSV, MB", "rows", "columns", "peak MB", "seconds")
        size = megabytes((folder / "words.csv").stat().st_size)
        line(size, f"{rows:,}", str(COLUMNS), megabytes(usage.peak), f"{usage.seconds:.1f}")


def _show(job: Job, moved: float, seconds: float) -> None:
    line(f"{job.rows:,}", f"{job.cells:,}", str(job.workers), f"{moved / 1e3:,.0f}", f"{seconds * 1e3:,.0f}")


def _names(count: int) -> list[str]:
    return [f"X{number}" for number in range(1, count + 1)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=0.2, help="of the CSV, written under TMPDIR; 0 skips it")
    parser.add_argument("--no-cluster", action="store_true", help="measure only the CSV")
    arguments = parser.parse_args()
    if not arguments.no_cluster:
        cluster_costs()
        print()
    if arguments.gigabytes:
        counting_memory(arguments.gigabytes)


if __name__ == "__main__":
    main()

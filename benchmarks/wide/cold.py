"""The first run after installing, when Numba's cache is empty."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import table
from benchmarks.inputs import cached
from benchmarks.processes import FGDSL, Failure, run
from benchmarks.wide import factors, sequences
from benchmarks.workloads import ROWS

_SCALE = 0.1  # large enough that the kernels are compiled
_ROWS = ("count", "em", "sample", "classes", "marginals", "hmm16", "viterbi", "clusters", "ising", "pseudo", "crf")
_SHAPES = ("panel", "robot", "softmax", "noisy-or", "default-classes", "default-pairs", "boltzmann")


def report(limit: float) -> bool:
    table.header("job", "empty cache s", "cached s", "compiling s", "MB")
    passed = [_job(*job, limit) for job in _jobs()]
    return all(passed)


def _jobs() -> Iterator[tuple[str, Path, Sequence[str]]]:
    for row in map(ROWS.__getitem__, _ROWS):
        folder = cached(f"{row.name}-{_SCALE}", row.generate, _SCALE)
        if row.command:
            yield row.name, folder, row.command(folder)
    for shape in (*sequences.SHAPES, *factors.SHAPES):
        if shape.name in _SHAPES:
            yield shape.name, shape.folder("small"), ("run", "model.fg")


def _job(name: str, folder: Path, command: Sequence[str], limit: float) -> bool:
    with tempfile.TemporaryDirectory() as cache:
        try:
            cold, warm = (run([FGDSL, *command], folder, limit, {"NUMBA_CACHE_DIR": cache}) for _ in range(2))
        except Failure as failure:
            table.line(name, str(failure), "", "", "")
            return False
    seconds = (cold.seconds, warm.seconds, cold.seconds - warm.seconds)
    table.line(name, *(f"{figure:.1f}" for figure in seconds), table.megabytes(cold.peak))
    return True

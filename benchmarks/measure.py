"""Times one row for fgdsl and for its peers, and compares their answers."""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.environments import interpreter
from benchmarks.processes import FGDSL, LIMIT, Usage, run
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer, Task, repeats


@dataclass(frozen=True)
class Figures:
    name: str
    warm: float
    whole: float | None
    peak: int | None


@dataclass(frozen=True)
class Result:
    row: Row
    ours: Figures
    peers: list[Figures]
    gap: float  # the largest difference between fgdsl's answer and a peer's

    @property
    def agrees(self) -> bool:
        return self.gap <= self.row.tolerance


def measure(row: Row, folder: Path, rounds: int, most: int, only_fgdsl: bool) -> Result:
    """The sides take turns, so that a slow spell of the machine does not fall on one of them alone."""
    results = [_round(row, folder, most, only_fgdsl) for _ in range(rounds)]
    ours, *peers = map(best, zip(*((result.ours, *result.peers) for result in results), strict=True))
    return Result(row, ours, peers, max(result.gap for result in results))


def best(runs: Sequence[Figures]) -> Figures:
    """The peak is that of the quickest whole run."""
    return replace(min(runs, key=lambda figures: figures.whole or 0), warm=min(figures.warm for figures in runs))


def _round(row: Row, folder: Path, most: int, only_fgdsl: bool) -> Result:
    """Peers' figures and answers stay beside the inputs, so they last exactly as long as those."""
    ours, answer = _fgdsl(row, folder, most)
    peers, gaps = [], []
    for peer in row.peers:
        figures, theirs = folder / f"{peer.name}.json", folder / f"{peer.name}.npz"
        if not (only_fgdsl and figures.exists()):
            found = _peer(peer, folder, most)
            np.savez(theirs, **_answer(row, folder))
            figures.write_text(json.dumps(asdict(found)))
        peers.append(Figures(**json.loads(figures.read_text())))
        expected = dict(np.load(theirs))
        capped = {name: np.minimum(answer[name], expected[name]) for name in answer} if row.higher_is_better else answer
        gaps.append(gap(capped, expected))
    return Result(row, ours, peers, max(gaps))


def gap(ours: Answer, theirs: Answer) -> float:
    if {name: np.shape(ours[name]) for name in ours} != {name: np.shape(theirs[name]) for name in theirs}:
        return math.inf
    gaps = [np.max(np.abs(ours[name] - theirs[name]) / np.maximum(1, np.abs(theirs[name]))) for name in ours]
    return float(np.nan_to_num(np.max(gaps), nan=math.inf))


def call_api(task: Task, folder: Path, most: int, limit: float = LIMIT) -> Usage:
    """The warm seconds of a task of fgdsl's, and the peak of a process that has done it once."""
    figures = _work(Path(sys.executable), f"{task.__module__}:{task.__name__}", folder, most, limit)
    return Usage(figures.warm, figures.peak or 0)


def _fgdsl(row: Row, folder: Path, most: int) -> tuple[Figures, Answer]:
    warm = call_api(row.task, folder, most).seconds
    answer = _answer(row, folder)
    if row.command is None:
        return Figures("fgdsl", warm, None, None), answer
    command = [FGDSL, *row.command(folder)]
    first = run(command, folder)  # it may have compiled a kernel that only the command needs
    whole = min(first, *(run(command, folder) for _ in repeats(most)))
    return Figures("fgdsl", warm, whole.seconds, whole.peak), answer


def _peer(peer: Peer, folder: Path, most: int) -> Figures:
    python, task = interpreter(peer.environment), f"benchmarks.peers.{peer.task}"
    return replace(best([_work(python, task, folder, most) for _ in repeats(most)]), name=peer.name)


def _work(python: Path, task: str, folder: Path, most: int, limit: float = LIMIT) -> Figures:
    """One process gives both times: without its warm repeats, it is the whole script."""
    usage = run([python, "-m", "benchmarks.worker", task, str(most)], folder, limit)
    timing = json.loads((folder / "timing.json").read_text())
    return Figures(task, timing["warm"], usage.seconds - timing["after"], timing["peak"])


def _answer(row: Row, folder: Path) -> Answer:
    return row.comparable(folder, dict(np.load(folder / "answer.npz")))

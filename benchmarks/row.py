"""What a row of the table is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.worker import Answer, Task


class Peer(NamedTuple):
    name: str
    task: str  # MODULE:FUNCTION in benchmarks.peers
    environment: str = "common"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    generate: Callable[[Path, float], None]  # writes the files into a folder, at a scale
    task: Task  # fgdsl through its Python API
    peers: tuple[Peer, ...]
    warm_goal: float | None  # the least ratio of the peer's seconds to fgdsl's
    whole_goal: float | None
    command: Callable[[Path], Sequence[str]] | None = lambda _: ("run", "model.fg")
    tolerance: float = 1e-8  # relative for numbers above 1, else absolute
    higher_is_better: bool = False  # then only falling short of the peer counts as a difference
    comparable: Callable[[Path, Answer], Answer] = lambda _, answer: answer  # applied to both sides, untimed

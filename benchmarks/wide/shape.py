"""One shape of job, at three sizes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.inputs import cached
from benchmarks.wide.actions import RUN, Action

SIZES = ("small", "usual", "large")


class Shape(NamedTuple):
    name: str
    unit: str  # what the size counts
    sizes: tuple[Any, ...]
    generate: Callable[[Path, Any], None]
    actions: tuple[Action, ...] = (RUN,)

    def size(self, which: str) -> Any:
        return self.sizes[SIZES.index(which)]

    def folder(self, which: str) -> Path:
        return cached(f"wide-{self.name}-{which}", self.generate, self.size(which))


def around(usual: int) -> tuple[int, int, int]:
    return usual // 10, usual, usual * 10


def write_model(folder: Path, *lines: str) -> None:
    (folder / "model.fg").write_text("\n".join(lines) + "\n")

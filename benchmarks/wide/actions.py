"""Each command, and the Python call that does the same. Both run in the folder of the generated files."""

from typing import NamedTuple

import fgdsl
from benchmarks.worker import Answer, Task


class Action(NamedTuple):
    name: str
    command: tuple[str, ...]
    call: Task | None = None


def run() -> Answer:
    _ = fgdsl.load("model.fg").fit().outcome
    return {}


def check() -> Answer:
    fgdsl.load("model.fg").check()
    return {}


def predict() -> Answer:
    fgdsl.load("model.fg").predict("data.csv", out="out.csv")
    return {}


def sample() -> Answer:
    fgdsl.load("model.fg").sample(10_000, out="out.csv")
    return {}


def to_fg() -> Answer:
    fgdsl.load("network.bif").save("out.fg")
    return {}


def to_xdsl() -> Answer:
    fgdsl.load("model.fg").save("out.xdsl")
    return {}


RUN = Action("run", ("run", "model.fg"), run)
CHECK = Action("check", ("check", "model.fg"), check)
PREDICT = Action("predict", ("predict", "model.fg", "data.csv", "-o", "out.csv"), predict)
SAMPLE = Action("sample", ("sample", "model.fg", "-n", "10000", "-o", "out.csv"), sample)
TO_FG = Action("convert to .fg", ("convert", "network.bif", "out.fg"), to_fg)
TO_XDSL = Action("convert to .xdsl", ("convert", "model.fg", "out.xdsl"), to_xdsl)
FMT = Action("fmt", ("fmt", "copy.fg"))
DRAW = Action("draw", ("draw", "model.fg", "-o", "out.svg"))
REPORT = Action("run --report", ("run", "model.fg", "--report", "out.html"))
JSON = Action("run --json", ("run", "model.fg", "--json"))

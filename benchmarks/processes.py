"""Runs a command and measures it."""

import compileall
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.environments import ROOT

FGDSL = Path(sys.executable).with_name("fgdsl")
LIMIT = 600.0  # seconds


class Usage(NamedTuple):
    seconds: float
    peak: int  # bytes


class Failure(Exception):
    """A command failed or ran out of time."""


def run(
    command: Sequence[str | Path], folder: Path, limit: float = LIMIT, variables: Mapping[str, str] | None = None
) -> Usage:
    launched = subprocess.run(
        [sys.executable, "-IS", Path(__file__).with_name("launcher.py"), str(limit), *command],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), **(variables or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if launched.returncode:
        raise Failure(launched.stderr.strip().splitlines()[-1])
    status, seconds, peak = launched.stdout.split()
    if float(seconds) >= limit:
        raise Failure(f"stopped after {limit:g} s")
    if int(status):
        (folder / "failure.log").write_text(launched.stderr)
        raise Failure(f"exit status {status}; see {folder / 'failure.log'}")
    return Usage(float(seconds), int(peak))


def compile_bytecode() -> None:
    """An installed package has its bytecode; a checkout under PYTHONDONTWRITEBYTECODE would never get any."""
    for package in ("fgdsl", "benchmarks/peers"):
        compileall.compile_dir(ROOT / package, quiet=1)

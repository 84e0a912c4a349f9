"""Keeps generated files until their generator changes."""

import hashlib
import inspect
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.environments import WORK


def cached(name: str, generate: Callable[..., None], *arguments: Any) -> Path:
    """The folder that `generate(folder, *arguments)` has filled."""
    folder, recipe = WORK / "inputs" / name, _fingerprint(partial(generate, *arguments))
    stamp = folder / "generated"
    if not stamp.exists() or stamp.read_text() != recipe:
        print(f"generating {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        generate(folder, *arguments)
        stamp.write_text(recipe)
    return folder


def scaled(size: int, scale: float, least: int = 1) -> int:
    return max(least, round(size * scale))


def _fingerprint(call: "partial[None]") -> str:
    files = [Path(inspect.getfile(call.func)), *sorted(Path(__file__).with_name("generate").glob("*.py"))]
    source = "".join(file.read_text() for file in files)
    return hashlib.sha256(repr((source, call.func.__name__, call.args, call.keywords)).encode()).hexdigest()

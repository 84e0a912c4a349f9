"""`python -m benchmarks.worker MODULE:FUNCTION REPEATS` does a task in the working directory, once and then warm.

It leaves the answer in answer.npz and the figures in timing.json. Peers run it too, so it needs only NumPy.
"""

import json
import resource
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.launcher import MAXRSS_UNIT

# Named arrays or numbers. A task that times only a part of itself puts that under "seconds".
Answer = dict[str, Any]
Task = Callable[[], Answer]

_PATIENCE = 2.0  # seconds after which no further repeat begins


def repeats(most: int) -> Iterator[int]:
    """Counts up to `most` for quick work, and stops after one round of slow work."""
    began = time.perf_counter()
    for count in range(most):
        yield count
        if time.perf_counter() - began > _PATIENCE:
            return


def find_task(name: str) -> Task:
    module, function = name.split(":")
    return getattr(import_module(module), function)


def _seconds(task: Task) -> float:
    began = time.perf_counter()
    answer = task()
    return answer.get("seconds", time.perf_counter() - began)


def main(name: str, most: str) -> None:
    task = find_task(name)
    answer = task()
    answered, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_UNIT
    warm = min((_seconds(task) for _ in repeats(int(most))), default=None)

    import numpy as np

    answer.pop("seconds", None)
    np.savez("answer.npz", **answer)
    Path("timing.json").write_text(json.dumps({"warm": warm, "peak": peak, "after": time.perf_counter() - answered}))


if __name__ == "__main__":
    main(*sys.argv[1:])

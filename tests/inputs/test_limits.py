"""Input past a limit is refused before it takes much memory or time."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")


def test_oversized_inputs_are_refused(tmp_path):
    from tests.inputs.oversized import INPUTS

    # Each thread reserves address space, so the cap must not depend on the number of cores.
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"], "2")
    environment = {**os.environ, **threads, "PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.inputs.oversized"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    messages = dict(map(json.loads, done.stdout.splitlines()))
    assert list(messages) == list(INPUTS), done.stderr
    assert {name: text for name, text in messages.items() if not re.search(r"over the limit of \d", text)} == {}

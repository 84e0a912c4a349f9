"""What the process does about kernels that take long to compile or to run."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """\
import signal, sys
import numpy as np
import fgdsl.cli.main as cli
from fgdsl.compute.jit import Kernel
from fgdsl.compute.threads import in_parallel

@Kernel
def spin(steps, total):
    total[1] = 1
    for step in range(steps):
        total[0] = 0.5 * total[0] + step

def work(_):
    {work}

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
cli._dispatch = work
sys.exit(cli.command())
"""


def run_as_command(**environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())} | environment
    command = [sys.executable, "program.py", "run", "coins.fg"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    return done.returncode, done.stderr


def test_compiling_is_mentioned_once_and_loading_never():
    work = "list(in_parallel(lambda kind: spin.sized(1e6)(3, np.zeros(2, kind)), 'fd'))"
    Path("program.py").write_text(PROGRAM.format(work=work))
    note = "note: compiling kernels, which takes some seconds on first use\n"
    assert run_as_command(FGDSL_THREADS="2") == (0, note)
    assert run_as_command(FGDSL_THREADS="2") == (0, "")


def test_ctrl_c_does_not_wait_for_a_kernel_that_never_ends():
    work = """import os, threading, time, polars
    total = np.zeros(2)
    def interrupt():
        while not total[1]:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=interrupt).start()
    spin.sized(2**62)(2**62, total)"""
    Path("program.py").write_text(PROGRAM.format(work=work))
    status, said = run_as_command()
    assert (status, said.splitlines()[-1]) == (130, "interrupted")

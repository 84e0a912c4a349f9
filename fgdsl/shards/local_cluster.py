"""A Dask cluster on this machine, which listens on loopback only and serves no pages."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
import distributed

_ANY_PORT = "127.0.0.1:0"  # Dask always opens an HTTP port, and by default on every interface


@contextmanager
def local_cluster(workers: int) -> Iterator[str]:
    """The scheduler's address."""
    with ExitStack() as stack:
        with dask.config.set({"distributed.scheduler.http.routes": []}):
            scheduler = distributed.LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": _ANY_PORT},
                silence_logs=logging.CRITICAL,
            )
        address = stack.enter_context(scheduler).scheduler_address
        for _ in range(workers):
            stack.callback(stack.enter_context(start_worker(address)).kill)
        yield address


def start_worker(address: str) -> subprocess.Popen[bytes]:
    """LocalCluster's own workers would run the caller's script again, and die of the Ctrl-C that only ends a fit.

    This one ends when its scheduler does.
    """
    command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--death-timeout", "30"]
    command += ["--no-dashboard", "--dashboard-address", _ANY_PORT]
    settings = {"FGDSL_THREADS": "1", "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]"}
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, env=os.environ | settings, start_new_session=True
    )

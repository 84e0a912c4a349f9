import json
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field

import distributed
import pytest

from fgdsl.shards.local_cluster import start_worker


@dataclass
class Running:
    address: str
    stack: ExitStack
    scheduler: subprocess.Popen
    workers: list = field(default_factory=list)

    def have_workers(self, count):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self.stack.enter_context(start_worker(self.address)))
            self.stack.callback(self.workers[-1].kill)
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=60)


def start_scheduler(stack, folder):
    """As `dask scheduler` does, on a free port of loopback."""
    notice = folder / "scheduler.json"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--host", "127.0.0.1", "--port", "0"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", notice]
    scheduler = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(scheduler.kill)
    while not (notice.exists() and notice.read_text().endswith("}")):
        assert scheduler.poll() is None
        time.sleep(0.05)
    return Running(json.loads(notice.read_text())["address"], stack, scheduler)


@pytest.fixture(scope="module")
def _shared(tmp_path_factory):
    with ExitStack() as stack:
        yield start_scheduler(stack, tmp_path_factory.mktemp("scheduler"))


@pytest.fixture
def cluster(_shared):
    """A scheduler and two workers, each a process."""
    _shared.have_workers(2)
    return _shared


@pytest.fixture
def bare_scheduler(tmp_path):
    with ExitStack() as stack:
        yield start_scheduler(stack, tmp_path)

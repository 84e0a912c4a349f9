"""A pool on Dask distributed. Each worker holds a run of shards, and answers with their sum."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from fgdsl.compute.threads import thread_count
from fgdsl.errors import Error
from fgdsl.shards.pool import Item, Lazy, LocalPool, Pool, Result, added

try:
    import dask
    import distributed

    from fgdsl.shards.local_cluster import local_cluster
except ModuleNotFoundError:
    raise Error("""--cluster needs the cluster extra: in fgdsl's folder, run pip install ".[cluster]\"""") from None

CONNECT_SECONDS = 4
WORKER_SECONDS = 30  # that a cluster may be without any worker

_SAME_SETUP = "the scheduler and every worker need the same versions of Python, Dask and fgdsl as this machine"


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def workers(self, least: int = 1) -> list[str]:
        with self._faults():
            try:
                self._client.wait_for_workers(least, timeout=WORKER_SECONDS)
            except TimeoutError:
                hint = f"start one with: dask worker {self._address}"
                raise Error(f"the scheduler at {self._address} has no workers", hint=hint) from None
            return sorted(self._client.nthreads())

    def call(self, function: Callable[[], Result]) -> Result:
        """On any worker."""
        return self.gather([self.submit(partial(_caught, function))])[0]

    def pool(self, shards: Sequence[Lazy[Item]], sizes: Sequence[int]) -> "ClusterPool[Item]":
        """Gives the workers runs of shards of about equal size."""
        workers, ends = self.workers(), np.cumsum(np.add(sizes, 1))
        owners = (ends - np.add(sizes, 1) / 2) * len(workers) // ends[-1]
        bounds = np.searchsorted(owners, np.arange(len(workers) + 1)).tolist()
        if len(shards) <= len(workers):
            bounds = list(range(len(shards) + 1))
        runs = [
            self.submit(partial(LocalPool, shards[first:last]), workers=[worker], allow_other_workers=True)
            for worker, (first, last) in zip(workers, pairwise(bounds), strict=False)
            if last > first
        ]
        return ClusterPool(self, runs)

    def submit(self, function: Callable[..., Any], *arguments: Any, **placement: Any) -> Any:
        with self._faults():
            return self._client.submit(function, *arguments, key=f"fgdsl-{uuid.uuid4().hex}", **placement)

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        """Dask would wait for ever for a worker to come back."""
        with self._faults():
            for future in futures:
                while not future.done():
                    try:
                        future.exception(timeout=1)
                    except TimeoutError:
                        self.workers()
            results = self._client.gather(futures)
        for result in results:
            if isinstance(result, Error):
                raise result
        return results

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker:
            hint = "they may lack the memory for their shards: add workers, or raise their --memory-limit"
            raise Error("several workers died, one after another, on the same shards", hint=hint) from None
        except (ImportError, RuntimeError) as fault:
            if self._client.status == "running" and not isinstance(fault, ImportError) and "deserial" not in str(fault):
                raise
            raise Error(f"the cluster cannot run fgdsl: {fault}", hint=_SAME_SETUP) from None
        except (OSError, CancelledError, distributed.client.ClosedClientError):
            raise Error(f"lost the connection to the scheduler at {self._address}") from None


@dataclass(frozen=True, eq=False)
class ClusterPool(Pool[Item]):
    """Dask runs a task where its run is. If that worker dies, Dask remakes the run, which reads its files again."""

    cluster: Cluster
    runs: Sequence[Any]  # futures of LocalPools

    def derived(self, function: Callable[[Item], Result | None]) -> "ClusterPool[Result]":
        task = partial(LocalPool.derived, function=function)
        return ClusterPool(self.cluster, [self.cluster.submit(task, run) for run in self.runs])

    def total(self, function: Callable[[Item], Result]) -> Result:
        task = partial(_caught, partial(LocalPool.total, function=function))
        return reduce(added, self.cluster.gather([self.cluster.submit(task, run) for run in self.runs]))


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        target = stack.enter_context(local_cluster(thread_count())) if address == "local" else address
        try:
            client = distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            hint = "give the address that `dask scheduler` prints, such as tcp://HOST:8786, or `local`"
            raise Error(f"cannot reach a Dask scheduler at {address}", hint=hint) from None
        cluster = Cluster(stack.enter_context(client), target)
        cluster.workers(thread_count() if address == "local" else 1)
        yield cluster


def _caught(function: Callable[..., Result], *arguments: Any) -> Result | Error:
    """A fault in the data is an answer: as an exception, Dask would log the row on the worker."""
    try:
        return function(*arguments)
    except Error as error:
        return error

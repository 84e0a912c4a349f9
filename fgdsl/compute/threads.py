"""Spreads work over the cores in chunks that depend on the job alone, so no answer depends on the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial
from itertools import chain, islice, pairwise, starmap
from typing import TYPE_CHECKING, Generic, ParamSpec, TypeVar

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.model.limits import fits_memory

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

_LEAST_WORK = 3_000_000  # operations that outweigh handing a chunk to a thread
_MOST_CHUNKS = 64
_WAKE = 0.1  # seconds


def thread_count() -> int:
    if (asked := os.environ.get("FGDSL_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def affordable(memory: float) -> int:
    """How many threads can each have this many bytes."""
    return next((threads for threads in range(thread_count(), 1, -1) if fits_memory(threads * memory)), 1)


def chunks(items: int, work: float, overhead: float = 0, starts: Ints | None = None) -> list[tuple[int, int]]:
    """Ranges of items with equal shares of `work`; each costs `overhead` more. `starts` gives items unequal lengths."""
    two_pay = work > 2 * _LEAST_WORK + 3 * overhead
    most = int(max(1, min(items, _MOST_CHUNKS, max(work / (_LEAST_WORK + 16 * overhead), 2 * two_pay))))
    if most == 1:
        return [(0, items)]
    shares = np.linspace(0, 1, 2 ** (most.bit_length() - 1) + 1)
    bounds = (shares * items).astype(int) if starts is None else np.searchsorted(starts, shares * starts[-1])
    return [(first, last) for first, last in pairwise(bounds.tolist()) if last > first]


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item], at_once: int = 2**31) -> Iterator[Result]:
    """Like `map`. Few results wait at a time, since each may be as large as the model."""
    rest, threads = iter(items), min(thread_count(), at_once)
    firsts = list(islice(rest, 2))
    todo = chain(firsts, rest)
    if len(firsts) == 1 or threads == 1:
        yield from map(function, todo)
        return
    waiting: deque[_Task[Result]] = deque()
    try:
        for item in todo:
            waiting.append(_Task(partial(function, item), _pool("helpers", threads - 1, os.getpid())))
            if len(waiting) > 2 * threads:
                yield _first_result(waiting)
        while waiting:
            yield _first_result(waiting)
    finally:
        for task in waiting:
            task.future.cancel()


def in_ranges(function: Callable[[slice], object], items: int, work: float) -> None:
    """For a function that writes its results in place."""
    for _ in in_parallel(function, starmap(slice, chunks(items, work))):
        pass


def interruptible(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compiled code is deaf to Ctrl-C, so the main thread only waits for it.

    An abandoned call runs to its end, and later ones queue behind it, since they may share its scratch space.
    """

    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        work = partial(function, *arguments, **keywords)
        if threading.current_thread() is not threading.main_thread():
            return work()
        return _Task(work, _pool("long calls", 1, os.getpid())).result()

    return call


class _Task(Generic[Result]):
    def __init__(self, work: Callable[[], Result], pool: "ThreadPoolExecutor") -> None:
        self._work = work
        self.future = pool.submit(copy_context().run, work)  # so that whoever listens for progress hears the work

    def do_unless_begun(self) -> None:
        if self.future.cancel():
            self.future = type(self.future)()
            try:
                self.future.set_result(self._work())
            except Exception as fault:  # it waits its turn, like one from a thread
                self.future.set_exception(fault)

    def result(self) -> Result:
        """Wakes now and then, because Polars installs a signal handler under which Ctrl-C does not end a wait."""
        while not self.future.done():
            with suppress(TimeoutError):
                self.future.exception(_WAKE)
        return self.future.result()


def _first_result(waiting: deque[_Task[Result]]) -> Result:
    """The caller works while it waits: a thread that is woken beside it often finds no core for milliseconds."""
    for task in waiting:
        if waiting[0].future.done():
            break
        task.do_unless_begun()
    return waiting.popleft().result()


@cache
def _pool(purpose: str, threads: int, process: int) -> "ThreadPoolExecutor":
    """Keyed by process, because a pool's threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, thread_name_prefix=f"fgdsl {purpose}")

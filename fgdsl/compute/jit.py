"""Runs a kernel's source as it is while the job is small, and compiled once that pays.

Kernels use no fast-math, so both ways give the same bits and the switch never shows in a result.
They allocate nothing: callers pass in all scratch space, which frees the compiled code from reference counting.
"""

import math
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from fgdsl.compute.threads import interruptible
from fgdsl.progress import COMPILING, announce

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_PATIENCE = 0.1  # seconds of interpreting, well under what loading Numba costs
_SECONDS_PER_OPERATION = 1e-6
_LONG = 3e8  # operations; fewer end too soon for Ctrl-C to be kept waiting
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

unsigned = np.uint64  # such an index cannot count from the end, which spares the compiled code a test

_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_compiling = threading.Lock()


def is_loaded() -> bool:
    """Whether Numba's start-up has been paid for."""
    return "fgdsl.compute.lanes_native" in sys.modules


def helper(function: Function) -> Function:
    """Marks a function that kernels call."""
    _unregistered.append((function, {"forceinline": True, **_OPTIONS}))
    return function


def view(function: Function) -> Function:
    """Marks a helper that returns a slice, which without reference counts it can do only if it is pasted in."""
    _unregistered.append((function, {"inline": "always", "_nrt": True}))
    return function


class Kernel(Generic[Arguments, Result]):
    def __init__(self, source: Callable[Arguments, Result]) -> None:
        self._source = source
        self._compiled: Callable[Arguments, Result] | None = None
        self._spent = 0.0

    def sized(self, operations: float) -> Callable[Arguments, Result]:
        """The quicker way to do about this many operations."""
        if self._compiled is None and self._spent + operations * _SECONDS_PER_OPERATION < _PATIENCE:
            return self._interpret
        with _compiling:
            if self._compiled is None:
                announce("Loading kernels")
                self._compiled = _compile(self._source)
        return interruptible(self._compiled) if operations > _LONG else self._compiled

    def _interpret(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        began = time.perf_counter()
        with np.errstate(all="ignore"):
            result = self._source(*arguments, **keywords)
        self._spent += time.perf_counter() - began
        return result


def _compile(source: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    import numba.extending

    import fgdsl.compute.lanes_native  # noqa: F401

    _announce_compiles()
    while _unregistered:
        function, options = _unregistered.pop()
        numba.extending.register_jitable(**options)(function)
    kernel = numba.njit(nogil=True, **_OPTIONS)(source)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        kernel.enable_caching()
    return kernel


@cache
def _announce_compiles() -> None:
    """Numba sends this event only for code that its cache lacks."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: event.Event) -> None:
            announce(COMPILING)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())


@helper
def ln(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf

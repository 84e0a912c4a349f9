"""Keeps Ctrl-C from being lost while a kernel compiles."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_RETRY = 0.01  # seconds


@contextmanager
def reliable_interrupts() -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """LLVM calls back into Python, and an exception raised there is printed and dropped. So wait until it is done."""
    while frame and not frame.f_globals.get("__name__", "").startswith("llvmlite.binding"):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    threading.Timer(_RETRY, signal.raise_signal, [number]).start()

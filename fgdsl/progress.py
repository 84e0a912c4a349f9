"""How long work tells a front end what it is doing. Nothing is shown unless one listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

COMPILING = "Compiling kernels, which takes some seconds on first use"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(doing: str, fraction: float | None = None) -> None:
    if listener := _listener.get():
        listener(doing, fraction)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

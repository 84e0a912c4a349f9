"""Tells of long work on standard error: by a passing bar on a terminal, and elsewhere by one line if it compiles."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from fgdsl.errors import printable
from fgdsl.progress import COMPILING, listening

_PATIENCE = 0.5  # seconds before the bar appears
_REFRESH = 0.1


class _Bar(threading.Thread):
    """Draws from its own thread, because a long step such as compiling kernels announces itself only once."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.latest: tuple[str, float | None] = ("working", None)
        self.finished = threading.Event()

    def hear(self, doing: str, fraction: float | None) -> None:
        self.latest = doing, fraction

    def run(self) -> None:
        if self.finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        console = Console(stderr=True)
        console.width -= 3  # an echoed ^C must not wrap the line, or the bar is left behind
        with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            task = bar.add_task("", total=None)
            while not self.finished.is_set():
                doing, fraction = self.latest
                bar.tasks[0].total = None if fraction is None else 1  # `update` cannot take a total away
                bar.update(task, description=printable(doing), completed=min(fraction or 0, 0.999), refresh=True)
                self.finished.wait(_REFRESH)


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    bar = _Bar()
    bar.start()
    try:
        with listening(bar.hear):
            yield
    finally:
        bar.finished.set()
        bar.join()


def mentioning_compiles() -> AbstractContextManager[None]:
    """Heard only where no bar is listening."""
    first = threading.Lock()

    def hear(doing: str, _: float | None) -> None:
        if doing == COMPILING and first.acquire(blocking=False):
            print(f"note: {COMPILING.lower()}", file=sys.stderr)

    return listening(hear)

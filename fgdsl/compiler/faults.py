"""Gathers errors, so that one run reports many."""

from collections.abc import Iterable, Sequence
from itertools import islice
from types import TracebackType

from fgdsl.errors import Diagnostic, Error
from fgdsl.syntax.source import MOST_ERRORS


class AlreadyReported(Error):
    """Follows from a fault in a declaration, which has its own message."""


class NeedsLabels(Error):
    """The work has to wait until the data has filled a `from data` alphabet."""


class Faults:
    """`with faults:` records an error of its block and goes on after the block."""

    def __init__(self) -> None:
        self.found: dict[Diagnostic, None] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, Error):
            return False
        if not isinstance(error, AlreadyReported):
            self.add(error)
        return True

    def add(self, error: Error) -> None:
        self.found.update(dict.fromkeys(error.diagnostics))
        if len(self.found) >= MOST_ERRORS:
            self.raise_any()

    def raise_any(self) -> None:
        if self.found:
            in_order = sorted(self.found, key=lambda d: (d.span.line, d.span.column) if d.span else (0, 0))
            raise Error.of(in_order[:MOST_ERRORS])


def listing(items: Iterable[object], count: int, most: int = 12) -> str:
    shown = [str(item) for item in islice(items, most)]
    return ", ".join(shown) + (f", ... ({count:,} in all)" if count > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shape_text(shape: Sequence[int]) -> str:
    if len(shape) == 1:
        return f"a list of {shape[0]}"
    return " × ".join(map(str, shape)) or "one number"

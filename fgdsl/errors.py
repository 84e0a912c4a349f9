"""Faults in a model or its data, as records that any front end can show."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """A place in a file. Lines and columns count from 1, and 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    width: int = 1
    excerpt: str = ""  # the whole line

    def __str__(self) -> str:
        return ":".join([self.file, *(str(number) for number in (self.line, self.column) if number)])


@dataclass(frozen=True)
class Diagnostic:
    message: str
    span: Span | None = None
    hint: str | None = None

    def __str__(self) -> str:
        lines = [f"{self.span}: error: {self.message}" if self.span else f"error: {self.message}"]
        if self.span and self.span.excerpt:
            lines += _underlined(self.span)
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(printable(line) for line in lines)


class Error(Exception):
    """One or more faults in a model, its data or a call."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.diagnostics: tuple[Diagnostic, ...] = (Diagnostic(message, span, hint),)

    @classmethod
    def of(cls, diagnostics: Iterable[Diagnostic]) -> "Error":
        found = tuple(diagnostics)
        error = cls(found[0].message)
        error.diagnostics = found
        return error

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class Caveat(UserWarning):
    """Something to know about a result that has no report to say it in."""


def caution(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, Caveat, stacklevel=3)


def check_limit(what: str, asked: float, allowed: float, span: Span | None = None, hint: str | None = None) -> None:
    if asked > allowed:
        raise Error(f"{what}: {amount(asked)} is over the limit of {amount(allowed)}", span, hint)


def amount(number: float) -> str:
    """A count that may be too large for a float."""
    if number < 10**15:
        return f"{int(number):,}"
    from decimal import Decimal

    return f"{Decimal(number):.2e}"


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean {by_folded[close[0]]}?" if close else None


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _underlined(span: Span, room: int = 100) -> list[str]:
    from rich.cells import cell_len

    line, at = span.excerpt.replace("\t", " "), max(span.column - 1, 0)
    first = max(0, at - room // 2) if len(line) > room else 0
    before = ("…" if first else "") + line[first:at]
    marked = line[at : min(at + span.width, first + room)]
    shown = before + line[at : first + room] + ("…" if len(line) > first + room else "")
    margin = f"{span.line or '':>4} | "
    carets = " " * cell_len(printable(before)) + "^" * max(cell_len(printable(marked)), 1)
    return [margin + shown, *([" " * (len(margin) - 2) + "| " + carets] if span.column else [])]

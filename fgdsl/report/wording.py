"""How numbers, counts and names are written for people."""

import math
from collections.abc import Iterable, Mapping

from fgdsl.errors import amount
from fgdsl.model.variables import Label

NO_NUMBER = "–"


def count(value: float) -> str:
    if value == math.inf:
        return "more than 1e+308"
    return amount(value) if value == int(value) or value >= 1e6 else f"{value:,.6g}"


def plural(value: float, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def decimal(value: float | None, places: int = 2) -> str:
    return NO_NUMBER if value is None or math.isnan(value) else f"{value:z,.{places}f}"


def probability(value: float) -> str:
    """A cell of a table. Only a true 0 or 1 is written without decimals."""
    return f"{value:.0f}" if value in (0, 1) else decimal(value, 3)


def precise(value: float) -> str:
    """An answer or an estimate, whose digits must show however small or large it is."""
    if value in (0, 1):
        return f"{abs(value):.0f}"
    return f"{value:.2e}" if abs(value) < 1e-3 or abs(value) >= 1e6 else decimal(value, 4)


def from_log(log_probability: float) -> str:
    return precise(math.exp(log_probability)) if log_probability > -700 else f"exp({decimal(log_probability)})"


def approximate(text: str, exact: bool) -> str:
    return text if exact else f"{text} (approximate)"


def assignment(labels: Mapping[str, Label]) -> str:
    return ", ".join(f"{name} = {label}" for name, label in labels.items())


def some(names: Iterable[str], total: int, separator: str = ", ") -> str:
    """The names, which are the first of `total`."""
    shown = list(names)
    return separator.join(shown) + (f" … and {count(total - len(shown))} more" if total > len(shown) else "")


def clauses(*parts: str) -> str:
    return "; ".join(filter(None, parts))

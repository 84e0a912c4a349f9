"""Columns of numbers and dates: weights, and positions in a sequence."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from fgdsl.arrays import Floats, Ints
from fgdsl.data.spelling import cleaned, may_be_thousands, number_of, quoted

_DAYS = ("%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d.%m.%Y", "%Y.%m.%d", "%Y-%m-%d")
_DASHED_DAYS = ("%d-%m-%y", "%m-%d-%y", "%d-%m-%Y", "%m-%d-%Y")
_NAMED_DAYS = ("%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d%b%Y")
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y")
_TIMES = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


class Unreadable(Exception):
    """A fault in one of the texts given, for the caller to place."""

    def __init__(self, number: int, problem: str, hint: str | None = None) -> None:
        super().__init__(problem)
        self.number, self.problem, self.hint = number, problem, hint


def numbers_of(texts: Sequence[str], separator: str) -> Floats:
    """NaN for what is no number. `1,234` or `1.234` is read only if the file or the other texts say what it is."""
    joined = "".join(texts)
    if not any(mark in joined for mark in (",_." if separator == ";" else ",_")):
        with suppress(ValueError):
            numbers = np.array(texts, float)
            return np.where(np.isfinite(numbers), numbers, np.nan)
    texts = [cleaned(text) for text in texts]
    doubtful = [number for number, text in enumerate(texts) if may_be_thousands(text)]
    marks = {mark for text in texts if not may_be_thousands(text) for mark in ",." if mark in text}
    decimal = "," if "," in marks or (separator == ";" and "." not in marks) else "."
    for number in doubtful:
        if decimal not in texts[number]:
            plain, fraction = (texts[number].replace(",", ".").replace(".", mark) for mark in ("", decimal))
            raise Unreadable(number, "could be a fraction or thousands", f"write {plain} or {fraction}")
    return np.array([number_of(text, decimal_comma=True) for text in texts], float)


def date_order(texts: Sequence[str]) -> Ints:
    """Each date's rank. Whether the day or the month comes first matters only if it changes the order."""
    with suppress(ValueError):
        return _ranks([datetime.fromisoformat(text) for text in texts])
    orders, furthest = [], 0
    for day in (*_DAYS, *_DASHED_DAYS, *_NAMED_DAYS, *_MONTHS):
        dates = _read_dates(texts, day)
        furthest = max(furthest, len(dates))
        if len(dates) == len(texts):
            orders.append(_ranks(dates))
    if not orders:
        problem = f"is not a date like {quoted(texts[0])} above it" if furthest else "is neither a number nor a date"
        raise Unreadable(furthest, problem, "write dates as 2024-01-31")
    for order in orders[1:]:
        if (order != orders[0]).any():
            number = int(np.argmax(order != orders[0]))
            raise Unreadable(number, "could have the day or the month first", "write dates as 2024-01-31")
    return orders[0]


def _read_dates(texts: Sequence[str], day: str) -> list[datetime]:
    """As many of the texts as have this form of day, up to the first that has not."""
    dates: list[datetime] = []
    for text in texts:
        for time in _TIMES if ":" in text else [""]:
            with suppress(ValueError):
                dates.append(datetime.strptime(text, day + time))
                break
        else:
            break
    return dates


def _ranks(dates: Sequence[datetime]) -> Ints:
    seconds = [date.replace(tzinfo=date.tzinfo or UTC).timestamp() for date in dates]
    return np.unique(seconds, return_inverse=True)[1]

"""Dates as people write them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.data.spelling import quoted
from fgdsl.model.numerals import Unreadable

_DAYS = ("%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d.%m.%Y", "%Y.%m.%d", "%Y-%m-%d")
_DASHED_DAYS = ("%d-%m-%y", "%m-%d-%y", "%d-%m-%Y", "%m-%d-%Y")
_NAMED_DAYS = ("%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d%b%Y")
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y")
_NO_DAY = ""  # a time of day alone
_TIMES = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def date_seconds(texts: Sequence[str]) -> Floats:
    """Each date as a number. Whether the day or the month comes first matters only if it changes the order."""
    with suppress(ValueError):
        return _seconds([datetime.fromisoformat(text) for text in texts])
    readings, furthest = [], 0
    for day in (*_DAYS, *_DASHED_DAYS, *_NAMED_DAYS, *_MONTHS, _NO_DAY):
        dates = _read_dates(texts, day)
        furthest = max(furthest, len(dates))
        if len(dates) == len(texts):
            readings.append(_seconds(dates))
    if not readings:
        problem = f"is not a date like {quoted(texts[0])} above it" if furthest else "is neither a number nor a date"
        raise Unreadable(furthest, problem, "write dates as 2024-01-31")
    orders = [np.unique(seconds, return_inverse=True)[1] for seconds in readings]
    for order in orders[1:]:
        if (order != orders[0]).any():
            number = int(np.argmax(order != orders[0]))
            raise Unreadable(number, "could have the day or the month first", "write dates as 2024-01-31")
    return min(readings, key=lambda seconds: abs(np.diff(np.unique(seconds), 2)).max(initial=0))  # the most even


def _read_dates(texts: Sequence[str], day: str) -> list[datetime]:
    """As many of the texts as have this form of day, up to the first that has not."""
    dates: list[datetime] = []
    for text in texts:
        for time in _TIMES if ":" in text else [""]:
            with suppress(ValueError):
                dates.append(datetime.strptime(text, (day + time).lstrip()))
                break
        else:
            break
    return dates


def _seconds(dates: Sequence[datetime]) -> Floats:
    return np.array([date.replace(tzinfo=date.tzinfo or UTC).timestamp() for date in dates])

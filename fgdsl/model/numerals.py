"""Numbers as people write them in cells."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fgdsl.arrays import Floats

_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_LONGEST_NUMBER = 400
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def number_of(text: str, decimal_comma: bool = False) -> int | float | None:
    """An int if it is whole. `1,234` is a number only where a comma is known to be the decimal mark."""
    text = text.replace("−", "-")
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        return None
    if text.lstrip("+-").isdigit():
        return int(text)
    if "," in text and not decimal_comma and _may_be_thousands(text):
        return None
    number = float(text.replace(",", "."))
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _may_be_thousands(text: str) -> bool:
    return bool(_MAYBE_THOUSANDS.fullmatch(text))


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
    texts = [text.strip() for text in texts]
    doubtful = [number for number, text in enumerate(texts) if _may_be_thousands(text)]
    marks = {mark for text in texts if not _may_be_thousands(text) for mark in ",." if mark in text}
    decimal = "," if "," in marks or (separator == ";" and "." not in marks) else "."
    for number in doubtful:
        if decimal not in texts[number]:
            plain, fraction = (texts[number].replace(",", ".").replace(".", mark) for mark in ("", decimal))
            raise Unreadable(number, "could be a fraction or thousands", f"write {plain} or {fraction}")
    return np.array([number_of(text, decimal_comma=True) for text in texts], float)

"""The text of another tool's file, and the places in it that messages point to."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.data.decoding import read_text
from fgdsl.errors import Error, Span
from fgdsl.model.limits import check_memory

QUOTED = r'"(?:[^"\\]++|\\.)*+"'
QUOTED_OR_OPEN = f"{QUOTED}?"  # a search for this cannot fail and start again at each later quote
_BYTES_FOR_A_CHARACTER = 20  # while the text is split into numbers


@dataclass(frozen=True)
class Source:
    """A place `at` is an offset into `text`."""

    file: str
    text: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def error(self, message: str, at: int, hint: str | None = None, width: int = 1) -> Error:
        at = min(at, len(self.text.rstrip()))
        start = self.text.rfind("\n", 0, at) + 1
        excerpt = self.text[start:].partition("\n")[0]
        return Error(message, Span(self.file, self.text.count("\n", 0, at) + 1, at - start + 1, width, excerpt), hint)

    def without_comments(self, comment: str, kept: str = QUOTED_OR_OPEN) -> str:
        """The text with spaces for comments, so that every place stays where it is."""
        return re.sub(f"({kept})|{comment}", lambda found: found[1] or " " * len(found[0]), self.text)

    def numbers(self, text: str, at: int) -> Floats:
        """The numbers, none negative, in a piece of text that was taken from `at` onwards."""
        words = text.replace(",", " ").split()
        if (numbers := _cells(words)) is not None:
            return numbers
        while len(words) > 1:
            half = len(words) // 2
            words = words[:half] if _cells(words[:half]) is None else words[half:]
        place = re.compile(rf"(?<![\w.]){re.escape(words[0])}(?![\w.])").search(self.text, at)
        message = f"expected a number from 0, found {shortened(words[0])}"
        raise self.error(message, place.start() if place else at, width=len(words[0]))


def load_source(path: Path) -> Source:
    text = read_text(path)
    check_memory(f"reading {path}", _BYTES_FOR_A_CHARACTER * len(text))
    return Source(str(path), text.replace("\r\n", "\n").replace("\r", "\n"))


def shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"


def _cells(words: list[str]) -> Floats | None:
    try:
        numbers = np.array(words, np.float64)
    except ValueError:
        return None
    return numbers if not words or 0 <= numbers.min() <= numbers.max() < np.inf else None

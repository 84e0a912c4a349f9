"""What a data file holds, before there is a model for it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fgdsl.data.cells import in_use
from fgdsl.data.columns import Request
from fgdsl.data.labels import Missing
from fgdsl.data.sources import open_tables
from fgdsl.data.spelling import cleaned
from fgdsl.errors import Error
from fgdsl.model.numerals import number_of
from fgdsl.model.schema import Reading
from fgdsl.model.variables import Label

MOST_TEXTS = 1000  # kept of a column


@dataclass(frozen=True)
class ColumnSurvey:
    name: str
    labels: tuple[Label, ...]  # numbers by value, then texts; spellings that differ only in case are one
    missing: int
    has_more: bool  # than MOST_TEXTS, so the labels and the missing count are those of the first rows

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(label, str) for label in self.labels)


@dataclass(frozen=True)
class Survey:
    rows: int
    columns: tuple[ColumnSurvey, ...]


def survey(path: Path) -> Survey:
    """Of a glob, the first file gives the columns, and every file with the same header adds its rows."""
    tables = list(open_tables(path, Reading(), Request(), None))
    header, rows = tables[0].header, 0
    seen: list[Counter[str]] = [Counter() for _ in header]
    for table in (table for table in tables if table.header == header):
        for batch in table.batches([range(len(header))]):
            cells = batch.groups[0].rows(~batch.blank)
            rows += int(np.count_nonzero(~batch.blank))
            for texts, ids in zip(seen, cells.ids, strict=True):
                if len(texts) <= MOST_TEXTS:
                    used, counts = in_use(ids, len(cells.texts))
                    for text, count in zip(used[: MOST_TEXTS + 1].tolist(), counts.tolist(), strict=False):
                        texts[cells.texts[text]] += int(count)
    if not rows:
        raise Error("there are no rows of data", tables[0].origin.span(0))
    commas = tables[0].origin.separator == ";"
    return Survey(rows, tuple(_column(name, texts, commas) for name, texts in zip(header, seen, strict=True)))


def _column(name: str, texts: Counter[str], decimal_comma: bool) -> ColumnSurvey:
    words, missing = Missing(None), 0
    numbers: set[int | float] = set()
    spellings: dict[str, str] = {}
    for written, count in sorted(texts.items(), key=lambda item: (-item[1], item[0])):
        if (text := cleaned(written)) in words:
            missing += count
        elif (number := number_of(text, decimal_comma)) is not None:
            numbers.add(number)
        else:
            spellings.setdefault(text.casefold(), text)
    labels = (*sorted(numbers), *sorted(spellings.values()))
    return ColumnSurvey(cleaned(name), labels, missing, len(texts) > MOST_TEXTS)

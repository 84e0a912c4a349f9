"""Rows that are not data, but that a `from data` alphabet or a key would take in."""

from collections.abc import Iterable, Sequence

import numpy as np

from fgdsl.data.coding import Columns
from fgdsl.errors import Error

_TOTAL = frozenset({"total", "totals", "grand total", "sum"})


def check_last_row(groups: Sequence[Columns], open_texts: Iterable[Sequence[str]], weighs_half: bool) -> None:
    """A row of totals says so in one cell, and has empty cells or weighs as much as all the other rows."""
    last = [(group.cells.texts[ids[-1]].strip(), ids) for group in groups for ids in group.cells.ids]
    words = [text for text, ids in last if text.casefold() in _TOTAL and ids[-1] not in ids[:-1]]
    has_signs = words and (weighs_half or not all(text for text, _ in last))
    if has_signs and any(words[0] in texts for texts in open_texts):
        hint = f"remove it; if it is data, move it up or declare {words[0]} as a label"
        raise Error("this looks like a row of totals", groups[0].table.origin.shown(groups[0].lines[-1]), hint)


def check_header_is_not_repeated(columns: Columns) -> None:
    """Files that were joined end to end would give each `from data` alphabet a column's name for a label."""
    if len(set(columns.places)) < 2 or not columns.table.header_line:
        return
    same = np.ones(len(columns.lines), np.bool_)
    for place, ids in zip(columns.places, columns.cells.ids, strict=True):
        name = columns.table.header[place]
        if len(name) < 2 or name.isdigit():  # such a name may well be a label too
            return
        if name not in columns.cells.texts or not (same := same & (ids == columns.cells.texts.index(name))).any():
            return
    hint = 'remove it; to read several files, name them with a pattern such as "part*.csv"'
    raise Error("this row repeats the header", columns.table.origin.shown(columns.lines[np.argmax(same)]), hint)

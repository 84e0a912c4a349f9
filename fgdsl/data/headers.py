"""Telling the header from the titles above it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from fgdsl.data.columns import Request
from fgdsl.data.places import Origin
from fgdsl.errors import Error

TITLE_ROWS = 100


def choose_header(rows: Iterable[Sequence[Sequence[str]]], request: Request, origin: Origin) -> tuple[int, int]:
    """The number of the header's row, and which of the ways to split it is right.

    It is the first row that holds the wanted columns, or else holds the most, for the error to show.
    """
    splits: dict[tuple[int, int], Sequence[str]] = {}
    held: dict[tuple[int, int], tuple[int, int]] = {}
    for number, ways in enumerate(islice(rows, TITLE_ROWS)):
        is_complete = False
        for way, cells in enumerate(ways):
            if "".join(cells).strip():
                found = request.held_by(cells)
                splits[number, way], held[number, way] = cells, (len(found & request.required), len(found))
                is_complete |= bool(found) and found >= request.required
        if is_complete:
            break
    if not splits:
        raise Error("there is no header here, and no data", origin.span(0), "the first row names the columns")
    best = max(splits, key=lambda key: (held[key], -key[0], len(splits[key])))
    return best if held[best][1] else _by_shape(splits)


def _by_shape(splits: dict[tuple[int, int], Sequence[str]]) -> tuple[int, int]:
    """With no name to go by: the first row as wide as most, with few empty cells."""
    shapes = Counter((way, len(cells)) for (_, way), cells in splits.items())
    rows = len({number for number, _ in splits})

    def merit(shape: tuple[int, int]) -> tuple[bool, int, int]:
        first = next(len(cells) for (_, way), cells in splits.items() if way == shape[0])
        return shape[1] > 1 and 2 * shapes[shape] > rows, shapes[shape] + (first == shape[1] > 1), shape[1]

    chosen = max(shapes, key=merit)
    filled = {
        key: sum(bool(cell.strip()) for cell in cells)
        for key, cells in splits.items()
        if (key[1], len(cells)) == chosen
    }
    most = max(filled.values())
    enough = most if most < 3 else max(0.6 * most, 2)
    return next(key for key, cells in splits.items() if key in filled and filled[key] + _is_indexed(cells) >= enough)


def _is_indexed(cells: Sequence[str]) -> bool:
    """R and pandas leave the column of row names unnamed."""
    return len(cells) > 1 and not cells[0].strip() and all(cell.strip() for cell in cells[1:])

"""Labels and arrays as .fg source, at full precision."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fgdsl.arrays import Floats
from fgdsl.model.variables import Label
from fgdsl.syntax.spelling import label_text, quoted

_WIDTH = 100
_MOST_KEYED_ROWS = 256
_MOST_KEYED_CELLS = 30  # of a table with one axis


def labels_text(labels: Sequence[Label]) -> str:
    if isinstance(labels, range):
        return f"{labels.start}..{labels.stop - 1}"
    return _enclosed("{", map(label_text, labels), "}")


def value_text(value: Label) -> str:
    """In an expression, where a bare word would be a name."""
    return quoted(value) if isinstance(value, str) else repr(value).removesuffix(".0")


def array_text(array: NDArray[Any], indent: str = "") -> str:
    """Nested lists, on one line if they are short."""
    if array.ndim < 2:
        return _enclosed("[", map(value_text, array.tolist()), "]", indent) if array.ndim else value_text(array.item())
    return _enclosed("[", (array_text(part, indent + "  ") for part in array), "]", indent)


def table_text(values: Floats, names: Sequence[str], labels: Sequence[Sequence[Label]]) -> str:
    """Keyed rows under a heading for a small table, else nested lists."""
    rows = math.prod(values.shape[:-1])
    if values.ndim == 1 and len(values) <= _MOST_KEYED_CELLS and not isinstance(labels[0], range):
        return _enclosed("{", map("{}: {}".format, map(label_text, labels[0]), map(value_text, values.tolist())), "}")
    if values.ndim < 2 or rows > _MOST_KEYED_ROWS:
        return array_text(values)
    keys = [f"{', '.join(key)}:" for key in itertools.product(*(map(label_text, axis) for axis in labels[:-1]))]
    width, cells = min(max(map(len, keys)), _WIDTH // 2), np.reshape(values, (rows, -1))
    lines = [f"  {key:<{width}} {array_text(row, '  ')}\n" for key, row in zip(keys, cells, strict=True)]
    columns = labels_text(labels[-1])
    heading = f"{', '.join(names[:-1])}: {names[-1]}" + ("" if "\n" in columns else f" in {columns}")
    heading = re.sub(r"\s", " ", heading)
    return f"{{\n  # {heading}\n{''.join(lines)}}}"


def _enclosed(opening: str, items: Iterable[str], closing: str, indent: str = "") -> str:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < _WIDTH - len(indent) and "\n" not in item:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    body = f",\n{indent}  ".join(lines)
    return f"{opening}\n{indent}  {body}\n{indent}{closing}" if "\n" in body else f"{opening}{body}{closing}"

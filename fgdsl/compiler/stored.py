"""`file("...")`: numbers kept beside the model."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.compiler.faults import plural
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.values import Block
from fgdsl.errors import Error, Span
from fgdsl.model.limits import check_dense, check_memory
from fgdsl.syntax.tree import Atom, Call, Node, is_call


def path_of(node: Call, scope: Scope) -> Path:
    argument = node.arguments[0]
    if len(node.arguments) > 1 or not isinstance(argument, Atom) or not isinstance(argument.value, str):
        raise scope.source.error(node, "file takes one path in quotes", 'for example: file("edges.csv")')
    return beside_model(argument, scope)


def beside_model(node: Atom, scope: Scope) -> Path:
    if not node.value or "\0" in str(node.value):
        raise scope.source.error(node, "this is not a path")
    return scope.folder / str(node.value)


def archive_of(node: Node | None, scope: Scope) -> Path | None:
    """The .npz file that this value names, if it is one."""
    if isinstance(node, Call) and is_call(node, "file") and (path := path_of(node, scope)).suffix.lower() == ".npz":
        return path
    return None


def named_array(node: Node, name: str, scope: Scope) -> Block | None:
    """The array of a constant or a param, if its value is an .npz file."""
    if (path := archive_of(node, scope)) is None:
        return None
    from fgdsl.model.archive import read_array

    with reading(path, node, scope):
        return _finite(read_array(path, name), path)


def stored_array(node: Call, context: Context) -> Block:
    path = path_of(node, context.scope)
    if path.suffix.lower() == ".npz":
        raise context.error(node, "an .npz file must be the whole value of a factor, a param or a constant")
    if path.suffix.lower() not in (".npy", ".csv", ".tsv", ".txt"):
        raise context.error(node, f"file reads .csv, .npy and .npz files, not {path.name}")
    with reading(path, node, context.scope):
        return _finite(_npy(path) if path.suffix.lower() == ".npy" else _csv(path), path)


@contextmanager
def reading(path: Path, node: Node, scope: Scope) -> Iterator[None]:
    """Gives a place in the model to the faults of reading a file."""
    try:
        if not path.is_file():
            raise Error(f"there is no file {path}", hint="paths are relative to the model file")
        yield
    except OSError as fault:
        raise scope.source.error(node, f"cannot read {path}: {fault.strerror}") from None
    except Error as error:
        raise Error.of(replace(d, span=d.span or scope.source.span(node)) for d in error.diagnostics) from None


def _finite(values: Floats, path: Path) -> Block:
    if not np.isfinite(values).all():
        raise Error(f"{path} holds a NaN or an infinite number")
    return Block(values, values.ndim)


def _npy(path: Path) -> Floats:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError, TypeError):
        raise Error(f"{path} is damaged, or is not a NumPy .npy file of numbers") from None
    if mapped.dtype.kind not in "biuf" or not mapped.ndim:
        raise Error(f"{path} does not hold an array of real numbers")
    check_dense(str(path), mapped.size)
    return np.array(mapped, np.float64)


def _csv(path: Path) -> Floats:
    """Rows of numbers, after any lines of words. One column gives a plain list."""
    from charset_normalizer import from_bytes

    check_memory(str(path), 100 * path.stat().st_size)
    text = str(from_bytes(path.read_bytes(), threshold=1e9, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    last = text.rstrip().rpartition("\n")[2].rpartition("\r")[2]
    separator = next((sign for sign in ";\t," if sign in last), ",")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows: list[list[float]] = []
    header: list[str] = []
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if not rows and not any(re.fullmatch(r"\s*[-+]?[.,]?\d[-+\d.,eE]*\s*", cell) for cell in cells):
                header = cells or header
            elif cells:
                rows.append(_row(cells, len(rows[0]) if rows else None, Span(str(path), reader.line_num)))
    except csv.Error as fault:
        raise Error(f"this is not a CSV file: {fault}", Span(str(path), reader.line_num)) from None
    if not rows:
        raise Error(f"{path} holds no rows of numbers")
    if separator == "," and len(header) == 1 and len(rows[0]) == 2 and len(header[0].split()) == 1:
        raise Error(f"{path} has one name in its header but commas in its rows", hint="write decimals with a point")
    values = np.array(rows)
    return values[:, 0] if values.shape[1] == 1 else values


def _row(cells: list[str], width: int | None, span: Span) -> list[float]:
    if width is not None and len(cells) != width:
        raise Error(f"this row has {plural(len(cells), 'number')}, but the first has {width}", span)
    numbers = []
    for cell in cells:
        try:
            numbers.append(float(cell.replace(",", ".").replace("−", "-")))
        except ValueError:
            raise Error(f"{cell.strip() or 'an empty cell'} is not a number", span) from None
    return numbers

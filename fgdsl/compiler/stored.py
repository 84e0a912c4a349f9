"""`file("...")`: numbers kept beside the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.compiler.number_table import read_numbers
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.values import Block
from fgdsl.errors import Error
from fgdsl.model.limits import check_dense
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
        return _finite(_npy(path) if path.suffix.lower() == ".npy" else read_numbers(path), path)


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

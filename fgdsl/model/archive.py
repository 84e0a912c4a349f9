"""The .npz beside a saved model. `np.load` reads it, and a plain `np.savez` file serves as one.

A dense array is stored under its name. Any other is stored in parts, as `NAME#PART`:

- mostly zero: `shape`, and the `values` of the non-zero cells `at` these row-major places;
- a counted table: `shape`, and the `rows`, `rest`, `cells` and `values` of `Sparse`;
- many like tables: their `names`, and a dense or mostly zero array with one more axis in front.
"""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fgdsl.arrays import Floats, Ints, number_rows
from fgdsl.errors import Error, check_limit, did_you_mean
from fgdsl.model.families import Sparse
from fgdsl.model.limits import DENSE_CELLS, check_dense, check_memory

VERSION = 1
ROW_TOLERANCE = 0.001 + 1e-12

Members = dict[str, NDArray[Any]]

_VERSION_KEY = "fgdsl#version"
_MOST_UNSTACKED = 100
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, SyntaxError, TokenError, TypeError)


def read_array(path: Path, name: str) -> Floats:
    with _opened(path) as archive:
        return archive.dense(name)


def read_tables(path: Path, names: Sequence[str], shape: Sequence[int], children: int) -> Floats | Sparse:
    """Like tables, with the axes [table, *shape]. Dense rows are as stored: the caller checks their sums."""
    shape = tuple(shape)
    with _opened(path) as archive:
        if all(f"{name}#rows" in archive.keys for name in names):
            return _joined([archive.sparse(name, shape, children) for name in names])
        check_dense(names[0], len(names) * math.prod(shape), copies=2)
        return archive.stacked(names, shape)


def members(names: Sequence[str], shape: Sequence[int], tables: Floats | Sparse) -> Members:
    """What stores these like tables. Dense ones have the axes [table, *shape]."""
    if isinstance(tables, Sparse):
        found = [_sparse_members(name, shape, tables, number) for number, name in enumerate(names)]
    elif len(names) <= _MOST_UNSTACKED:
        found = [_dense_members(name, table) for name, table in zip(names, tables, strict=True)]
    else:
        stack = f"{names[0]}..."
        found = [_dense_members(stack, tables), {f"{stack}#names": np.array(list(names))}]
    return {key: array for part in found for key, array in part.items()}


def write_archive(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    # Not np.savez, whose own keywords `file` and `allow_pickle` are valid names of tables.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, array in {_VERSION_KEY: np.array(VERSION), **arrays}.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array), allow_pickle=False)


def _dense_members(name: str, array: Floats) -> Members:
    if 4 * np.count_nonzero(array) >= array.size or array.size < 1000:
        return {name: array}
    at = np.flatnonzero(array)
    return {f"{name}#shape": np.array(array.shape), f"{name}#at": at, f"{name}#values": array.ravel()[at]}


def _sparse_members(name: str, shape: Sequence[int], sparse: Sparse, table: int) -> Members:
    first, end = np.searchsorted(sparse.rows[0], [table, table + 1])
    cells = slice(*np.searchsorted(sparse.cells[0], [first, end]))
    return {
        f"{name}#shape": np.array(shape),
        f"{name}#rows": sparse.rows[1:, first:end],
        f"{name}#rest": sparse.rest[first:end],
        f"{name}#cells": sparse.cells[:, cells] - [[first], [0]],
        f"{name}#values": sparse.values[cells],
    }


def _joined(tables: list[Sparse]) -> Sparse:
    rows, cells, listed = [], [], 0
    for number, table in enumerate(tables):
        rows.append(np.vstack([table.rows[:1] + number, table.rows[1:]]))
        cells.append(table.cells + np.array([[listed], [0]]))
        listed += len(table.rest)
    rest, values = np.concatenate([t.rest for t in tables]), np.concatenate([t.values for t in tables])
    return Sparse(np.hstack(rows), rest, np.hstack(cells), values)


@contextmanager
def _opened(path: Path) -> Iterator["_Archive"]:
    try:
        with zipfile.ZipFile(path) as file:
            yield _Archive(path, file)
    except OSError as fault:
        raise Error(f"cannot read {path}: {fault.strerror or fault}") from None
    except _DAMAGE:
        raise Error(f"{path} is damaged, or is not a NumPy .npz file") from None


class _Archive:
    """Raises ValueError where the parts of an array do not fit together."""

    def __init__(self, path: Path, file: zipfile.ZipFile) -> None:
        self.path, self.file = path, file
        self.keys = {name.removesuffix(".npy") for name in file.namelist() if name.endswith(".npy")}
        if _VERSION_KEY in self.keys and (version := self._member(_VERSION_KEY, "iu", ())) > VERSION:
            message = f"{path} has format version {version}, and this fgdsl reads up to version {VERSION}"
            raise Error(message, hint="a newer fgdsl wrote it: upgrade to read it")

    def dense(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        if f"{name}#at" not in self.keys:
            return self._member(name, "biuf", shape).astype(np.float64, copy=False)
        shape = self._shape(name, shape)
        check_dense(name, math.prod(shape), copies=2)
        at, array = self._codes(f"{name}#at"), np.zeros(math.prod(shape))
        _require(at.ndim == 1 and _are_sorted_codes(at[None], [len(array)]))
        array[at] = self._member(f"{name}#values", "f", at.shape)
        return array.reshape(shape)

    def stacked(self, names: Sequence[str], shape: tuple[int, ...]) -> Floats:
        wanted = np.array(list(names))
        tables, found = np.empty((len(wanted), *shape)), np.zeros(len(wanted), np.bool_)
        for key in sorted(key for key in self.keys if key.endswith("#names")):
            stored = self._member(key, "U").ravel()
            _require(len(stored) > 0)
            order = np.argsort(stored)
            places = order[np.searchsorted(stored, wanted, sorter=order) % len(stored)]
            if (here := stored[places] == wanted).any():
                tables[here] = self.dense(key.removesuffix("#names"), (len(stored), *shape))[places[here]]
                found |= here
        for number in np.flatnonzero(~found).tolist():
            tables[number] = self.dense(names[number], shape)
        return tables

    def sparse(self, name: str, shape: tuple[int, ...], children: int) -> Sparse:
        self._shape(name, shape)
        parents, length = shape[: len(shape) - children], math.prod(shape[len(shape) - children :])
        rows, cells = self._codes(f"{name}#rows"), self._codes(f"{name}#cells")
        if not children or rows.shape[:1] != (len(parents),):
            raise Error(f"{name} in {self.path} is a conditional table with other parents than the model's")
        rest = self._member(f"{name}#rest", "f", rows.shape[1:]).astype(np.float64)
        values = self._member(f"{name}#values", "f", cells.shape[1:]).astype(np.float64)
        _require(rows.ndim == cells.ndim == 2)
        _require(_are_sorted_codes(rows, parents) and _are_sorted_codes(cells, [len(rest), length]))
        _require(all(((numbers >= 0) & (numbers <= 2)).all() for numbers in (rest, values)))
        unlisted = length - np.bincount(cells[0], minlength=len(rest))
        sums = np.bincount(cells[0], values, len(rest)) + rest * unlisted
        if (wrong := abs(sums - 1) > ROW_TOLERANCE).any():
            raise Error(f"a row of {name} in {self.path} sums to {sums[wrong][0]:.6g}, not 1")
        sums[abs(sums - 1) < 1e-9] = 1  # rounding in the sum is no reason to change a saved number
        return Sparse(np.vstack([np.zeros(len(rest), np.int64), rows]), rest / sums, cells, values / sums[cells[0]])

    def _codes(self, key: str) -> Ints:
        return self._member(key, "iu").astype(np.int64, copy=False)

    def _shape(self, name: str, wanted: tuple[int, ...] | None) -> tuple[int, ...]:
        shape = tuple(self._codes(f"{name}#shape").ravel().tolist())
        self._check_shape(name, shape, wanted)
        return shape

    def _check_shape(self, name: str, shape: tuple[int, ...], wanted: tuple[int, ...] | None) -> None:
        _require(all(size >= 0 for size in shape))
        if wanted is not None and shape != wanted:
            stored, needed = (" × ".join(map(str, sizes)) or "one number" for sizes in (shape, wanted))
            raise Error(f"{name} in {self.path} is {stored}, but the model needs {needed}")

    def _member(self, key: str, kinds: str, wanted: tuple[int, ...] | None = None) -> NDArray[Any]:
        if key not in self.keys:
            known = sorted({other.partition("#")[0] for other in self.keys - {_VERSION_KEY}})
            hint = did_you_mean(key, known) or f"it holds {', '.join(known[:10]) or 'no arrays'}"
            raise Error(f"{self.path} has no array named {key}", hint=hint)
        with self.file.open(f"{key}.npy") as member:
            read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(member)
            if dtype.kind not in kinds:
                raise Error(f"{key} in {self.path} does not hold the right kind of numbers")
            self._check_shape(key, shape, wanted)
            check_limit(f"cells of {key} in {self.path}", math.prod(shape), DENSE_CELLS)
            check_memory(f"{key} in {self.path}", 2 * max(dtype.itemsize, 8) * math.prod(shape))
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)


def _require(sound: bool) -> None:
    if not sound:
        raise ValueError


def _are_sorted_codes(columns: Ints, sizes: Sequence[int]) -> bool:
    """Every code is in range, and the tuples rise strictly."""
    if not all(((column >= 0) & (column < size)).all() for column, size in zip(columns, sizes, strict=True)):
        return False
    count = columns.shape[1]
    return bool(np.array_equal(number_rows(columns, count)[1], np.arange(count)))

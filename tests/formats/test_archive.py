import random
import zipfile

import numpy as np
import pytest

from fgdsl.errors import Error
from fgdsl.model.archive import members, read_array, read_tables, write_archive
from fgdsl.model.families import Sparse

COUNTED = Sparse(
    rows=np.array([[0, 0, 1], [2, 5, 0]]),
    rest=np.array([0.0, 0.1, 0.0]),
    cells=np.array([[0, 0, 1, 2], [0, 3, 1, 2]]),
    values=np.array([0.25, 0.75, 0.7, 1.0]),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tables.npz"


def test_a_plain_numpy_file_reads(path):
    np.savez(path, **{"P(A | B)": np.eye(2, dtype=int)})
    assert read_tables(path, ["P(A | B)"], (2, 2), 1)[0].tolist() == [[1, 0], [0, 1]]
    with pytest.raises(Error, match="is 2 × 2, but the model needs 2 × 3"):
        read_tables(path, ["P(A | B)"], (2, 3), 1)
    with pytest.raises(Error, match=r"did you mean P\(A \| B\)"):
        read_array(path, "P(A|B)")


def test_a_mostly_zero_table_is_stored_by_its_cells(path):
    stored = members(["file"], (300, 300), np.eye(300)[None])
    write_archive(path, stored)
    assert sum(array.size for array in stored.values()) < 1000
    np.testing.assert_array_equal(read_array(path, "file"), np.eye(300))


def test_many_tables_are_found_by_name(path):
    names, tables = [f"pair[{n}]" for n in range(500)], np.random.default_rng(0).random((500, 2, 3))
    write_archive(path, members(names, (2, 3), tables))
    np.testing.assert_array_equal(read_tables(path, names[::-7], (2, 3), 0), tables[::-7])
    np.testing.assert_array_equal(read_tables(path, ["pair[77]"], (2, 3), 0)[0], tables[77])


def test_counted_tables_stay_sparse(path):
    write_archive(path, members(["a", "b"], (10**6, 4), COUNTED))
    both, second = read_tables(path, ["a", "b"], (10**6, 4), 1), read_tables(path, ["b"], (10**6, 4), 1)
    for part in "rows", "rest", "cells", "values":
        np.testing.assert_array_equal(getattr(both, part), getattr(COUNTED, part))
    assert (second.rows.tolist(), second.cells.tolist()) == ([[0], [0]], [[0], [2]])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"fgdsl#version": np.array(2)}, "version 2"),
        ({"a#rows": np.array([[5, 2]])}, "damaged"),
        ({"a#cells": np.array([[0, 0, 1], [0, 4, 1]])}, "damaged"),
        ({"a#rest": np.array([0.1, 0.1])}, "sums to 1.2"),
        ({"a#values": np.array([print] * 3)}, "kind of numbers"),
    ],
)
def test_refusals(path, changes, cause):
    np.savez(path, **members(["a", "b"], (9, 4), COUNTED) | changes)
    with pytest.raises(Error, match=cause):
        read_tables(path, ["a"], (9, 4), 1)


def test_a_size_is_refused_from_its_header(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("w.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    with pytest.raises(Error, match="limit"):
        read_array(path, "w")


def test_a_damaged_archive_is_an_error_or_the_same_numbers(path):
    write_archive(path, members(["a", "b"], (9, 4), COUNTED))
    sound, rng = path.read_bytes(), random.Random(0)
    for _ in range(500):
        damaged = bytearray(sound)
        damaged[rng.randrange(len(sound))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            values = read_tables(path, ["a", "b"], (9, 4), 1).values
        except Error:
            continue
        np.testing.assert_array_equal(values, COUNTED.values)

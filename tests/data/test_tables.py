"""Frames, Parquet files and workbooks."""

import subprocess
import sys
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import fgdsl
from fgdsl.errors import Error
from tests.data.models import CHAIN, one_variable, read

pytestmark = pytest.mark.usefixtures("any_size")

MODEL = "observed A : from data\nobserved B : 1..3\nobserved C : from data\nfactor f(A, B, C)\n"
COLUMNS = {"A": ["u", None, None, "v"], "B": [1, 3, None, None], "C": [0.5, 2.0, None, 2.0], "n": [1, 2.5, None, 1e-12]}


def workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        for place, (name, cells) in enumerate(COLUMNS.items()):
            sheet.write_column(3, place + 1, [name, *cells])
    return path


def parquet(path):
    pl.DataFrame(COLUMNS, strict=False).with_columns(pl.col("A").cast(pl.Categorical)).write_parquet(path)
    return path


KINDS = {
    "lists": lambda _: COLUMNS,
    "arrays": lambda _: {name: np.array(cells, object if name == "A" else float) for name, cells in COLUMNS.items()},
    "pandas": lambda _: pd.DataFrame(COLUMNS),
    "pandas' own types": lambda _: pd.DataFrame(COLUMNS).astype({"A": "category", "B": "Int64"}).set_index("C"),
    "polars": lambda _: pl.DataFrame(COLUMNS, strict=False),
    "arrow": lambda _: pa.table(COLUMNS),
    "parquet": lambda folder: parquet(folder / "d[1].parquet"),
    "workbook": lambda folder: workbook(folder / "d.xlsx"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds(tmp_path, kind):
    found = read(MODEL, KINDS[kind](tmp_path), "weight = n")
    assert (found["A"], found["B"], found["C"]) == (["u", None, "v"], [1, 3, None], [0.5, 2, 2])
    assert found.data.weights.tolist() == [1, 2.5, 1e-12]


def test_a_workbook_has_its_own_row_numbers(tmp_path):
    assert read(MODEL, workbook(tmp_path / "d.xlsx")).lines == [5, 6, 8]


@pytest.mark.parametrize(("result", "message"), [("#DIV/0!", "#DIV/0!.*error value"), ("", "without its result")])
def test_a_formula_that_failed_is_not_an_empty_cell(tmp_path, result, message):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B2", ["V", "null", True])
        sheet.write_formula("B5", "=1/0", value=result)
        sheet.write_formula("A4", "=NA()", value="#N/A")  # in a column that is not read
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    with pytest.raises(Error, match=f"d.xlsx:5: .*{message}"):
        read(one_variable("0..1"), tmp_path / "d.xlsx")


def test_cells_of_mixed_types_are_kept():
    assert read(one_variable("{1, 2.5, end}"), {"V": [1, 2.5, "end", np.nan, None]})["V"] == [1, 2.5, "end", None, None]
    assert read(one_variable("-1..1"), {"V": np.ma.array([-1, 0, 1], mask=[0, 1, 0])})["V"] == [-1, None, 1]


def test_pandas_intervals_are_labels():
    table = pd.DataFrame({"V": pd.cut([7, 1, 99], [0, 5, 10])})
    assert read(one_variable("from data"), table)["V"] == ["(5, 10]", "(0, 5]", None]


def test_dates_order_steps():
    columns = {"day": [date(2024, 2, 1), date(2024, 1, 2)], "O": ["y", "x"]}
    for table in (columns, pd.DataFrame(columns).astype({"day": "datetime64[s]"})):
        assert read(CHAIN, table, "t = day")["O"] == ["x", "y"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"V": [1, 4]}, r'row 2: .*"4" in column V'),
        ({"V": [1, 2], "z": [1]}, "column z has 1 value, but column V has 2"),
        ({"V": np.ones((2, 2))}, "one value for each row"),
        ({"V": [[1], [2]]}, "neither text"),
        ({"W": [1]}, "no column V"),
        ({"V": []}, "no rows"),
        (3, "cannot read data"),
    ],
)
def test_faults(table, message):
    with pytest.raises(Error, match=message):
        read(one_variable("1..3"), table)


@pytest.mark.parametrize("name", ["d.parquet", "d.xlsx"])
def test_damaged_files(save, name):
    with pytest.raises(Error, match=f"{name}: .*cannot read"):
        read(one_variable("1..3"), save("V\n1\n", name))


@pytest.mark.parametrize("any_size", ["small"], indirect=True)
def test_pyarrow_is_not_needed(tmp_path):
    script = f"""
import sys
sys.modules["pyarrow"] = None
import pandas
from tests.data.models import read
for table in pandas.DataFrame({COLUMNS}), {str(workbook(tmp_path / "d.xlsx"))!r}:
    print(*read({MODEL!r}, table)["A"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "u None v\n" * 2


@pytest.mark.parametrize("late", ["a", "new", "", None])
def test_a_text_that_first_comes_late_is_read(late):
    cells = ["a", "b", None] * 4000 + [late, "b"]
    fit = fgdsl.parse("observed A, B : from data\nfactor P(A)\nfactor P(B)").fit({"A": cells, "B": cells[::-1]})
    counts = Counter(filter(None, cells))
    for table in fit.tables.values():
        assert dict(zip(table.labels[0], table.values * counts.total(), strict=True)) == pytest.approx(counts)

"""Tables written for `sample` and `predict`."""

import csv

import numpy as np
import polars as pl
import pytest

from fgdsl.data.annotate import annotate, read_placed
from fgdsl.data.writing import Coded, column_name, write_batches
from fgdsl.errors import Error
from fgdsl.syntax.spelling import label_text
from tests.data.models import CHAIN, SURVEY, one_variable, read, schema_of, words

AWKWARD = ["=1+1", "'=1+1", "@a", "-", "+x", "\tz", "'", "NA", "a,b", 'a"b', "a\nb", " a", "a", -1, -0.5]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def numbered(rows):
    return {"row": np.arange(rows.start, rows.stop, dtype=float)}


def annotated(model, content, options="", added=numbered, out=None):
    schema = schema_of(model, options)
    _, placement = read_placed(schema, content, schema.reading)
    return placement, annotate(placement, added, out)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz", "o.parquet", None])
def test_labels_survive_a_round_trip(tmp_path, name):
    codes, out = np.arange(-1, len(AWKWARD), dtype=np.int8), name and tmp_path / name
    frame = write_batches([{"V": Coded(codes[:4], AWKWARD)}, {"V": Coded(codes[4:], AWKWARD)}], out)
    model = one_variable("{" + ", ".join(map(label_text, AWKWARD)) + "}")
    assert read(model, out or frame)["V"] == [None, *AWKWARD]


def test_formulas_are_protected_and_numbers_are_not(tmp_path):
    columns = {"=V": Coded(np.array([0, 1, -1]), ["=1", -2]), "p": np.array([-0.1, 1e-300, np.nan])}
    write_batches([columns], tmp_path / "o.csv")
    assert rows_of(tmp_path / "o.csv") == [["'=V", "p"], ["'=1", "-0.1"], ["-2", "1e-300"], ["", ""]]


def test_frames_keep_numbers_as_numbers():
    codes = np.array([1, 0])
    frame = write_batches([{"a": Coded(codes, range(3, 5)), "b": Coded(codes, [1, 0.5])}], None)
    assert frame.rows() == [(4, 0.5), (3, 1.0)]


def test_column_names_are_found_again(tmp_path):
    model = """
    index i, j in 1..11
    observed X[i], X1[i], G[i, j] : 0..200
    observed Q[i] : 0..200 with column = "-{i}?"
    factor f(X[i], X1[i])
    factor g(G[i, j], Q[i])
    """
    variables = schema_of(model).variables
    columns = {
        column_name(variable, instance): Coded(np.array([instance]), range(201))
        for variable in variables
        for instance in range(variable.first, variable.first + variable.count)
    }
    write_batches([columns], tmp_path / "o.csv")
    found = read(model, tmp_path / "o.csv")
    assert [code for variable in variables for (code,) in found.instances(variable.name)] == list(range(154))


def test_a_failure_leaves_no_file(tmp_path):
    def batches():
        yield {"p": np.ones(2)}
        raise Error("stopped")

    for name in ("o.csv", "o.parquet", "o.xlsx"):
        with pytest.raises(Error):
            write_batches(batches(), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("any_size")
def test_the_users_columns_are_untouched(save, tmp_path):
    text = 'Title\n^.*$;City;Smokes;row;row\n007; ZÜRICH ;NA;"a;\nb";-1,5\n\n1.50;Genève;no;=A1;\n'
    placement, _ = annotated(SURVEY, save(text), out=tmp_path / "o.csv")
    assert placement.cases.tolist() == [0, -1, 1] and placement.steps is None
    assert rows_of(tmp_path / "o.csv") == [
        ["^.*$", "City", "Smokes", "row", "row", "row_3"],
        ["007", " ZÜRICH ", "NA", "a;\nb", "-1,5", "0.0"],
        ["", "", "", "", "", "1.0"],
        ["1.50", "Genève", "no", "'=A1", "", "2.0"],
    ]


def test_a_frame_keeps_its_types():
    table = pl.DataFrame({"O": ["x", "y"] * 300, "list": [[1]] * 600, "n": np.arange(600, dtype=np.int16)})
    _, frame = annotated(CHAIN, table)
    assert frame.drop("row").equals(table) and frame["row"].to_list() == list(range(600))


def test_shards_with_different_columns(save, tmp_path):
    save("O,a\nx,1\n\ny,2\n\n", "1.csv")
    save("b,O\n3,y\n", "2.csv")
    placement, frame = annotated(CHAIN, tmp_path / "*.csv")
    assert (placement.cases.tolist(), placement.steps.tolist()) == ([0, 0, 0, -1, 1], [0, 1, 2, -1, 3])
    assert frame.columns == ["O", "a", "b", "row"] and frame.row(4) == ("y", None, "3", 4)


def test_long_rows_are_placed(save):
    model = "sequence t\nindex i in {a, b}\nobserved X[t, i] : 0..1\nfactor P(X[t, i])"
    placement, _ = annotated(model, save("k,day,i,X\n1,5,b,0\n2,1,a,0\n\n1,3,a,1\n"), "by = k, t = day, i = i")
    assert (placement.cases.tolist(), placement.steps.tolist()) == ([0, 1, -1, 0], [2, 3, -1, 0])
    assert placement.positions["i"].tolist() == [1, 0, -1, 0]


def test_text_has_a_row_for_each_token(save):
    placement, frame = annotated(words("{a, b}"), save("a b\n\nb\n", "d.txt"), "tokens = words")
    assert placement.cases.tolist() == [0, 0, 1]
    assert frame.columns == ["line", "W", "row"] and frame.rows() == [(1, "a", 0), (1, "b", 1), (3, "b", 2)]


@pytest.mark.usefixtures("any_size")
def test_a_target_need_not_have_a_column(save):
    schema = schema_of(SURVEY, "weight = n")
    data, _ = read_placed(schema, save("City\nGenève\n"), schema.reading, absent=["Smokes"])
    assert (data.codes["City"].tolist(), data.codes["Smokes"].tolist()) == ([[1]], [[-1]])


def test_many_columns_are_written_cell_for_cell(tmp_path):
    alphabets = [["a", "b,c"], range(3), ['"', "=x"], range(5000), [f"w,{n}" for n in range(900)], ["z"], [0.5, -1]]
    codes = [np.random.default_rng(0).integers(-1, len(labels), 500) for labels in alphabets]
    columns = {f"V{n}": Coded(*pair) for n, pair in enumerate(zip(codes, alphabets, strict=True))}
    write_batches([columns, columns], tmp_path / "o.csv")
    texts = [[*(str(label).replace("=", "'=") for label in labels), ""] for labels in alphabets]
    rows = [[labels[code] for labels, code in zip(texts, row, strict=True)] for row in zip(*codes, strict=True)]
    assert rows_of(tmp_path / "o.csv") == [list(columns), *rows, *rows]

"""Matching cells to labels, columns to variables, and filling alphabets."""

import pickle

import numpy as np
import pytest

from fgdsl.data.reader import fill_alphabets, read_data, shards, summarise_shard
from fgdsl.errors import Error
from tests.data.models import CHAIN, Read, one_variable, read, schema_of

pytestmark = pytest.mark.usefixtures("any_size")


def column(*cells):
    return "id;V\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


def alphabet(text):
    return f"alphabet A = {text}\n" + one_variable("A")


@pytest.mark.parametrize(
    ("labels", "cells", "options", "expected"),
    [
        ("1..3", ["1", "2.0", "+3", "3,0", "01"], "", [1, 2, 3, 3, 1]),
        ("{-1, 0.5}", ["-1.0", "0,5", "5e-1"], "", [-1, 0.5, 0.5]),
        ('{"01", "1"}', ["01", "1"], "", ["01", "1"]),
        ("{a, A, b}", ["a", "A", "B"], "", ["a", "A", "b"]),
        ("{a, NA}", ["NA", "N/A", "NaN", "null", "?", ".", ""], "", ["NA", *[None] * 6]),
        ("1..3", ["-9", "-9.0", "NA", "1"], "missing = -9", [None, None, None, 1]),
        ("{a, rest} with other = rest", ["a", "b", "?"], "", ["a", "rest", None]),
        ("from data", ["?", "NA", ""], "missing = []", ["?", "NA", None]),
        ("from data", ["'=1", "'a", "-1"], "", ["=1", "'a", "-1"]),
    ],
)
def test_cells(save, labels, cells, options, expected):
    assert read(alphabet(labels), save(column(*cells)), options)["V"] == expected


@pytest.mark.parametrize(
    ("labels", "cells", "expected"),
    [
        ("from data", ["10", "9", "9.0", "-1", "0,5", "NA"], [-1, 0.5, 9, 10]),
        ("from data", ["10", "9", "b", "Z"], ["10", "9", "Z", "b"]),
        ("from data", ["9007199254740993", "9007199254740992"], [9007199254740992, 9007199254740993]),
        ('from data with top = 2, other = "?!"', ["d", "c", "b", "d", "?!", "?!"], ["b", "d", "?!"]),
        ("from data with top = 2, other = rest", ["10", "9", "8", "10"], [8, 10, "rest"]),
    ],
)
def test_alphabets_from_data(save, labels, cells, expected):
    found = read(alphabet(labels), save(column(*cells))).labels("V")
    assert found == expected and list(map(type, found)) == list(map(type, expected))


def test_weights_count_towards_top(save):
    found = read(alphabet("from data with top = 1, other = rest"), save("V,n\na,1\na,1\nb,3\n"), "weight = n")
    assert found["V"] == ["rest", "rest", "b"]


def test_many_labels_widen_the_codes(save):
    cells = [f"w{number:03}" for number in range(300)] + ["W001"]
    found = read(alphabet("from data"), save(column(*cells)))
    assert found["V"] == cells and found.data.codes["V"].dtype == np.int16


@pytest.mark.parametrize(
    ("labels", "cells", "message"),
    [
        ("from data", ["yes", "no", "Yes"], r'(?s)d.csv:4.*"yes" and "Yes".*declare'),
        ("from data", ["", "NA"], "every cell of V is missing"),
        ("{ab, AB}", ["Ab"], '"Ab" in column V'),
        ("1..3", ["1.5"], r"1\.\.3"),
    ],
)
def test_faults(save, labels, cells, message):
    with pytest.raises(Error, match=message):
        read(alphabet(labels), save(column(*cells)))


def test_test_data_keeps_the_training_labels(save):
    trained = read(alphabet("from data"), save(column("a", "b"))).schema
    assert Read(*read_data(trained, save(column("b", "NA")), trained.reading))["V"] == ["b", None]
    with pytest.raises(Error, match=r'(?s)d.csv:3.*"B".*other'):
        read_data(trained, save(column("b", "B")), trained.reading)


def test_missing_cells_are_counted(save):
    assert read(alphabet("{a}"), save(column("a", "NA", " NA", "", "?"))).data.missing == {"": 1, "?": 1, "NA": 2}


def test_given_may_not_be_missing(save):
    with pytest.raises(Error, match=r"d.csv:3.*G is given"):
        read("given G : 0..1\nobserved V : 0..1\nfactor P(V | G)", save("G,V\n0,1\n,1\n"))


def test_column_names(save):
    model = """
    index i, j in 1..2
    index q in {a, b}
    observed X[i], G[i, j], x1 : 0..9
    observed Item[q] : 0..9 with column = "Item {q}?"
    factor f(X[i], G[i, j], x1, Item[q])
    """
    found = read(model, save('x1,X1,x_2,G_1_1,"G[1,2]","G[2, 1]",g_2_2,item A?,Item b?\n0,1,2,3,4,5,6,7,8\n'))
    assert [found.instances(name) for name in ("x1", "X", "G", "Item")] == [
        [[0]],
        [[1], [2]],
        [[3], [4], [5], [6]],
        [[7], [8]],
    ]


def test_one_column_does_not_serve_two_variables_by_accident(save):
    with pytest.raises(Error, match="no column v"):
        read("observed V, v : 0..1\nfactor f(V, v)", save("V,z\n0,1\n"))


def test_unlike_instances_are_pointed_out(save):
    model = "index i in 1..2\nobserved X[i] : from data\nfactor P(X[i])"
    assert "X1 and X2 have no label in common" in read(model, save("X1,X2\na,1\nb,2\n")).data.warnings[0]
    assert not read(model, save("X1,X2\na,b\nb,c\n")).data.warnings


def test_the_weight_is_optional_only_on_request(save):
    schema = schema_of(alphabet("{a}"), "weight = n")
    assert read_data(schema, save("V\na\n"), schema.reading, optional_weight=True)[1].weights.tolist() == [1]
    with pytest.raises(Error, match="no column n for the weights"):
        read_data(schema, save("V\na\n"), schema.reading)


def test_shards_and_summaries_agree(save, tmp_path):
    save(column(*"ddcab" * 4), "part10.csv")
    save("V,z\n" + "c,\n" * 5 + ",1\n", "part2.csv")
    pattern, model = tmp_path / "part*.csv", alphabet("from data with top = 2, other = rest")
    whole, schema = read(model, pattern), schema_of(model)
    assert whole["V"] == [*"ccccc", None, *["d", "d", "c", "rest", "rest"] * 4]
    assert str(whole.data.locate(6)).endswith("part10.csv:2")

    summaries = [pickle.loads(pickle.dumps(summarise_shard(schema, path, schema.reading))) for path in shards(pattern)]
    assert fill_alphabets(schema, summaries)[0].alphabets["A"].labels == ("c", "d", "rest")


def test_a_sequence_split_over_shards(save, tmp_path):
    paths = [save("dog,O\nrex,x\nbo,x\n", "a.csv"), save("dog,O\nrex,y\n", "b.csv")]
    together = read(CHAIN, tmp_path / "*.csv", "by = dog")
    assert together.sequences("O") == [["x", "y"], ["x"]] and "another file" in together.data.warnings[0]
    schema = schema_of(CHAIN, "by = dog")
    with pytest.raises(Error, match="rex is split over two shards"):
        fill_alphabets(schema, [summarise_shard(schema, path, schema.reading) for path in paths])


def test_true_and_false_are_1_and_0(save):
    for alphabet in "0..1", "{1, 0}":
        assert read(one_variable(alphabet), {"V": [True, None, False]})["V"] == [1, None, 0]
        assert read(one_variable(alphabet), save("V\nTRUE\nFalse\n1\n"))["V"] == [1, 0, 1]
    with pytest.raises(Error, match="not a label"):
        read(one_variable("0..2"), {"V": [True]})


@pytest.mark.parametrize("alphabet", ["from data", "{a, b}", "{a, b} with other = b"])
def test_a_spreadsheets_error_is_no_label(save, alphabet):
    path = save("V\na\n#N/A\n")
    with pytest.raises(Error, match=r'd.csv:3:1: .*"#N/A" in column V is a spreadsheet'):
        read(one_variable(alphabet), path)
    assert read(one_variable(alphabet), path, 'missing = "#N/A"')["V"] == ["a", None]


def test_a_row_of_totals_is_not_data(save):
    with pytest.raises(Error, match=r"d.csv:4: .*row of totals"):
        read(one_variable("from data"), save("V,n\na,1.5\nb,2\nTotal,3.5\n"), "weight = n")
    assert read(one_variable("from data"), save("V,n\na,1\nb,2\nTotal,4\n"), "weight = n")["V"][-1] == "Total"
    assert read(one_variable("{a, Total}"), save("V,n\na,1\nTotal,1\n"), "weight = n")["V"][-1] == "Total"

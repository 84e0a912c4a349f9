from pathlib import Path

import numpy as np
import pytest

from fgdsl.errors import Error
from fgdsl.model.options import FitOptions
from fgdsl.model.schema import InlineData
from tests.compiler.helpers import program_of

ONE = "observed A : 0..1\nfactor P(A)\n"


def schema_of(text, *folder, **overrides):
    return program_of(ONE + text, *folder, **overrides).schema


def test_constants_may_come_in_any_order_and_be_overridden():
    text = "const N = 2 * K + E[2, 1] + len(E)\nconst K = 3\nconst E = [[1, 2], [5, 6]]\nalphabet C = 1..N"
    assert schema_of(text).alphabets["C"].labels == range(1, 14)
    assert schema_of(text, K=4, E=np.array([[0], [1], [2]])).constants["N"] == 12


def test_an_unknown_override_gets_a_near_miss():
    with pytest.raises(Error, match="did you mean Classes"):
        schema_of("const Classes = 3", classes=4)


def test_long_sums_and_long_chains_of_constants_do_not_recurse():
    chain = "\n".join(f"const c{n} = c{n + 1} + 1" for n in range(2000))
    assert schema_of(f"{chain}\nconst c2000 = {' + '.join(['1'] * 3000)}").constants["c0"] == 5000


@pytest.mark.parametrize("opening", ["(", "abs(", "1 * (", "sum("])
def test_nesting_up_to_the_limit_works(opening):
    assert schema_of(f"const K = {opening * 100}1{')' * 100}").constants["K"] == 1


def test_labels_keep_their_order_and_kind():
    labels = schema_of('alphabet L = {b, -1, 2.5, 3.0, "01", "or", é\n 12345678901234567890}').alphabets["L"].labels
    assert [repr(label) for label in labels] == ["'b'", "-1", "2.5", "3", "'01'", "'or'", "'é'", "12345678901234567890"]


def test_from_data_in_place_gives_each_variable_its_own_alphabet():
    schema = program_of(
        'index i in 1..3\ngiven U, V[i] : from data with top = 5, other = "<unk>"\n'
        "given W, W2 : W\nalphabet W = from data"
    ).schema
    assert [(v.alphabet, v.first) for v in schema.variables] == [
        ("labels of U", 0),
        ("labels of V", 1),
        ("W", 4),
        ("W", 5),
    ]
    assert (schema.is_open, schema.alphabets["labels of V"].top, schema.alphabets["labels of V"].other) == (
        True,
        5,
        "<unk>",
    )


def test_keywords_are_contextual_and_names_are_compared_in_nfc():
    schema = schema_of(
        "given data, index, in, from, `light-on`, cafe\u0301, हिन्दी : 0..1\nfactor f(data, caf\u00e9, A)"
    )
    assert [v.name for v in schema.variables[1:]] == ["data", "index", "in", "from", "light-on", "caf\u00e9", "हिन्दी"]


def test_the_sequence_may_stand_anywhere_among_the_subscripts():
    variable = schema_of('sequence t\nindex i in 1..2\ngiven U[i, t] : 0..1 with column = "u{i}"').variables[1]
    assert (variable.time_axis, variable.shape, variable.column) == (1, (2,), "u{i}")


def test_test_data_is_read_with_the_options_of_data():
    schema = schema_of(
        'index i in 1..2\ntest "b.csv" with missing = []\nfit with method = em, restarts = 2 * 3\nmodel "Title"\n'
        'data "a.csv" with weight = Freq, missing = [-9, NA], by = [dog, "week no"], i = row',
        Path("here"),
    )
    assert (schema.data.content, schema.test.content) == (Path("here/a.csv"), Path("here/b.csv"))
    assert (schema.reading.missing, schema.test.reading.missing) == ((-9, "NA"), ())
    assert (schema.test.reading.by, schema.test.reading.positions) == (("dog", "week no"), {"i": "row"})
    assert (schema.options, schema.title) == (FitOptions(method="em", restarts=6), "Title")


def test_inline_data_keeps_its_text_and_line():
    schema = schema_of('data {  # rows\n  A, n\n  "{x}", (2\n  } with weight = n')
    assert schema.data.content == InlineData('  A, n\n  "{x}", (2\n', "model.fg", 4)


@pytest.mark.parametrize(
    "content",
    [
        b"1,2.5\n3,4\n",
        b",a,b\n0,1,2.5\n1,3,4\n",
        b'"";"V1";"V2"\n"first";1;2,5\n"second";3;4\n',
        b"from,to\r\n1, 2.5\r\n\r\n3, 4",
        '\ufeffEdges\nvon;bis é\n"1";2,5\n3;4;\n;\n'.encode(),
        "a\tb\r1\t2.5\r3\t4\r".encode("utf-16"),
        "caf\xe9,b\n1,2.5\n3,4\n".encode("cp1252"),
    ],
)
def test_numeric_files_as_people_save_them(content, tmp_path):
    (tmp_path / "e.csv").write_bytes(content)
    assert schema_of('const E = file("e.csv")', tmp_path).constants["E"].tolist() == [[1, 2.5], [3, 4]]


def test_npy_files_and_single_columns(tmp_path):
    np.save(tmp_path / "e.npy", np.arange(6).reshape(3, 2))
    (tmp_path / "w.csv").write_text("w\n5\n7\n")
    text = 'const E = file("e.npy")\nconst W = file("w.csv")\nconst K = E[3, 1] * W[2]'
    assert schema_of(text, tmp_path).constants["K"] == 28

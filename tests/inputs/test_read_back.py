"""Files that a model reads beside its data."""

import pytest

import fgdsl
from tests.compiler.helpers import program_of

WORDS = "sequence t\nobserved W[t] : from data {}\nfactor P(W[t])\ndata with tokens = words"
COLUMN = "alphabet Kind = from data {}\nobserved W : Kind\nfactor P(W)"


def outcome(model, path):
    try:
        return model.score(path).log_likelihood
    except fgdsl.Error as error:
        return error.diagnostics[0].message


@pytest.mark.parametrize("options", ["", 'with top = 3, other = "<unk>"'])
@pytest.mark.parametrize("text", [WORDS, COLUMN])
def test_a_saved_model_scores_data_as_its_fit_does(tmp_path, text, options):
    data = tmp_path / "d.csv"
    data.write_text("W\ncat\ncat\ncat\n1\n1\ne\u0301\ne\u0301\nrare\n", encoding="utf-8")
    fitted = fgdsl.parse(text.format(options)).fit(data).model
    fitted.save(tmp_path / "saved.fg")
    fgdsl.load(tmp_path / "saved.fg").save(tmp_path / "again.fg")
    saved = fgdsl.load(tmp_path / "again.fg")
    for word in "cat", "CAT", "1", "1.0", "Null", "NA", "e\u0301", "é":
        data.write_text(f"W\n{word}\n", encoding="utf-8")
        assert outcome(saved, data) == pytest.approx(outcome(fitted, data)), word


def constant(folder, content):
    (folder / "c.csv").write_bytes(content)
    return program_of('const C = file("c.csv")\ngiven A : 0..1', folder).schema.constants["C"].tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_constant_is_decoded_as_data_is(tmp_path, encoding):
    assert constant(tmp_path, "1;2,5\r\n3;4\r\n".encode(encoding)) == [[1, 2.5], [3, 4]]
    assert constant(tmp_path, "Größe\n\nµ\n1\n2\xa0\n".encode(encoding)) == [1, 2]


@pytest.mark.parametrize("text", ["w\nNaN\n2\n", "w\nabout 1\n2\n", 'w\n""\n2\n', "\n#DIV/0!\n2\n"])
def test_a_faulty_first_number_is_not_taken_for_the_header(tmp_path, text):
    with pytest.raises(fgdsl.Error, match=r"c.csv:2: .*not a number"):
        constant(tmp_path, text.encode())


@pytest.mark.parametrize("text", ['"V1","V2"\n"1",5,6\n"2",7,8\n', ",a,b\n0,5,6\n1,7,8\n", "a,b\n5,6\n7,8\n"])
def test_row_names_are_no_column_of_a_constant(tmp_path, text):
    (tmp_path / "e.csv").write_text(text)
    (tmp_path / "m.fg").write_text('const E = file("e.csv")\nobserved A, B : 1..2\nfactor f(A, B) = E[A, B]')
    assert fgdsl.load(tmp_path / "m.fg").tables["f"].values.ravel() == pytest.approx([5, 6, 7, 8])

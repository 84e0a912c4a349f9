"""Files as people save them."""

import csv
import gzip
import io
import pickle
import random
import subprocess
import sys

import pytest

from fgdsl.data import decoding, delimited
from fgdsl.data.decoding import read_text
from fgdsl.data.reader import read_data
from fgdsl.errors import Error
from tests.data.models import SURVEY, Read, one_variable, read, schema_of

pytestmark = pytest.mark.usefixtures("any_size")

CLEAN = "City,Smokes,n\nZürich,yes,3\nGenève,no,0.5\nZürich,,0\n"
FORMS = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"'),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"City","Smokes","n"\n"Zürich","yes",3\n"Genève","no",0.5\n"Zürich","",0\n',
    "spaces around quotes": 'City, "Smokes" ,n\nZürich, "yes",3\n "Genève" ,no,0.5\nZürich, "" ,0\n',
    "case": CLEAN.upper(),
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "titles": 'A 5" survey; of smokers\nCity,,\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n\n , \n"),
    "other columns": ',x,x,Smokes,n,City\n1,a,"b,\nc",yes,3,Zürich\n2,5" nail,,no,.5,Genève\n3,,,NA,0,Zürich\n',
}


def assert_is_clean(found):
    assert found["City"] == ["Zürich", "Genève", "Zürich"]
    assert found["Smokes"] == ["yes", "no", None]
    assert found.data.weights.tolist() == [3, 0.5, 0]


@pytest.mark.parametrize("form", FORMS)
def test_forms(save, form):
    assert_is_clean(read(SURVEY, save(FORMS[form]), "weight = n"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["d.csv", "d.csv.gz"])
def test_encodings(save, encoding, name):
    text = "A title that is longer than one block\n" + CLEAN
    path = save(text, name, encoding)
    assert_is_clean(read(SURVEY, path, "weight = n"))
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Zürich,no\n", r"d.csv:5: .* 2 cells, but the header has 3"),
        (CLEAN + "Zürich,no,1,\n", r"d.csv:5: .* 4 cells"),
        (CLEAN + "Zürich,no\nZürich,no,1,2\n", r"d.csv:5: .* 2 cells"),
        (CLEAN + '"Zürich,",no\n', r"d.csv:5: .* 2 cells"),
        (CLEAN + 'Zürich,no,"1\nZürich,no,1\n', r"d.csv:5: .* opens a quote"),
        (CLEAN + "Zürich,no,-1\n", r'd.csv:5:11: .*"-1" in column n is not a weight'),
        (CLEAN + "Zürich,no,\n", r"d.csv:5.*empty cell in column n"),
        (CLEAN + "Zürich,no,inf\n", r"d.csv:5.*not a weight"),
        (CLEAN + 'Zürich,no,"1,250"\n', r"(?s)d.csv:5.*thousands.*write 1250 or 1.250"),
        (CLEAN + "\nZürich,yess,1\n", r'(?s)d.csv:6:8: .*"yess" in column Smokes .* no, yes.*did you mean yes'),
        (CLEAN + "City,Smokes,n\n", r"d.csv:5: .*repeats the header"),
        (CLEAN.replace("Smokes", "Smoker"), r"(?s)d.csv:1: .*no column Smokes.*did you mean Smoker"),
        ("City,Smokes,n,City\n", r"column 1 \(City\) and column 4 \(City\)"),
        ("City,Smokes,n\n\n", r"d.csv: .*no rows"),
        ("City,Smokes,n\nZürich,no,0\n", r"every weight"),
        ("", r"d.csv: .*no header"),
        ("C\0i\0t\0y\0", r"not text"),
    ],
)
def test_faults(save, text, message):
    with pytest.raises(Error, match=message):
        read(SURVEY, save(text), "weight = n")


def test_cases_know_their_lines(save):
    found = read(SURVEY, save('Title\nCity,Smokes,note\nZürich,no,"a\nb\nc"\n\nGenève,no,\n,,only a note\n'))
    assert found.lines == [3, 7, 8]
    assert pickle.loads(pickle.dumps(found.data.locate))(1).line == 7
    assert found.data.missing == {"": 2}


def test_inline_data_has_the_lines_of_the_model():
    schema = schema_of(one_variable("{a, b}") + "data {\n  V\n  a\n\n  b\n}\n")
    assert Read(*read_data(schema, schema.data.content, schema.reading)).lines == [5, 7]


def test_one_column(save):
    assert read(one_variable("{a, b}"), save('V\na\n\n""\n \nb\n'))["V"] == ["a", None, "b"]
    assert read(one_variable("from data"), save("V\n1,5\n2\n"))["V"] == [1.5, 2]
    assert read(one_variable("from data"), save("V\nx^2\nx^3\n"))["V"] == ["x^2", "x^3"]


def test_random_tables_read_as_they_were_written(save):
    labels, chance = ["a", "b,c", 'say "hi"', "two\nlines", "é;", "x\ty", ""], random.Random(1)
    model = "observed Left, Right : from data\nfactor P(Left)\nfactor P(Right)\n"
    for separator in ",;\t" * 3:
        rows = [["a", "1", "a"], *([chance.choice(labels), "1", chance.choice(labels)] for _ in range(20))]
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=chance.randrange(2)).writerows([["Left", "z", "Right"], *rows])
        found = read(model, save(text.getvalue()))
        assert found["Left"] == [row[0] or None for row in rows]
        assert found["Right"] == [row[2] or None for row in rows]


def test_files_that_cannot_be_read(save, tmp_path, monkeypatch):
    save(CLEAN, "survey.csv")
    with pytest.raises(Error, match=r"(?s)no file .*survy.csv.*did you mean survey.csv"):
        read(SURVEY, tmp_path / "survy.csv")
    with pytest.raises(Error, match="is a folder"):
        read(SURVEY, tmp_path)
    with pytest.raises(Error, match="cut short"):
        read(SURVEY, save(gzip.compress(CLEAN.encode())[:-9]))
    monkeypatch.setattr(decoding, "FREELY_UNPACKED", 100)
    with pytest.raises(Error, match="limit"):
        read_text(save("\n" * 100_000, "d.gz"))


@pytest.mark.parametrize("any_size", ["small"], indirect=True)
def test_small_files_do_not_load_polars(save):
    script = f"import sys; from tests.data.models import *; read(SURVEY, {str(save(CLEAN))!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "fgdsl.data.reader" in loaded and "polars" not in loaded


@pytest.mark.parametrize("any_size", ["small"], indirect=True)
def test_damaged_files_read_alike_at_any_size(save, monkeypatch):
    def outcome(path):
        try:
            found = read_data(schema, path, schema.reading)
        except Error:
            return None
        found = Read(*found)
        return found["Left"], found["Right"], found.lines, found.data.missing

    schema, chance, readable = schema_of("observed Left, Right : from data\nfactor f(Left, Right)"), random.Random(0), 0
    for _ in range(300):
        text = list('a,"1,2",b\n"c""",,\n,,\n"d\ne",x,"b"\n\na,y,\n')
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(text))
            text[place : place + chance.randrange(2)] = chance.choice(['"', '""', ",", "\n", "\r", " ", "", "é", "'="])
        path = save("Left,z,Right\n" + "".join(text))
        expected = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "SMALL_TEXT", 0)
            assert outcome(path) == expected, "".join(text)
        readable += expected is not None
    assert readable > 50

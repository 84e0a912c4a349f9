"""The first model for a data file compiles, and reads that file."""

import csv

import pytest

from fgdsl.compiler.program import compile_model
from fgdsl.data.reader import read_data
from fgdsl.data.survey import survey
from fgdsl.errors import Error
from fgdsl.formats.starter import starter_model
from tests.data.models import Read


def started(path):
    text = starter_model(path)
    schema = compile_model(text, "first.fg", path.parent, {}).schema
    return text, Read(*read_data(schema, schema.data.content, schema.data.reading))


def table(folder, columns, titles=(), **dialect):
    path = folder / "my data.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([*titles, list(columns), *zip(*columns.values(), strict=True)])
    return path


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "titles", [[], [["A survey, of 2020"], []], [["A survey", *[""] * 7], ["Wave", "2", *[""] * 6]]]
)
def test_a_survey_becomes_a_latent_class_model(tmp_path, separator, titles):
    columns = {
        "": range(24),
        "person": [f"p{row}" for row in range(24)],
        "height": [1.5 + row // 2 / 16 for row in range(24)],
        "wave": [1] * 24,
        "Do you\nsmoke?": ["yes", "no", "Yes", "NA"] * 6,
        "Class": [1, 2, 3] * 8,
        "for": ["18-24", "or", "=1"] * 8,
        "{x}": [0.5, "end"] * 12,
    }
    text, found = started(table(tmp_path, columns, titles, delimiter=separator))
    smoke, _, age, _, hidden = found.schema.variables
    assert (hidden.role, found.labels(hidden.name), found.data.cases) == ("hidden", [1, 2], 24)
    assert found[smoke.name][:4] == ["Yes", "no", "Yes", None]
    assert (found["Class"][:3], found[age.name][:3], found["{x}"][:2]) == (
        [1, 2, 3],
        ["18-24", "or", "=1"],
        [0.5, "end"],
    )
    for left_out in (
        "column 1: it has no name",
        "person: every row differs",
        "height: it holds measure",
        "wave: every",
    ):
        assert left_out in text


def test_a_table_of_counts_is_weighted(tmp_path):
    text, found = started(table(tmp_path, {"A": "aabb", "B": "xyxy", "Freq": [10, 0, 3, 3]}))
    assert found.data.total_weight == 16 and "factor P(B | A)" in text


def test_a_column_that_is_only_named_like_a_count_is_a_variable(tmp_path):
    _, found = started(table(tmp_path, {"A": "aabb", "n": [1, 2, 1, 2]}))
    assert found["n"] == [1, 2, 1, 2] and found.data.total_weight == 4


def test_long_alphabets_are_wrapped(tmp_path):
    states = [f"state number {number:02}" for number in range(50)]
    text, found = started(table(tmp_path, {"Home state": states * 2}))
    assert found["Home_state"] == states * 2 and max(map(len, text.splitlines()[:-1])) <= 120


def test_a_table_without_categories(tmp_path):
    with pytest.raises(Error, match=r"no column holds categories.*x: "):
        starter_model(table(tmp_path, {"x": range(2000)}))


def test_the_survey_counts_missing_cells(tmp_path):
    found = survey(table(tmp_path, {"a": ["2", "10", "?", ""], "b": "uvuu"}))
    assert found.rows == 4
    assert [(c.name, c.labels, c.missing) for c in found.columns] == [("a", (2, 10), 2), ("b", ("u", "v"), 0)]

"""The Python interface, as it is used from a script or a notebook."""

import os
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fgdsl

TEXT = """
observed Rain, Wet : {no, "<b>yes"}
param w
factor P(Rain) = exp(w * (Rain == "no"))
factor P(Wet | Rain)
query P(Rain | Wet = no)
"""
YES = "<b>yes"
ROWS = {"Rain": ["no"] * 4 + [YES] * 3, "Wet": ["no", "no", "no", YES, YES, "no", None], "cm": [0.5] * 7}
MAKERS = {
    "lists": dict,
    "arrays": lambda rows: {name: np.array(cells) for name, cells in rows.items()},
    "pandas": pd.DataFrame,
    "categories": lambda rows: pd.DataFrame(rows).astype({"Wet": "category"}),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "arrow stream": lambda rows: pa.table(rows).to_reader(),
}


@pytest.fixture(scope="module")
def fit():
    return fgdsl.parse(TEXT).fit(ROWS)


@pytest.mark.parametrize("kind", MAKERS)
def test_every_kind_of_table(kind):
    fit = fgdsl.parse(TEXT).fit(MAKERS[kind](ROWS))
    np.testing.assert_allclose(fit.tables["P(Wet | Rain)"].values, [[0.75, 0.25], [0.5, 0.5]], atol=1e-5)
    assert fit.model.score(MAKERS[kind](ROWS)).log_likelihood == pytest.approx(fit.log_likelihood)
    found = fit.model.predict(MAKERS[kind](ROWS))
    assert found.select(list(ROWS)).to_dict(as_series=False) == ROWS
    assert found["P(Wet=no)"].to_list() == pytest.approx([1, 1, 1, 0, 0, 1, 0.5], abs=1e-5)


def test_predicting_from_a_pipe(fit):
    source, sink = os.pipe()
    with os.fdopen(source), os.fdopen(sink, "w") as pipe:
        pipe.write("Rain,Wet\nno,\n")
        pipe.close()
        assert fit.model.predict(f"/dev/fd/{source}", best=True).rows() == [("no", None, "no")]


class Page(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(thing._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_results_show_themselves_with_labels_as_text(fit):
    tables = [fit, fit.tables, fit.tables["P(Wet | Rain)"], fit.model.tables["P(Wet | Rain)"]]
    answers = [fit.queries[0], fit.model.query("P(Wet | Rain)")]
    for page in map(Page, [*tables, *answers]):
        assert "table" in page.tags and re.search(r"0\.75|0\.6667", page.text) and YES in page.text
    assert YES in Page(fit.model).text and "table" in Page(fit.model).tags


def test_nothing_can_be_changed(fit):
    table = fit.tables["P(Wet | Rain)"]
    for thing, name in [(fit, "model"), (fit, "bic"), (fit.model, "source"), (table, "name"), (table, "values")]:
        with pytest.raises(AttributeError):
            setattr(thing, name, None)
    for values in (table.values, fit.params["w"].values, fit.queries[0].values, fit.model.tables["P(Rain)"].values):
        with pytest.raises(ValueError, match="read-only"):
            values[...] = 0
    for mapping in (fit.tables, fit.params):
        with pytest.raises(TypeError):
            mapping["w"] = None


def test_fitting_leaves_the_model_as_it_was():
    model = fgdsl.parse("observed A : from data\nfactor P(A)")
    first, second = model.fit({"A": ["x", "y", "y", "y"]}), model.fit({"A": ["z"]})
    assert (first.tables["P(A)"].values.tolist(), list(second.tables["P(A)"].labels[0])) == ([0.25, 0.75], ["z"])


def test_a_misspelled_table(fit):
    assert "P(Wet|Rain)" not in fit.tables
    with pytest.raises(fgdsl.Error, match=r"did you mean P\(Wet \| Rain\)"):
        fit.tables["P(Wet|Rain)"]


def test_no_output_goes_over_an_input(fit, tmp_path):
    pl.DataFrame(ROWS).write_csv(path := tmp_path / "rows.csv")
    before = path.read_text()
    for call in (fit.model.predict, fit.model.sample):
        with pytest.raises(fgdsl.Error, match="is the input"):
            call(data=path, out=path)
    assert path.read_text() == before

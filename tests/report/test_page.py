import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

import fgdsl
from fgdsl.report import notebook
from fgdsl.report.page import outcome_page
from tests.report.outcomes import AWKWARD, outcome_of

MIXTURE = Path(__file__).parents[2] / "models" / "mixture.fg"
QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.texts, self.whole = [], [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())
        self.whole += text


def browse(page, folder):
    """The document as Chromium holds it once loaded, and what Chromium logged."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    (folder / "report.html").write_text(page, encoding="utf-8")
    flags = [*QUIET.split(), "disable-sync", "dump-dom", "enable-logging=stderr", f"user-data-dir={folder / 'profile'}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *(f"--{flag}" for flag in flags), (folder / "report.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return Parsed(done.stdout), done.stderr


def test_the_page_loads_in_a_browser_and_needs_nothing_else(tmp_path):
    outcome = fgdsl.compare(MIXTURE, {"K": [2, 3]}, restarts=3).outcome
    page, log = browse(outcome_page(outcome), tmp_path)
    assert "CONSOLE" not in log
    assert {"Comparison", "Fit", "Profiles of Kind", "Answers", "Graph"} <= set(page.texts)
    assert "factor P(Kind)" in page.whole.splitlines() and "7 factors; K = 3" in page.whole
    assert f"{outcome.tables['P(Kind)'].values[0]:.3f}" in page.texts
    assert (page.tags.count("svg"), page.tags.count("img"), page.tags.count("script")) == (3, 1, 0)
    assert all(address.startswith(("#", "data:")) for address in page.addresses)


def test_labels_stay_text_in_the_page_and_in_notebooks():
    outcome = outcome_of(AWKWARD)
    (table,) = outcome.tables.values()
    for html in (
        outcome_page(outcome),
        notebook.outcome_html(outcome),
        notebook.table_html(table),
        notebook.query_html(outcome.queries[0]),
        notebook.model_html(outcome.source, outcome.graph.schema),
    ):
        parsed = Parsed(html)
        assert not {"b", "script"} & set(parsed.tags)
        assert all(label in " ".join(parsed.texts) for label in ("<b>x", "&amp;"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_page_holds_no_row_of_data_and_no_folder(tmp_path, newline):
    text = "observed A : 0..1\ndata {\n\n name, A\n Quux, 0\n Quuy, 1\n}\ntest {\n name, A\n Quuz, 1\n}\nfactor P(A)\n"
    (tmp_path / "m.fg").write_text(text, newline=newline)
    page = outcome_page(fgdsl.load(tmp_path / "m.fg").fit().outcome)
    assert not re.search("Quu[xyz]", re.sub('src="data:.*?"', "", page))
    assert str(tmp_path) not in page
    assert {"data {", "}", "test {", "factor P(A)"} <= set(Parsed(page).whole.splitlines())


def test_counting_draws_no_curve():
    outcome = outcome_of("observed A : {x, y}\nfactor P(A)", {"A": ["x", "x", "y"]})
    assert "svg" not in Parsed(outcome_page(outcome)).tags


def test_a_long_set_of_fixed_tables_shows_a_few_examples():
    page = Parsed(
        outcome_page(outcome_of("index i in 1..100\nhidden X[i] : 0..1\nfactor lean[i](X[i]) = 1 + i * X[i]"))
    )
    assert "lean[12]" in page.texts and "lean[13]" not in page.texts
    assert "and 88 more tables" in page.whole

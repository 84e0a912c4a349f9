import csv
import io
import math
from pathlib import Path

import numpy as np
import pytest

LOG_LIKELIHOOD = sum(n * math.log(n / 100) for n in (30, 10, 15, 45))


def rows(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


def test_run_prints_the_fit_as_json(cli):
    found = cli("run", "coins.fg", "--json", "--test", "coins.csv").json
    assert (found["model"]["variables"], found["model"]["factors"], found["plan"]["method"]) == (2, 2, "count")
    assert found["fit"]["log_likelihood"] == found["test"]["log_likelihood"] == pytest.approx(LOG_LIKELIHOOD)
    assert found["fit"]["bic"] == pytest.approx(3 * math.log(100) - 2 * LOG_LIKELIHOOD)
    table = found["tables"]["P(B | A)"]
    assert (table["variables"], table["labels"]) == (["A", "B"], [["no", "yes"]] * 2)
    np.testing.assert_allclose(table["values"], [[0.75, 0.25], [0.25, 0.75]])
    assert table["errors"][0][0] == pytest.approx(math.sqrt(0.75 * 0.25 / 40), rel=1e-3)
    assert found["queries"][0]["answers"][0]["values"] == pytest.approx([10 / 55, 45 / 55])


def test_fit_flags_reach_the_fit(cli):
    found = cli("run", "coins.fg", "--json", "--prior", "10").json
    assert found["tables"]["P(A)"]["values"] == pytest.approx([50 / 120, 70 / 120])


def test_query_replaces_the_files_queries(cli):
    (result,) = cli("query", "coins.fg", "argmax P(*)", "--json").json["queries"]
    assert result["answers"] == [{"best": {"A": "yes", "B": "yes"}, "log_probability": pytest.approx(math.log(0.45))}]


def test_check_fits_nothing(cli):
    found = cli("check", "coins.fg", "--json").json
    assert (found["plan"]["method"], found["fit"], found["tables"]) == ("count", None, {})
    assert "a tree" in cli("check", "coins.fg").out


def test_a_range_is_compared_and_the_lowest_bic_reported(cli):
    cli("new", "--example", "mixture")
    found = cli("run", "mixture.fg", "--set", "K=1..3", "--restarts", "3", "--json").json
    assert [candidate["set"] for candidate in found["comparison"]] == [{"K": 1}, {"K": 2}, {"K": 3}]
    assert found["fit"]["bic"] == min(candidate["bic"] for candidate in found["comparison"])


def test_a_fitted_model_scores_and_converts(cli):
    assert cli("run", "coins.fg", "-o", "fitted.fg").status == 0
    scored = cli("run", "fitted.fg", "--data", "coins.csv", "--json").json
    assert (scored["plan"]["method"], scored["fit"]["log_likelihood"]) == ("none", pytest.approx(LOG_LIKELIHOOD))
    assert cli("convert", "coins.fg", "coins.bif").status == 0
    (result,) = cli("query", "coins.bif", "P(B = yes)", "--json").json["queries"]
    assert result["answers"][0]["values"] == pytest.approx(0.55)


def test_predict_prints_the_accuracy_beside_the_rows(cli):
    to_file = cli("predict", "coins.fg", "coins.csv", "--target", "B", "-o", "out.csv")
    assert "0.7500 (75 of 100)" in to_file.out
    assert [row["best(B)"] for row in rows(Path("out.csv").read_text())] == ["no", "no", "yes", "yes"]
    piped = cli("predict", "coins.fg", "coins.csv", "--target", "B")
    assert (rows(piped.out), piped.err) == (rows(Path("out.csv").read_text()), to_file.out)


def test_sample_is_seeded(cli):
    first, again, other = (cli("sample", "coins.fg", "-n", "4000", "--seed", seed).out for seed in "112")
    assert first == again != other
    assert np.mean([row["A"] == "yes" for row in rows(first)]) == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(("name", "start"), [("g.dot", b"digraph"), ("g.svg", b"<?xml"), ("g.PNG", b"\x89PNG")])
def test_draw_picks_the_format_by_extension(cli, name, start):
    assert cli("draw", "coins.fg", "-o", name).status == 0
    assert Path(name).read_bytes().startswith(start)


def test_new_prints_a_model_that_runs(cli):
    Path("pets.csv").write_text("pet,home\ncat,flat\ndog,house\ncat,house\n")
    Path("pets.fg").write_text(cli("new", "pets.csv").out, encoding="utf-8")
    assert cli("run", "pets.fg", "--json").json["fit"]["rows"] == 3


def test_new_leaves_out_free_text_and_shortens_names_between_words(cli):
    cells = [f"{row % 2},{f'phone {row}' * (row % 3 == 0)}" for row in range(40)]
    Path("poll.csv").write_text("\n".join(["How often do you use the bus?,Notes", *cells]))
    Path("poll.fg").write_text(text := cli("new", "poll.csv").out, encoding="utf-8")
    assert "factor P(How_often_do_you_use)" in text and "phone" not in text
    assert cli("fmt", "--check", "poll.fg").status == 0


def test_new_lists_examples_and_copies_one_with_its_data(cli):
    assert "Predicting the next word" in cli("new", "--example").out
    assert cli("new", "--example", "ngrams").status == 0
    assert cli("run", "ngrams.fg", "--json").json["test"]["rows"] == 360
    assert "did you mean puppy?" in cli("new", "--example", "pupy").err


def test_new_keeps_existing_files(cli):
    Path("tree.csv").write_text("mine")
    done = cli("new", "--example", "tree")
    assert (done.status, Path("tree.csv").read_text(), Path("tree.fg").exists()) == (1, "mine", False)


def test_fmt_goes_on_past_a_bad_file(cli):
    Path("bad.fg").write_text("observed A {")
    Path("loose.fg").write_text(loose := "observed   A:{x,y}\nfactor P( A )\n")
    assert (cli("fmt", "--check", "loose.fg").status, Path("loose.fg").read_text()) == (1, loose)
    done = cli("fmt", "bad.fg", "loose.fg")
    assert (done.status, "bad.fg:1:" in done.err) == (1, True)
    assert "factor P(A)" in Path("loose.fg").read_text()
    assert cli("fmt", "--check", "loose.fg").status == 0

import re
from dataclasses import replace

import numpy as np
import pytest

import fgdsl
from fgdsl.report import document
from fgdsl.results import Best, QueryResult
from tests.report.outcomes import AWKWARD, WALK, lines, outcome_of, printed


def test_labels_stay_text():
    report = printed(outcome_of(AWKWARD))
    assert all(text in report for text in ("[bold]", "[red]", "<b>x", r"\x1b[31m"))
    assert "\x1b" not in report


def test_missing_cells_are_counted_by_spelling():
    report = lines(outcome_of("observed A, B : {x, y}\nfactor P(A, B)\ndata {\nA,B\nx,NA\n,y\n,x\nx,y\n}"), width=160)
    assert any("4 rows; cells read as missing: 2 empty, 1 “NA”" in line for line in report)


def test_a_table_has_labels_and_standard_errors():
    data = {"A": ["x"] * 100 + ["y"], "B": ["u"] * 20 + ["v"] * 81}
    report = lines(outcome_of("given A : {x, y}\nobserved B : {u, v}\nfactor P(B | A)", data))
    assert report[report.index("P(B | A)") + 1 :][:4] == ["B", "A u v", "x 0.200 ±0.040 0.800 ±0.040", "y 0 1"]


@pytest.mark.parametrize("width", [40, 80, 160])
def test_a_wide_table_loses_no_digit(width):
    row = (np.arange(1, 11) / 55).tolist()
    report = printed(outcome_of(f"given A : 1..1\nhidden B : 1..10\nfactor P(B | A) = [{row}]"), width=width)
    assert re.findall(r"0\.\d+", report.partition("P(B | A)")[2]) == [f"{value:.3f}" for value in row]
    assert max(map(len, report.splitlines())) <= width


def test_a_label_stays_beside_its_probability():
    model = "given A : 1..1\nhidden B : 1000..1019\nfactor P(B | A) = B - 999"
    report = lines(outcome_of(model), width=44)
    assert report[-4:-1] == ["1 1019 0.0952, 1018 0.0905,", "1017 0.0857, 1016 0.0810,", "1015 0.0762"]


def test_a_huge_table_shows_its_frequent_rows(tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("".join(f"w{word} zero zip zoom\n" for word in range(3000)))
    model = """
        sequence t
        observed W[t] : from data
        factor P(W[1])
        factor P(W[2] | W[1])
        factor P(W[t] | W[t-2], W[t-1])
        data with tokens = words
    """
    report = lines(outcome_of(model, text))
    assert report[report.index("P(W[t] | W[t-2], W[t-1])") + 2] == "zero zip zoom 1"
    assert any("of 9,018,009 rows" in line for line in report)


def test_many_tables_are_cut_short():
    outcome = outcome_of("index i in 1..500\nhidden X[i] : {a, b}\nfactor P(X[i]) = [0.5, 0.5]")
    assert any("and 488 more tables" in line for line in lines(outcome))


def test_many_tables_do_not_crowd_out_a_shared_one():
    model = "index i in 1..500\nhidden X[i] : 0..1\nfactor own[i](X[i]) = 1\nfactor zip(X[i], X[i+1]) = 1"
    assert {"own[1]", "zip"} <= set(lines(outcome_of(model)))


def test_items_of_one_class_are_shown_as_profiles():
    model = """
        hidden C : {low, high}
        observed A : {no, yes}
        observed B : 1..3
        factor P(C) = [0.6, 0.4]
        factor P(A | C) = [[0.9, 0.1], [0.2, 0.8]]
        factor P(B | C) = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    """
    report = lines(outcome_of(model))
    assert report[report.index("Profiles of C") + 1 :][:7] == [
        *("C", "low high", "share of all 0.600 0.400", "A yes 0.100 0.800"),
        *("B 1 0.500 0.100", "2 0.300 0.200", "3 0.200 0.700"),
    ]


def test_positions_share_a_table_and_a_path_is_one_line():
    report = lines(outcome_of(WALK, queries=["P(S[t] | O = [x, y, ?])", "argmax P(S[*] | O = [x, y, y])"]))
    assert any(line.startswith("S[3] 0.2000 0.8000") for line in report)
    assert "S[1..3] calm wild wild" in report


def test_argmax_is_grouped_by_answer_with_frequent_conditions_first():
    words = [("rare", 10, 1), ("run", 2, 5), ("the", 10, 90), ("a", 10, 40)]
    answers = tuple(Best({"Z": cluster}, -0.1, {"W": word}, frequency) for word, cluster, frequency in words)
    outcome = replace(outcome_of(WALK), queries=(QueryResult("argmax P(Z | W)", True, 0.0, answers),))
    assert lines(outcome)[-2:] == ["2 run", "10 the, a, rare"]


def test_approximate_numbers_say_so():
    model = "index i in 1..3\nhidden X[i] : 0..1\nfactor f(X[i], X[i % 3 + 1]) = [[3, 1], [1, 2]]\nquery P(X[1])"
    assert "approximate" not in printed(outcome_of(model))
    assert "P(X[1]) (approximate)" in lines(outcome_of(model, inference="loopy"))


def test_check_counts_loops_and_sharing():
    model = """
        index i, j in 1..3
        hidden G[i, j] : 0..1
        factor grid(G[i, j], G[i, j+1]) = [[2, 1], [1, 2]]
        factor grid(G[i, j], G[i+1, j])
    """
    report = lines(fgdsl.parse(model).check(), layout=document.of_check)
    assert "Shape undirected; 4 independent loops" in report
    assert "grid 2 × 2 fixed 12 factors" in report


def test_no_color_is_honoured():
    outcome = outcome_of(WALK)
    terminal = {"force_terminal": True, "color_system": "standard"}
    assert "36m" in printed(outcome, no_color=False, **terminal)
    assert "36m" not in printed(outcome, no_color=True, **terminal)


def test_a_perplexity_past_the_largest_float_is_written_as_a_power():
    coins = "index i in 1..1100\nobserved X[i] : 0..1\nfactor P(X[i]) = [0.5, 0.5]"
    report = printed(outcome_of(coins, {f"X{i}": [0] for i in range(1, 1101)}))
    assert f"perplexity exp({1100 * np.log(2):.2f})" in report

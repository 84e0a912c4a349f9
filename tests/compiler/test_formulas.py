import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fgdsl.errors import Error
from fgdsl.model.edits import with_values_forgotten
from fgdsl.model.families import Formula, Plain
from fgdsl.model.lookup import cell_logs, cell_values
from tests.compiler.helpers import family_of, graph_of, values_of, with_params

FUNCTIONS = {"exp": math.exp, "log": math.log}


@pytest.mark.parametrize(
    "formula",
    [
        "A + 2 * B ** 2 - -A / 4 + 2",
        "2 ** -A ** 2 + (B - A) % 3",
        "abs(A - B) + min(A, B, 1) + max(A, 0) + 1",
        "(A < B) + 2 * (A != 1 and not B == 3) + 4 * (A >= 1 or B <= 0)",
        "exp(A * B) * 3 / exp(B) * log(B + 2)",
        "exp(A) + exp(-B)",
        "B == 0 or A / B > 0",
    ],
)
def test_formulas_compute_as_python_does(formula):
    graph = graph_of(f"hidden A : {{-1, 0.5, 1}}\nhidden B : 0..3\nfactor f(A, B) = {formula}")
    expected = [[eval(formula, {**FUNCTIONS, "A": a, "B": b}) for b in range(4)] for a in (-1, 0.5, 1)]
    assert isinstance(family_of(graph, "f"), Plain)
    assert_allclose(values_of(graph, "f"), np.array(expected, float))


def test_params_give_the_same_table_learned_or_fixed():
    text = """index i in 1..3
        hidden X[i] : {-1, 1}
        param J %s
        param h[i] %s
        factor f[i](X[i], X[i+1]) = 2 * (X[i] <= X[i+1]) * exp(J * X[i] * X[i+1] - (h[i] - 1) / 2 * X[i+1])"""
    learned = pickle.loads(pickle.dumps(graph_of(text % ("", ""))))
    assert family_of(learned, "f[2]").params == {"J", "h"}
    fixed = graph_of(text % ("= 0.4", "= [0.1, -0.3, 9]"))
    expected = [[2 * (a <= b) * math.exp(0.4 * a * b + 0.65 * b) for b in (-1, 1)] for a in (-1, 1)]
    assert_allclose(values_of(with_params(learned, J=0.4, h=[0.1, -0.3, 9]), "f[2]"), expected)
    assert_allclose(values_of(fixed, "f[2]"), expected)


def test_variables_subscript_params_and_constants():
    graph = graph_of(
        """alphabet Bool = {no, yes}
        const Size = [1, 2, 4]
        given Party : from data
        observed Vote : Bool
        param w[Party, Bool]
        factor P(Vote | Party) = exp(w[Party, Vote] * Size[Party] + w[a, yes] * (Vote == "no"))"""
    )
    w = np.random.default_rng(0).normal(size=(3, 2))
    cells = np.exp(w * [[1], [2], [4]] + [w[0, 1], 0])
    assert_allclose(values_of(with_params(graph, w=w), "P(Vote | Party)"), cells / cells.sum(1, keepdims=True))


def test_loops_with_conditions_find_their_axes():
    matrix = [[1, 1, 0, 1], [0, 1, 1, 0], [1, 0, 1, 1]]
    graph = graph_of(
        f"""const H = {matrix}
        index c in 1..3
        index i in 1..4
        hidden B[i] : 0..1
        param w[c, i]
        factor f[c](B[i] for i where H[c, i]) = exp(sum(w[c, i] * B[i] for i where H[c, i]))
        factor g[c](B[i] for i where H[c, i]) = sum(i * B[i] for i where H[c, i])"""
    )
    w = np.random.default_rng(0).normal(size=(3, 4))
    for c, row in enumerate(matrix):
        members = np.flatnonzero(row)
        cells = np.array(list(itertools.product((0, 1), repeat=len(members))))
        assert_allclose(values_of(with_params(graph, w=w), f"f[{c + 1}]").ravel(), np.exp(cells @ w[c, members]))
        assert_allclose(values_of(graph, f"g[{c + 1}]").ravel(), cells @ (members + 1))


def test_loops_nest_and_may_test_variables():
    graph = graph_of(
        """index i, j in 1..3
        hidden X[i] : 0..1
        factor f(X[*]) = sum(sum(X[i] * X[j] for j where j > i) for i) + (
            10 * max(X[*]) + 100 * len(i for i where X[i]))"""
    )
    expected = [a * b + a * c + b * c + 10 * max(a, b, c) + 100 * (a + b + c) for a, b, c in np.ndindex(2, 2, 2)]
    assert values_of(graph, "f").ravel().tolist() == expected


def test_a_loop_may_rebind_an_index_of_the_head():
    graph = graph_of("index i in 1..2\nhidden X[i] : 1..2\nfactor f[i](X[i], X[3-i]) = sum(i * X[i] for i)")
    assert values_of(graph, "f[1]").tolist() == [[3, 5], [4, 6]]
    assert values_of(graph, "f[2]").tolist() == [[3, 4], [5, 6]]


@pytest.mark.parametrize("value", ["", "= i / 100 - 0.5"])
def test_a_hundred_parents_are_never_expanded(value):
    graph = graph_of(
        f"index i in 1..100\ngiven X[i] : 0..1\nobserved Y : 0..1\nparam w[i] {value}\n"
        "factor P(Y | X[*]) = exp(Y * sum(w[i] * X[i] for i))"
    )
    w, rows = np.arange(1, 101) / 100 - 0.5, np.random.default_rng(0).integers(2, size=(100, 7))
    graph = with_params(graph, w=w)
    assert isinstance(graph.table_sets[0].family, Formula)
    found = cell_values(graph, graph.table_sets[0], np.zeros(7, int), [*rows, None])
    assert_allclose(found[:, 1], 1 / (1 + np.exp(-w @ rows)))


@pytest.mark.parametrize(
    ("factor", "logs"),
    [
        ("f(A) = exp(1000 * A)", [-1000, 1000]),
        ("f(A) = exp(1000)", [1000, 1000]),
        ("f(A) = (A > 0) * exp(800 * log(A) + 900)", [-np.inf, 900]),
        ("P(A) = exp(1000 * A)", [-2000, 0]),
    ],
)
def test_huge_and_tiny_cells_stay_in_logs(factor, logs):
    graph = graph_of(f"hidden A : {{-1, 1}}\nfactor {factor}")
    assert_allclose(cell_logs(graph, graph.table_sets[0], np.zeros(1, int), [None]), [logs])


def test_a_shared_formula_may_mention_an_index_if_it_comes_out_the_same():
    graph = graph_of("index i in 1..4\nhidden X[i] : 1..2\nfactor f[i % 2](X[i]) = X[i] + i % 2")
    assert (values_of(graph, "f[0]").tolist(), values_of(graph, "f[1]").tolist()) == ([1, 2], [2, 3])


def test_partly_fixed_params_and_their_options():
    graph = graph_of(
        "index q in {a, b}\nhidden X[q] : 0..1\nparam h[q] = {a: 2, b: ?} with init = -1, l2 = 0.5\nparam spare\n"
        "factor f[q](X[q]) = exp(h[q] * X[q])"
    )
    assert_allclose(graph.params[0].values, [2, np.nan])
    assert (graph.params[0].init.tolist(), graph.params[0].l2) == ([2, -1], 0.5)
    assert "spare" in graph.warnings[0]


def test_text_is_ordered_only_where_the_alphabets_agree():
    text = "hidden A : {{low, mid, high}}\nhidden B : {}\nfactor f(A, B) = A < B"
    assert values_of(graph_of(text.format("{low, high}")), "f").tolist() == [[0, 1], [0, 1], [0, 0]]
    with pytest.raises(Error, match="by their order"):
        graph_of(text.format("{high, mid, low}"))


def test_a_remainder_is_exact_or_refused():
    text = "hidden A : 0..1\nfactor f(A) = (3 ** {} + A) % 7"
    assert values_of(graph_of(text.format(33)), "f").tolist() == [3**33 % 7, (3**33 + 1) % 7]
    with pytest.raises(Error, match="digits are lost"):
        graph_of(text.format(40))


@pytest.mark.parametrize(("declared", "typed"), [('"e\u0301"', "\xe9"), ("\xe9", '"e\u0301"')])
def test_a_label_is_found_however_its_accent_is_stored(declared, typed):
    graph = graph_of(f"hidden A : {{e, {declared}}}\nfactor P(A) = {{{typed}: 1}}")
    assert values_of(graph, "P(A)").tolist() == [0, 1]


def test_relearning_names_the_params_that_it_leaves():
    text = "hidden A : 0..1\nparam J{}\nfactor f(A) = exp(J * A)"
    assert "fixed params (J)" in with_values_forgotten(graph_of(text.format(" = 0.4"))).warnings[0]
    assert not with_values_forgotten(graph_of(text.format(""))).warnings

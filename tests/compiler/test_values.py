import numpy as np
import pytest
from numpy.testing import assert_allclose

from fgdsl.model.families import NoisyOr, Plain
from tests.compiler.helpers import family_of, graph_of, values_of

FREE = np.nan
THREE = "given A, B : {no, yes}\nobserved C : {lo, mid, hi}\n"


def family(clauses, head="P(C | A)"):
    return family_of(graph_of(f"{THREE}factor {head} {clauses}"), head.removesuffix("(A, C)"))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("[[0.2, 0.3, 0.5], [1, 0, 0]]", [[0.2, 0.3, 0.5], [1, 0, 0]]),
        ("[[0.3333, 0.3333, 0.3333], [1/2, 1/4, 1/4],]", [[1 / 3] * 3, [0.5, 0.25, 0.25]]),
        ("[[?, ?, 0], ?]", [[FREE, FREE, 0], [FREE] * 3]),
        ("{yes: {hi: 0.9, lo: 0.1}, _: [0.5, ?, ?]}", [[0.5, FREE, FREE], [0.1, 0, 0.9]]),
        ("{_: [1, 0, 0], yes: [0, 1, 0]}", [[1, 0, 0], [1, 0, 0]]),
        ("{no, lo: 1, yes, hi: 0.5, yes, _: 0.25}", [[1, 0, 0], [0.25, 0.25, 0.5]]),
        ("[{mid: 1}, {_: ?, hi: 0}]", [[0, 1, 0], [FREE] * 3]),
        ("1", [[1 / 3] * 3] * 2),
        ('? * (C != "lo" or A == "no")', [[FREE] * 3, [0, FREE, FREE]]),
        ('0.4 * (C == "hi") + ? * (C < "hi")', [[FREE, FREE, 0.4]] * 2),
        ('1 + 2 * (C >= "mid") * (A == "yes")', [[1 / 3] * 3, [1 / 7, 3 / 7, 3 / 7]]),
    ],
)
def test_conditional_values(value, expected):
    assert_allclose(family(f"= {value}").values, [expected])


def test_rows_are_found_by_label_in_the_order_of_the_parents():
    graph = graph_of(THREE + "factor P(C | B, A) = {\n no, yes: [1, 0, 0]\n yes, _: [0, 1, 0]\n _, _: [0, 0, 1]\n}")
    assert values_of(graph, "P(C | B, A)").argmax(2).tolist() == [[2, 0], [1, 1]]


def test_a_joint_row_spans_all_children():
    graph = graph_of("observed A, B : 0..1\nfactor P(A, B) = {0: [0.25, 0.75]}")
    assert values_of(graph, "P(A, B)").tolist() == [[0.25, 0.75], [0, 0]]


def test_a_potential_is_not_rescaled():
    assert family("= [[1, 2, 3], [0, ?, 6]]", "f(A, C)").values[0, 0].tolist() == [1, 2, 3]


def test_saved_numbers_read_back_exactly():
    row = np.random.default_rng(1).dirichlet(np.ones(50))
    assert (values_of(graph_of(f"hidden A : 1..50\nfactor P(A) = {row.tolist()}"), "P(A)") == row).all()


@pytest.mark.parametrize("value", ["", "= ?", "= [?, ?]", "= {_: ?}"])
def test_a_wholly_free_table_allocates_nothing(value):
    assert family(value).values is None


def test_a_free_conditional_table_may_be_past_the_dense_limit():
    graph = graph_of("given A, B : 1..100000\nobserved C : 1..100000\nfactor P(C | A, B) with prior = 0.1")
    assert (graph.table_sets[0].cells, graph.table_sets[0].family.prior) == (10**15, 0.1)


def test_init_fills_what_the_fixed_cells_leave():
    found = family("= [[0.4, ?, ?], [0, 0, 1]] with init = [[9, 1, 2], [1, 1, 1]]")
    assert_allclose(found.init, [[[0.4, 0.2, 0.4], [0, 0, 1]]])


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ("10 * [[0.1, 0.2, 0.7], [1, 0, 0]]", [[1, 2, 7], [10, 0, 0]]),
        ("[1, 2, 3]", [[1, 2, 3]] * 2),
        ("{yes: {mid: 5}}", [[0, 0, 0], [0, 5, 0]]),
        ("1 + 2 * {no: {lo: 1}}", [[3, 1, 1], [1, 1, 1]]),
        ('3 * (C == "hi")', [[0, 0, 3]] * 2),
    ],
)
def test_priors_cover_the_table(prior, expected):
    assert_allclose(family(f"with prior = {prior}").prior, [expected])


@pytest.mark.parametrize("value", ["[e[i], 1 - e[i]]", "{0: e[i], 1: 1 - e[i]}", "T[i]", "abs(X[i] - e[i])"])
def test_each_table_of_a_statement_may_have_its_own_value(value):
    graph = graph_of(
        f"const e = [0.1, 0.3]\nconst T = [[0.1, 0.9], [0.3, 0.7]]\nindex i in 1..2\nhidden X[i] : 0..1\n"
        f"factor P(X[i]) = {value}"
    )
    assert_allclose(graph.table_sets[0].family.values, [[0.1, 0.9], [0.3, 0.7]])


def test_stored_tables_are_read_by_name(tmp_path):
    np.savez(tmp_path / "t.npz", **{"P(X[1])": [0.2, 0.8], "P(X[2])": [0.6, 0.4], "h": [1.5, -2]})
    text = 'index i in 1..2\nhidden X[i] : 0..1\nfactor P(X[i]) = file("t.npz")\nparam h[i] = file("t.npz")'
    graph = graph_of(text, tmp_path)
    assert_allclose(graph.table_sets[0].family.values, [[0.2, 0.8], [0.6, 0.4]])
    assert graph.theta.tolist() == [1.5, -2]
    assert graph.schema.inputs[1:] == (tmp_path / "t.npz",)


@pytest.mark.parametrize(
    ("call", "strengths", "init"),
    [
        ("noisy_or(0.3)", [0.3, 0.3, 0], None),
        ("noisy_or([0.9, ?], leak = ?) with init = 0.05", [0.9, FREE, FREE], [0.9, 0.05, 0.05]),
        ("noisy_or([?, ?], leak = 0.01) with init = [0.2, 0.3]", [FREE, FREE, 0.01], [0.2, 0.3, 0.01]),
    ],
)
def test_noisy_or(call, strengths, init):
    found = graph_of(f"given A, B : 0..1\nobserved Y : {{no, yes}}\nfactor P(Y | A, B) = {call}").table_sets[0].family
    assert isinstance(found, NoisyOr)
    assert_allclose(found.strengths, [strengths])
    assert (found.init is None) if init is None else np.allclose(found.init, [init])


def test_values_over_labels_from_the_data_wait_for_them():
    graph = graph_of("observed W : from data\nfactor P(W) = {b: 0.25, c: 0.75}")
    assert isinstance(graph.table_sets[0].family, Plain)
    assert values_of(graph, "P(W)").tolist() == [0, 0.25, 0.75]

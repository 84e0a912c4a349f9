import itertools
import pickle
import random

import numpy as np
import pytest

from fgdsl.compiler import sites
from fgdsl.errors import Error
from fgdsl.model.graph import Time
from tests.compiler.helpers import axes_of, factors_of, graph_of, program_of, values_of

CHAIN = "index i, j in 1..4\nobserved X[i] : 0..1\n"
STEPS = "sequence t\nobserved W[t] : 0..1\n"


def test_out_of_range_instances_are_left_out_so_chains_and_rings_work():
    graph = graph_of(CHAIN + "factor chain(X[i], X[i+1])\nfactor ring[i](X[i], X[i % 4 + 1])")
    assert factors_of(graph) == [
        *[("chain", f"X[{i}]", f"X[{i + 1}]") for i in (1, 2, 3)],
        *[(f"ring[{i}]", f"X[{i}]", f"X[{i % 4 + 1}]") for i in (1, 2, 3, 4)],
    ]
    assert len(graph.groups) == 2


@pytest.mark.parametrize("seed", range(40))
def test_random_statements_expand_as_python_loops_do(seed, monkeypatch):
    monkeypatch.setattr(sites, "BATCH", 7)
    rng = random.Random(seed)
    a, b, c = (rng.choice(["i", "j", "i+1", "j-1", "i+j", "5-i", "i % 2 + 1", "2", "i*j"]) for _ in range(3))
    where, own = rng.choice(["i < j", "i != j and j > 1", "not i == 2 or j == 1"]), rng.choice(["k < i + 1", "k != j"])
    text = f"""{CHAIN}index k in 1..3
        given G[i, j], U[k] : 0..1
        factor one(X[i])
        factor f[i, j](X[{a}], G[{b}, {c}], U[k] for k where {own}) where {where}"""
    expected = [("one", f"X[{i}]") for i in range(1, 5)]
    for i, j in itertools.product(range(1, 5), repeat=2):
        at = [eval(part, {"i": i, "j": j}) for part in (a, b, c)]
        if eval(where) and all(1 <= n <= 4 for n in at):
            loop = [f"U[{k}]" for k in (1, 2, 3) if eval(own, {"i": i, "j": j, "k": k})]
            expected.append((f"f[{i},{j}]", f"X[{at[0]}]", f"G[{at[1]},{at[2]}]", *loop))
    if len(expected) == 4:
        with pytest.raises(Error, match="no instance"):
            graph_of(text)
    else:
        assert factors_of(graph_of(text)) == sorted(expected)


def test_conditional_tables_are_named_by_their_text():
    graph = graph_of(
        """index i in 1..3
        index q in {age, sex}
        given X[i], G[q, i] : 0..1
        observed Y, Z, V[q], U[i] : 0..1
        factor P(Y|X[*])
        factor P(Z | G[sex, i] for i where i>1)
        factor P(V[q] | G[q, *], X[1+1])
        factor P(U[i] | X[k] for k where k < i)
        index k in 1..3"""
    )
    assert [name for tables in graph.table_sets for name in tables.names] == [
        "P(Y | X[*])",
        "P(Z | G[sex,i] for i where i > 1)",
        "P(V[age] | G[age,*], X[2])",
        "P(V[sex] | G[sex,*], X[2])",
        "P(U[1])",
        "P(U[2] | X[1])",
        "P(U[3] | X[1], X[2])",
    ]


def test_axes_are_parents_as_written_then_children():
    graph = graph_of("given C : 1..2\ngiven D : 1..3\nobserved A : 1..4\nobserved B : 1..5\nfactor P(B, A | D, C)")
    assert (graph.table_sets[0].shape, graph.table_sets[0].children) == ((3, 2, 5, 4), 2)
    assert axes_of(graph, "P(B, A | D, C)") == ("D", "C", "B", "A")


def test_tables_of_one_name_are_shared_and_may_be_valued_apart():
    program = program_of(
        CHAIN + "given Y[i] : 0..1\nfactor f[i](X[i])\nfactor f[2](Y[1]) = [1, 2]\nfactor f[1](Y[2]) = [3, 4]"
    )
    graph = program.build(program.schema)
    assert values_of(graph, "f[2]").tolist() == [1, 2]
    assert values_of(graph, "f[1]").tolist() == [3, 4]
    owners = {tuple(s.names): program.statement_of(n).value is None for n, s in enumerate(graph.table_sets)}
    assert owners == {("f[3]", "f[4]"): True, ("f[1]",): False, ("f[2]",): False}
    assert factors_of(graph)[:2] == [("f[1]", "X[1]"), ("f[1]", "Y[2]")]


def test_a_label_is_a_subscript_even_where_a_constant_has_its_name():
    graph = graph_of(
        """const K = 2
        index q in {A, K, "a b"}
        observed Item[q] : 1..K
        factor P(Item[A])
        factor P(Item[K]) as own[K]
        factor P(Item["a b"]) as own["a b"]"""
    )
    assert factors_of(graph) == [("P(Item[A])", "Item[A]"), ("own[K]", "Item[K]"), ("own[a b]", "Item[a b]")]


@pytest.mark.parametrize(
    "declarations",
    ["const E = [[1, 2], [3, 1]]\nindex n in 1..3", 'const E = [["1", "2"], ["3", "1"]]\nindex n in {"1", "2", "3"}'],
)
def test_edge_lists(declarations):
    graph = graph_of(declarations + "\nindex e in 1..len(E)\nhidden X[n] : 0..1\nfactor b[e](X[E[e, 1]], X[E[e, 2]])")
    assert factors_of(graph) == [("b[1]", "X[1]", "X[2]"), ("b[2]", "X[3]", "X[1]")]


def test_where_need_not_guard_a_lookup_at_the_end_of_a_chain():
    graph = graph_of(CHAIN + "const On = [1, 1, 0, 1]\nfactor f(X[i], X[i+1]) where On[i+1]")
    assert factors_of(graph) == [("f", "X[1]", "X[2]"), ("f", "X[3]", "X[4]")]


def test_the_sequence_stays_symbolic():
    graph = graph_of(STEPS + "index k in 1..2\nfactor P(W[1])\nfactor P(W[2] | W[1])\nfactor P(W[t] | W[t-k] for k)")
    assert [group.times for group in graph.groups] == [
        (Time(1, True),),
        (Time(1, True), Time(2, True)),
        (Time(-1), Time(-2), Time(0)),
    ]


def test_conditions_on_t_become_picklable_tests():
    graph = graph_of(STEPS + "index k in 0..2\nfactor P(W[t]) as phase[k] where t % 3 == k and k >= 0")
    groups = pickle.loads(pickle.dumps(graph)).groups
    steps = np.arange(1, 8)
    found = {graph.table_sets[g.table_set].names[g.tables[0]]: steps[g.when(steps)].tolist() for g in groups}
    assert found == {"phase[0]": [3, 6], "phase[1]": [1, 4, 7], "phase[2]": [2, 5]}


def test_t_starts_at_one():
    with pytest.raises(Error, match=r"W\[1\] has no factor"):
        graph_of(STEPS + "factor P(W[t+1])")
    assert len(graph_of(STEPS + "factor P(W[1])\nfactor P(W[t+1] | W[t])").groups) == 2


def test_a_potential_covers_steps_that_a_short_sequence_would_not_pair():
    assert len(graph_of(STEPS + "factor f(W[t], W[t+1]) where t % 2 == 1").groups) == 1


def test_a_long_cycle_is_found():
    with pytest.raises(Error, match="cycle: X"):
        graph_of("index i in 1..60000\nhidden X[i] : 0..1\nfactor P(X[i % 60000 + 1] | X[i]) as step")


def test_a_large_graph_against_the_order_of_declaration_is_no_cycle():
    text = "index i in 1..40000\nhidden X[i], Y[i] : 0..1\nfactor P(X[i] | Y[i]) as a\nfactor P(Y[i] | X[i-1]) as b"
    assert len(graph_of(text + "\nfactor P(Y[1])").groups) == 3


def test_a_potential_on_a_child_is_a_warning_that_names_both():
    (warning,) = graph_of("hidden A, B : 0..1\nfactor P(B | A)\nfactor agree(A, B)").warnings
    assert "agree" in warning
    assert "P(B | A)" in warning


def test_the_order_of_statements_changes_nothing():
    lines = [
        "const K = L + 1",
        "const L = len(E)",
        "const E = [4, 5]",
        "index i in 1..K",
        "hidden X[i], Y : 1..K",
        "param b",
        "param a[i]",
        "factor f(X[i], X[i+1])",
        "factor f(X[1], Y)",
        "factor g[i](X[i]) = exp(a[i] * X[i] + b)",
        "factor P(Y | X[2])",
    ]

    def summary(graph):
        groups = [(g.scopes.tolist(), g.table_set, g.tables.tolist()) for g in graph.groups]
        return groups, [list(s.names) for s in graph.table_sets], [(p.name, p.first) for p in graph.params]

    expected = summary(graph_of("\n".join(lines)))
    for seed in range(10):
        assert summary(graph_of("\n".join(random.Random(seed).sample(lines, len(lines))))) == expected

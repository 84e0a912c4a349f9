from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fgdsl.errors import Error
from fgdsl.formats.fitted import save_model
from fgdsl.model.families import NoisyOr, Plain, Sparse
from fgdsl.model.lookup import table_values
from tests.formats.support import AWKWARD, compiled, filled, labels, loaded

CHAIN = "index i, j in 1..4\nobserved X[i] : {no, yes}\n"

MODELS = {
    "network": CHAIN + "factor P(X[1]) = [0.5, ?]\nfactor P(X[i] | X[i-1]) with prior = 1",
    "shared": CHAIN + "factor P(X[1])\nfactor P(X[i] | X[i-1]) as step with init = [[0.9, 0.1], [0.1, 0.9]]",
    "pairs": CHAIN + "factor pair[i, j](X[i], X[j]) where i < j with l2 = 1",
    "one table for some": CHAIN + "factor f[i % 2](X[i], X[i+1])\nfactor g[i](X[i], X[j]) where i < j or j < i - 2",
    "partly shared": CHAIN + "observed Y[i] : {no, yes}\nfactor f[i](X[i]) where i < 3\n"
    "factor f[i+1](Y[i])\nfactor g(X[*])",
    "rows": CHAIN + "observed G[i, j] : 1..3\nfactor P(X[i])\nfactor P(G[i, j] | X[i]) as row[i]",
    "many": "index i in 1..300\nobserved X[i] : 0..2\nfactor P(X[1])\nfactor P(X[i] | X[i-1])",
    "large": "observed A, B : 1..101\nfactor file(A, B)\nparam w[A, B]\nfactor g(A, B) = exp(w[A, B])",
    "name in both": "observed A, B : 1..101\nfactor w(A, B)\nparam w[A, B]\nfactor g(A, B) = exp(w[A, B])",
    "two children": "observed A, B, C : {-1, 0.5}\nfactor P(C)\nfactor P(A, B | C)",
    "text index": 'index q in {a, "b c", q}\nhidden Z : 1..2\nobserved I[q] : 1..2\n'
    "factor P(Z)\nfactor P(I[q] | Z) as t[q]",
    "stars": CHAIN
    + "observed Y[i] : 0..1\nfactor P(X[i] | X[j] for j where j < i)\nfactor P(Y[i] | X[*]) = noisy_or(?)",
    "noisy-OR": CHAIN + "factor P(X[i] | X[j] for j where j < i) = noisy_or(?, leak = ?) with init = 0.1",
    "params": "index i in 1..3\nobserved X[i] : {-1, 1}\nparam J, h[i] with l2 = 1\nparam w[X, i]\nparam c = 2\n"
    "factor b(X[i], X[i+1]) = exp(J * c * X[i] * X[i+1])\nfactor f[i](X[i]) = exp(h[i] * X[i] + w[X[i], i])",
    "sequence": "sequence t\nindex k in 1..2\nhidden S[t] : 1..3\nobserved O[t, k] : from data\nfactor P(S[1])\n"
    "factor P(S[t] | S[t-1]) = ? * (S[t] >= S[t-1])\nfactor P(O[t, k] | S[t])\nfactor f[k](O[t, k]) where t > k",
    "from data": 'alphabet W = from data with top = 3, other = "<unk>"\nobserved A : W\nobserved B, `C c` : from data\n'
    "factor P(A)\nfactor P(B | A)\nparam w[B, `C c`]\nfactor P(`C c` | B) = exp(w[B, `C c`])",
}


def factors(graph):
    """Every factor's table, by the table's name and the place where it stands."""
    found = {}
    for group in graph.groups:
        tables = graph.table_sets[group.table_set]
        steps = tuple(group.when(np.arange(1, 6)).tolist()) if group.when else None
        for scope, table in zip(group.scopes.tolist(), group.tables.tolist(), strict=True):
            found[tables.names[table], *scope, group.times, steps] = table_values(graph, tables, table)
    return found


def check_round_trip(graph, program, path):
    save_model(graph, program, path)
    again = loaded(path)
    assert not again.has_free and labels(again) == labels(graph)
    np.testing.assert_array_equal(again.theta, graph.theta)
    before, after = factors(graph), factors(again)
    assert before.keys() == after.keys()
    for key, table in before.items():
        np.testing.assert_allclose(after[key], table, rtol=1e-13 if graph.params else 0)
    return again


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=3, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), found=st.lists(AWKWARD, min_size=1, max_size=4, unique_by=str))
def test_a_saved_fit_reads_back_the_same(tmp_path_factory, name, seed, found):
    folder = tmp_path_factory.mktemp("fit")
    program = compiled(MODELS[name], folder)
    check_round_trip(filled(program, seed, found), program, folder / "fitted.fg")
    assert (folder / "fitted.npz").exists() == (name in ("many", "large", "name in both"))


def test_the_authors_text_is_kept(tmp_path):
    text = """\
# Two coins.
const K = 2      # faces
const L = K + 1
index i in 1..2
observed X[i] : 1..K
observed Y : from data with column = "why"

factor P(Y) = 1   # uniform
factor P(X[i] | Y) with prior = {   # a hunch
  _: 1
}
data {
  # secret
  X1, X2, why, n
} with weight = n
test "more.csv"
fit with restarts = 3, inference = loopy
query P(Y | X[1] = 1)
"""
    program = compiled(text, tmp_path, K=3)
    graph = program.build(filled(program, 0, ["a"]).schema)
    rows = Plain(np.array([[[0.5, 0.25, 0.25]], [[1, 0, 0]]]))
    sets = [replace(tables, family=rows) if tables.count == 2 else tables for tables in graph.table_sets]
    save_model(replace(graph, table_sets=tuple(sets)), program, tmp_path / "fitted.fg")
    expected = """\
# Two coins.
const K = 3      # faces
const L = K + 1
index i in 1..2
observed X[i] : 1..K
observed Y : {a} with column = "why", match = exact

factor P(Y) = 1   # uniform
# a hunch
factor P(X[1] | Y) = {
  # Y: X[1] in 1..3
  a: [0.5, 0.25, 0.25]
}
factor P(X[2] | Y) = {
  # Y: X[2] in 1..3
  a: [1, 0, 0]
}
data with weight = n
fit with inference = loopy
query P(Y | X[1] = 1)
"""
    assert (tmp_path / "fitted.fg").read_text() == expected


def test_relearned_tables_replace_what_was_written(tmp_path):
    program = compiled("observed A, B : 0..1\nfactor P(A) = [0.5, 0.5]\nfactor P(B | A) = noisy_or(0.5)", tmp_path)
    graph = program.build(program.schema)
    assert isinstance(graph.table_sets[1].family, NoisyOr)
    sets = [replace(t, family=Plain(np.broadcast_to([0.25, 0.75], (1, *t.shape)))) for t in graph.table_sets]
    check_round_trip(replace(graph, table_sets=tuple(sets)), program, tmp_path / "fitted.fg")


def test_a_counted_table_stays_sparse(tmp_path):
    program = compiled("given A, B : 1..60000\nobserved C : 1..60000\nfactor P(C | A, B)", tmp_path)
    graph = program.build(program.schema)
    counted = Sparse(np.array([[0], [7], [9]]), np.zeros(1), np.array([[0, 0], [3, 4]]), np.array([0.25, 0.75]))
    save_model(replace(graph, table_sets=(replace(graph.table_sets[0], family=counted),)), program, tmp_path / "f.fg")
    again = loaded(tmp_path / "f.fg")
    assert table_values(again, again.table_sets[0], 0, (7, 9))[2:5].tolist() == [0, 0.25, 0.75]
    assert (tmp_path / "f.npz").stat().st_size < 5000


def test_a_fit_saved_elsewhere_finds_or_holds_its_files(tmp_path):
    (tmp_path / "edges.csv").write_text("1,2\n2,3\n")
    np.save(tmp_path / "big.npy", np.arange(20000))
    text = """const E = file("edges.csv")\nconst B = file("big.npy")\nindex e in 1..len(file("edges.csv"))
    index i in 1..3\nobserved X[i] : 0..1\nfactor bond[e](X[E[e, 1]], X[E[e, 2]]) where B[20000] > 0"""
    program = compiled(text, tmp_path)
    (tmp_path / "out").mkdir()
    again = check_round_trip(filled(program, 0), program, tmp_path / "out" / "fitted.fg")
    assert again.schema.constants["B"][-1] == 19999
    assert {path.name for path in again.schema.inputs[1:]} == {"fitted.npz", "edges.csv"}


@pytest.mark.parametrize("obstacle", ["input", "folder"])
def test_neither_file_is_written_if_one_cannot_be(tmp_path, obstacle):
    np.savez(tmp_path / "input.npz", K=101)
    (tmp_path / "folder.npz").mkdir()
    program = compiled('const K = file("input.npz")\nobserved A, B : 1..101\nfactor f(A, B)', tmp_path)
    with pytest.raises(Error, match=obstacle):
        save_model(filled(program, 0), program, tmp_path / f"{obstacle}.fg")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.npz", "input.npz"]

"""Samples against enumerated distributions."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2

import fgdsl
from fgdsl.apply import sample, sample_tables
from tests.api.joints import FIXED, HMM, NETWORK, SEQUENCES, codes_of, joint


def assert_follows(counts, probabilities):
    counts, expected = np.ravel(counts), np.ravel(probabilities) * np.sum(counts)
    assert not counts[expected == 0].any()
    counts, expected = counts[expected > 0], expected[expected > 0]
    assert chi2.sf(((counts - expected) ** 2 / expected).sum(), max(len(counts) - 1, 1)) > 1e-4


def assert_drawn_from(model, frame, length=1):
    wanted = joint(model.graph(), length)
    cells = np.ravel_multi_index(codes_of(model.graph().schema, frame, length), wanted.shape)
    assert_follows(np.bincount(cells, minlength=wanted.size), wanted)


@pytest.mark.parametrize("name", FIXED)
def test_rows_follow_the_model(name):
    model = fgdsl.parse(FIXED[name])
    assert_drawn_from(model, model.sample(20_000, seed=1))


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize("name", SEQUENCES)
def test_sequences_follow_the_model(name, length):
    model = fgdsl.parse(SEQUENCES[name])
    frame = model.sample(30_000, length=length, seed=2)
    assert frame["case"].to_list() == np.repeat(np.arange(1, 30_001), length).tolist()
    assert_drawn_from(model, frame, length)


def test_a_child_that_comes_before_its_parent():
    model = fgdsl.parse(HMM + "observed Last : 0..1\nfactor P(Last | S[3]) = [[0.9, 0.1], [0.3, 0.7]]")
    assert_drawn_from(model, model.sample(20_000, length=3), 3)


@pytest.mark.parametrize(("n", "length"), [(1, 6000), (3000, 5), (3, 40)])
def test_a_wide_formula_in_a_feedback_loop_draws_as_its_table_would(n, length):
    text = """
    sequence t
    index i in 1..22
    observed Idle[i], A[t], B[t], C[t] : 0..1
    factor P(Idle[i]) = 1
    factor P(A[1]) = 1
    factor P(A[t] | B[t-1]) = [[0.8, 0.2], [0.1, 0.9]]
    factor P(B[1], C[1]) = 1
    factor P(B[t], C[t] | A[t], C[t-1], A[1], MORE) = exp(B[t] * (3 * A[t] - 1) + C[t] * (A[1] - C[t-1]))
    data with by = case
    """
    wide, narrow = fgdsl.parse(text.replace("MORE", "Idle[*]")), fgdsl.parse(text.replace(", MORE", ""))
    assert any(map(sample_tables.is_wide, wide.graph().table_sets))
    assert wide.sample(n, length=length).equals(narrow.sample(n, length=length))


@pytest.mark.parametrize(
    ("value", "chance"),
    [
        ("exp(Y * (sum(X[i] for i) / 4 - 2))", lambda on: 1 / (1 + np.exp(2 - on / 4))),
        ("noisy_or(0.08, leak = 0.1)", lambda on: 1 - 0.9 * 0.92**on),
    ],
)
def test_a_hundred_parents(value, chance):
    text = f"index i in 1..100\nobserved X[i], Y : 0..1\nfactor P(X[i]) = [0.9, 0.1]\nfactor P(Y | X[*]) = {value}"
    rows = fgdsl.parse(text).sample(20_000).to_numpy()
    on, y = rows[:, :100].sum(1), rows[:, 100]
    for count in (6, 10, 14):
        assert_follows(np.bincount(y[on == count]), [1 - chance(count), chance(count)])


@pytest.mark.parametrize("prior", [0, 0.01])
def test_sparse_rows(prior):
    text = "observed A, B, C : 1..120\nfactor P(A)\nfactor P(B)\nfactor P(C | A, B) with prior = " + str(prior)
    data = {"A": [2, 2, 2, 2, 7, 7], "B": [5, 5, 5, 5, 5, 9], "C": [1, 4, 4, 120, 60, 61]}
    model = fgdsl.parse(text).fit(data).model
    frame = model.sample(60_000)
    for (a, b), rows in frame.group_by("A", "B"):
        assert_follows(np.bincount(rows["C"] - 1, minlength=120), model.tables["P(C | A, B)"].read((a - 1, b - 1)))
    assert frame.n_unique(["A", "B"]) == 4


def test_one_long_sequence_is_fitted_back():
    model = fgdsl.parse(
        "sequence t\nobserved X[t] : 1..12\nfactor P(X[1]) = 1\nfactor P(X[t] | X[t-1]) = (X[t] * X[t-1]) % 13"
    )
    found = model.fit(model.sample(1, length=300_000), relearn=True).tables["P(X[t] | X[t-1])"].values
    np.testing.assert_allclose(found, model.tables["P(X[t] | X[t-1])"].values, atol=0.01)


def test_the_seed_decides_and_the_threads_do_not(monkeypatch):
    monkeypatch.setattr(sample, "_CELLS_AT_A_TIME", 1)
    model = fgdsl.parse(NETWORK)
    first = model.sample(10_000, seed=4)
    monkeypatch.setenv("FGDSL_THREADS", "1")
    assert model.sample(10_000, seed=4).equals(first) and not model.sample(10_000, seed=5).equals(first)
    assert len(first) == 10_000 and not first[:100].equals(first[4096:4196])


@pytest.mark.parametrize("factor", ["P(Y | G)", "f(G, Y)"])
def test_given_columns_come_from_the_data(factor):
    text = f"given G : {{a, b, c}}\nobserved Y : 0..1\nfactor {factor} = [[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]]\n"
    model = fgdsl.parse(text + "data with weight = n")
    assert model.sample(data={"G": ["c", "a", "c"], "Y": ["junk"] * 3})["G"].to_list() == ["c", "a", "c"]
    assert model.sample(data={"G": ["c", "b", "a"], "n": [2, 0, 1]})["G"].to_list() == ["c", "c", "a"]
    frame = model.sample(8000, data={"G": ["c", "a"], "n": [0.3, 0.1]})
    assert frame["G"].to_list() == ["c"] * 6000 + ["a"] * 2000
    assert_follows(np.bincount(frame["Y"][:6000]), [0.2, 0.8])
    assert_follows(np.bincount(frame["Y"][6000:]), [0.9, 0.1])


@pytest.mark.parametrize("factor", ["P(Y[t] | G[t], K)", "f(G[t], K, Y[t])"])
def test_given_sequences_keep_their_lengths(factor):
    text = (
        f"sequence t\ngiven G[t], K : 0..2\nobserved Y[t] : 0..4\nfactor {factor} = Y[t] == G[t] + K\ndata with by = id"
    )
    data = {"id": [7, 8, 8, 8, 9, 9], "G": [2, 0, 1, 2, 1, 0], "K": [0, 2, 2, 2, 1, 1]}
    frame = fgdsl.parse(text).sample(6, data=data)
    assert frame["id"].to_list() == [1, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6]
    assert frame["Y"].to_list() == [2, 2, 2, 3, 4, 2, 3, 4, 2, 1, 2, 1]


def test_a_length_goes_with_whole_sequence_conditions():
    text = "sequence t\ngiven K : 0..2\nobserved Y[t] : 0..2\nfactor P(Y[t] | K) = Y[t] == K"
    with pytest.warns(fgdsl.Caveat, match="by = sequence"):
        frame = fgdsl.parse(text).sample(data={"K": [2, 0]}, length=2)
    assert frame.rows() == [(1, 2, 2), (1, 2, 2), (2, 0, 0), (2, 0, 0)]


@pytest.mark.parametrize("name", ["o.csv", "o.parquet"])
@pytest.mark.parametrize(
    "reading", ["by = [a, b], t = day, i = row, weight = w", "by = a, t = day, j = c, i = r", "by = a"]
)
def test_the_output_is_read_back_as_the_model_reads(tmp_path, reading, name):
    model = fgdsl.parse(f"""
    sequence t
    index i in 1..2
    index j in 1..3
    observed X[i, t, j], U[j] : 0..99
    observed V[t] : 0..99 with column = "my, column"
    factor P(U[j]) = U[j] == j
    factor P(V[1]) = V[1] == 1
    factor P(V[t] | V[t-1]) = V[t] == (V[t-1] + 1) % 100
    factor P(X[i, t, j] | V[t]) = X[i, t, j] == (20 * i + 5 * j + V[t]) % 100
    data with {reading}
    """)
    model.sample(2, length=3, out=tmp_path / name)
    score = model.score(tmp_path / name)
    assert (score.log_likelihood, score.rows) == (0, 6)
    assert not model.fit(tmp_path / name).outcome.data.missing


@pytest.mark.parametrize(("tokens", "line"), [("words", "a b a\n"), ("chars", "aba\n")])
def test_a_model_of_text_writes_text(tmp_path, tokens, line):
    text = "sequence t\nobserved W[t] : {a, b}\nfactor P(W[1]) = [1, 0]\nfactor P(W[t] | W[t-1]) = W[t] != W[t-1]\n"
    model = fgdsl.parse(text + f"data with tokens = {tokens}")
    model.sample(2, length=3, out=tmp_path / "o.txt")
    assert (tmp_path / "o.txt").read_text() == 2 * line
    with pytest.warns(fgdsl.Caveat, match=r"\.txt"):
        model.sample(2, length=3, out=tmp_path / "o.csv")
    assert pl.read_csv(tmp_path / "o.csv").rows()[2:4] == [(1, "a"), (2, "a")]


@pytest.mark.parametrize(
    ("text", "call", "message"),
    [
        (NETWORK, {}, "how many"),
        (NETWORK, {"n": 0}, "whole number from 1"),
        (NETWORK, {"n": 2.5}, "whole number from 1"),
        (NETWORK, {"n": 10**400}, "limit"),
        (NETWORK, {"n": 10**11}, "limit"),
        (NETWORK, {"n": 1, "length": 3}, "has none"),
        (HMM, {"n": 1}, "how long"),
        (HMM, {"n": 1, "length": 10**30}, "limit"),
        ("given G : 0..1\nobserved Y : 0..1\nfactor P(Y | G) = 1", {"n": 1}, "--data"),
        ("given G : 0..1\nobserved Y : 0..1\nfactor f(Y, G) = G", {"data": {"G": [1, 0]}}, "row 2.*contradict"),
        ("observed Y : 0..1\nfactor f(Y) = [1, 0]\nfactor g(Y) = [0, 1]", {"n": 1}, "contradict"),
    ],
)
def test_wrong_calls_leave_no_file(tmp_path, text, call, message):
    with pytest.raises(fgdsl.Error, match=message):
        fgdsl.parse(text).sample(**call, out=tmp_path / "o.csv")
    assert not list(tmp_path.iterdir())

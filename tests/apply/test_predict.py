"""Predictions against enumeration."""

import numpy as np
import polars as pl
import pytest

import fgdsl
from fgdsl.apply import predict_cases
from tests.api.joints import FIXED, HMM, NETWORK, SEQUENCES, codes_of, joint, name_of, sites_of


def observed(model, n, length=None, empty=0.3):
    """A sample without its hidden columns, with some cells emptied and a column of the user's own."""
    schema, random = model.graph().schema, np.random.default_rng(0)
    frame = model.sample(n, length=length).with_row_index("note")
    for instance in range(len(schema.sizes)):
        name = name_of(schema, instance)
        kept = pl.when(pl.Series(random.random(len(frame)) >= empty)).then(name)
        frame = frame.drop(name) if schema.variable_of(instance).role == "hidden" else frame.with_columns(kept)
    return frame


def assert_case(graph, rows, steps):
    """`rows` is one whole case. Those at `steps` must have its marginals, and all its rows its best joint value."""
    schema, length = graph.schema, len(rows)
    codes, sites = codes_of(schema, rows, length)[:, 0], sites_of(schema, length)
    posterior = joint(graph, length)
    for axis in np.flatnonzero(codes >= 0):
        np.moveaxis(posterior, axis, 0)[np.arange(posterior.shape[axis]) != codes[axis]] = 0
    posterior /= posterior.sum()
    chosen = [slice(None)] * len(sites)
    for axis, (instance, position) in enumerate(sites):
        name, labels = name_of(schema, instance), list(schema.alphabet_of(instance).labels)
        for step in (step for step in steps if position in (0, step + 1) and f"best({name})" in rows):
            found = [rows[f"P({name}={label})"][step] for label in labels]
            np.testing.assert_allclose(
                found, np.moveaxis(posterior, axis, 0).reshape(len(labels), -1).sum(1), atol=1e-12
            )
            chosen[axis] = labels.index(rows[f"best({name})"][step])
    assert any(isinstance(code, int) for code in chosen)
    assert np.max(posterior[tuple(chosen)]) == pytest.approx(posterior.max(), rel=1e-9)


@pytest.fixture(params=["whole", "in shards", "by pattern"])
def route(request, monkeypatch):
    if request.param == "in shards":
        monkeypatch.setattr(predict_cases, "_CELLS_AT_A_TIME", 60)
    if request.param == "by pattern":
        monkeypatch.setattr(predict_cases, "has_large_tables", lambda _: True)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("name", FIXED)
def test_rows(name):
    model = fgdsl.parse(FIXED[name])
    data = observed(model, 25)
    found = model.predict(data)
    assert found.select(data.columns).equals(data)
    for row in range(len(data)):
        assert_case(model.graph(), found[row], [0])
    assert model.predict(data, best=True).equals(found.select(pl.exclude(r"^P\(.*$")))


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("filtering", [False, True])
@pytest.mark.parametrize("name", SEQUENCES)
def test_ragged_sequences_with_their_rows_interleaved(name, filtering):
    model = fgdsl.parse(SEQUENCES[name])
    data = observed(model, 6, 4).filter(pl.col("note") % 4 <= pl.col("case") % 4).sort(pl.col("note") % 4, "case")
    found = model.predict(data, filter=filtering)
    assert found.select(data.columns).equals(data)
    for rows in found.partition_by("case"):
        for last in range(len(rows)) if filtering else [len(rows) - 1]:
            assert_case(model.graph(), rows[: last + 1], [last] if filtering else range(len(rows)))


def test_a_long_filter_gives_what_each_prefix_would():
    model = fgdsl.parse(HMM)
    data = observed(model, 1, 20_000, empty=0)
    found = model.predict(data, filter=True)
    for length in (1, 17, 300, 20_000):
        last = model.predict(data[:length]).row(-1)
        assert found.row(length - 1) == pytest.approx(last)
    assert not found["best(S)"].equals(model.predict(data, best=True)["best(S)"])


def test_a_step_without_a_row_is_summed_out():
    model = fgdsl.parse(HMM.replace("by = case", "t = day"))
    with pytest.warns(fgdsl.Caveat, match="gap"):
        found = model.predict({"day": [4, 1], "O": ["y", "x"]})
    assert found.columns == ["day", "O", "best(S)", "P(S=s0)", "P(S=s1)"]
    whole = model.query("P(S[t] | O = [x, ?, ?, y])").answers
    np.testing.assert_allclose(found["P(S=s0)"], [whole[3].values[0], whole[0].values[0]])


def test_indices_in_long_form():
    text = """
    index i in 1..2
    index j in {a, b}
    hidden H[i, j] : 0..1
    observed X[i, j] : 0..1
    factor down(H[i, j], H[i+1, j]) = [[3, 1], [1, 2]]
    factor across(H[i, "a"], H[i, "b"]) = [[2, 1], [0.5, 2]]
    factor seen(H[i, j], X[i, j]) = [[4, 1], [1, 5]]
    """
    wide = fgdsl.parse(text).predict({"X[1,a]": [1, 0], "X[1,b]": [0, 0], "X[2,a]": [None, 1], "X[2,b]": [1, 1]})
    rows = [(1, 2, "b", 1), (0, 2, "a", None), (0, 1, "b", 0), (1, 1, "a", 0), (0, 1, "a", 1), (0, 2, "b", 1)]
    data = pl.DataFrame([*rows, (1, 1, "b", 0), (1, 2, "a", 1)], ["k", "i", "j", "X"], orient="row")
    found = fgdsl.parse(text + "data with by = k, i = i, j = j").predict(data)
    for row in found.iter_rows(named=True):
        name = f"H[{row['i']},{row['j']}]"
        assert row["P(H=1)"] == pytest.approx(wide[f"P({name}=1)"][row["k"]])
        assert row["best(H)"] == wide[f"best({name})"][row["k"]]
    assert found["P(X=1)"].to_list() == pytest.approx([1, wide["P(X[2,a]=1)"][0], 0, 0, 1, 1, 0, 1])


def test_empty_cells_among_a_hundred_parents():
    text = "index i in 1..100\nobserved X[i], Y : 0..1\nfactor P(X[i]) = [0.7, 0.3]\n"
    model = fgdsl.parse(text + "factor P(Y | X[*]) = exp(Y * (sum(X[i] * i for i) / 50 - 1))")
    data = {f"X{i}": [None if i == row + 1 else 0 for row in range(100)] for i in range(1, 101)} | {"Y": [1] * 100}
    found = model.predict(data)
    for i in (1, 40, 100):
        on, off = 0.3 / (1 + np.exp(1 - i / 50)), 0.7 / (1 + np.e)
        assert found[f"P(X[{i}]=1)"][i - 1] == pytest.approx(on / (on + off))


def test_an_empty_cell_under_a_sparse_trigram():
    text = (
        "sequence t\nobserved W[t] : 1..2000\nfactor P(W[1])\nfactor P(W[2] | W[1])\nfactor P(W[t] | W[t-2], W[t-1])\n"
    )
    model = fgdsl.parse(text + "data with by = k").fit({"k": [1] * 9, "W": [1, 2, 3, 1, 2, 3, 1, 2, 9]}).model
    found = model.predict({"k": [1, 1, 1, 2, 2, 2], "W": [1, 2, None, 1, None, 9]})
    assert found["best(W)"].to_list() == [1, 2, 3, 1, 2, 9]
    assert found["P(W=3)"][2] == pytest.approx(2 / 3)


def test_impossible_rows_are_left_empty_and_count_as_wrong():
    text = "observed A, B, Y : 0..1\nfactor P(A) = 1\nfactor P(B | A) = B == A\nfactor P(Y | A) = 1 + (Y == A)\n"
    data = {"A": [0, 0, 1, 1], "B": [0, 1, 1, 1], "Y": [0, 0, 0, None], "n": [5, 2, 1, 9]}
    found = fgdsl.parse(text + "data with weight = n").prediction(data, target="y")
    assert found.frame["best(Y)"].to_list() == [0, None, 1, 1] and found.frame["P(Y=0)"].null_count() == 1
    assert (found.accuracy, found.scored, found.exact) == (5 / 8, 8, True)
    assert "probability zero to 1 row, the first at the table, row 2" in found.warnings[0]


def test_filtering_answers_up_to_the_step_that_is_ruled_out():
    model = fgdsl.parse(HMM.replace("[0.23, 0.77]", "[0, 1]").replace("[0.2, 0.45, 0.35]", "[0, 0.65, 0.35]"))
    data = pl.DataFrame({"case": [1] * 6 + [2] * 2, "O": list("xyzyxyxz")})
    with pytest.warns(fgdsl.Caveat, match="probability zero"):
        found = model.predict(data, filter=True)
    assert found["best(S)"].to_list() == ["s0", "s1", "s1", "s1", None, None, "s0", "s1"]
    assert found[:4].equals(model.predict(data[:4], filter=True))


@pytest.mark.parametrize("filtering", [False, True])
def test_a_target_along_a_sequence(filtering):
    model = fgdsl.parse(HMM.replace("hidden", "observed"))
    data = model.sample(5, length=8)
    found, hidden = (
        model.prediction(data, target="S", filter=filtering),
        fgdsl.parse(HMM).predict(data, filter=filtering),
    )
    assert found.frame.equals(hidden)
    assert (found.accuracy, found.scored) == ((hidden["best(S)"] == data["S"]).mean(), 40)
    unlabelled = model.prediction(data.drop("S"), target="S[t]", filter=filtering)
    assert unlabelled.accuracy is None and unlabelled.frame.equals(hidden.drop("S"))


def test_one_instance_as_the_target():
    model = fgdsl.parse(FIXED["noisy-or"])
    assert model.predict(model.sample(5), target="X2", best=True).columns[6:] == ["best(X[2])"]


def test_blank_rows_stay(tmp_path):
    (tmp_path / "in.csv").write_text("A,B,D\nno,no,1\n,,\nyes,no,2\n")
    fgdsl.parse(NETWORK).predict(tmp_path / "in.csv", best=True, out=tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert (len(lines), lines[0], lines[2]) == (4, "A,B,D,best(C)", ",,,")


def test_nothing_to_predict():
    model = fgdsl.parse(FIXED["noisy-or"])
    with pytest.warns(fgdsl.Caveat, match="nothing to predict"):
        assert model.predict(model.sample(3)).equals(model.sample(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"target": "C"}, "it is hidden"),
        ({"target": "Q"}, "observed variables are A, B, D"),
        ({"filter": True}, "no sequence"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(fgdsl.Error, match=message):
        fgdsl.parse(NETWORK).predict({"A": ["no"], "B": ["no"], "D": [1]}, **call)

"""Saving and loading, `init`, `relearn` and `compare`, through the public interface."""

import numpy as np
import pytest

import fgdsl
from tests.api.joints import CYCLE, HMM, NETWORK, joint

ABC = "observed A, B, C : 0..2\n"
STEPS = "sequence t\ndata with by = id\n"
KINDS = {
    "network": ABC + "factor P(A)\nfactor P(B, C | A) with prior = 0.5",
    "partly fixed": ABC + "factor P(A) = [?, 0.25, ?]\nfactor P(B | A) as f\nfactor P(C | B) as f",
    "from data": "observed Word, A : from data\nfactor P(Word)\nfactor P(A | Word)",
    "tree": ABC + "factor f(A, B)\nfactor g(B, C)",
    "cycle": ABC + "factor f(A, B)\nfactor g(B, C)\nfactor h(C, A) with l2 = 0.1",
    "params": ABC + "param J, h[A]\nfactor f(A, B, C) = exp(J * A * (B - C) + h[A])",
    "indexed": "index i, j in 1..3\nobserved X[i] : 0..1\nfactor pair[i, j](X[i], X[j]) where i < j",
    "hidden": "const K = 5\n" + ABC + "hidden H : 1..K\nfactor P(H)\nfactor P(A, B | H)\nfactor P(C | H)",
    "noisy-or": "index i in 1..30\ngiven X[i] : 0..1\nobserved Y : 0..1\nfactor P(Y | X[*]) = noisy_or(?, leak = ?)",
    "wide formula": "index i in 1..30\ngiven X[i] : 0..1\nobserved Y : 0..1\nparam w[i]\n"
    "factor P(Y | X[*]) = exp(Y * sum(w[i] * X[i] for i))",
    "large": "observed A, B : 0..150\nfactor P(A)\nfactor P(B | A)",
    "sparse": STEPS
    + "observed A[t] : 0..200\nfactor P(A[1])\nfactor P(A[2])\nfactor P(A[t] | A[t-2], A[t-1]) with prior = 0.1",
    "hmm": STEPS
    + "hidden S[t] : 0..1\nobserved A[t] : 0..2\nfactor P(S[1])\nfactor P(S[t] | S[t-1])\nfactor P(A[t] | S[t])",
    "crf": STEPS + "given Word[t] : from data\nobserved A[t] : 0..2\nfactor f(Word[t], A[t])\nfactor g(A[t], A[t+1])",
}
RANDOM = np.random.default_rng(0)
DATA = (
    {name: RANDOM.integers(3, size=200) for name in "ABC"}
    | {name: RANDOM.integers(2, size=200) for name in ["Y", *(f"X{i}" for i in range(1, 31))]}
    | {"Word": RANDOM.choice(["é", "a b", "01", "=x", "or"], 200), "id": np.arange(200) // 5}
)


def numbers(model):
    for table in model.tables.values():
        small = np.prod([len(axis) for axis in table.labels], dtype=float) < 10**5
        yield table.name, [list(axis) for axis in table.labels], table.leak
        yield (table.values if small else table.read([1] * (len(table.labels) - 1)).round(14)).tolist()
    yield {name: param.values.tolist() for name, param in model.params.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_has_the_same_numbers(tmp_path, kind):
    fit = fgdsl.parse(KINDS[kind], **({"K": 2} if kind == "hidden" else {})).fit(DATA, max_iter=5, restarts=1)
    fit.model.save(tmp_path / "fitted.fg")
    saved = fgdsl.load(tmp_path / "fitted.fg")
    assert list(numbers(saved)) == list(numbers(fit.model))
    assert saved.score(DATA).log_likelihood == pytest.approx(fit.log_likelihood, rel=1e-12)
    assert saved.fit(DATA).plan.method == "none"
    assert saved.sample(data=DATA).equals(fit.model.sample(data=DATA))


@pytest.mark.parametrize(
    "kind", ["partly fixed", "cycle", "params", "hidden", "noisy-or", "wide formula", "hmm", "crf"]
)
def test_init_goes_on_from_where_a_fit_stopped(tmp_path, kind):
    model = fgdsl.parse(KINDS[kind])
    first = model.fit(DATA, max_iter=3, restarts=1)
    first.model.save(tmp_path / "fitted.fg")
    second = model.fit(DATA, init=tmp_path / "fitted.fg", max_iter=0)
    assert second.restarts == 1
    assert second.log_likelihood == pytest.approx(first.log_likelihood, rel=1e-9)


@pytest.mark.parametrize(("text", "length"), [(NETWORK, None), (CYCLE, None), (HMM, 3)])
def test_relearning_from_a_sample_recovers_the_distribution(text, length):
    model = fgdsl.parse(text.replace("hidden", "observed"))
    fit = model.fit(model.sample(40_000, length=length), relearn=True)
    assert all(table.learned for table in fit.tables.values())
    assert 0 < abs(joint(fit.model.graph(), length or 1) - joint(model.graph(), length or 1)).max() < 0.008


def test_compare_chooses_the_number_of_classes(tmp_path):
    text = "const K = 2\nindex i in 1..5\nhidden H : 1..K\nobserved X[i] : 0..1\nfactor P(H) {}\nfactor P(X[i] | H) {}"
    data = fgdsl.parse(text.format("= [0.6, 0.4]", "= [[0.9, 0.1], [0.2, 0.8]]")).sample(2000)
    (tmp_path / "m.fg").write_text(text.format("", ""))
    fit = fgdsl.compare(tmp_path / "m.fg", {"K": range(1, 4)}, data, restarts=2)
    assert [(c.constants, c.training.free_parameters) for c in fit.comparison] == [
        ({"K": k}, 6 * k - 1) for k in (1, 2, 3)
    ]
    assert fit.bic == min(c.training.bic for c in fit.comparison) == 11 * np.log(2000) - 2 * fit.log_likelihood
    np.testing.assert_allclose(fit.tables["P(H)"].values, [0.6, 0.4], atol=0.04)
    for values in ([], 3, "2..4"):
        with pytest.raises(fgdsl.Error, match="list or range"):
            fgdsl.compare(tmp_path / "m.fg", {"K": values}, data)

"""k, G², df and identifiability against known answers."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency

import fgdsl
from fgdsl.learn import rank
from fgdsl.learn.sparse_rank import sparse_rank
from tests.api.joints import name_of

ABC = "observed A, B, C : 0..1\n"
CHAIN = "sequence t\ndata with by = id\n"


def latent_classes(classes, items, labels=2):
    return (
        f"index i in 1..{items}\nhidden K : 1..{classes}\nobserved X[i] : 1..{labels}\nfactor P(K)\nfactor P(X[i] | K)"
    )


def hmm(states, labels, moves="?", emissions="?"):
    return CHAIN + f"""
    hidden S[t] : 1..{states}
    observed O[t] : 1..{labels}
    factor P(S[1])
    factor P(S[t] | S[t-1]) = {moves}
    factor P(O[t] | S[t]) = {emissions}
    """  # fmt: skip


def unfitted(text):
    """Counts and ranks need no maximum, so a row of first labels will do."""
    model = fgdsl.parse(text)
    schema = model.graph().schema
    data = {
        name_of(schema, instance): [schema.alphabet_of(instance).labels[0]] * 5 for instance in range(len(schema.sizes))
    }
    return model.fit(data | {"id": [1] * 5}, max_iter=0, restarts=1)


@pytest.mark.parametrize(
    ("text", "k"),
    [
        (ABC + "factor P(A)\nfactor P(B, C | A)", 1 + 2 * 3),
        (ABC + "factor P(A) = 1\nfactor P(B | A) as f\nfactor P(C | B) as f", 2),
        ("observed A : 1..5\nfactor P(A) = [?, ?, ?, 0, 0.1]", 2),
        (ABC + "factor P(A, B) = 1\nfactor P(C | A, B) = noisy_or([?, 0.5], leak = ?)", 2),
        (ABC + "factor f(A, B)\nfactor g(B, C)\nfactor h(C, A)", 6),
        (ABC + "factor f(A, B)\nfactor g(B, C)\nfactor u(B)", 5),
        (ABC + "factor f(A, B)\nfactor f(B, C)\nfactor f(C, A)", 2),
        (ABC + "factor f(A, B)\nfactor f(B, C)", 3),
        ("observed A, B, C : 1..3\nfactor f(A, B)\nfactor g(B, C)\nfactor h(C, A)", 3 * 2 + 3 * 4),
        ("given G : 1..3\nobserved A, B : 0..1\nfactor f(G, A)\nfactor g(A, B)", 3 + 2),
        ("given G : 1..3\nobserved A : 1..4\nparam w[G, A]\nfactor P(A | G) = exp(w[G, A])", 9),
        (ABC + "param a, b, c\nfactor f(A, B, C) = exp(a * A + b * (1 - A) + c)", 1),
        (ABC + "param a, b\nfactor f(A, B, C) = exp(a * A * 1e-7 + b * B * 1e7)", 2),
        (ABC + "factor f(A, B) = ? * (A <= B)\nfactor g(B, C)\nfactor h(C, A)", 5),
        (ABC + "factor f(A, B) = A == B\nfactor g(B, C)\nfactor h(C, A)", 3),
        (CHAIN + "observed X[t] : 1..3\nfactor f(X[t], X[t+1])", 8),
        (CHAIN + "given W[t] : 1..4\nobserved X[t] : 1..3\nfactor f(X[t], X[t+1])\nfactor g(W[t], X[t])", 8 + 8),
        (hmm(3, 4), 2 + 6 + 9),
        ("observed A, B, C : 1..200\nfactor P(A)\nfactor P(B)\nfactor P(C | A, B)", 199 * (2 + 200**2)),
    ],
)
def test_free_parameters(text, k):
    assert unfitted(text).free_parameters == k


def test_zeros_are_discounted_without_listing_the_states(monkeypatch):
    monkeypatch.setattr(rank, "_MOST_ENUMERATED", 1)
    assert unfitted(ABC + "factor f(A, B) = ? * (A <= B)\nfactor g(B, C)\nfactor h(C, A)").free_parameters == 5


def test_sparse_rank_agrees_with_numpy():
    random = np.random.default_rng(0)
    for _ in range(100):
        rows, inner, columns = random.integers(1, 14, 3)
        left, right = (random.choice([0, 0, 0, 0, 1, -2.0], shape) for shape in ((rows, inner), (inner, columns)))
        assert sparse_rank(csr_array(left @ right)).value == np.linalg.matrix_rank(left @ right)


@pytest.mark.parametrize(
    ("text", "identifiable"),
    [
        (latent_classes(2, 2), False),
        (latent_classes(2, 3), True),
        (latent_classes(3, 4), False),  # Goodman's example: 14 parameters, 15 degrees of freedom, rank 13
        (latent_classes(3, 5), True),
        (latent_classes(2, 2, 9), False),
        (latent_classes(6, 12), True),
        (latent_classes(3, 70), True),
        (hmm(2, 2), True),
        (hmm(6, 2), True),
        (hmm(8, 10), True),
        (hmm(3, 4, moves="? * (S[t] >= S[t-1])"), True),
        (hmm(4, 8, "? * (S[t] >= S[t-1])", "? * (O[t] <= 2 * S[t] + 1 and O[t] >= 2 * S[t] - 1)"), True),
        (hmm(2, 3, moves="1"), False),
        ("hidden H : 0..1\nobserved A, C : 0..1\nfactor P(A)\nfactor P(H | A)\nfactor P(C | H)", False),
        ("hidden H : 0..1\n" + ABC + "factor f(H, A)\nfactor g(H, B)\nfactor h(H, C)", True),
        ("hidden H : 0..1\nobserved A, B : 1..4\nfactor f(H, A)\nfactor g(H, B)", False),
        ("hidden H : 0..1\ngiven G : 0..1\nobserved A : 0..1\nfactor P(H | G)\nfactor P(A | H) = 1 + (A == H)", True),
        ("hidden H : 0..1\ngiven G : 1..9\nobserved A : 0..1\nfactor P(H | G)\nfactor P(A | H)", False),
        (ABC + "factor f(A, B)\nfactor g(B, C)\nfactor h(C, A)", True),
        ("observed A, B : 0..1\nfactor P(A) = [1, 0]\nfactor P(B | A)", False),
        (CHAIN + "observed X[t] : 1..6\nfactor P(X[1])\nfactor P(X[t] | X[t-1]) = ? * (abs(X[t] - X[t-1]) <= 1)", True),
        ("observed A, B : 0..1\nfactor P(A)\nfactor P(B | A)\nfactor f(A, B)", False),
    ],
)
def test_identifiability(text, identifiable):
    fit = unfitted(text)
    assert fit.identifiable is identifiable
    assert any("not identifiable" in warning for warning in fit.outcome.warnings) is not identifiable


@pytest.mark.parametrize(
    "factors",
    [
        "observed A : 0..2\nfactor P(A)\nfactor P(B)",
        "observed A : 0..2\nfactor f(A)\nfactor g(B)",
        "given A : 0..2\nfactor P(B)",
    ],
)
def test_deviance_from_independence(factors):
    counts = np.array([[12, 5, 0, 9], [3, 8, 7, 2], [6, 6, 1, 14]])
    rows = np.repeat(np.argwhere(counts >= 0), counts.ravel(), 0)
    fit = fgdsl.parse("observed B : 0..3\n" + factors).fit({"A": rows[:, 0], "B": rows[:, 1]})
    wanted = chi2_contingency(counts, lambda_="log-likelihood")
    assert (fit.g2, fit.df) == (pytest.approx(wanted.statistic), wanted.dof)


def test_deviance_does_not_apply_to_empty_cells_or_sequences():
    fit = fgdsl.parse(ABC + "factor P(A, B, C)").fit({"A": [0, None], "B": [0, 1], "C": [1, 1]})
    assert (fit.g2, fit.df, unfitted(hmm(2, 2)).g2) == (None, None, None)


def test_a_rank_past_what_can_be_factored_is_said_to_be_a_bound(monkeypatch):
    model = fgdsl.parse(
        "index i in 1..20\ngiven X[i] : 0..1\nobserved Y : 0..2\nparam w[i, Y]\n"
        "factor P(Y | X[*]) = exp(sum(w[i, Y] * X[i] for i))"
    )
    random = np.random.default_rng(0)
    data = {f"X{i}": random.integers(2, size=300) for i in range(1, 21)} | {"Y": random.integers(3, size=300)}
    fit = model.fit(data)
    assert (fit.free_parameters, fit.warnings) == (40, ())
    monkeypatch.setattr("fgdsl.learn.sparse_rank._MOST_DENSE", 10)
    fit = model.fit(data)
    assert fit.free_parameters >= 40 and "may be a little high" in fit.warnings[0]

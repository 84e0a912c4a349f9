"""Pseudo-likelihood against its definition; sampled fits against the exact one; and the plan for wide graphs."""

import math
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fgdsl
from fgdsl.infer.approximate.pairwise import Pairwise
from fgdsl.plan import budget
from tests.oracle import checks, enumerator
from tests.oracle.generators import Style, random_cases, random_model, random_sequence_model

TRIALS = 25
SPINS = """
    index i, j in 1..8
    observed X[i] : {-1, 1}
    param J[i, j], h[i]
    factor bond[i, j](X[i], X[j]) = exp(J[i, j] * X[i] * X[j]) where i < j
    factor field[i](X[i]) = exp(h[i] * X[i])
"""


def pseudo_likelihood(spec, numbers, cases):
    total = 0
    for case in (case for case in cases if case.weight):
        joint = enumerator.Joint(spec, numbers, case.length)
        for site in set(case.known) - set(joint.given):
            rest = {other: label for other, label in case.known.items() if other != site}
            total += case.weight * math.log(joint.posterior(rest, [site])[case.known[site]])
    return total


@pytest.mark.parametrize("make", [random_model, random_sequence_model])
@pytest.mark.parametrize("as_matrices", [False, True])
def test_pseudo_likelihood_is_its_definition_and_ends_at_its_top(make, as_matrices, monkeypatch):
    def suits(network):
        return as_matrices and network.sizes.max() > 1 and all(len(group.shape) <= 2 for group in network.groups)

    monkeypatch.setattr(Pairwise, "suits", suits)
    random = Random(3)
    for _ in range(TRIALS):
        spec = make(
            random, Style("undirected", ("observed", "observed", "given"), ("plain", "formula"), penalties=False)
        )
        if spec.has_free and (cases := random_cases(random, spec, gaps=(0,), most_cells=100)):
            fit = fgdsl.parse(spec.text(cases)).fit(method="pseudolikelihood", max_iter=30)
            found = checks.fitted_numbers(spec, fit)
            assert fit.trace[0] == checks.close(pseudo_likelihood(spec, spec.numbers, cases))
            assert fit.trace[-1] == checks.close(pseudo_likelihood(spec, found, cases), 1e-7)
            assert fit.log_likelihood == checks.close(enumerator.log_likelihood(spec, found, cases), 1e-7)


def spin_data(strength, rows=3000):
    random = np.random.default_rng(4)
    states = 1 - 2 * (np.arange(256)[:, None] >> np.arange(8) & 1)
    weights = np.exp(np.einsum("si,ij,sj->s", states, np.triu(strength * random.choice([-1, 1], (8, 8)), 1), states))
    drawn = states[random.choice(256, rows, p=weights / weights.sum())]
    return {f"X{i + 1}": drawn[:, i] for i in range(8)}


def test_both_ways_to_pseudo_likelihood_reach_the_same_fit(monkeypatch):
    data = spin_data(0.3, 300)
    by_matrices = fgdsl.parse(SPINS).fit(data, method="pseudolikelihood")
    monkeypatch.setattr(Pairwise, "suits", lambda network: False)
    by_rows = fgdsl.parse(SPINS).fit(data, method="pseudolikelihood")
    assert by_rows.converged and by_rows.trace[-1] > by_rows.trace[0]
    assert_allclose(by_matrices.params["J"].values, by_rows.params["J"].values, atol=1e-5)


def test_pseudo_likelihood_refuses_hidden_variables():
    model = fgdsl.parse("hidden H : 0..1\nobserved X : 0..1\nfactor f(H, X)")
    with pytest.raises(fgdsl.Error, match="needs the value of every variable"):
        model.fit({"X": [0, 1]}, method="pseudolikelihood")


@pytest.mark.parametrize("options", [{"method": "cd", "sweeps": 3}, {"method": "pcd"}, {"inference": "gibbs"}])
def test_sampled_fits_come_within_a_nat_or_two_of_the_exact_one(options):
    data = spin_data(0.3)
    exact, sampled = fgdsl.parse(SPINS).fit(data), fgdsl.parse(SPINS).fit(data, **options)
    assert sampled.converged and sampled.exact and sampled.plan.inference == "gibbs"
    assert exact.log_likelihood - 2 < sampled.log_likelihood <= exact.log_likelihood


@pytest.mark.parametrize(
    "options", [{"method": "cd"}, {"method": "pcd"}, {"inference": "gibbs"}, {"inference": "loopy"}]
)
def test_approximate_fits_take_hidden_variables_given_ones_and_empty_cells(options):
    random = np.random.default_rng(5)
    given = random.integers(2, size=1500)
    cause = random.random(1500) < 0.25 + 0.5 * given
    data = {f"X{i}": np.where(random.random(1500) < 0.1, None, cause ^ (random.random(1500) < 0.2)) for i in (1, 2, 3)}
    data = {"G": given, **{name: [None if x is None else int(x) for x in column] for name, column in data.items()}}
    model = fgdsl.parse(
        "index i in 1..3\ngiven G : 0..1\nhidden H : 0..1\nobserved X[i] : 0..1\nfactor f(G, H)\nfactor e[i](H, X[i])"
    )
    assert model.fit(data, restarts=1, **options).log_likelihood == pytest.approx(
        model.fit(data).log_likelihood, abs=1.5
    )


def test_a_frustrated_model_is_refined_or_said_not_to_converge(monkeypatch):
    data = spin_data(0.5)
    exact, plain = fgdsl.parse(SPINS).fit(data), fgdsl.parse(SPINS).fit(data, inference="loopy")
    assert plain.log_likelihood < exact.log_likelihood - 100
    assert not plain.converged and "did not converge" in plain.warnings[0]
    monkeypatch.setattr(budget, "QUERY_CELLS", 100)
    refined = fgdsl.parse(SPINS).fit(data)
    assert (refined.plan.inference, refined.plan.refined_by, refined.exact, refined.bic) == (
        "loopy",
        "pcd",
        False,
        None,
    )
    monkeypatch.undo()
    assert refined.model.score(data).log_likelihood > exact.log_likelihood - 5

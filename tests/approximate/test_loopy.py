"""Loopy BP is exact on trees, finds the known fixed points on loops, and says when it has not converged."""

import math
from random import Random

import pytest
from numpy.testing import assert_allclose

import fgdsl
from fgdsl.plan import budget
from tests.oracle import checks, enumerator
from tests.oracle.generators import SHAPES, Style, random_cases, random_model, random_question, random_sequence_model

TRIALS = 60
FRUSTRATED = [(i, j, Random(i * 20 + j).choice([-0.8, 0.8])) for i in range(1, 13) for j in range(1, i)]
FAR_FLUNG = (1e-300, 1e-150, 1, 1e150, 1e300)


def is_tree(spec, length):
    roots = {site: {site} for site in spec.sites(length)}
    for _, sites in enumerator.instances(spec, length):
        joined = set().union(*(roots[site] for site in sites))
        if len(joined) < sum(len(roots[site]) for site in sites):
            return False
        roots.update(dict.fromkeys(joined, joined))
    return True


def trees(style, make=random_model, trials=TRIALS):
    random = Random(1)
    while trials:
        if is_tree(spec := make(random, style), 7):
            trials -= 1
            yield random, spec


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("make", [random_model, random_sequence_model])
def test_marginals_on_a_tree_are_exact(shape, make):
    for random, spec in trees(Style(shape), make, TRIALS // 3):
        if (question := random_question(random, spec)) and question.verb != "argmax":
            checks.check_question(spec, question, inference="loopy")


def test_far_flung_numbers_on_a_tree_are_exact():
    for random, spec in trees(Style("undirected", kinds=("plain",), magnitudes=FAR_FLUNG)):
        if (question := random_question(random, spec)) and question.verb != "argmax":
            checks.check_question(spec, question, enumerator.precise(spec.numbers), inference="loopy")


def test_max_product_on_a_tree_is_exact_even_with_ties():
    for _, spec in trees(Style("undirected", roles=("observed",), kinds=("plain",), magnitudes=(1, 2), zeros=0)):
        joint = enumerator.Joint(spec, spec.numbers)
        (found,) = fgdsl.parse(spec.text(fixed=True)).query("argmax P(*)", inference="loopy").answers
        best, log_probability = joint.best({}, joint.sites)
        assert (found.best, found.log_probability) == (best, checks.close(log_probability))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_step_of_learning_on_a_tree_is_exact(shape):
    for random, spec in trees(Style(shape), trials=TRIALS // 3):
        if spec.has_free and (cases := random_cases(random, spec)):
            model, keys = fgdsl.parse(spec.text(cases)), {"method": "gradient", "step": 1e-3, "max_iter": 1, "tol": 0}
            loopy, exact = (model.fit(inference=name, restarts=1, **keys) for name in ("loopy", "exact"))
            assert_allclose(loopy.trace, exact.trace, 1e-9, 1e-9)


def ising(spins, bonds):
    lines = [f"index i in 1..{spins}", "observed X[i] : {-1, 1}", "factor field(X[i]) = exp(0.1 * X[i])"]
    lines += [f"factor b{n}(X[{i}], X[{j}]) = exp({w} * X[{i}] * X[{j}])" for n, (i, j, w) in enumerate(bonds)]
    return fgdsl.parse("\n".join(lines))


def test_a_ring_gets_the_marginal_of_an_endless_chain():
    found = ising(3, [(1, 2, 0.7), (2, 3, 0.7), (3, 1, 0.7)]).query("P(X[1])", inference="loopy")
    magnetisation = math.sinh(0.1) / math.sqrt(math.sinh(0.1) ** 2 + math.exp(-4 * 0.7))
    assert not found.exact and "residual" in found.warnings[0]
    assert found.values[1] == pytest.approx((1 + magnetisation) / 2, abs=1e-7)


def test_a_best_value_names_max_product_apart_from_the_pass_that_normalises_it():
    found = ising(3, [(1, 2, 0.7), (2, 3, 0.7), (3, 1, 0.7)]).query("argmax P(*)", inference="loopy")
    assert ["max-product" in warning for warning in found.warnings] == [False, True]


def test_messages_that_oscillate_are_reported():
    found = ising(12, FRUSTRATED).query("P(X[1])", inference="loopy", damping=0)
    assert not found.exact and "did not converge" in found.warnings[0]


def test_the_plan_samples_where_its_messages_oscillate(monkeypatch):
    model = ising(12, FRUSTRATED)
    exact = model.query("P(X[1], X[2])")
    monkeypatch.setattr(budget, "QUERY_CELLS", 100)
    found = model.query("P(X[1], X[2])", damping=0)
    assert not found.exact and "sampled instead" in found.warnings[0]
    assert_allclose(found.values, exact.values, atol=0.04)


def test_a_grid_too_wide_for_exact_inference_is_answered_and_labelled():
    model = fgdsl.parse("""
        index i, j in 1..40
        observed G[i, j] : {-1, 1}
        factor across(G[i, j], G[i, j % 40 + 1]) = exp(0.2 * G[i, j] * G[i, j % 40 + 1])
        factor down(G[i, j], G[i % 40 + 1, j]) = exp(0.2 * G[i, j] * G[i % 40 + 1, j])
    """)
    outcome = model.fit().outcome
    assert (outcome.plan.inference, outcome.log_partition_exact) == ("loopy", False)
    assert outcome.log_partition == pytest.approx(1600 * (math.log(2) + 2 * math.log(math.cosh(0.2))))
    (best,) = model.query("argmax P(* | G[7, 7] = 1)").answers
    assert set(best.best.values()) == {1}

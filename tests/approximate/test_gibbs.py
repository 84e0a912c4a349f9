"""Gibbs sampling against enumeration. Bounds are five or more standard errors, and every run is seeded."""

from itertools import product
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ellipk

import fgdsl
from tests.oracle import checks
from tests.oracle.generators import SHAPES, Style, random_model, random_question, random_sequence_model

PARITY = """
    index i in 1..4
    hidden B[i] : 0..1
    factor even(B[*]) = sum(B[i] for i) % 2 == 0
    factor lean[i](B[i]) = exp(0.4 * i * B[i])
"""


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("make", [random_model, random_sequence_model])
def test_answers_agree_with_enumeration(shape, make):
    random = Random(2)
    for _ in range(4):
        spec = make(random, Style(shape, kinds=("plain", "formula"), zeros=0))
        if (question := random_question(random, spec)) and question.verb != "argmax":
            checks.check_question(spec, question, tolerance=(0.03, 0.01), inference="gibbs")


def test_modes_that_no_chain_can_leave_get_their_shares_and_a_warning():
    words = np.array([bits for bits in product((0, 1), repeat=4) if sum(bits) % 2 == 0])
    weights = np.exp(words @ (0.4 * np.arange(1, 5)))
    found = fgdsl.parse(PARITY).query("P(B[i])", inference="gibbs")
    assert_allclose([answer.values[1] for answer in found.answers], weights @ words / weights.sum(), atol=0.06)
    assert not found.exact and any("hard zeros can trap" in warning for warning in found.warnings)


def test_chains_that_disagree_are_reported():
    model = fgdsl.parse(
        "index i, j in 1..12\nobserved X[i] : {-1, 1}\nfactor b(X[i], X[j]) = exp(X[i] * X[j]) where i < j"
    )
    assert "did not mix" in model.query("P(X[1])", inference="gibbs").warnings[0]


def test_annealing_finds_the_best_value():
    assert fgdsl.parse(PARITY).query("argmax P(*)", inference="gibbs").best == {f"B[{i}]": 1 for i in range(1, 5)}


def test_draws_from_a_wide_grid_have_onsagers_correlation():
    model = fgdsl.parse("""
        index i, j in 1..36
        observed G[i, j] : {-1, 1}
        factor across(G[i, j], G[i, j % 36 + 1]) = exp(0.3 * G[i, j] * G[i, j % 36 + 1])
        factor down(G[i, j], G[i % 36 + 1, j]) = exp(0.3 * G[i, j] * G[i % 36 + 1, j])
    """)
    with pytest.warns(fgdsl.Caveat, match="Gibbs"):
        images = model.sample(200, seed=1).to_numpy().astype(float).reshape(-1, 36, 36)
    modulus = 2 * np.sinh(0.6) / np.cosh(0.6) ** 2

    expected = (1 + 2 / np.pi * (2 * np.tanh(0.6) ** 2 - 1) * ellipk(modulus**2)) / np.tanh(0.6) / 2
    assert (images * np.roll(images, 1, 1)).mean() == pytest.approx(expected, abs=0.012)

"""Random small models, through every exact engine, against plain enumeration.

FGDSL_EXAMPLES sets how many models each test draws.
"""

import math
import os

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import fgdsl
from tests.oracle import checks, enumerator
from tests.oracle.generators import (
    SHAPES,
    Style,
    doubled,
    random_cases,
    random_model,
    random_question,
    random_sequence_model,
)
from tests.oracle.modes import MODES, mode

FORMS = {
    "rows": random_model,
    "sequence": random_sequence_model,
    "index": lambda random, style, **limits: random_sequence_model(random, style, as_index=True, **limits),
}
FAR_FLUNG = (1e-300, 1e-150, 1e-8, 1, 1)
seeded = settings(
    max_examples=int(os.environ.get("FGDSL_EXAMPLES", 25)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
drawn = given(random=st.randoms(use_true_random=True), route=st.sampled_from(MODES), compiled=st.booleans())
each_form = pytest.mark.parametrize("form", FORMS)
each_shape = pytest.mark.parametrize("shape", SHAPES)


@each_form
@each_shape
@seeded
@drawn
def test_likelihood(form, shape, random, route, compiled):
    spec = FORMS[form](random, Style(shape))
    assume(random_cases(random, spec))
    cases = random_cases(random, spec, possible=random.random() < 0.8)
    assume(cases and all(_has_given_values_possible(spec, case) for case in cases))
    with mode(route, compiled):
        checks.check_score(spec, cases)


def _has_given_values_possible(spec, case):
    joint = enumerator.Joint(spec, spec.numbers, case.length)
    return joint.mass({site: case.known[site] for site in joint.given}) > 0


@each_form
@seeded
@drawn
def test_expected_counts(form, random, route, compiled):
    spec = FORMS[form](random, Style(kinds=("plain", "plain", "noisy_or")))
    assume(spec.has_free and spec.is_normalised and (cases := random_cases(random, spec)))
    with mode(route, compiled):
        checks.check_em_step(spec, cases)


@each_form
@each_shape
@seeded
@drawn
def test_gradient(form, shape, random, route, compiled):
    spec = FORMS[form](random, Style(shape))
    assume(spec.has_free and (cases := random_cases(random, spec)))
    with mode(route, compiled):
        checks.check_gradient_step(spec, cases, tol=random.choice([0, 1e-12]))


@each_shape
@seeded
@drawn
def test_a_sequence_with_an_index_beside_it(shape, random, route, compiled):
    spec, text = doubled(random_sequence_model(random, Style(shape), most_cells=60))
    assume(spec.has_free and enumerator.is_legal(spec) and enumerator.states(spec) <= 5000)
    assume(cases := random_cases(random, spec))
    with mode(route, compiled):
        checks.check_gradient_step(spec, cases, tol=0, text=text + spec.data(cases))


@each_form
@each_shape
@pytest.mark.parametrize("magnitudes", [(), (1, 2)], ids=["generic", "tied"])
@seeded
@drawn
def test_queries(form, shape, magnitudes, random, route, compiled):
    spec = FORMS[form](random, Style(shape, magnitudes=magnitudes))
    assume(random_cases(random, spec) and (question := random_question(random, spec)))
    with mode(route, compiled):
        checks.check_question(spec, question)


@each_form
@each_shape
@seeded
@given(random=st.randoms(use_true_random=True))
def test_a_fit_climbs_and_its_likelihood_is_that_of_its_values(form, shape, random):
    spec = FORMS[form](random, Style(shape), **({} if form == "rows" else {"most_cells": 200}))
    assume(spec.has_free and enumerator.states(spec) <= 300 and (cases := random_cases(random, spec, most_cells=200)))
    checks.check_fit(spec, cases, restarts=2, max_iter=30)


@each_form
@each_shape
@seeded
@drawn
def test_far_flung_numbers_in_high_precision(form, shape, random, route, compiled):
    style = Style(shape, kinds=("plain", "plain", "formula"), magnitudes=FAR_FLUNG)
    spec = FORMS[form](random, style, **({} if form == "rows" else {"most_cells": 200}))
    assume(enumerator.states(spec) <= 300)
    assume(cases := random_cases(random, spec, weights=(1, 0, 0.5, 1e12), most_cells=200))
    numbers = enumerator.precise(spec.numbers)
    with mode(route, compiled):
        checks.check_score(spec, cases, numbers)
        if (question := random_question(random, spec, 200)) and question.verb != "argmax":
            checks.check_question(spec, question, numbers, tolerance=(1e-9, 1e-30))


def test_a_variable_whose_table_a_short_sequence_lacks_is_uniform_under_do():
    model = fgdsl.parse("""
        sequence t
        observed C[t], E, D : 0..1
        factor P(C[t]) = [0.3, 0.7]
        factor P(D) = [0.1, 0.9]
        factor P(E | C[2]) = [[0.2, 0.8], [0.6, 0.4]]
    """)
    assert model.query("P(D | E = 1, do(C[1] = 1))").log_evidence == pytest.approx(math.log(0.5))

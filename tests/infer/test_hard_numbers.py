"""Numbers that break plain floating point, against closed forms in mpmath."""

import math

import numpy as np
import pytest
from mpmath import exp, log, matrix, mpf
from numpy.testing import assert_allclose

import fgdsl

STICKY = """
alphabet Two = 0..1
hidden S[t] : Two
observed O[t] : Two
factor P(S[1]) = [0.5, 0.5]
factor P(S[t] | S[t-1]) as step = [[1, 0], [0, 1]]
"""
EMISSION = "factor P(O[t] | S[t]) as emit with init = [[1, 1e-100], [1e-100, 1]]\n"
BEHIND, AHEAD = 20, 21  # state 1 falls 4,600 nats behind, and wins by 230
ONE_HIDDEN = "alphabet Two = 0..1\nhidden S : Two\nobserved O[t] : Two\nfactor P(S) = [0.5, 0.5]\n"
ONE_HIDDEN += EMISSION.replace("S[t]", "S")
INDEX = f"index t in 1..{BEHIND + AHEAD}\n"
COMEBACKS = {
    "chain": "sequence t" + STICKY + EMISSION,
    "chain along an index": INDEX + STICKY + EMISSION,
    "chain with a lag": "sequence t" + STICKY + EMISSION + "factor idle(S[t-2], S[t]) = 1",
    "whole-sequence variable": "sequence t\n" + ONE_HIDDEN,
    "mixture": INDEX + ONE_HIDDEN,
    "junction tree": INDEX + STICKY + EMISSION + "factor idle(S[t-2], S[t]) = 1",
    "junction tree on a sequence": "sequence t" + STICKY + EMISSION + "factor idle(S[1], O[t]) = 1",
}
STEPS = [0] * BEHIND + [1] * AHEAD


def comeback(name):
    model = fgdsl.parse(COMEBACKS[name] + "\ndata with t = step")
    return model, {"O": STEPS, "step": range(1, len(STEPS) + 1)}


@pytest.mark.parametrize("name", COMEBACKS)
def test_a_state_that_falls_far_behind_is_counted_when_it_wins(name):
    model, data = comeback(name)
    fit = model.fit(data, method="em", max_iter=1, tol=0)
    tiny = mpf("1e-100")
    assert fit.trace[0] == pytest.approx(float(log((tiny**BEHIND + tiny**AHEAD) / 2)), rel=1e-12)
    if "idle" not in COMEBACKS[name]:  # with potentials, the M-step is not in closed form
        assert_allclose(fit.tables["emit"].values[1], np.array([BEHIND, AHEAD]) / len(STEPS))


@pytest.mark.parametrize("name", COMEBACKS)
def test_a_state_that_falls_far_behind_wins_the_queries(name):
    model, data = comeback(name)
    fixed, first = model.fit(data, max_iter=0).model, "S[1]" if "S[t]" in COMEBACKS[name] else "S"
    assert_allclose(fixed.query(f"P({first} | O = {STEPS})").values, [1e-100, 1], rtol=1e-9)
    assert set(fixed.query(f"argmax P(* | O = {STEPS})").best.values()) == {1}


@pytest.mark.parametrize("name", ["chain", "chain with a lag", "junction tree on a sequence"])
def test_the_filter_follows_a_comeback(name):
    model, data = comeback(name)
    answers = model.fit(data, max_iter=0).model.query(f"filter P(S[t] | O = {STEPS})").answers
    odds = [mpf("1e100") ** int(lead) for lead in np.cumsum(2 * np.array(STEPS) - 1)]
    assert_allclose([a.values[1] for a in answers], [float(o / (1 + o)) for o in odds], rtol=1e-9, atol=1e-305)


@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.parametrize("gaps", [False, True])
def test_thousands_of_children(classes, gaps):
    children, random = 2000, np.random.default_rng(0)
    on = np.linspace(0.2, 0.8, classes)
    model = fgdsl.parse(f"""
        index i in 1..{children}
        hidden Top : 0..1
        hidden Z : 1..{classes}
        observed X[i] : 0..1
        factor P(Top) = [0.5, 0.5]
        factor P(Z | Top) = 1
        factor P(X[i] | Z) as emit = {np.column_stack([1 - on, on]).tolist()}
        data with i = i
    """)
    cells = random.choice([0, 1, None][: 2 + gaps], children).tolist()
    joint = [mpf(p) ** cells.count(1) * (1 - mpf(p)) ** cells.count(0) / classes for p in on]
    score = model.score({"X": cells, "i": range(1, children + 1)})
    assert score.log_likelihood == pytest.approx(float(log(sum(joint))), rel=1e-12)
    posterior = model.query(f"P(Z | X = {str(cells).replace('None', '?')})").values
    assert_allclose(posterior, [float(one / sum(joint)) for one in joint], rtol=1e-9)


@pytest.mark.parametrize("strength", [700, -700, 5000])
@pytest.mark.parametrize("ring", [False, True])
def test_huge_potentials(strength, ring):
    spins, field, after = 7, 0.3, "i % 7 + 1" if ring else "i+1"
    fit = fgdsl.parse(f"""
        index i in 1..{spins}
        observed X[i] : {{-1, 1}}
        factor bond(X[i], X[{after}]) = exp({strength} * X[i] * X[{after}])
        factor field(X[i]) = exp({field} * X[i])
    """).fit()
    fields = matrix([[exp(-mpf(field)), 0], [0, exp(mpf(field))]])
    step = fields * matrix([[exp(strength), exp(-strength)], [exp(-strength), exp(strength)]])
    walks = step**spins if ring else step ** (spins - 1) * fields
    masses = [walks[a, a] if ring else walks[a, 0] + walks[a, 1] for a in (0, 1)]
    assert fit.outcome.log_partition == pytest.approx(float(log(sum(masses))), rel=1e-12)
    assert_allclose(fit.model.query("P(X[1])").values, [float(mass / sum(masses)) for mass in masses], rtol=1e-9)


def test_a_noisy_or_of_faint_causes_with_heavy_rows():
    fit = fgdsl.parse("""
        given A, B : 0..1
        observed Y : 0..1
        factor P(Y | A, B) as gate = noisy_or(?) with init = 1e-300
        data with weight = n
    """).fit({"A": [1, 1], "B": [1, 1], "Y": [1, 0], "n": [1e12, 1e12]}, max_iter=1, tol=0)
    assert fit.trace[0] == pytest.approx(1e12 * math.log(2e-300))
    assert_allclose(fit.tables["gate"].strengths, [0.25, 0.25])


ENGINES = {
    "mixture": "index t in 1..3\nhidden Z : 1..3\nfactor P(Z) {}\nfactor P(X[t] | Z) as emit",
    "windows": "sequence t\nhidden Z[t] : 1..3\nfactor P(Z[t]) {}\nfactor P(X[t] | Z[t]) as emit",
    "chain": "sequence t\nhidden Z : 1..3\nfactor P(Z) {}\nfactor P(X[t] | Z) as emit",
    "junction tree": "index t in 1..3\nhidden Z : 1..3\nhidden W : 1..20\nfactor P(W | Z) = 1\nfactor P(Z) {}\n"
    "factor P(X[t] | Z, W) as emit",
}


def small_fit(engine, start, cells, weights):
    text = ENGINES[engine].format(start) + "\nobserved X[t] : 0..1\ndata with by = id, t = step, weight = n"
    data = {"X": cells, "id": [0, 0, 0, 1, 1, 1, 2, 2, 2], "step": [1, 2, 3] * 3, "n": np.repeat(weights, 3)}
    fit = fgdsl.parse(text).fit(data, restarts=1)
    assert all(np.isfinite(table.values).all() for table in fit.tables.values())
    return fit


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("start", ["with init = [1, 0, 0]", "with init = [1, 1e-300, 1e-300]"])
def test_classes_that_are_empty(engine, start):
    fit = small_fit(engine, start, [1] * 9, [1, 1, 1])
    assert fit.converged and fit.log_likelihood == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_column_that_is_all_missing(engine):
    assert small_fit(engine, "", [None] * 9, [1, 1, 1]).log_likelihood == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("engine", ["mixture", "windows", "chain"])
def test_weights_far_apart(engine):
    fit = small_fit(engine, "= [1, 0, 0]", [0, 0, 0, 1, 1, 1, 1, 0, None], [1e12, 0.5, 0])
    assert_allclose(fit.tables["emit"].values[0], np.array([1e12, 0.5]) / (1e12 + 0.5), rtol=1e-12)

import json
import math

import pytest

from fgdsl.report.as_json import outcome_json
from tests.report.outcomes import outcome_of


def strict(text, data=None, **options):
    return json.loads(json.dumps(outcome_json(outcome_of(text, data, **options)), allow_nan=False))


def test_numbers_that_do_not_exist_are_null():
    model = "observed A, B : 0..1\nfactor P(A) = [1, 0]\nfactor P(B | A) = [[0.5, 0.5], [1, 0]]\nquery P(A | B)"
    found = strict(model, {"A": [0, 1], "B": [0, 0]}, queries=["P(B | A)"])
    assert (found["fit"]["log_likelihood"], found["fit"]["impossible_rows"], found["test"]) == (None, 1, None)
    assert strict("hidden A : 0..1\nfactor f(A) = exp(1000 * A)")["tables"]["f"]["values"] == [1, None]


def test_an_event_has_no_axes():
    (result,) = strict("hidden A : 0..1\nfactor f(A) = [1, 3]\nquery P(A = 1)")["queries"]
    assert result["answers"] == [{"variables": [], "labels": [], "values": pytest.approx(0.75), "event": {"A": 1}}]


def test_large_tables_have_no_values():
    found = strict("hidden A : 1..10001\nhidden B : 1..10000\nfactor P(A) = 1\nfactor f(B) = 1")
    assert (found["tables"]["P(A)"]["labels"], found["tables"]["P(A)"]["values"]) == (None, None)
    assert found["tables"]["f"]["labels"] == [list(range(1, 10001))]
    assert found["model"]["log_partition"] == pytest.approx(math.log(10000))


def test_noisy_or_and_params():
    model = """
        given A, B : 0..1
        hidden Y : 0..1
        hidden Z : 0..1
        param J = 0.4
        factor P(Y | A, B) = noisy_or([0.9, 0.4], leak = 0.01)
        factor f(Z) = exp(J * Z)
    """
    found = strict(model)
    table = found["tables"]["P(Y | A, B)"]
    assert (table["variables"], table["strengths"], table["leak"]) == (["A", "B", "Y"], [0.9, 0.4], 0.01)
    assert found["params"]["J"]["values"] == 0.4

"""The walk-throughs run, and find what their data was made from."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def latent_classes(found):
    np.testing.assert_allclose(found["shares"].values, [0.5, 0.3, 0.2], atol=0.05)
    assert found["fit"].identifiable and len(found["profiles"]) == 3


def hidden_markov(found):
    assert abs(found["moves"].values[0, 1] - 0.05) < 3 * found["moves"].errors[0, 1] < 0.03
    assert found["hindsight"] > found["live"] > 0.75


def classifier(found):
    assert (abs(found["weights"].values - [1.2, 2.5, 0]) < 3 * found["weights"].errors).all()
    assert found["fit"].df == 4 and found["prediction"].accuracy > 0.7


def every_method(found):
    for way, fit in found["fits"].items():
        middle = np.arctanh(0.2) if "loopy" in way else -0.078
        assert fit.params["J"].values[1] == pytest.approx(middle, abs=0.02), way


CHECKS = {check.__name__: check for check in (latent_classes, hidden_markov, classifier, every_method)}
WALK_THROUGHS = sorted(path.stem for path in EXAMPLES.glob("*.py") if path.stem != "make_model_data")


@pytest.mark.parametrize("name", WALK_THROUGHS)
def test_walk_through(name, capsys):
    found = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert capsys.readouterr().out
    CHECKS[name](found)

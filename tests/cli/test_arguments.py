import pytest

from fgdsl.cli.arguments import FIT_FLAGS, setting
from fgdsl.model.options import KEYS


def test_every_fit_key_is_a_flag():
    assert tuple(FIT_FLAGS) == KEYS


@pytest.mark.parametrize(
    ("text", "values", "compared"),
    [
        ("K=3", [3], False),
        ("K = -0.5", [-0.5], False),
        ("K=1e-3", [0.001], False),
        ("K=2..4", [2, 3, 4], True),
        ("K=2,3, 5", [2, 3, 5], True),
        ("K=nan", ["nan"], False),
        ('K="a,b"', ["a,b"], False),
        ("K=[[1, 2], [2, 3]]", [[[1, 2], [2, 3]]], False),
    ],
)
def test_set(text, values, compared):
    found = setting(text)
    assert (found.name, list(found.values), found.compared) == ("K", values, compared)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "COMMAND"),
        (("fit", "coins.fg"), "invalid choice"),
        (("run", "coins.fg", "--nope"), "--nope"),
        (("run", "coins.fg", "--set", "K"), "NAME=VALUE"),
        (("run", "coins.fg", "--set", "K=4..2"), "empty"),
        (("run", "coins.fg", "--set", "K=[1"), "--set"),
        (("run", "coins.fg", "--method", "magic"), "pseudolikelihood"),
        (("run", "coins.fg", "--restarts", "0"), "restarts must be"),
        (("check", "coins.fg", "--set", "K=2..3"), "one value"),
        (("draw", "coins.fg", "-o", "coins.gif"), ".svg"),
        (("sample", "coins.fg"), "-n"),
    ],
)
def test_a_wrong_call_exits_2(cli, words, said):
    done = cli(*words)
    assert (done.status, done.out) == (2, "")
    assert said in done.err

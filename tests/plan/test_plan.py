"""Which method and inference a model gets, and that planning alone allocates nothing large."""

import tracemalloc

import numpy as np
import pytest

import fgdsl

ABC = "observed A, B, C : 0..1\n"
NETWORK = ABC + "factor P(A)\nfactor P(B | A)\nfactor P(C | A, B)\n"
TREE = ABC + "factor f(A, B)\nfactor g(B, C)\n"
CYCLE = TREE + "factor h(C, A)\n"
ROWS = {name: [0, 1, 1, code] for name, code in zip("ABC", (0, 1, 0), strict=True)}


def grid(side, statements="factor f(X[i, j], X[i+1, j]) = [[2, 1], [1, 2]]"):
    return f"index i, j in 1..{side}\nobserved X[i, j] : 0..1\n{statements}\nfactor f(X[i, j], X[i, j+1])\n"


@pytest.mark.parametrize(
    ("text", "method"),
    [
        (ABC + "factor P(A, B, C) = 1", "none"),
        (NETWORK, "count"),
        (ABC + "factor P(A) = [?, 0.5]\nfactor P(B | A) as f\nfactor P(C | B) as f", "count"),
        (TREE, "count"),
        (CYCLE + "factor all(A, B, C)", "count"),
        (CYCLE, "gradient"),
        (TREE + "fit with l2 = 1", "gradient"),
        (TREE.replace("g(", "f("), "gradient"),
        (TREE.replace("g(B, C)", "g(B, C) = [[1, 2], [3, 4]]"), "gradient"),
        (TREE.replace("observed A, ", "given A : 0..1\nobserved "), "gradient"),
        (ABC + "factor f(A, B)\nfactor P(C | B)", "gradient"),
        (ABC + "param w\nfactor P(A, B, C) = exp(w * A)", "gradient"),
        (NETWORK.replace("observed A, ", "hidden A : 0..1\nobserved "), "em"),
        (NETWORK.replace("A, B)", "A, B) = noisy_or(?, leak = ?)"), "em"),
    ],
)
def test_the_method(text, method):
    plan = fgdsl.parse(text).check(ROWS).plan
    assert (plan.method, plan.inference) == (method, "exact")


def test_an_empty_cell_calls_for_em():
    plan = fgdsl.parse(NETWORK).check(ROWS | {"B": [0, None, 1, 1]}).plan
    assert (plan.method, plan.reason) == ("em", "B has empty cells")


def test_counting_a_loop_is_refused():
    with pytest.raises(fgdsl.Error, match=r"count cannot fit.*loop"):
        fgdsl.parse(CYCLE).fit(ROWS, method="count")


@pytest.mark.parametrize(("side", "inference"), [(8, "exact"), (22, "exact"), (40, "loopy"), (70, "loopy")])
def test_a_grid_is_exact_while_that_is_affordable(side, inference):
    model = fgdsl.parse(grid(side))
    model.check()  # imports are not what is measured
    tracemalloc.start()
    plan, peak = model.check().plan, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert plan.inference == inference and peak < 3e7
    assert inference == "loopy" or 2**side <= plan.largest_clique <= 2 ** (side + 3)  # a grid's treewidth is its side


def test_exact_inference_past_all_hope_is_refused():
    with pytest.raises(fgdsl.Error, match="limit"):
        fgdsl.parse(grid(60)).query("P(X[1, 1])", inference="exact")


def test_a_long_narrow_graph_is_exact():
    text = "index i in 1..3000\nobserved X[i] : 0..1\n" + "".join(
        f"factor f{lag}(X[i], X[i+{lag}]) = [[1, 1], [1, 1]]\n" for lag in (1, 2, 3)
    )
    outcome = fgdsl.parse(text).fit().outcome
    assert outcome.log_partition_exact and outcome.log_partition == pytest.approx(3000 * np.log(2))

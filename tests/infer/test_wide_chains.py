"""HMMs too wide to enumerate, on both sides of each width that has a kernel of its own, against plain recursions."""

import numpy as np
import pytest

import fgdsl

SYMBOLS, STEPS = 5, 3000
WIDTHS = [3, 8, 13, 32, 33, 47]
FACTORS = ["P(S[1])", "P(S[t] | S[t-1])", "P(O[t] | S[t])"]


def random_hmm(folder, states, given):
    rng = np.random.default_rng(states)
    tables = [
        rng.dirichlet(np.ones(shape[-1]), shape[:-1]) for shape in [(states,), (states, states), (states, SYMBOLS)]
    ]
    lines = ["sequence t", f"hidden S[t] : 0..{states - 1}", f"observed O[t] : 0..{SYMBOLS - 1}"]
    for number, (factor, table) in enumerate(zip(FACTORS, tables, strict=True)):
        np.save(folder / f"{number}.npy", table)
        lines.append(f'factor {factor} {given} file("{number}.npy")')
    (folder / "model.fg").write_text("\n".join(lines))
    return fgdsl.load(folder / "model.fg"), tables, rng.integers(SYMBOLS, size=STEPS)


@pytest.mark.parametrize("states", WIDTHS)
def test_the_path_is_the_most_probable(tmp_path, states):
    model, tables, seen = random_hmm(tmp_path, states, "=")
    first, moves, emissions = map(np.log, tables)
    scores = first + emissions[:, seen[0]]
    for symbol in seen[1:]:
        scores = (scores[:, None] + moves).max(0) + emissions[:, symbol]
    path = model.predict({"O": seen}, best=True)[:, -1].to_numpy().astype(int)
    found = first[path[0]] + moves[path[:-1], path[1:]].sum() + emissions[path, seen].sum()
    assert found == pytest.approx(scores.max(), rel=1e-12)


@pytest.mark.parametrize("states", WIDTHS)
def test_one_step_of_baum_welch(tmp_path, states):
    model, (first, moves, emissions), seen = random_hmm(tmp_path, states, "with init =")
    emitted = emissions.T[seen]
    alphas, betas = np.empty((STEPS, states)), np.ones((STEPS, states))
    for t in range(STEPS):
        alphas[t] = (alphas[t - 1] @ moves if t else first) * emitted[t]
        alphas[t] /= alphas[t].sum()
    for t in reversed(range(STEPS - 1)):
        betas[t] = moves @ (emitted[t + 1] * betas[t + 1])
        betas[t] /= betas[t].sum()
    pairs = alphas[:-1, :, None] * moves * (emitted * betas)[1:, None, :]
    pairs /= pairs.sum((1, 2), keepdims=True)
    singles = np.vstack([pairs.sum(2), alphas[-1]])
    counts = [singles[0], pairs.sum(0), singles.T @ np.eye(SYMBOLS)[seen]]
    found = model.fit({"O": seen}, tol=0, max_iter=1).tables
    for factor, expected in zip(FACTORS, counts, strict=True):
        assert found[factor].values == pytest.approx(expected / expected.sum(-1, keepdims=True), rel=1e-9)

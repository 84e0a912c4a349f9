"""Standard errors against closed forms, and against the numerical Hessian of a likelihood written out in NumPy."""

import numpy as np
import pytest

import fgdsl

SPIN = np.array([-1, 1])


def table_of(counts, names, labels=None):
    """A weighted row for each cell."""
    codes = np.indices(counts.shape).reshape(counts.ndim, -1)
    columns = {name: column if labels is None else labels[column] for name, column in zip(names, codes, strict=True)}
    return columns | {"n": counts.ravel()}


def fitted(text, data, **options):
    return fgdsl.parse(text + "\ndata with weight = n").fit(data, **options)


def noisy(probabilities, total=5000):
    return np.random.default_rng(0).poisson(probabilities / probabilities.sum() * total) * 1.0


def hessian_errors(log_likelihood, point, step=1e-4):
    nudges = step * np.eye(len(point))

    def curvature(a, b):
        return sum(s * t * log_likelihood(point + s * a + t * b) for s in (1, -1) for t in (1, -1)) / (4 * step**2)

    return np.sqrt(np.diag(np.linalg.inv(-np.array([[curvature(a, b) for a in nudges] for b in nudges]))))


def assert_hessian(counts, probabilities, values, errors):
    values, errors = (np.concatenate([np.ravel(part) for part in parts]) for parts in (values, errors))
    wanted = hessian_errors(lambda point: (counts * np.log(probabilities(point))).sum(), values)
    np.testing.assert_allclose(errors, wanted, rtol=2e-3)


def second_labels(fit):
    """The values and errors of P(child = its second label), table after table."""
    tables = [table for table in fit.tables.values() if table.learned]
    return [table.values[..., 1] for table in tables], [table.errors[..., 1] for table in tables]


def coin(heads):
    return np.stack([1 - heads, heads], -1)


def test_counted_rows_are_binomial_and_empty_cells_have_none():
    counts = np.array([[30.0, 10, 60], [5, 0, 15], [0, 7, 0], [0, 0, 0]])
    fit = fitted("given A : 0..3\nobserved B : 0..2\nfactor P(B | A)", table_of(counts, "AB"))
    p, nan = counts[:2] / [[100], [20]], np.full(3, np.nan)
    wanted = np.where(p > 0, np.sqrt(p * (1 - p) / [[100], [20]]), np.nan)
    np.testing.assert_allclose(fit.tables["P(B | A)"].errors, [*wanted, nan, nan])


def test_a_partly_fixed_row():
    fit = fitted("observed B : 0..2\nfactor P(B) = [0.2, ?, ?]", table_of(np.array([9.0, 30, 70]), "B"))
    np.testing.assert_allclose(fit.tables["P(B)"].errors, [np.nan, *[0.8 * np.sqrt(0.21 / 100)] * 2])


def test_an_empty_cell_carries_no_information():
    data = {"A": [0, 0, 1, 1, 0, 1], "B": [0, 1, 0, 1, None, None], "n": [30, 10, 5, 15, 10, 30]}
    fit = fitted("observed A, B : 0..1\nfactor P(A)\nfactor P(B | A)", data)
    np.testing.assert_allclose(fit.tables["P(A)"].errors, 0.05, rtol=1e-5)
    np.testing.assert_allclose(fit.tables["P(B | A)"].errors[:, 0], np.sqrt(3 / 16 / np.array([40, 20])), rtol=1e-4)


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_log_odds_ratio(scale):
    counts = np.array([[40.0, 12], [9, 31]])
    text = f"given X : 0..1\nobserved Y : 0..1\nparam a, b\nfactor P(Y | X) = exp(Y * (a + b * X * {scale}))"
    params = fitted(text, table_of(counts, "XY")).params
    assert params["a"].errors == pytest.approx(np.sqrt((1 / counts[0]).sum()), rel=1e-5)
    assert params["b"].errors * scale == pytest.approx(np.sqrt((1 / counts).sum()), rel=1e-5)


def test_a_regression_on_years():
    years, counts = np.arange(2000, 2004), np.array([[40.0, 12], [30, 22], [25, 20], [9, 31]])
    text = "given X : 2000..2003\nobserved Y : 0..1\nparam a, b\nfactor P(Y | X) = exp(Y * (a + b * X))"
    params = fitted(text, {"X": years.repeat(2), "Y": [0, 1] * 4, "n": counts.ravel()}).params
    p, design = 1 / (1 + np.exp(-params["a"].values - params["b"].values * years)), np.vander(years, 2, True)
    wanted = np.sqrt(np.diag(np.linalg.inv(design.T * counts.sum(1) * p * (1 - p) @ design)))
    np.testing.assert_allclose([params["a"].errors, params["b"].errors], wanted, rtol=1e-3)


def test_an_infinite_or_unidentified_param_has_none():
    text = "given X : 0..2\nobserved Y : 0..1\nparam a, b, c, d\n"
    formula = "factor P(Y | X) = exp(Y * (a * (X == 0) + b * (X == 1) + (c + d) * (X == 2)))"
    params = fitted(text + formula, table_of(np.array([[40.0, 10], [0, 9], [5, 7]]), "XY")).params
    np.testing.assert_allclose([params[name].errors for name in "abcd"], [np.sqrt(1 / 8), *[np.nan] * 3], rtol=1e-4)


def test_params_on_a_cycle():
    def probabilities(p):
        a, b, c = np.meshgrid(SPIN, SPIN, SPIN, indexing="ij")
        weights = np.exp(p[0] * a * b + p[1] * b * c + p[2] * c * a + p[3] * (a + b + c))
        return weights / weights.sum()

    text = """
    index i in 1..3
    observed X[i] : {-1, 1}
    param J[i], h
    factor bond[i](X[i], X[i % 3 + 1]) = exp(J[i] * X[i] * X[i % 3 + 1])
    factor field(X[i]) = exp(h * X[i])
    """
    counts = noisy(probabilities([0.6, -0.3, 0.2, 0.1]))
    params = fitted(text, table_of(counts, ["X1", "X2", "X3"], SPIN)).params.values()
    assert_hessian(counts, probabilities, [p.values for p in params], [p.errors for p in params])


def test_a_shared_potential_is_measured_against_its_largest_cell():
    def probabilities(p):
        table = np.append(1, p).reshape(2, 2)
        weights = np.einsum("ab,bc,cd->abcd", table, table, table)
        return weights / weights.sum()

    counts = noisy(probabilities([0.3, 0.5, 0.7]))
    text = "index i in 1..4\nobserved X[i] : 0..1\nfactor f(X[i], X[i+1])"
    table = fitted(text, table_of(counts, ["X1", "X2", "X3", "X4"])).tables["f"]
    assert np.isnan(table.errors[0, 0])
    assert_hessian(counts, probabilities, [table.values.ravel()[1:]], [table.errors.ravel()[1:]])


def test_a_potential_whose_fixed_cell_sets_the_scale():
    counts = np.array([20.0, 50, 30])
    table = fitted("observed A : 0..2\nfactor f(A) = [2, ?, ?]", table_of(counts, "A")).tables["f"]
    np.testing.assert_allclose(table.errors[1:], counts[1:] / 10 * np.sqrt(1 / 20 + 1 / counts[1:]), rtol=1e-4)


def test_counted_potentials_have_the_errors_of_their_conditionals():
    data = table_of(noisy(np.arange(1, 13).reshape(2, 3, 2)), "ABC")
    variables = "observed A : 0..1\nobserved B : 0..2\nobserved C : 0..1\n"
    tree = fitted(variables + "factor f(A, B)\nfactor g(B, C)", data)
    network = fitted(variables + "factor P(A, B)\nfactor P(C | B)", data)
    np.testing.assert_allclose(tree.tables["f"].errors, network.tables["P(A, B)"].errors)
    np.testing.assert_allclose(tree.tables["g"].errors, network.tables["P(C | B)"].errors)


@pytest.mark.parametrize("role", ["given", "hidden"])
def test_noisy_or(role):
    def probabilities(p):
        a, b, c = np.indices((2, 2, 2))
        off = (1 - p[0]) ** a * (1 - p[1]) ** b * (1 - p[2]) ** c * 0.9
        return coin(1 - off) if role == "given" else coin(1 - off).mean(2)

    text = f"given A, B : 0..1\n{role} C : 0..1\nobserved Y : 0..1\nfactor P(Y | A, B, C) = noisy_or(?, leak = 0.1)\n"
    counts = noisy(probabilities([0.6, 0.3, 0.4]))
    data = table_of(counts, "ABCY" if role == "given" else "ABY")
    table = fitted(text + ("factor P(C) = 1" if role == "hidden" else ""), data).tables["P(Y | A, B, C)"]
    assert np.isnan(table.errors[3])
    assert_hessian(counts, probabilities, [table.strengths], [table.errors[:3]])


def test_latent_classes():
    def probabilities(p):
        return np.einsum("k,ka,kb,kc,kd->abcd", coin(p[0]), *coin(p[1:].reshape(4, 2)))

    counts = noisy(probabilities(np.array([0.3, 0.1, 0.8, 0.2, 0.7, 0.3, 0.9, 0.6, 0.2])))
    text = "index i in 1..4\nhidden K : 0..1\nobserved X[i] : 0..1\nfactor P(K)\nfactor P(X[i] | K)"
    assert_hessian(counts, probabilities, *second_labels(fitted(text, table_of(counts, ["X1", "X2", "X3", "X4"]))))


def test_a_table_beside_a_potential():
    def probabilities(p):
        weights = coin(p[0])[:, None] * coin(p[1:3]) * [1, 3]
        return weights / weights.sum()

    counts = noisy(probabilities(np.array([0.4, 0.2, 0.5])))
    text = "observed A, B : 0..1\nfactor P(A)\nfactor P(B | A)\nfactor f(B) = [1, 3]"
    assert_hessian(counts, probabilities, *second_labels(fitted(text, table_of(counts, "AB"))))


def test_a_hidden_markov_model():
    def probabilities(p):
        move, emit = coin(p[1:3]), coin(p[3:])
        return np.einsum("s,st,tu,uv,sa,tb,uc,vd->abcd", coin(p[0]), move, move, move, emit, emit, emit, emit)

    counts = noisy(probabilities(np.array([0.3, 0.2, 0.7, 0.1, 0.85])), 20_000)
    data = {"id": np.arange(16).repeat(4), "O": np.argwhere(counts >= 0).ravel(), "n": counts.repeat(4)}
    text = """
    sequence t
    hidden S[t] : 0..1
    observed O[t] : 0..1
    factor P(S[1])
    factor P(S[t] | S[t-1])
    factor P(O[t] | S[t])
    data with by = id, weight = n
    """
    assert_hessian(counts, probabilities, *second_labels(fgdsl.parse(text).fit(data, restarts=4)))


def test_what_is_not_identified_has_none_and_the_rest_keeps_its_own():
    text = "hidden K : 0..1\nobserved A, B, C : 0..1\nfactor P(K)\nfactor P(A | K)\nfactor P(B | K)\nfactor P(C)"
    counts = np.array([[300.0, 100], [150, 450]])[:, :, None] * [0.2, 0.8]
    tables = fitted(text, table_of(counts, "ABC")).tables
    assert all(np.isnan(tables[name].errors).all() for name in ("P(K)", "P(A | K)", "P(B | K)"))
    np.testing.assert_allclose(tables["P(C)"].errors, np.sqrt(0.16 / 1000), rtol=1e-4)


def test_there_are_none_before_convergence():
    text = "observed A : 0..1\nparam a\nfactor f(A) = exp(a * A)"
    assert fitted(text, table_of(np.array([3.0, 50]), "A"), max_iter=1).params["a"].errors is None


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        (
            "index i in 1..3\nhidden K : 0..1\nobserved X[i] : 0..1\nfactor P(K) {}\nfactor P(X[i] | K) as item {}",
            ["[0.7, 0.3]", "[[0.85, 0.15], [0.2, 0.8]]"],
        ),
        (
            "index i in 1..4\nobserved X[i] : 0..1\nparam J {}\nparam h {}\n"
            "factor f(X[i], X[i % 4 + 1]) = exp(J * X[i] * X[i % 4 + 1] + h * X[i])",
            ["0.8", "-0.5"],
        ),
    ],
    ids=["latent classes", "ring"],
)
def test_95_percent_intervals_cover(text, truth):
    source, model = fgdsl.parse(text.format(*(f"= {value}" for value in truth))), fgdsl.parse(text.format("", ""))
    rows, scores = source.sample(80 * 1000), []
    for part in rows.iter_slices(1000):
        fit = model.fit(part, restarts=1)
        found, true = (fit.params, source.params) if source.params else (fit.tables, source.tables)
        scores += [np.ravel((found[name].values - true[name].values) / found[name].errors)[0] for name in true]
    assert 0.9 < np.mean(np.abs(scores) < 1.96) < 0.99
    assert abs(np.mean(scores)) < 0.3


def test_a_channel_below_a_potential_has_binomial_errors():
    fit = fgdsl.parse("""
        observed A, B, Y, Z : 0..1
        param w
        factor tie(A, B) = [[2, 1], [1, 2]]
        factor P(Y | A) = exp(w * (Y == A))
        factor P(Z)
    """).fit({"A": [0] * 10, "B": [0] * 10, "Y": [0] * 8 + [1] * 2, "Z": [0, 1] * 5})
    assert fit.params["w"].errors == pytest.approx((10 * 0.8 * 0.2) ** -0.5, rel=1e-4)
    assert fit.tables["P(Z)"].errors == pytest.approx([(0.25 / 10) ** 0.5] * 2, rel=1e-4)

"""Compares the product, through its public calls, with the enumerator."""

import math
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fgdsl
from tests.oracle import enumerator
from tests.oracle.enumerator import Joint


def close(value, tolerance=1e-9):
    return pytest.approx(value, rel=tolerance, abs=tolerance)


def fitted_numbers(spec, fit):
    found = {}
    for table in spec.tables:
        if table.kind == "param":
            found[table.name] = np.array(fit.params[table.name].values).reshape(())
        elif table.kind == "noisy_or":
            found[table.name] = np.append(fit.tables[table.name].strengths, fit.tables[table.name].leak)
        else:
            found[table.name] = fit.tables[table.name].values if table.kind == "plain" else table.numbers
    return found


def check_score(spec, cases, numbers=None):
    fit = fgdsl.parse(spec.text(cases, fixed=True)).fit()
    logs = enumerator.case_logs(spec, numbers or spec.numbers, cases)
    impossible = sum(case.weight for case, log in zip(cases, logs, strict=True) if log == -math.inf)
    assert fit.impossible_rows == impossible
    expected = enumerator.log_likelihood(spec, numbers or spec.numbers, cases)
    assert fit.log_likelihood == (None if impossible else pytest.approx(expected, 1e-9, _rounding(cases)))


def _rounding(cases):
    return 1e-9 + 1e-12 * sum(case.weight for case in cases)


def check_em_step(spec, cases, numbers=None):
    fit = fgdsl.parse(spec.text(cases)).fit(method="em", max_iter=1, tol=0, restarts=1)
    assert fit.trace[0] == pytest.approx(
        enumerator.objective(spec, numbers or spec.numbers, cases), 1e-9, _rounding(cases)
    )
    counts = enumerator.expected_counts(spec, numbers or spec.numbers, cases)
    found, expected = fitted_numbers(spec, fit), enumerator.em_step(spec, counts)
    for table in spec.tables:
        # A row that is expected 1e-40 times may count as never reached.
        totals = counts[table.name].sum(tuple(range(-table.children, 0)))
        rows = ~((totals > 0) & (totals < 1e-40)) if table.kind == "plain" else ...
        assert_allclose(found[table.name][rows], expected[table.name][rows], atol=1e-9, err_msg=table.name)


def check_gradient_step(spec, cases, tol, step=0.01, text=None):
    """Unless `tol` is 0, the engines leave out the tables that sum to 1."""
    fit = fgdsl.parse(text or spec.text(cases)).fit(method="gradient", step=step, max_iter=1, tol=tol, restarts=1)
    assert fit.trace[0] == close(enumerator.objective(spec, spec.numbers, cases))
    found, slopes = fitted_numbers(spec, fit), enumerator.gradient(spec, spec.numbers, cases)
    rows = sum(case.weight * (1 if spec.index_length else case.length) for case in cases)
    for table in (table for table in spec.tables if table.free.any()):
        logits = 2 if table.kind == "noisy_or" else 1  # one for firing, and one for not
        expected = enumerator.moved(table, table.numbers, logits * step * slopes[table.name] / rows)
        if table.kind == "plain" and not table.children:
            expected = expected * found[table.name].max() / expected.max()
        assert_allclose(found[table.name], expected, atol=1e-7, err_msg=table.name)


def check_fit(spec, cases, **options):
    """The likelihood belongs to the returned values, and the trace never falls."""
    fit = fgdsl.parse(spec.text(cases, init=False)).fit(**options)
    found = enumerator.precise(fitted_numbers(spec, fit))
    assert fit.log_likelihood == close(enumerator.log_likelihood(spec, found, cases), 1e-7)
    assert (np.diff(fit.trace) >= -1e-10 * (1 + abs(fit.trace[-1]))).all()
    return fit


def check_question(spec, question, numbers=None, model=None, tolerance=(1e-9, 1e-300), **options):
    """`tolerance` is relative, then absolute."""
    model, numbers = model or fgdsl.parse(spec.text(fixed=True)), numbers or spec.numbers
    joint = Joint(spec, numbers, question.length, question.forced)
    if not np.any(joint.mass(question.known)):
        with pytest.raises(fgdsl.Error, match="probability zero"):
            model.query(question.text, **options)
        return
    result = model.query(question.text, **options)
    if not {*question.forced, *joint.given} & set(question.tabulated):
        assert result.log_evidence == close(joint.log_probability(question.known, question.forced), tolerance[0])
    shape = [joint.variables[site].size for site in question.tabulated]
    rows = [dict(zip(question.tabulated, labels, strict=True)) for labels in product(*map(range, shape))]
    if question.verb == "argmax":
        _check_bests(joint, question, [row for row in rows if joint.mass(question.known | row)], result.answers)
        return
    for t, (ask, answer) in enumerate(zip(question.asks, result.answers, strict=True), 1):
        joint = Joint(spec, numbers, t) if question.verb == "filter" else joint
        known = {site: label for site, label in question.known.items() if site in joint.sites}
        place = tuple(slice(None) if label is None else label for label in ask.values())
        expected = np.array([joint.posterior(known | row, list(ask))[place] for row in rows])
        assert answer.variables == (*question.tabulated, *(site for site in ask if ask[site] is None))
        assert_allclose(answer.values, expected.reshape((*shape, *expected.shape[1:])), *tolerance)


def _check_bests(joint, question, rows, answers):
    for row, answer in zip(rows, answers, strict=True):
        best, log_probability = joint.best(question.known | row, list(question.asks[0]))
        found, expected = (answer.best, answer.when, answer.log_probability), (best, row, close(log_probability))
        assert found == expected, f"{found} is not {expected}"

"""The object that `--json` prints. JSON has no NaN or infinity, so those are null."""

import math
from typing import Any

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.model.dataset import Dataset
from fgdsl.model.limits import SHOWN_CELLS
from fgdsl.results import Best, Candidate, Distribution, Estimate, Outcome, Plan, QueryResult, Score, Table, Training

Json = dict[str, Any]


def outcome_json(outcome: Outcome) -> Json:
    return {
        "model": _model(outcome),
        "data": _data(outcome.data) if outcome.data else None,
        "plan": _plan(outcome.plan),
        "fit": _fit(outcome, outcome.training) if outcome.training else None,
        "test": _score(outcome.test) if outcome.test else None,
        "tables": {name: _table(table) for name, table in outcome.tables.items()},
        "params": {name: _estimate(estimate) for name, estimate in outcome.params.items()},
        "queries": [_query(result) for result in outcome.queries],
        "comparison": [_candidate(candidate) for candidate in outcome.comparison],
        "warnings": list(outcome.warnings),
        "seconds": dict(outcome.seconds),
    }


def _model(outcome: Outcome) -> Json:
    graph = outcome.graph
    return {
        "title": graph.schema.title,
        "variables": sum(variable.count for variable in graph.schema.variables),
        "factors": sum(len(group.scopes) for group in graph.groups),
        "tables": sum(tables.count for tables in graph.table_sets),
        "sequence": graph.schema.sequence,
        "log_partition": _number(outcome.log_partition),
        "log_partition_exact": bool(outcome.log_partition_exact),
    }


def _data(data: Dataset) -> Json:
    missing = {text: int(cells) for text, cells in data.missing.items()}
    return {"name": data.name, "records": int(data.records), "missing": missing}


def _plan(plan: Plan) -> Json:
    return {
        "method": plan.method,
        "inference": plan.inference,
        "refined_by": plan.refined_by,
        "reason": plan.reason,
        "engine": plan.engine,
        "largest_clique": _count(plan.largest_clique),
        "cost": _count(plan.cost),
        "restarts": plan.restarts,
    }


def _score(score: Score) -> Json:
    return {
        "log_likelihood": _number(score.log_likelihood),
        "exact": bool(score.exact),
        "rows": _count(score.rows),
        "impossible_rows": _count(score.impossible_rows),
        "perplexity": _number(score.perplexity),
    }


def _judged(training: Training) -> Json:
    return {
        **_score(training.score),
        "free_parameters": int(training.free_parameters),
        "aic": _number(training.aic),
        "bic": _number(training.bic),
        "converged": bool(training.converged),
    }


def _fit(outcome: Outcome, training: Training) -> Json:
    statistics = outcome.statistics
    return {
        **_judged(training),
        "iterations": int(training.iterations),
        "trace": [_number(objective) for objective in training.trace],
        "restarts": len(training.restart_objectives),
        "restarts_at_best": int(training.restarts_at_best),
        "restart_objectives": [_number(objective) for objective in training.restart_objectives],
        "g2": _number(statistics.g2),
        "df": statistics.df,
        "identifiable": statistics.identifiable,
    }


def _candidate(candidate: Candidate) -> Json:
    return {"set": dict(candidate.constants), **_judged(candidate.training)}


def _table(table: Table) -> Json:
    common = {"variables": list(table.variables), "learned": bool(table.learned), "uses": int(table.uses)}
    if table.strengths is not None:
        numbers = {"strengths": _array(table.strengths), "leak": _number(table.leak), "errors": _array(table.errors)}
        return common | numbers
    if math.prod(map(len, table.labels)) > SHOWN_CELLS:
        return common | {"labels": None, "values": None, "errors": None}
    labels = [list(axis) for axis in table.labels]
    return common | {"labels": labels, "values": _array(table.values), "errors": _array(table.errors)}


def _estimate(estimate: Estimate) -> Json:
    return {
        "labels": [list(axis) for axis in estimate.labels],
        "values": _array(estimate.values),
        "errors": _array(estimate.errors),
        "learned": bool(estimate.learned),
    }


def _query(result: QueryResult) -> Json:
    return {
        "query": result.query,
        "exact": bool(result.exact),
        "log_evidence": _number(result.log_evidence),
        "answers": [_answer(answer) for answer in result.answers],
    }


def _answer(answer: Distribution | Best) -> Json:
    when = {"when": dict(answer.when)} if answer.when else {}
    if isinstance(answer, Best):
        return {"best": dict(answer.best), "log_probability": _number(answer.log_probability), **when}
    return {
        "variables": list(answer.variables),
        "labels": [list(axis) for axis in answer.labels],
        "values": _array(answer.values),
        **({"event": dict(answer.event)} if answer.event else {}),
        **when,
    }


def _array(values: Floats | None) -> Any:
    if values is None:
        return None
    finite = np.isfinite(values)
    return (np.asarray(values) if finite.all() else np.where(finite, values, np.array(None))).tolist()


def _number(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _count(value: float) -> int | float | None:
    """Whole counts print without a decimal point."""
    return int(value) if value < 2**53 and value == int(value) else _number(value)

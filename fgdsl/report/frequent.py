"""Finds the rows of a long table that the data uses most, since those are the ones worth showing."""

import math
from collections.abc import Sequence

import numpy as np

from fgdsl.arrays import Floats, Ints, number_rows
from fgdsl.model.dataset import Dataset
from fgdsl.model.digest import Digest
from fgdsl.model.graph import Time
from fgdsl.report.labelled import Codes
from fgdsl.results import Outcome

_SAMPLE = 200_000  # cases or steps, spread evenly over the data


def frequent_rows(outcome: Outcome, table_set: int, table: int, wanted: int) -> list[Codes]:
    """Empty if the table is short, or if what picks its rows is not all in the data."""
    graph, data, tables = outcome.graph, outcome.data, outcome.graph.table_sets[table_set]
    axes = len(tables.shape) - (tables.children or 1)
    if data is None or math.prod(tables.shape[:axes]) <= wanted:
        return []
    group = next(group for group in graph.uses[table_set] if group.first_use(table) is not None)
    scope = group.scopes[group.first_use(table)][:axes].tolist()
    variables = [graph.schema.variable_of(instance) for instance in scope]
    if isinstance(data, Digest) and not data.codes and all(variable.role != "hidden" for variable in variables):
        return data.frequent_rows(table_set, table, wanted)
    if any(variable.name not in data.codes for variable in variables):
        return []
    places, weights = _uses(data, group.times)
    rows = np.array([data.codes[v.name][i - v.first][at] for v, i, at in zip(variables, scope, places, strict=False)])
    examples, numbers = number_rows(rows, len(weights))
    totals = np.bincount(numbers, weights * (rows >= 0).all(0))
    return [
        tuple(rows[:, examples[row]].tolist()) for row in np.argsort(-totals, kind="stable")[:wanted] if totals[row]
    ]


def _uses(data: Dataset, times: Sequence[Time | None]) -> tuple[list[Ints], Floats]:
    """For a sample of a factor's uses: each axis's case or step, and the weights."""
    starts = np.arange(len(data.weights) + 1) if data.starts is None else data.starts
    steps = starts[:-1]
    if any(time and not time.absolute for time in times):
        steps = np.arange(min(starts[-1], _SAMPLE)) * max(starts[-1], _SAMPLE) // _SAMPLE
    steps = steps[:: -(-len(steps) // _SAMPLE) or 1]
    cases = np.searchsorted(starts, steps, "right") - 1
    places, inside = [], np.ones(len(steps), np.bool_)
    for time in times:
        if time is None:
            places.append(cases)
            continue
        places.append(time.offset + (starts[cases] - 1 if time.absolute else steps))
        inside &= (starts[cases] <= places[-1]) & (places[-1] < starts[cases + 1])
    return [place[inside] for place in places], data.weights[cases[inside]]

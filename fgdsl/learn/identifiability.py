"""Whether the distribution of the observed variables has a Jacobian of rank k at a generic point."""

import math
from dataclasses import replace

import numpy as np

from fgdsl.apply.sample_cases import sampler_for
from fgdsl.arrays import Floats, Ints, code_type, starts_of
from fgdsl.errors import Error, Span
from fgdsl.infer.junction import Junction
from fgdsl.infer.sketch import evidence_of
from fgdsl.learn.parameters import Parameters
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.planner import layout_for

_LENGTH = 12  # of the sequences tried, past the model's last numbered position
_ROUNDS = 5
_OPERATIONS_PER_CELL = 10  # of one row's gradient
_RANK_TOLERANCE = 1e-9


def is_identifiable(graph: Graph, k: int, has_zeros: bool, seconds: float = math.inf) -> bool | None:
    """The Jacobian's rows are the gradients of ln p(row): of all rows if they are few, else of random ones.

    None if that does not settle it, or a round would take more than `seconds`.
    """
    schema, random = graph.schema, np.random.default_rng(0)
    sizes = schema.sizes[~schema.has_role("hidden")].tolist()
    states = math.inf if schema.temporal.any() or len(sizes) > 64 else math.prod(sizes)
    if states <= k:
        return False
    rows, last_rank = rows_needed(k), -1
    for _ in range(_ROUNDS):
        everything = states <= 2 * rows
        data = _rows(graph, int(states) if everything else rows, None if everything else random)
        data = _made_possible(graph, data, random) if has_zeros and not everything else data
        if (gradients := _gradients(graph, data, seconds)) is None:
            return None
        rank = _rank(gradients)
        if rank >= k or everything or (rank == last_rank and len(gradients) > 2 * k):
            return rank >= k
        rows, last_rank = 2 * rows, rank
    return None


def rows_needed(k: int) -> int:
    return 2 * k + 50


def _rows(graph: Graph, count: int, random: np.random.Generator | None) -> Dataset:
    schema = graph.schema
    times = [abs(time.offset) for group in graph.groups for time in group.times if time]
    length, stride = _LENGTH + max(times, default=0), 1
    codes: dict[str, Ints] = {}
    for variable in (variable for variable in schema.variables if variable.role != "hidden"):
        size = int(schema.sizes[variable.first])
        if random:
            found = random.integers(size, size=(variable.count, count * (length if variable.is_temporal else 1)))
        else:
            found = np.arange(count) // (stride * size ** np.arange(variable.count))[:, None] % size
            stride *= size**variable.count
        codes[variable.name] = found.astype(code_type(size))
    starts = np.arange(count + 1) * length if schema.temporal.any() else None
    return Dataset("", codes, np.ones(count), lambda _: Span(""), starts)


def _made_possible(graph: Graph, rows: Dataset, random: np.random.Generator) -> Dataset:
    """Where zeros rule most rows out: the same given values, and the rest drawn with every free row uniform."""
    schema, parameters = graph.schema, Parameters(graph, layout_for(graph, rows), FitOptions())
    even = parameters.fitted(parameters.point(np.zeros(parameters.simplex.size + parameters.linear.size)))
    evidence = evidence_of(schema, rows).hiding(~schema.has_role("given"))
    try:
        drawn = sampler_for(even, evidence, FitOptions(), evidence.steps).draw(np.arange(rows.cases), random)
    except Error:  # even some of the given values are ruled out
        return rows
    firsts = starts_of(evidence.lengths)[:-1]
    read = (variable for variable in schema.variables if variable.name in rows.codes)
    codes = {v.name: drawn[v.instances, slice(None) if v.is_temporal else firsts] for v in read}
    return replace(rows, codes={name: found.astype(rows.codes[name].dtype, "C") for name, found in codes.items()})


def _gradients(graph: Graph, rows: Dataset, seconds: float) -> Floats | None:
    layout = layout_for(graph, rows)
    clamped = Junction(layout.network, layout.evidence)
    free = None if layout.normalised else Junction(layout.network, layout.free_evidence)
    work = sum(
        side.operations + _OPERATIONS_PER_CELL * len(layout.network.base) * rows.cases
        for side in (clamped, free)
        if side
    )
    if work * 1e-9 > seconds:
        return None
    parameters = Parameters(graph, layout, FitOptions())
    point = parameters.generic_point(np.random.default_rng(1))
    log_cells = parameters.log_cells(point)
    offset = parameters.gradient(point, log_cells, np.zeros(len(log_cells)))
    found = {
        case: parameters.gradient(point, log_cells, counts) - offset for case, counts in clamped.case_counts(log_cells)
    }
    for case, counts in free.case_counts(log_cells) if free else ():
        if case in found:
            found[case] -= parameters.gradient(point, log_cells, counts) - offset
    return np.array(list(found.values())).reshape(len(found), len(point))


def _rank(matrix: Floats) -> int:
    values = np.linalg.svd(matrix, compute_uv=False)
    return int((values > _RANK_TOLERANCE * max(values.max(initial=0), 1)).sum())

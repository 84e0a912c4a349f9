"""How likely a fixed model finds some data, and its ln Z."""

import math
from dataclasses import replace

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.layout import Layout
from fgdsl.infer.sketch import is_normalised, sketch
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.engines import decoder_for, total_log_z
from fgdsl.plan.planner import layout_for
from fgdsl.results import Score


def score(graph: Graph, data: Dataset, options: FitOptions) -> Score:
    """Exact whenever that is affordable, whatever inference was asked for."""
    layout = layout_for(graph, data)
    log_likelihood, exact = total_log_z(layout.network, layout.evidence, options)
    if log_likelihood == -math.inf:
        impossible = data.weights[np.isneginf(case_logs(layout, layout.network.base, options))].sum()
        return Score(None, data.total_weight, None, float(impossible), exact)
    if not layout.normalised:
        log_z, exact_z = total_log_z(layout.network, layout.free_evidence, options)
        log_likelihood, exact = log_likelihood - log_z, exact and exact_z
    return score_of(log_likelihood, data.total_weight, exact)


def score_of(log_likelihood: float, rows: float, exact: bool) -> Score:
    mean = -log_likelihood / rows
    return Score(log_likelihood, rows, math.exp(mean) if mean < 709 else math.inf, 0, exact)


def log_partition(graph: Graph, options: FitOptions) -> tuple[float | None, bool]:
    """ln Z, or None where it depends on given values or a length; and whether it is exact."""
    schema = graph.schema
    if is_normalised(sketch(graph)):
        return 0.0, True
    if schema.temporal.any() or schema.has_role("given").any():
        return None, True
    layout = layout_for(graph, None)
    log_z, exact = total_log_z(layout.network, layout.free_evidence, options)
    if log_z == -math.inf:
        raise Error("the factors contradict each other: their product is zero for every value of the variables")
    return log_z, exact


def case_logs(layout: Layout, log_cells: Floats, options: FitOptions, evidence: Evidence | None = None) -> Floats:
    """ln Z of each case."""
    nothing = np.zeros(len(layout.network.sizes), np.bool_)
    decoder = decoder_for(layout.network, evidence or layout.evidence, nothing, _exact_first(options))
    return decoder.marginals(log_cells).case_logs


def _exact_first(options: FitOptions) -> FitOptions:
    return options if options.inference == "exact" else replace(options, inference=None)

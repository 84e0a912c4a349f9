"""Makes the plan, and with it the engines that will carry it out. Nothing large is allocated, and no kernel is run."""

from dataclasses import dataclass

import numpy as np

from fgdsl.infer.evidence import Evidence
from fgdsl.infer.layout import Layout, has_large_tables, lay_out
from fgdsl.infer.sketch import evidence_of, is_normalised, placeholder, sketch
from fgdsl.model.dataset import Dataset
from fgdsl.model.families import NoisyOr, Plain
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.budget import default_restarts
from fgdsl.plan.inference import Engines, engines_for
from fgdsl.plan.method import NOTHING_TO_LEARN, choose_method
from fgdsl.results import Plan

_PLACEHOLDER_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Job:
    graph: Graph
    data: Dataset | None
    options: FitOptions
    layout: Layout
    plan: Plan
    engines: Engines


def plan_job(graph: Graph, data: Dataset | None, options: FitOptions) -> Job:
    """Without data, plans for one case: complete if there is something to learn, else empty."""
    layout = layout_for(graph, data)
    method, reason = choose_method(graph, layout, options)
    only_queried = data is None and not graph.has_free
    engines = engines_for(layout, method, options, needs_z=not only_queried, prune=not only_queried)
    return job_with(graph, data, options, layout, (method, reason), engines)


def plan_queries(graph: Graph, options: FitOptions) -> Plan:
    """For a model with neither data nor anything to learn. A query of a network needs only a part of it."""
    if is_normalised(sketch(graph)):
        return Plan("none", options.inference or "exact", NOTHING_TO_LEARN, "planned for each query", 0, 0)
    return plan_job(graph, None, options).plan


def job_with(
    graph: Graph, data: Dataset | None, options: FitOptions, layout: Layout, choice: tuple[str, str], engines: Engines
) -> Job:
    """Completes the plan for the method and reason that `choose_method` gave."""
    method, reason = choice
    if engines.inference == "loopy" and not options.inference:
        reason += "; the graph is too wide for exact inference"
    cost = engines.cost
    restarts = _restarts(graph, layout, options, method, engines)
    plan = Plan(method, engines.inference, reason, engines.name, cost.largest, cost.cells, restarts)
    return Job(graph, data, options, layout, plan, engines)


def layout_for(graph: Graph, data: Dataset | None) -> Layout:
    schema, network = graph.schema, sketch(graph)
    evidence: Evidence
    if data is None:
        known = ~schema.has_role("hidden") if graph.has_free or has_large_tables(graph) else schema.has_role("given")
        evidence = placeholder(network, known, _PLACEHOLDER_LENGTH if schema.temporal.any() else None)
    else:
        evidence = evidence_of(schema, data)
    return lay_out(graph, network, evidence, schema.has_role("given"))


def has_local_optima(graph: Graph, layout: Layout) -> bool:
    """A noisy-OR on complete data has none: its likelihood is concave in ln(1 - strength)."""
    unknown = not layout.evidence.complete[: len(graph.schema.sizes)].all()
    return unknown or (not layout.normalised and any(t.children and graph.is_free(t) for t in graph.table_sets))


def needs_symmetry_broken(graph: Graph, layout: Layout) -> bool:
    return not layout.evidence.seen[: len(graph.schema.sizes)].all()


def _restarts(graph: Graph, layout: Layout, options: FitOptions, method: str, engines: Engines) -> int:
    if method in ("none", "count") or not has_local_optima(graph, layout):
        return 1
    if options.restarts:
        return options.restarts
    if _all_have_init(graph) or engines.inference == "gibbs":
        return 1
    if options.tol == 0 and not needs_symmetry_broken(graph, layout):
        return 1
    return default_restarts(engines.cost, needs_symmetry_broken(graph, layout))


def _all_have_init(graph: Graph) -> bool:
    """Leaving aside conditional tables of variables that are never hidden, whose start makes no difference."""
    hidden = graph.schema.has_role("hidden")
    starts = [param.init for param in graph.params if np.isnan(param.values).any()]
    starts += [
        tables.family.init
        for tables, groups in zip(graph.table_sets, graph.uses, strict=True)
        if isinstance(tables.family, Plain | NoisyOr) and graph.is_free(tables)
        if not (graph.is_directed and hidden.any()) or any(hidden[group.scopes].any() for group in groups)
    ]
    return all(start is not None for start in starts)

"""Picks the learner from the shape of the model and what the data lacks."""

import numpy as np

from fgdsl.errors import Error
from fgdsl.infer.layout import Layout
from fgdsl.model.families import Formula, NoisyOr, Plain
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.plan.decomposable import conditioning_axes

NOTHING_TO_LEARN = "every value is fixed, so there is nothing to learn"


def choose_method(graph: Graph, layout: Layout, options: FitOptions) -> tuple[str, str]:
    """The method, and the reason for it."""
    if not graph.has_free:
        return "none", NOTHING_TO_LEARN
    method, reason = _natural_method(graph, layout, options)
    if options.method in (None, method):
        return method, reason
    if options.method == "count":
        raise Error(f"count cannot fit this model: {reason}", hint=f"leave the method out, and the plan picks {method}")
    assert options.method is not None
    return options.method, f"it was asked for; the plan would pick {method}, as {reason}"


def unknown_names(graph: Graph, layout: Layout) -> tuple[list[str], list[str]]:
    """The hidden variables, and those with empty cells."""
    lacking = [v for v in graph.schema.variables if not layout.evidence.complete[v.instances].all()]
    return [v.name for v in lacking if v.role == "hidden"], [v.name for v in lacking if v.role != "hidden"]


def listed(names: list[str], most: int = 3) -> str:
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _natural_method(graph: Graph, layout: Layout, options: FitOptions) -> tuple[str, str]:
    hidden, gappy = unknown_names(graph, layout)
    free = [tables for tables in graph.table_sets if graph.is_free(tables)]
    causes = [
        *([f"{listed(hidden)} {'is' if len(hidden) == 1 else 'are'} hidden"] if hidden else []),
        *([f"{listed(gappy)} {'has' if len(gappy) == 1 else 'have'} empty cells"] if gappy else []),
        *["a noisy-OR hides which cause fired"][: any(isinstance(tables.family, NoisyOr) for tables in free)],
    ]
    if causes:
        return "em", ", and ".join(causes)
    if any(isinstance(tables.family, Formula) for tables in free):
        return "gradient", "no formula gives the best values of params"
    if layout.normalised:
        return "count", "the data is complete and every table is conditional, so frequencies are the best fit"
    if obstacle := _obstacle_to_counting(graph, layout, options):
        return "gradient", obstacle
    return "count", "the data is complete and the potentials are free and decomposable, so frequencies are the best fit"


def _obstacle_to_counting(graph: Graph, layout: Layout, options: FitOptions) -> str | None:
    if graph.is_directed:
        return "a table looks ahead in the sequence, so Z depends on the tables"
    if any(tables.children for tables in graph.table_sets):
        return "potentials stand beside conditional tables, so all are tied together through Z"
    if graph.schema.has_role("given").any():
        return "Z depends on the given values"
    if graph.schema.sequence and graph.schema.temporal.any():
        return "potentials along a sequence are shared"
    for tables, groups in zip(graph.table_sets, graph.uses, strict=True):
        family = tables.family
        if not isinstance(family, Plain) or (family.values is not None and not np.isnan(family.values).all()):
            return f"the potential {tables.names[0]} has fixed values"
        if sum(len(group.tables) for group in groups) > tables.count:
            return f"the potential {tables.names[0]} is shared"
        if options.l2 if family.l2 is None else family.l2:
            return "l2 penalises the potentials"
    if conditioning_axes(layout.network) is None:
        return "the graph has a loop that no one factor covers"
    return None

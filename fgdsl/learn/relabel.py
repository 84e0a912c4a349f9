"""Orders hidden labels that nothing tells apart by falling prevalence, so that every seed names them alike."""

from collections.abc import Iterator

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, starts_of
from fgdsl.infer.pieces import components
from fgdsl.learn.parameters import Parameters
from fgdsl.model.families import Plain
from fgdsl.model.graph import Graph, TableSet


def by_prevalence(parameters: Parameters, point: Floats, counts: Floats) -> tuple[Floats, Bools]:
    """The same distribution with such labels in order, and the variable instances that have them."""
    graph = parameters.graph
    classes, axis_classes = _interchangeable(graph)
    if not (classes >= 0).any():
        return point, classes >= 0
    names, examples = np.unique(classes[classes >= 0], return_index=True)
    sizes = graph.schema.sizes[classes >= 0][examples]
    firsts = starts_of(sizes)
    axes = [
        (region, axis, np.flatnonzero(found >= 0), firsts[np.searchsorted(names, found[found >= 0])])
        for region in parameters.layout.regions
        for axis, found in enumerate(axis_classes[region.table_set])
        if (found >= 0).any()
    ]
    prevalence = np.zeros(firsts[-1])
    for region, axis, tables, first in axes:
        table_set = graph.table_sets[region.table_set]
        if axis >= table_set.parents or not table_set.children:
            used = np.moveaxis(counts[region.cells].reshape(-1, *table_set.shape)[tables], axis + 1, 1)
            np.add.at(prevalence, first[:, None] + np.arange(used.shape[1]), used.reshape(*used.shape[:2], -1).sum(2))
    order = np.lexsort((-prevalence, np.repeat(np.arange(len(sizes)), sizes)))
    point = point.copy()
    for region, axis, tables, first in axes:
        shape = graph.table_sets[region.table_set].shape
        places = np.moveaxis(parameters.place_of_cell[region.cells].reshape(-1, *shape)[tables], axis + 1, 1)
        labels = order[first[:, None] + np.arange(shape[axis])] - first[:, None]
        point[places] = point[places[np.arange(len(tables))[:, None], labels]]
    return point, classes >= 0


def _interchangeable(graph: Graph) -> tuple[Ints, list[Ints]]:
    """The class of each instance and of each [axis, table] of each set, or -1. A class's labels move together."""
    count, hidden = len(graph.schema.sizes), graph.schema.has_role("hidden")
    if not hidden.any():
        return np.full(count, -1), []
    firsts = count + starts_of([tables.count * len(tables.shape) for tables in graph.table_sets])
    classes = components(np.concatenate(list(_links(graph, firsts)), 1), firsts[-1])
    plain = np.repeat([_is_blank(tables) for tables in graph.table_sets], np.diff(firsts))
    classes[np.isin(classes, classes[~np.concatenate([hidden, plain])])] = -1
    by_axis = [classes[firsts[n] : firsts[n + 1]].reshape(-1, t.count) for n, t in enumerate(graph.table_sets)]
    return classes[:count], by_axis


def _links(graph: Graph, firsts: Ints) -> Iterator[Ints]:
    for group in graph.groups:
        axes = firsts[group.table_set] + np.arange(group.scopes.shape[1]) * graph.table_sets[group.table_set].count
        yield np.array([group.scopes.ravel(), (group.tables[:, None] + axes).ravel()])


def _is_blank(tables: TableSet) -> bool:
    family = tables.family
    if not isinstance(family, Plain) or family.init is not None or isinstance(family.prior, np.ndarray):
        return False
    return family.values is None or bool(np.isnan(family.values).all())

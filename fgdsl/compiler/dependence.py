"""A query must set or tabulate every given variable that it depends on."""

from collections.abc import Iterable

import numpy as np

from fgdsl.arrays import Bools, Ints, runs, starts_of
from fgdsl.compiler.faults import listing
from fgdsl.compiler.unrolled import Nodes, unroll
from fgdsl.errors import Error
from fgdsl.model.graph import Graph
from fgdsl.model.query import Condition, Query, Site


def check_given(query: Query, graph: Graph) -> None:
    if query.tables or not any(variable.role == "given" for variable in graph.schema.variables):
        return
    nodes = Nodes(graph.schema, query.length or 0)
    given = graph.schema.has_role("given")[nodes.instances] & (nodes.steps >= 0)
    evidence = _numbers(nodes, [condition.site for condition in query.evidence])
    unset = given.copy()
    unset[evidence] = False
    if not unset.any():
        return
    links = _Links(graph, nodes)
    alike: dict[tuple[Condition, ...], list[Site]] = {}
    for ask in query.asks:
        alike.setdefault(ask.conditions, []).extend(ask.targets)
    for own, targets in alike.items():
        stops = given.copy()
        stops[_numbers(nodes, [condition.site for condition in (*query.evidence, *own) if condition.do])] = True
        named = _numbers(nodes, [condition.site for condition in own])
        needed = unset & links.reached(np.concatenate([_numbers(nodes, targets), named, evidence]), stops)
        needed[named] = False
        if needed.any():
            raise _unset(np.flatnonzero(needed), nodes, query)


def _numbers(nodes: Nodes, sites: Iterable[Site]) -> Ints:
    instances, steps = np.array(list(sites), np.int64).reshape(-1, 2).T
    return nodes.at(instances, steps)


def _unset(needed: Ints, nodes: Nodes, query: Query) -> Error:
    variable = nodes.schema.variable_of(nodes.instances[needed[0]])
    first = nodes.name(needed[0])
    setting = f"{variable.name} = [...]" if first != variable.name else f"{first} = ..."
    message = (
        f"this query depends on {listing(map(nodes.name, needed), len(needed), 5)}, which the model takes as given"
    )
    return Error(message, query.span, f"after the bar, add `{setting}`, or `{first}` for an answer at each value")


class _Links:
    """From a node to its factors, and on to their nodes. In a model of conditional tables, only towards the parents."""

    def __init__(self, graph: Graph, nodes: Nodes) -> None:
        children = [graph.table_sets[group.table_set].children for group in graph.groups]
        self.count, sources, ends = nodes.count, [], []
        for factors in unroll(graph.groups, children, nodes, [nodes.length] * len(children)):
            numbers = np.arange(self.count, self.count + len(factors.nodes))
            entering = factors.child_nodes if graph.is_directed else factors.nodes
            sources += [entering.ravel(), np.repeat(numbers, factors.nodes.shape[1])]
            ends += [np.repeat(numbers, entering.shape[1]), factors.nodes.ravel()]
            self.count += len(numbers)
        source, end = (np.concatenate([np.zeros(0, np.int64), *arrays]) for arrays in (sources, ends))
        self.lengths = np.bincount(source, minlength=self.count)
        self.starts, self.ends = starts_of(self.lengths), end[np.argsort(source, kind="stable")]

    def reached(self, first: Ints, stops: Bools) -> Bools:
        """The nodes that can be reached without passing through one of `stops`."""
        seen, passable = np.zeros(self.count, np.bool_), np.ones(self.count, np.bool_)
        passable[: len(stops)] = ~stops
        while len(first):
            seen[first] = True
            first = first[passable[first]]
            following = self.ends[runs(self.starts[first], self.lengths[first])]
            first = np.unique(following[~seen[following]])
        return seen[: len(stops)]

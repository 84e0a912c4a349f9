"""The two ways a run can change what a model says of its values: `--relearn` and `--init`."""

from dataclasses import replace

import numpy as np

from fgdsl.errors import Error
from fgdsl.model.families import Formula, NoisyOr, Plain
from fgdsl.model.graph import Graph, Param, TableSet
from fgdsl.model.lookup import table_axes, table_values


def with_values_forgotten(graph: Graph) -> Graph:
    sets = tuple(_forgotten(graph, tables) for tables in graph.table_sets)
    fixed = ", ".join(param.name for param in graph.params if param.name not in graph.free_params)
    caveat = (
        f"Relearning does not change fixed params ({fixed}): a formula with no param to learn becomes a table of free"
        " cells. To learn a param again, remove its value."
    )
    return replace(graph, table_sets=sets, warnings=(*graph.warnings, caveat) if fixed else graph.warnings)


def starting_from(graph: Graph, fitted: Graph) -> Graph:
    """Each table and param to learn starts at the value of its namesake in `fitted`."""
    if fitted.has_free:
        raise Error(f"{fitted.schema.file} cannot give a start: it has values to learn", hint="write one with run -o")
    places = {name: (n, table) for n, tables in enumerate(fitted.table_sets) for table, name in enumerate(tables.names)}
    sets = tuple(_started(graph, number, fitted, places) for number in range(len(graph.table_sets)))
    params = tuple(_started_param(param, fitted) for param in graph.params)
    if all(new is old for new, old in zip((*sets, *params), (*graph.table_sets, *graph.params), strict=True)):
        raise Error(f"{fitted.schema.file} has none of the tables or params that this model learns")
    return replace(graph, table_sets=sets, params=params)


def _forgotten(graph: Graph, tables: TableSet) -> TableSet:
    match tables.family:
        case NoisyOr(strengths=old):
            strengths = np.full(old.shape, np.nan)
            strengths[old[:, -1] == 0, -1] = 0
            return replace(tables, family=replace(tables.family, strengths=strengths))
        case Plain():
            return replace(tables, family=replace(tables.family, values=None))
        case Formula() if graph.is_free(tables):
            return tables
    return replace(tables, family=Plain())


def _started(graph: Graph, number: int, fitted: Graph, places: dict[str, tuple[int, int]]) -> TableSet:
    tables = graph.table_sets[number]
    family = tables.family
    if (
        not isinstance(family, Plain | NoisyOr)
        or not graph.is_free(tables)
        or not any(n in places for n in tables.names)
    ):
        return tables
    starts = []
    for table, name in enumerate(tables.names):
        if name not in places:
            starts.append(np.full(tables.shape if isinstance(family, Plain) else len(tables.shape), np.nan))
            continue
        theirs, (other, place) = fitted.table_sets[places[name][0]], places[name]
        labels = [list(axis) for axis in table_axes(graph, number, table)[1]]
        if labels != [list(axis) for axis in table_axes(fitted, other, place)[1]]:
            raise Error(f"{name} has other labels in {fitted.schema.file}, so it cannot start from there", tables.span)
        if isinstance(family, Plain):
            starts.append(table_values(fitted, theirs, place))
        elif isinstance(theirs.family, NoisyOr):
            starts.append(theirs.family.strengths[place])
        else:
            raise Error(f"{name} is not a noisy-OR in {fitted.schema.file}, so it cannot start from there", tables.span)
    return replace(tables, family=replace(family, init=np.array(starts)))


def _started_param(param: Param, fitted: Graph) -> Param:
    theirs = next((other for other in fitted.params if other.name == param.name), None)
    if theirs is None or not np.isnan(param.values).any():
        return param
    if [list(axis) for axis in theirs.labels] != [list(axis) for axis in param.labels]:
        raise Error(
            f"{param.name} has other subscripts in {fitted.schema.file}, so it cannot start from there", param.span
        )
    return replace(param, init=theirs.values)

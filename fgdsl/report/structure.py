"""The graph's shape, its variables, and which tables are shared how often."""

import numpy as np

from fgdsl.arrays import starts_of
from fgdsl.model.families import Formula, NoisyOr, Plain
from fgdsl.model.graph import Graph, TableSet
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Variable, subscripted
from fgdsl.report.blocks import Listing, Room
from fgdsl.report.wording import clauses, count, plural, some

_NAMED_LABELS = 6


def shape(graph: Graph) -> str:
    kinds = {bool(tables.children) for tables in graph.table_sets}
    kind = "directed and undirected" if len(kinds) > 1 else "directed" if graph.is_directed else "undirected"
    if graph.schema.sequence:
        return clauses(kind, f"a chain along {graph.schema.sequence} that looks back {plural(_memory(graph), 'step')}")
    pieces, loops = _pieces_and_loops(graph)
    if loops:
        return clauses(kind, plural(loops, "independent loop"), f"{count(pieces)} separate pieces" * (pieces > 1))
    return clauses(kind, "a tree" if pieces == 1 else f"{count(pieces)} separate trees")


def declared_name(variable: Variable, time: str | None) -> str:
    """`G[i,j]`, with `time` as the sequence's subscript."""
    subscripts = [index.name for index in variable.indices]
    if variable.time_axis is not None:
        subscripts.insert(variable.time_axis, time or "")
    return subscripted(variable.name, subscripts)


def variables(schema: Schema, room: Room) -> Listing:
    rows = []
    for variable in schema.variables[: room.lines]:
        labels = schema.alphabets[variable.alphabet].labels
        name = declared_name(variable, schema.sequence) + (f" × {count(variable.count)}" if variable.indices else "")
        rows.append([name, variable.role, some(map(str, labels[:_NAMED_LABELS]), len(labels)) or "from data"])
    return Listing("", ["variable", "role", "labels"], rows, _rest(len(schema.variables), room))


def sharing(graph: Graph, room: Room) -> Listing:
    rows = []
    for number, tables in enumerate(graph.table_sets[: room.lines]):
        name = some([tables.names[0]], tables.count)
        sizes = tables.shape
        cells = " × ".join(map(count, sizes)) if len(sizes) <= 4 else f"{len(sizes)} axes"
        rows.append([name, cells, _values(graph, tables), _uses(graph, number)])
    return Listing("", ["table", "shape", "values", "used by"], rows, _rest(len(graph.table_sets), room))


def _rest(total: int, room: Room) -> str:
    return f"the first {room.lines} of {count(total)}" if total > room.lines else ""


def _values(graph: Graph, tables: TableSet) -> str:
    state = "learned" if graph.is_free(tables) else "fixed"
    match tables.family:
        case Formula():
            return f"{state} formula"
        case NoisyOr():
            return f"{state} noisy-OR"
        case Plain(values=values) if values is not None and state == "learned" and not np.isnan(values).all():
            return "partly fixed"
    return state


def _uses(graph: Graph, table_set: int) -> str:
    groups, tables = graph.uses[table_set], graph.table_sets[table_set]
    uses = np.bincount(np.concatenate([group.tables for group in groups]), minlength=tables.count)
    least, most = int(uses.min()), int(uses.max())
    factors = ("" if least == most else f"{count(least)} to ") + plural(most, "factor")
    repeats = any(time and not time.absolute for group in groups for time in group.times)
    return factors + " each" * (tables.count > 1) + " at every step" * repeats


def _memory(graph: Graph) -> int:
    offsets = ([time.offset for time in group.times if time and not time.absolute] for group in graph.groups)
    return max((max(steps) - min(steps) for steps in offsets if steps), default=0)


def _pieces_and_loops(graph: Graph) -> tuple[int, int]:
    """Of the graph whose nodes are the factors, then the variables."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    instances, groups = len(graph.schema.owners), graph.groups
    arities = np.repeat([group.scopes.shape[1] for group in groups], [len(group.scopes) for group in groups])
    ends = np.concatenate([np.zeros(0, np.int64), *(group.scopes.ravel() for group in groups)]) + len(arities)
    nodes = len(arities) + instances
    starts = np.pad(starts_of(arities), (0, instances), mode="edge")
    pieces, _ = connected_components(csr_array((np.ones(len(ends)), ends, starts), (nodes, nodes)), directed=False)
    return int(pieces), len(ends) - nodes + int(pieces)

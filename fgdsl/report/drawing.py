"""The factor graph as Graphviz DOT, with plates in place of repeated nodes."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fgdsl.errors import check_limit, printable
from fgdsl.model.graph import FactorGroup, Graph, TableSet
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Variable, subscripted
from fgdsl.report.structure import declared_name
from fgdsl.report.wording import count, some

FORMATS = ("svg", "png", "dot", "gv")

_UNROLLED_VARIABLES = 20  # up to here, links between instances are clearer without a plate
_UNROLLED_FACTORS = 40
_NAMED_FACTORS = 24  # past this, factors are bare squares
_LARGE = 400  # nodes; past this, the layout trades beauty for speed
_MOST_NODES = 10_000
_ROLE_STYLES = {
    "observed": 'fillcolor="#c9d8ec"',
    "hidden": 'fillcolor="white"',
    "given": 'fillcolor="#f6e3b4", peripheries=2',
}
_LEGENDS = {"observed": "blue: observed", "hidden": "white: hidden", "given": "double ring: given"}

Plate = tuple[str, ...]  # the indices that a node repeats over, outermost first


@dataclass(frozen=True)
class _VariableNode:
    name: str
    variable: Variable = field(compare=False)
    plate: Plate = field(compare=False)
    echo: bool = False  # another step's copy of a variable along the sequence


@dataclass(frozen=True)
class _FactorNode:
    name: str
    parents: tuple[_VariableNode, ...]
    children: tuple[_VariableNode, ...]
    plate: Plate
    table_set: int


def picture(graph: Graph, kind: str) -> bytes:
    """The drawing in one of FORMATS. All but DOT need the `report` extra."""
    if kind in ("dot", "gv"):
        return dot(graph).encode()
    import pygraphviz

    drawing = pygraphviz.AGraph(string=dot(graph))
    check_limit("nodes to lay out", len(drawing), _MOST_NODES, hint="write a .dot file instead")
    if kind == "png":
        drawing.graph_attr.update(dpi="144", size="60,60")  # at most this many inches
    with _hushed():
        drawn: bytes = drawing.draw(format=kind, prog="dot")
    return drawn


@contextmanager
def _hushed() -> Iterator[None]:
    """pygraphviz prints advice on large graphs, and its bundled Fontconfig complains about newer systems' settings."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def dot(graph: Graph) -> str:
    factors = _factor_nodes(graph)
    variables = _variable_nodes(graph, factors)
    ids: dict[object, str] = {node: f"n{place}" for place, node in enumerate([*variables, *factors])}
    nodes = [(node.plate, f"{ids[node]} [{_variable_style(node)}]") for node in variables]
    named = len(factors) <= _NAMED_FACTORS
    nodes += [(node.plate, f"{ids[node]} [{_factor_style(node, n, named)}]") for node, n in factors.items()]
    edges = [edge for factor in factors for edge in _edges(factor, ids)]
    body = [*_settings(graph.schema, len(ids)), *_plates(graph.schema, nodes, ()), *edges, *_steps(variables, ids)]
    return "\n".join(["digraph model {", *(f"  {line}" for line in body), "}", ""])


def _is_unrolled(graph: Graph) -> bool:
    schema = graph.schema
    if len(schema.owners) > _UNROLLED_VARIABLES or sum(len(g.scopes) for g in graph.groups) > _UNROLLED_FACTORS:
        return False
    scopes = (np.unique(scope) for group in graph.groups for scope in group.scopes)
    return any(len(np.unique(schema.owners[scope])) < len(scope) for scope in scopes)


def _factor_nodes(graph: Graph) -> Counter[_FactorNode]:
    """Each node with the number of factors that it stands for."""
    nodes, unrolled = Counter[_FactorNode](), _is_unrolled(graph)
    for group in graph.groups:
        for factor in range(len(group.scopes) if unrolled else 1):
            node = _factor_node(graph, group, factor, unrolled)
            nodes[node] += 1 if unrolled else len(group.scopes)
    return nodes


def _factor_node(graph: Graph, group: FactorGroup, factor: int, unrolled: bool) -> _FactorNode:
    schema, tables = graph.schema, graph.table_sets[group.table_set]
    ends = []
    for instance, time in zip(group.scopes[factor].tolist(), group.times, strict=True):
        step = time.text(schema.sequence or "") if time else None
        ends.append(_variable_node(schema, instance, step, unrolled))
    split = tables.parents
    if unrolled or tables.count == 1:
        name = tables.names[int(group.tables[factor])]
    else:
        name = _family_name(tables, ends[:split], ends[split:])
    plate = max((end.plate for end in ends), key=len, default=())
    if len(group.scopes) == 1:
        plate = tuple(name for name in plate if name == schema.sequence)
    return _FactorNode(name, tuple(ends[:split]), tuple(ends[split:]), plate, group.table_set)


def _variable_node(schema: Schema, instance: int, step: str | None, unrolled: bool) -> _VariableNode:
    variable = schema.variable_of(instance)
    name = variable.instance_name(instance, step) if unrolled else declared_name(variable, step)
    along = (schema.sequence,) if schema.sequence and step and not step.isdigit() else ()
    indices = () if unrolled else tuple(index.name for index in variable.indices)
    return _VariableNode(name, variable, along + indices, echo=step not in (None, schema.sequence))


def _family_name(tables: TableSet, parents: list[_VariableNode], children: list[_VariableNode]) -> str:
    if not tables.names[0].startswith("P("):
        return subscripted(tables.names[0].partition("[")[0], ["…"])
    sides = [", ".join(dict.fromkeys(node.name for node in side)) for side in (children, parents) if side]
    return f"P({' | '.join(sides)})"


def _variable_nodes(graph: Graph, factors: Counter[_FactorNode]) -> list[_VariableNode]:
    """Those in some factor, and the variables that are in none."""
    used = dict.fromkeys(end for factor in factors for end in (*factor.parents, *factor.children))
    schema, names = graph.schema, {node.variable.name for node in used}
    unused = (variable for variable in schema.variables if variable.name not in names)
    return [
        *used,
        *(_variable_node(schema, v.first, schema.sequence if v.is_temporal else None, False) for v in unused),
    ]


def _variable_style(node: _VariableNode) -> str:
    outline = ', style="filled,dashed"' if node.echo else ""
    return f"label={_quoted(node.name)}, {_ROLE_STYLES[node.variable.role]}{outline}"


def _factor_style(node: _FactorNode, number: int, named: bool) -> str:
    if not named:
        return f'shape=square, label="", width=0.12, fillcolor="#334155", tooltip={_quoted(node.name)}'
    name = node.name if len(node.name) <= 60 else node.name[:59] + "…"
    label = _quoted(name + f"  ({count(number)} in all)" * (number > 1))
    return f'shape=box, label={label}, fontsize=10, height=0.26, fillcolor="#334155", fontcolor="white"'


def _edges(factor: _FactorNode, ids: dict[object, str]) -> Iterator[str]:
    """Only a conditional table's children get arrowheads. Potentials sit above their variables."""
    for ends, arrow in ((factor.parents, "none"), (factor.children, "normal")):
        for end, number in Counter(ends).items():
            tail, head = (end, factor) if factor.children and arrow == "none" else (factor, end)
            repeats = f', label=" × {number}"' if number > 1 else ""
            yield f"{ids[tail]} -> {ids[head]} [arrowhead={arrow}{repeats}]"


def _steps(variables: list[_VariableNode], ids: dict[object, str]) -> Iterator[str]:
    """A dotted line from a numbered step, such as `S[1]`, to the chain that it begins."""
    echoes = [node for node in variables if node.echo]
    chains = {
        node.variable.name: node for node in [*variables, *echoes] if node.plate[:1] and node.variable.is_temporal
    }
    for node in echoes:
        if (chain := chains.get(node.variable.name)) and len(node.plate) < len(chain.plate):
            yield f"{ids[node]} -> {ids[chain]} [style=dotted, arrowhead=none]"


def _plates(schema: Schema, nodes: list[tuple[Plate, str]], outer: Plate) -> Iterator[str]:
    yield from (line for plate, line in nodes if plate == outer)
    inner: dict[Plate, list[tuple[Plate, str]]] = {}
    for plate, line in nodes:
        if plate != outer:
            inner.setdefault(plate[: len(outer) + 1], []).append((plate, line))
    for plate, members in inner.items():
        yield f"subgraph {_quoted('cluster ' + ' '.join(plate))} {{"
        yield f'  label={_quoted(_extent(schema, plate[-1]))}; labeljust=r; style=rounded; color="#94a3b8"'
        yield from (f"  {line}" for line in _plates(schema, members, plate))
        yield "}"


def _extent(schema: Schema, name: str) -> str:
    if name == schema.sequence:
        return f"each step {name}"
    values = next(index.values for variable in schema.variables for index in variable.indices if index.name == name)
    if isinstance(values, range):
        return f"{name} in {values[0]}..{values[-1]}"
    return f"{name} in {some(map(str, values[: 5 if len(values) <= 5 else 3]), len(values))}"


def _settings(schema: Schema, nodes: int) -> Iterator[str]:
    roles = {variable.role for variable in schema.variables}
    legend = "    ".join([*(text for role, text in _LEGENDS.items() if role in roles), "dark: factor"])
    yield f'graph [label="\\n{legend}", labelloc=b, fontname=Helvetica, fontsize=10, fontcolor="#475569"]'
    yield "graph [ranksep=0.3, nodesep=0.25, pad=0.15]"
    if nodes > _LARGE:
        yield "graph [rankdir=LR, ranksep=0.8, nodesep=0.1, splines=line, outputorder=edgesfirst]"
        yield "graph [nslimit=0.3, nslimit1=1, mclimit=0.1]"
    yield 'node [style=filled, fontname=Helvetica, fontsize=12, color="#334155"]'
    yield 'edge [color="#64748b", arrowsize=0.7, fontname=Helvetica, fontsize=10]'


def _quoted(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities even in plain labels."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

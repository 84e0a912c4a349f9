"""GeNIe's XDSL. In a table the child varies fastest, then the last parent."""

import math
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.formats.builder import AGRUM_WARNING, Builder, Node, from_agrum_order, shape_of
from fgdsl.formats.flat import Network, identifier, network_of, row_texts
from fgdsl.formats.markup import DECLARATION, SPELLABLE, Element, escaped, parse
from fgdsl.formats.source import Source, shortened
from fgdsl.model.archive import ROW_TOLERANCE
from fgdsl.model.graph import Graph

_KINDS = {"equation": "a continuous (equation) node", "mau": "a utility node"}


def read(source: Source) -> Graph:
    root, builder = parse(source, "smile", "XDSL"), Builder(source)
    builder.title = root.attributes.get("id") or None
    for plate in root.all("dynamic"):
        raise source.error("dynamic XDSL networks are not read", plate.at, "unroll the network in GeNIe first")
    elements = root.only("nodes", source).children
    for element in elements:
        name = element.attributes.get("id", "")
        if element.tag not in _READERS:
            raise builder.unsupported(name, _KINDS.get(element.tag, f"a {element.tag} node"), element.at)
        builder.add_variable(name, [state.attributes.get("id", "") for state in element.all("state")], element.at)
    apps = [genie.attributes.get("app", "") for part in root.all("extensions") for genie in part.all("genie")]
    warnings: tuple[str, ...] = ()
    for element in elements:
        parents = [name for listed in element.all("parents") for name in listed.text.split()]
        scope = builder.scope([*parents, element.attributes["id"]], element.at)
        values, shape = _READERS[element.tag](builder, element, scope), shape_of(scope)
        if len(parents) > 1 and values.size == math.prod(shape) and any(app.startswith("aGrUM") for app in apps):
            values, warnings = from_agrum_order(values, shape), (AGRUM_WARNING,)
        builder.add_conditional(scope, values, element.at)
    return builder.graph(warnings)


def write(graph: Graph) -> Iterator[str]:
    network = network_of(graph, "XDSL", rf"(?=\S+$){SPELLABLE}", SPELLABLE)
    names, title = list(map(escaped, network.names)), identifier(network.title)
    yield f'{DECLARATION}<smile version="1.0" id="{title}" numsamples="10000">\n  <nodes>\n'
    for number in _parents_first(network):
        factor = network.factors[number]
        yield f'    <cpt id="{names[number]}">\n'
        yield from (f'      <state id="{escaped(state)}" />\n' for state in network.states[number])
        if parents := " ".join(names[parent] for parent in factor.scope[:-1]):
            yield f"      <parents>{parents}</parents>\n"
        yield f"      <probabilities>{' '.join(row_texts(factor.values))}</probabilities>\n    </cpt>\n"
    yield f'  </nodes>\n  <extensions>\n    <genie version="1.0" app="fgdsl" name="{title}">\n'
    yield from map(_drawn, names, range(len(names)))
    yield "    </genie>\n  </extensions>\n</smile>\n"


def _parents_first(network: Network) -> Sequence[int]:
    """GeNIe reads a node only after its parents."""
    if all(factor.scope[-1] == max(factor.scope) for factor in network.factors):
        return range(len(network.factors))
    return list(TopologicalSorter({f.scope[-1]: f.scope[:-1] for f in network.factors}).static_order())


def _drawn(name: str, number: int) -> str:
    left, top = 20 + 120 * (number % 8), 20 + 80 * (number // 8)
    look = '<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'
    position = f"<position>{left} {top} {left + 90} {top + 40}</position>"
    return f'      <node id="{name}"><name>{name}</name>{look}{position}</node>\n'


def _numbers(builder: Builder, element: Element, tag: str) -> Floats:
    listed = element.only(tag, builder.source)
    return builder.source.numbers(listed.text, listed.at)


def _full(builder: Builder, element: Element, _: Sequence[Node]) -> Floats:
    return _numbers(builder, element, "probabilities")


def _deterministic(builder: Builder, element: Element, scope: Sequence[Node]) -> Floats:
    listed, child = element.only("resultingstates", builder.source), scope[-1]
    results, rows = listed.text.split(), math.prod(shape_of(scope[:-1]))
    if len(results) != rows:
        raise builder.source.error(f"{child.name} needs {rows} resulting states, but has {len(results)}", listed.at)
    if unknown := set(results) - child.codes.keys():
        raise builder.source.error(f'{child.name} has no state "{shortened(min(unknown))}"', listed.at)
    values = np.zeros((rows, len(child.states)))
    values[np.arange(rows), list(map(child.codes.__getitem__, results))] = 1
    return values


def _noisy_max(builder: Builder, element: Element, scope: Sequence[Node]) -> Floats:
    """Each parent, and then the leak, draws a state of the child, and the earliest one drawn wins.

    `strengths` ranks each parent's states, the harmless one last. `parameters` has a row for each, in that order.
    """
    *sizes, length = shape_of(scope)
    name, source = scope[-1].name, builder.source
    ranks = _numbers(builder, element, "strengths") if sizes else np.zeros(0)
    rows = _numbers(builder, element, "parameters")
    builder.check_count(f"<strengths> of {name}", len(ranks), sum(sizes), element.at)
    builder.check_count(f"<parameters> of {name}", len(rows), (sum(sizes) + 1) * length, element.at)
    if rows.max() > 1 or abs(rows.reshape(-1, length).sum(1) - 1).max() > ROW_TOLERANCE:
        raise source.error(f"a row in <parameters> of {name} does not sum to 1", element.at)
    tails = rows.reshape(-1, length)[:, ::-1].cumsum(1)[:, ::-1]  # P(this state or a later one)
    joint, first = tails[-1], 0
    for size in sizes:
        order, own = ranks[first : first + size], tails[first : first + size]
        if not np.array_equal(np.sort(order), np.arange(size)) or not np.allclose(own[-1], 1):
            raise source.error(f"{name} must rank each parent's states once, and the last has no effect", element.at)
        joint, first = joint[..., None, :] * own[np.argsort(order)], first + size
    return abs(np.diff(joint, append=0))


_READERS = {"cpt": _full, "deterministic": _deterministic, "noisymax": _noisy_max}

"""Hugin's NET language."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from lark import Token

from fgdsl.arrays import Floats
from fgdsl.formats.builder import Builder
from fgdsl.formats.flat import identifier, network_of, row_texts
from fgdsl.formats.parsing import parse, place
from fgdsl.formats.source import QUOTED, Source
from fgdsl.model.graph import Graph

_ITEM = re.compile(rf'{QUOTED}|[^\s(),"]++')
_KEYWORDS = "net|class|node|discrete|continuous|decision|utility|function|temporal|instance|potential"


def read(source: Source) -> Graph:
    blocks = parse("net", source, source.without_comments(r"%[^\n]*+"))
    builder = Builder(source)
    for block in blocks:
        if block.data == "instance":
            raise builder.unsupported(block.children[0], "an instance of another network", place(block.children[0]))
        if block.data == "net":
            builder.title = " ".join(_items(_attributes(builder, block.children).get("name", ""))) or None
        elif block.data == "node":
            _add_node(builder, *block.children)
    for block in blocks:
        if block.data == "potential":
            _add_potential(builder, *block.children)
    return builder.graph()


def write(graph: Graph) -> Iterator[str]:
    network = network_of(graph, "NET", rf"(?!(?:{_KEYWORDS})$)[A-Za-z_][A-Za-z0-9_]*", r"[^\x00-\x1f]+")
    yield f'net\n{{\n  name = "{identifier(network.title)}";\n}}\n'
    for name, states in zip(network.names, network.states, strict=True):
        listed = " ".join('"' + re.sub(r'["\\]', r"\\\g<0>", state) + '"' for state in states)
        yield f"\nnode {name}\n{{\n  states = ({listed});\n}}\n"
    for name, factor in zip(network.names, network.factors, strict=True):
        parents = "".join(f" {network.names[parent]}" for parent in factor.scope[:-1])
        yield f"\npotential ({name}{' |' if parents else ''}{parents})\n{{\n  data = {_nested(factor.values)};\n}}\n"


def _nested(values: Floats) -> str:
    parts = map("({})".format, row_texts(values))
    for depth in range(values.ndim - 1, 0, -1):
        groups = zip(*[parts] * values.shape[depth - 1], strict=True)
        parts = map("({})".format, map(("\n" + " " * (9 + depth)).join, groups))
    return next(parts)


def _items(value: str) -> list[str]:
    return [re.sub(r'\\(["\\])', r"\1", item[1:-1]) if item[0] == '"' else item for item in _ITEM.findall(value)]


def _attributes(builder: Builder, trees: Sequence[Any]) -> dict[str, Token]:
    found: dict[str, Token] = {}
    for key, value in (tree.children for tree in trees):
        if key in found and key in ("states", "data"):
            raise builder.source.error(f"{key} is given twice", place(key))
        found[str(key)] = value
    return found


def _add_node(builder: Builder, keywords: Token, name: Token, *trees: Any) -> None:
    kind = next((word for word in reversed(keywords.split()) if word not in ("discrete", "node")), None)
    if kind:
        raise builder.unsupported(name, f"a {kind} node", place(name))
    attributes = _attributes(builder, trees)
    states = _items(attributes.get("states", ""))
    if not any(states):  # Hugin leaves the labels of numbered, interval and Boolean nodes empty
        subtype, values = attributes.get("subtype", "").strip(), _items(attributes.get("state_values", ""))
        if states and values and len(values) != len(states) + (subtype == "interval"):
            hint = "an interval node lists one more, for the end of its last interval"
            raise builder.source.error(
                f"{name} has {len(states)} states, but {len(values)} state_values", place(name), hint
            )
        if subtype == "boolean":
            states = ["false", "true"]
        elif subtype == "interval":
            states = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
        else:
            states = values or [str(number) for number in range(len(states))]
    builder.add_variable(str(name), states, place(name))


def _add_potential(builder: Builder, head: Token, *trees: Any) -> None:
    children, _, parents = (side.split() for side in head[1:-1].replace(",", " ").partition("|"))
    if not children:
        raise builder.source.error("expected ( child | parent ... )", place(head))
    scope, attributes = builder.scope(parents + children, place(head)), _attributes(builder, trees)
    if "data" not in attributes:
        hint = "fgdsl does not evaluate Hugin's expressions: save the network with its tables generated"
        message = f"the potential of {children[0]} has no data"
        raise builder.source.error(message, place(head), hint if "model_data" in attributes else None)
    data = attributes["data"]
    values = builder.source.numbers(data.replace("(", " ").replace(")", " "), place(data))
    builder.add_conditional(scope, values, place(head), len(children))

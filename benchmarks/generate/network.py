"""Bayesian networks: random ones, their files, and data drawn from them."""

import gzip
import re
from collections.abc import Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.generate.draws import Floats, Ints, draw, random_table

_WORDS = ("low", "high", "medium", "none", *(f"level{number}" for number in range(5, 5001)))
_GRAIN = 1024  # probabilities are multiples of 1/1024, which even a reader that parses to float32 keeps exactly


class Node(NamedTuple):
    name: str
    labels: Sequence[str]
    parents: Sequence[str]
    table: Floats  # axes: the parents, then the node

    @property
    def factor(self) -> str:
        return f"P({self.name} | {', '.join(self.parents)})" if self.parents else f"P({self.name})"


Network = list[Node]  # parents first


def random_network(
    variables: int, sizes: Sequence[int] = (2, 3, 4), parents: Sequence[int] = (1, 2, 3), window: int = 8, seed: int = 0
) -> Network:
    """Each node's parents are among the `window` nodes before it, which bounds the largest clique."""
    rng, network = np.random.default_rng(seed), Network()
    for number in range(variables):
        near, size = network[-window:], int(rng.choice(sizes))
        chosen = [near[place] for place in sorted(rng.permutation(len(near))[: rng.choice(parents)])]
        table = _coarse_table(rng, *(len(parent.labels) for parent in chosen), size)
        network.append(Node(f"V{number + 1}", _WORDS[:size], [parent.name for parent in chosen], table))
    return network


def with_other_tables(network: Network) -> Network:
    rng = np.random.default_rng(1)
    return [node._replace(table=_coarse_table(rng, *node.table.shape)) for node in network]


def _coarse_table(rng: np.random.Generator, *shape: int) -> Floats:
    return (1 + rng.multinomial(_GRAIN - shape[-1], random_table(rng, *shape))) / _GRAIN


def table_rows(node: Node, codes: dict[str, Ints], rows: int) -> Ints:
    """The row of the node's table that each case falls in."""
    parents = [codes[parent] for parent in node.parents]
    return np.ravel_multi_index(parents, node.table.shape[:-1]) if parents else np.zeros(rows, np.int64)


def sample(network: Network, rows: int, empty: float = 0) -> pl.DataFrame:
    rng, codes, columns = np.random.default_rng(2), dict[str, Ints](), []
    for node in network:
        codes[node.name] = draw(rng, node.table, table_rows(node, codes, rows))
        column = pl.Series(node.name, node.labels, pl.Enum(node.labels)).gather(codes[node.name])
        columns.append(column.scatter(np.flatnonzero(rng.random(rows) < empty), None))
    return pl.DataFrame(columns)


def model_text(network: Network, values: str = "") -> str:
    """`values` goes before each table: "=" to fix it, "with init =" to start there, or nothing to leave it out."""
    quoted = {node.name: ", ".join(f'"{label}"' for label in node.labels) for node in network}
    lines = [f"observed {name} : {{{labels}}}" for name, labels in quoted.items()]
    lines += [f"factor {node.factor}" + (f" {values} {node.table.tolist()}" if values else "") for node in network]
    return "\n".join(lines) + "\n"


def bif_text(network: Network) -> str:
    labels, lines = {node.name: node.labels for node in network}, ["network generated {\n}"]
    for name, own in labels.items():
        lines.append(f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}")
    for node in network:
        lines.append(f"probability ( {node.factor[2:-1]} ) {{")
        for place in np.ndindex(node.table.shape[:-1]):
            key = ", ".join(labels[parent][code] for parent, code in zip(node.parents, place, strict=True))
            lines.append(f"  {f'({key})' if key else 'table'} {', '.join(map(str, node.table[place].tolist()))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def read_text(file: Path) -> str:
    return (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()).decode()


def read_bif(file: Path) -> Network:
    """Reads the plain layout that `bif_text` and the bnlearn repository use, and no other."""
    text, nodes = read_text(file), {}
    labels = {name: _items(own) for name, own in re.findall(r"variable (\S+) \{[^{]*\{([^}]*)\}", text)}
    for name, given, body in re.findall(r"probability \( (\S+) (?:\| ([^)]*))?\) \{([^}]*)\}", text):
        parents = _items(given)
        table = np.empty([len(labels[axis]) for axis in (*parents, name)])
        for key, numbers in re.findall(r"(?:\(([^)]*)\)|table) ([^;]*);", body):
            place = tuple(labels[parent].index(label) for parent, label in zip(parents, _items(key), strict=True))
            table[place] = [float(number) for number in _items(numbers)]
        nodes[name] = Node(name, labels[name], parents, table / table.sum(-1, keepdims=True))
    return [nodes[name] for name in TopologicalSorter({n.name: n.parents for n in nodes.values()}).static_order()]


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()

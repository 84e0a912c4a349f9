import numpy as np

from fgdsl.formats.convert import read_network
from fgdsl.model.lookup import table_values


def read(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return read_network(folder / name)


def joint(graph):
    """The product of all factors, with an axis for each variable."""
    operands = []
    for group in graph.groups:
        for scope, table in zip(group.scopes.tolist(), group.tables.tolist(), strict=True):
            operands += [table_values(graph, graph.table_sets[group.table_set], table), scope]
    return np.einsum(*operands, list(range(len(graph.schema.sizes))))


def labels(graph):
    """With their types, because 1 and 1.0 are equal in Python."""
    alphabets = graph.schema.alphabets
    return {v.name: [repr(label) for label in alphabets[v.alphabet].labels] for v in graph.schema.variables}

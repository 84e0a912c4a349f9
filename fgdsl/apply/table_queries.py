"""Queries that are the text of a conditional table, and so just read it."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from fgdsl.arrays import Ints, log, read_only
from fgdsl.model.dataset import Dataset
from fgdsl.model.digest import Digest
from fgdsl.model.graph import Graph
from fgdsl.model.lookup import table_axes, table_values
from fgdsl.model.query import Query
from fgdsl.model.schema import Schema
from fgdsl.results import Best, Distribution


def read_tables(graph: Graph, query: Query, data: Dataset | None) -> Iterator[Distribution | Best]:
    for number, table in query.tables:
        tables = graph.table_sets[number]
        values, (names, labels) = table_values(graph, tables, table), table_axes(graph, number, table)
        parents = tables.parents
        if not query.argmax:
            yield Distribution(names, labels, read_only(values), parents)
            continue
        rows = values.reshape(-1, tables.row_length)
        counts = frequencies(graph.schema, data, graph.uses[number][0].scopes[0, :parents].tolist())
        children = list(product(*labels[parents:]))
        found = zip(product(*labels[:parents]), rows.argmax(1).tolist(), log(rows.max(1)).tolist(), strict=True)
        for row, (when, best, log_probability) in enumerate(found):
            chosen = dict(zip(names[parents:], children[best], strict=True))
            frequency = 0.0 if counts is None else float(counts[row])
            yield Best(chosen, log_probability, dict(zip(names, when, strict=False)), frequency)


def frequencies(schema: Schema, data: Dataset | None, instances: Sequence[int]) -> Ints | None:
    """How often each label of a lone condition occurs in the data."""
    if isinstance(data, Digest):
        return data.label_counts.get(instances[0]) if len(instances) == 1 else None
    if data is None or len(instances) != 1 or (variable := schema.variable_of(instances[0])).name not in data.codes:
        return None
    counts = np.zeros(schema.sizes[instances[0]] + 1, np.int64)
    np.add.at(counts, data.codes[variable.name][instances[0] - variable.first], 1)
    return counts[:-1]

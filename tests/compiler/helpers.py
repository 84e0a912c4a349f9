from dataclasses import replace
from pathlib import Path

import numpy as np

from fgdsl.compiler.program import compile_model
from fgdsl.model.lookup import table_axes, table_values


def program_of(text, folder=Path(), **overrides):
    return compile_model(text, "model.fg", folder, overrides)


def built(program, labels=("a", "b", "c")):
    """The graph, as if the data had these labels for every open alphabet."""
    schema = program.schema
    used = {variable.alphabet: schema.alphabets[variable.alphabet] for variable in schema.variables}
    filled = {name: replace(alphabet, labels=alphabet.labels or labels) for name, alphabet in used.items()}
    return program.build(replace(schema, alphabets={**schema.alphabets, **filled}))


def graph_of(text, folder=Path(), **overrides):
    return built(program_of(text, folder, **overrides))


def place_of(graph, name):
    """(table set, table)"""
    return next((n, list(s.names).index(name)) for n, s in enumerate(graph.table_sets) if name in list(s.names))


def family_of(graph, name):
    return graph.table_sets[place_of(graph, name)[0]].family


def values_of(graph, name):
    number, table = place_of(graph, name)
    return table_values(graph, graph.table_sets[number], table)


def axes_of(graph, name):
    return table_axes(graph, *place_of(graph, name))[0]


def with_params(graph, **values):
    params = tuple(replace(p, values=np.array(values.get(p.name, p.values), float)) for p in graph.params)
    return replace(graph, params=params)


def factors_of(graph):
    """Each factor as (its table's name, its variables' names...), sorted."""
    schema, found = graph.schema, []
    for group in graph.groups:
        steps = [time and time.text(schema.sequence) for time in group.times]
        for scope, table in zip(group.scopes.tolist(), group.tables.tolist(), strict=True):
            names = (schema.variable_of(n).instance_name(n, step) for n, step in zip(scope, steps, strict=True))
            found.append((graph.table_sets[group.table_set].names[table], *names))
    return sorted(found)

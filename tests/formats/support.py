from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from fgdsl.compiler.program import compile_model
from fgdsl.formats.convert import read_network
from fgdsl.model.families import NoisyOr, Plain
from fgdsl.model.lookup import table_values

AWKWARD = st.sampled_from(
    ["a", "(0, 5]", "<b>&", "=1+1", "é", "e\u0301", "01", "1.0", "or", "_", "table", "a;b", "// %#", "{x}", ";", "a|b"]
) | st.sampled_from([0, -1, 7, 0.5, 1e-7])


def compiled(text, folder, **overrides):
    return compile_model(text, str(folder / "model.fg"), folder, overrides)


def loaded(path):
    program = compiled(path.read_text(encoding="utf-8"), path.parent)
    return program.build(program.schema)


def filled(program, seed, found=()):
    """The graph with random numbers for a fit, and with `found` for the labels of the data."""
    rng, alphabets = np.random.default_rng(seed), dict(program.schema.alphabets)
    for number, (name, alphabet) in enumerate(alphabets.items()):
        if alphabet.is_open:
            own = [*found[number:], *found[:number], *filter(None, [alphabet.other])]
            alphabets[name] = replace(alphabet, labels=tuple(own))
    graph = program.build(replace(program.schema, alphabets=alphabets))
    params = [replace(p, values=_drawn(p.values, rng) - np.isnan(p.values) / 2) for p in graph.params]
    sets = [replace(tables, family=_family(tables, rng)) for tables in graph.table_sets]
    return replace(graph, table_sets=tuple(sets), params=tuple(params))


def _drawn(values, rng):
    return np.where(np.isnan(values), rng.random(values.shape), values)


def _family(tables, rng):
    family = tables.family
    if isinstance(family, NoisyOr):
        return NoisyOr(_drawn(family.strengths, rng))
    if not isinstance(family, Plain) or (family.values is not None and not np.isnan(family.values).any()):
        return family
    values = _drawn(
        np.broadcast_to(np.nan if family.values is None else family.values, (tables.count, *tables.shape)), rng
    )
    rows = values.reshape(-1, tables.row_length)
    return Plain((rows / rows.sum(1, keepdims=True)).reshape(values.shape) if tables.children else values)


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

"""A fixed Graph as other tools see a model: named variables, and a full table for each factor."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.model.families import Formula
from fgdsl.model.graph import FactorGroup, Graph
from fgdsl.model.limits import check_dense
from fgdsl.model.lookup import cell_logs, cell_values

_TEXT_COPIES = 16  # a number on its way to text takes about this many times its 8 bytes


@dataclass(frozen=True)
class Factor:
    scope: list[int]  # a conditional table's one child comes last
    values: Floats


@dataclass(frozen=True)
class Network:
    """Variable n is the child of factor n."""

    title: str
    names: list[str]
    states: list[list[str]]
    factors: list[Factor]


def factors_of(graph: Graph, form: str) -> list[Factor]:
    """In a model of conditional tables only, variable n is the child of factor n."""
    _check_plain(graph, form)
    cells = sum(len(group.tables) * graph.table_sets[group.table_set].cells for group in graph.groups)
    check_dense(f"the tables written out for {form}", cells, copies=_TEXT_COPIES)
    factors = [factor for group in graph.groups for factor in _group_factors(graph, group, form)]
    return sorted(factors, key=lambda factor: factor.scope[-1]) if graph.is_directed else factors


def network_of(graph: Graph, form: str, name_pattern: str, state_pattern: str) -> Network:
    """Names and states that do not match the format's patterns are refused."""
    for tables in graph.table_sets:
        if not tables.children and not graph.schema.sequence:
            message = f"{form} holds only conditional tables, and {tables.names[0]} is a potential"
            raise Error(message, tables.span, "a .uai file holds potentials")
    factors, schema = factors_of(graph, form), graph.schema
    names, states = [], []
    for variable in schema.variables:
        own = [str(label) for label in schema.alphabets[variable.alphabet].labels]
        _check_spelling(own, state_pattern, form, f"label of {variable.name}")
        for instance in range(variable.first, variable.first + variable.count):
            names.append("_".join([variable.name, *map(str, variable.subscripts(instance))]))
            states.append(own)
    _check_spelling(names, name_pattern, form, "name")
    return Network(schema.title or "", names, states, factors)


def identifier(title: str) -> str:
    """A model's title, where a format wants a name."""
    return "_".join(re.findall(r"[A-Za-z][A-Za-z0-9_]*|(?<=.)[0-9]+", title.lstrip("0123456789 "))) or "model"


def row_texts(values: Floats, separator: str = " ") -> Iterable[str]:
    """Each row of the last axis, at full precision."""
    cells = map(repr, (values.ravel() + 0.0).tolist())
    return map(separator.join, zip(*[cells] * values.shape[-1], strict=True))


def _check_plain(graph: Graph, form: str) -> None:
    schema = graph.schema
    for variable in schema.variables:
        if variable.is_temporal:
            message = f"{form} cannot hold a sequence, and {variable.name} runs along {schema.sequence}"
            raise Error(message, variable.span, f"for a fixed length, write index {schema.sequence} in 1..LENGTH")
        if variable.role == "given":
            message = f"{form} cannot hold a given variable such as {variable.name}"
            raise Error(message, variable.span, "declare it observed, with a table of its own")
    for tables in filter(graph.is_free, graph.table_sets):
        raise Error(f"{form} cannot hold {tables.names[0]}, which is still to be learned", tables.span)


def _check_spelling(texts: Sequence[str], pattern: str, form: str, what: str) -> None:
    for text in texts:
        if not re.fullmatch(pattern, text):
            hint = "rename it" if form == "XMLBIF" else "rename it, or write .xmlbif, which allows more"
            raise Error(f'{form} cannot spell the {what} "{text}"', hint=hint)
    if len(set(texts)) < len(texts):
        raise Error(f'{form} would have the {what} "{Counter(texts).most_common(1)[0][0]}" twice', hint="rename one")


def _group_factors(graph: Graph, group: FactorGroup, form: str) -> Iterator[Factor]:
    tables = graph.table_sets[group.table_set]
    every = [None] * len(tables.shape)
    values = cell_values(graph, tables, group.tables, every)
    if isinstance(tables.family, Formula) and not tables.children:
        logs = cell_logs(graph, tables, group.tables, every)
        if (np.isfinite(logs) & ((values == 0) | np.isinf(values))).any():
            raise Error(f"{form} cannot hold {tables.names[0]}: a cell is outside 1e-323 to 1e308", tables.span)
    for scope, table in zip(group.scopes.tolist(), values.reshape(-1, *tables.shape), strict=True):
        # The chain rule, last child first: P(A, B | C) = P(B | C, A) · P(A | C).
        for _ in range(tables.children - 1):
            sums = table.sum(-1, keepdims=True)
            yield Factor(scope, np.divide(table, sums, out=np.full_like(table, 1 / table.shape[-1]), where=sums > 0))
            scope, table = scope[:-1], sums[..., 0]
        yield Factor(scope, table)

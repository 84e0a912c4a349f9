"""A query on a sequence that names no step reads the conditional table whose text it is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fgdsl.arrays import number_rows
from fgdsl.compiler.instances import expand
from fgdsl.compiler.query_terms import name_of, starred_axes
from fgdsl.compiler.scope import Scope
from fgdsl.errors import Error
from fgdsl.model.graph import Graph
from fgdsl.syntax.tree import Statement, Term


def tables_named(
    statement: Statement, terms: Sequence[Term], scope: Scope, graph: Graph
) -> tuple[tuple[int, int], ...]:
    """(table set, table) pairs."""
    assert statement.head
    names = [name_of(term) for term in statement.head.targets[:1] + tuple(terms)]
    plain = all(name and scope.sequence not in starred_axes(name, scope) for name in names)
    if not plain or statement.mode == "filter" or any(term.value or term.do for term in terms):
        raise _no_length(statement, scope)
    split = len(statement.head.conditions)
    head = replace(statement.head, conditions=tuple(terms[:split]), targets=tuple(terms[split:]))
    found: list[tuple[int, int]] = []
    for part in expand(replace(statement, head=head), scope):
        for group in graph.groups:
            if group.times == part.times and graph.table_sets[group.table_set].children == part.children:
                both = np.vstack([part.scopes, group.scopes])
                places = number_rows(both.T, len(both))[1]
                asked = np.isin(places[len(part.scopes) :], places[: len(part.scopes)])
                found += [(group.table_set, table) for table in group.tables[asked].tolist()]
    if not found:
        raise _no_length(statement, scope)
    return tuple(dict.fromkeys(found))


def _no_length(statement: Statement, scope: Scope) -> Error:
    temporal = [variable for variable in scope.variables.values() if variable.is_temporal]
    name = max(temporal, key=lambda variable: variable.role != "hidden").name
    message = "this query does not say how long the sequence is, and it is not one of the model's conditional tables"
    return scope.source.error(
        statement, message, f"give a list, as in {name} = [?, ?, ?], or number the steps, as in {name}[3]"
    )

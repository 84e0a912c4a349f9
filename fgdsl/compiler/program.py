"""The compiler from end to end: text, to a schema, and with the data's labels to a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fgdsl.compiler.declarations import Declarations
from fgdsl.compiler.families import check_without_labels, table_set
from fgdsl.compiler.faults import Faults, NeedsLabels
from fgdsl.compiler.instances import Part, expand
from fgdsl.compiler.options import with_settings
from fgdsl.compiler.params import declare_params
from fgdsl.compiler.queries import check_query_names, query_of
from fgdsl.compiler.scope import Scope
from fgdsl.compiler.sharing import Tables, share
from fgdsl.compiler.stored import path_of
from fgdsl.compiler.structure import check_structure
from fgdsl.compiler.values import Domain
from fgdsl.errors import Error, Span
from fgdsl.model.families import Formula
from fgdsl.model.graph import FactorGroup, Graph, TableSet
from fgdsl.model.query import Query
from fgdsl.model.schema import Schema
from fgdsl.syntax.parser import parse_model
from fgdsl.syntax.source import Source
from fgdsl.syntax.tree import Call, Module, Statement, is_call, walk


@dataclass(frozen=True, eq=False)
class Program:
    """A model that is checked as far as it can be without its data."""

    text: str
    tree: Module
    schema: Schema  # `from data` alphabets are still open
    scope: Scope
    tables: tuple[Tables, ...]  # for each table set
    groups: tuple[FactorGroup, ...]
    ready: tuple[TableSet | None, ...]  # None where a table set waits for labels
    warnings: tuple[str, ...]

    def build(self, schema: Schema) -> Graph:
        """`schema` is this program's, with the labels of its open alphabets filled in."""
        faults, scope, sets = Faults(), self.scope, list(self.ready)
        with np.errstate(all="ignore"):
            if self.schema.is_open or None in scope.params.values():
                filled = {n: Domain(n, a.labels) for n, a in schema.alphabets.items() if not scope.alphabets[n].labels}
                scope = replace(scope, alphabets=scope.alphabets | filled, params=dict(scope.params), broken=set())
            if None in scope.params.values():
                declare_params(self.tree.statements, scope, faults, wait=False)
            for number, tables in enumerate(self.tables):
                with faults:
                    sets[number] = sets[number] or table_set(tables, scope)
        faults.raise_any()
        params = tuple(param.record for param in scope.params.values() if param)
        built = tuple(tables for tables in sets if tables)
        return Graph(schema, self.groups, built, params, self.warnings + _unused(scope, built))

    def queries(self, graph: Graph) -> tuple[Query, ...]:
        faults, found = Faults(), []
        statements = _statements(self.tree, "query")
        scope = Scope.of(graph.schema, self.scope.source) if statements else self.scope
        for statement in statements:
            with faults:
                found.append(query_of(statement, scope, graph))
        faults.raise_any()
        return tuple(found)

    def statement_of(self, table_set: int) -> Statement:
        """The statement that gives, or would give, the value of this table set. One may own several."""
        return self.tables[table_set].owner.statement


def compile_model(text: str, file: str, folder: Path, overrides: Mapping[str, Any]) -> Program:
    """`folder` is where relative paths start. `overrides` gives constants other values: labels or arrays."""
    tree, faults = parse_model(text, file), Faults()
    scope = Scope(Source(text, file), folder)
    with np.errstate(all="ignore"):
        schema = _schema(tree, scope, overrides, faults)
        declare_params(tree.statements, scope, faults, wait=True)
        parts: list[Part] = []
        for statement in _statements(tree, "factor"):
            with faults:
                parts += expand(statement, scope)
        tables = share(parts, scope, faults)
        groups, warnings = _groups(tables, scope), []
        if not faults.found:  # a factor with a fault would leave its variables looking uncovered
            with faults:
                warnings = check_structure(schema, groups, tables, faults)
        ready = _ready(tables, scope, faults)
        for statement in _statements(tree, "query"):
            with faults:
                check_query_names(statement, scope)
    faults.raise_any()
    schema = replace(schema, inputs=_inputs(tree, scope))
    return Program(text, tree, schema, scope, tuple(tables), groups, ready, tuple(warnings))


def _statements(tree: Module, keyword: str) -> list[Statement]:
    return [statement for statement in tree.statements if statement.keyword == keyword]


def _schema(tree: Module, scope: Scope, overrides: Mapping[str, Any], faults: Faults) -> Schema:
    declared = Declarations(scope, overrides, faults)
    declared.declare(tree.statements)
    if not scope.variables and not scope.broken and not _statements(tree, "factor"):
        hint = "start with lines such as `observed Rain : {no, yes}` and `factor P(Rain)`"
        faults.add(Error("the model has no variables", Span(scope.source.file), hint))
    variables = tuple(scope.variables.values())
    schema = Schema(
        scope.source.file, declared.alphabets, variables, None, scope.sequence, declared.indices, declared.constants
    )
    return with_settings(schema, tree.statements, scope, faults)


def _groups(sets: Sequence[Tables], scope: Scope) -> tuple[FactorGroup, ...]:
    return tuple(
        FactorGroup(
            part.scopes if len(rows) == len(part.scopes) else part.scopes[rows],
            part.times,
            number,
            numbers,
            part.when,
            scope.source.span(part.statement),
        )
        for number, tables in enumerate(sets)
        for part, rows, numbers in tables.uses
    )


def _ready(sets: Sequence[Tables], scope: Scope, faults: Faults) -> tuple[TableSet | None, ...]:
    ready: list[TableSet | None] = [None] * len(sets)
    for number, tables in enumerate(sets):
        with faults:
            try:
                ready[number] = table_set(tables, scope)
            except NeedsLabels:
                check_without_labels(tables.owner.statement, scope)
    return tuple(ready)


def _inputs(tree: Module, scope: Scope) -> tuple[Path, ...]:
    nodes = walk(*tree.statements) if "file" in scope.source.text else ()
    paths = [path_of(node, scope) for node in nodes if isinstance(node, Call) and is_call(node, "file")]
    return tuple(dict.fromkeys([Path(scope.source.file), *paths]))


def _unused(scope: Scope, sets: Sequence[TableSet]) -> tuple[str, ...]:
    used = {name for tables in sets if isinstance(tables.family, Formula) for name in tables.family.params}
    unused = [name for name, param in scope.params.items() if param and param.is_free and name not in used]
    return tuple(f"The param {name} is in no formula, so nothing can be learned about it." for name in unused)

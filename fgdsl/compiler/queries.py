"""Queries: from text to sites and label numbers. They need only the graph."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from fgdsl.compiler.asks import MOST_SITES, Asks
from fgdsl.compiler.dependence import check_given
from fgdsl.compiler.evaluate import holds
from fgdsl.compiler.loops import loop_width
from fgdsl.compiler.options import options_of
from fgdsl.compiler.query_terms import list_of, name_of, resolve, spelled_out, starred_axes
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.sites import batch_context, candidates, kept, spread
from fgdsl.compiler.table_queries import tables_named
from fgdsl.compiler.values import Domain
from fgdsl.errors import check_limit
from fgdsl.model.graph import Graph
from fgdsl.model.limits import check_memory
from fgdsl.model.query import Condition, Query
from fgdsl.syntax.layout import one_line
from fgdsl.syntax.parser import parse_query
from fgdsl.syntax.source import Source
from fgdsl.syntax.tree import Each, Statement, Term


def compile_query(text: str, graph: Graph) -> Query:
    return query_of(parse_query(text), Scope.of(graph.schema, Source(text, "query")), graph)


def query_of(statement: Statement, scope: Scope, graph: Graph) -> Query:
    check_query_names(statement, scope)
    with np.errstate(all="ignore"):
        query = _Question(statement, scope, graph).query()
    check_given(query, graph)
    return query


def check_query_names(statement: Statement, scope: Scope) -> None:
    """What can be checked before the data has supplied any labels."""
    head, error = statement.head, scope.source.error
    assert head
    options_of(statement, (), scope)
    for term in head.targets + head.conditions:
        if name := name_of(term):
            scope.variable(name)
        elif term is not head.targets[0] or len(head.targets) > 1:
            raise error(term, "* stands alone before the bar, for every remaining variable")
    for term in head.targets:
        if term.do:
            raise error(term, "do(...) goes after the bar", "for example: P(Wet | do(Sprinkler = yes))")
        if term.value and statement.mode == "argmax":
            raise error(term, "argmax finds the values, so its targets take none", "move this after the bar")
        if (name := name_of(term)) and scope.variables[name.name].role == "given":
            raise error(term, f"{name.name} is given, so the model has no probability for it")
    if statement.mode == "filter" and not scope.sequence:
        raise error(head, "filter is for models with a sequence", "remove `filter`")


class _Question:
    def __init__(self, statement: Statement, scope: Scope, graph: Graph) -> None:
        assert statement.head
        self.statement, self.head, self.scope, self.graph = statement, statement.head, scope, graph
        self.span = scope.source.span(statement)
        self.everything = name_of(self.head.targets[0]) is None
        self.targets = [] if self.everything else [spelled_out(term, scope) for term in self.head.targets]
        self.conditions = [spelled_out(term, scope) for term in self.head.conditions]
        self.terms = self.targets + self.conditions
        self.lists = {id(term): list_of(term, scope) for term in self.terms}

    def query(self) -> Query:
        statement, scope = self.statement, self.scope
        for term in self.conditions:
            if term.do and not self.graph.is_directed:
                message = "do(...) needs a model of conditional tables only, and this one has potentials"
                raise scope.source.error(term, message, "potentials do not say what causes what")
        text = one_line(scope.source.text[self.head.start : statement.end])
        mode = statement.mode
        query = Query(f"{mode} {text}" if mode else text, (), (), mode == "argmax", mode == "filter", span=self.span)
        if scope.sequence:
            length = self._length()
            if length is None:
                return replace(query, tables=tables_named(statement, self.conditions + self.targets, scope, self.graph))
            check_limit("steps in a query", length * max(self.graph.schema.temporal.sum(), 1), MOST_SITES, self.span)
            self.scope = replace(
                scope, indices={**scope.indices, scope.sequence: Domain(scope.sequence, range(1, length + 1))}
            )
            query = replace(query, length=length)
        return self._with_asks(query)

    def _length(self) -> int | None:
        """That of the lists, else the last numbered step. None if the query names no step."""
        scope, t = self.scope, str(self.scope.sequence)
        lengths = {}
        for term in self.terms:
            name, listed = name_of(term), self.lists[id(term)]
            if name and listed is not None and t in (axes := starred_axes(name, scope)):
                lengths[listed.shape[axes.index(t)] if listed.ndim == len(axes) else len(listed)] = term
        if len(lengths) > 1 or 0 in lengths:
            message = "the lists of a query set its length, so they must be equally long and not empty"
            raise scope.source.error(list(lengths.values())[-1], message, "? stands for an unobserved step")
        temporal = [term for term in self.terms if (name := name_of(term)) and scope.variables[name.name].is_temporal]
        if not temporal and not self.everything and self.graph.is_directed:
            return 1
        return next(iter(lengths)) if lengths else max(map(self._last_step, temporal), default=0) or None

    def _last_step(self, term: Term) -> int:
        scope, name = self.scope, name_of(term)
        assert name
        loops = [index.name for index, _ in term.variable.loops] if isinstance(term.variable, Each) else []
        indices = scope.mentioned(term.variable)
        if scope.sequence in (*indices, *loops, *starred_axes(name, scope)):
            return 0
        last = 0
        for codes, size in candidates(indices, scope, loop_width(scope, term), term):
            found = spread(term.variable, batch_context(scope, codes, size))
            last = max(last, int(np.max(found.sites.steps, initial=0)))
        return max(last, 1)

    def _with_asks(self, query: Query) -> Query:
        scope, context = self.scope, Context(self.scope, rank=1)
        varying = [term for term in self.conditions if scope.mentioned(term)]
        common = (self._resolve(term, context)[0] or [] for term in self.conditions if not scope.mentioned(term))
        asks = Asks(self.graph.schema, scope.source.span(self.head), list(chain(*common)))
        for targets, own in self._instances(varying):
            if self.everything:
                asks.add_remaining(own, query.length or 0, query.argmax)
            else:
                asks.add(targets, own)
        return replace(query, asks=asks.finished(), evidence=asks.evidence)

    def _instances(self, varying: list[Term]) -> Iterable[tuple[list[Condition], list[Condition]]]:
        """The targets, and the conditions that vary, for each value of the free indices."""
        scope, where = self.scope, self.statement.where
        indices, terms = scope.mentioned(*self.terms, where), self.targets + varying
        width = loop_width(scope, *terms)
        sites = width * math.prod(len(scope.indices[index]) for index in indices)
        check_limit("variables in the answers of a query", sites, MOST_SITES, self.span)
        check_memory("the answers of a query", 500 * sites, self.span)
        for codes, size in candidates(indices, scope, width, self.statement):
            if where:
                codes, size = kept(codes, size, holds(where, batch_context(scope, codes, size)))
            context = batch_context(scope, codes, size)
            resolved = [self._resolve(term, context) for term in terms] if size else []
            for at in range(size):
                found = [own for by_instance in resolved if (own := by_instance[at]) is not None]
                if len(found) == len(terms):
                    yield list(chain(*found[: len(self.targets)])), list(chain(*found[len(self.targets) :]))

    def _resolve(self, term: Term, context: Context) -> list[list[Condition] | None]:
        return resolve(term, self.lists[id(term)], context)

"""Expands a `factor` statement over its indices, by broadcasting."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Bools, Ints, number_rows
from fgdsl.compiler.evaluate import holds
from fgdsl.compiler.faults import Faults
from fgdsl.compiler.loops import axis_names, has_star, loop_width
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.sites import Codes, Sites, Spread, batch_context, candidates, kept, sites_of, spread
from fgdsl.compiler.values import Block, Value, label_value
from fgdsl.errors import Error, check_limit
from fgdsl.model.graph import Time
from fgdsl.model.limits import check_memory
from fgdsl.model.variables import Variable
from fgdsl.syntax.tree import Atom, Each, Head, Mark, Name, Node, Operation, Statement, Term, walk

_MOST_GROUPS = 10**5


@dataclass(frozen=True, eq=False)
class When:
    """The steps at which a factor stands: from t = 1, those that pass the conditions."""

    conditions: tuple[Node, ...]
    scope: Scope
    codes: Mapping[str, int]  # the other indices that the conditions mention

    def __call__(self, steps: Ints) -> Bools:
        context = Context(self.scope, {**self._bound(), str(self.scope.sequence): steps.astype(np.float64)}, steps.ndim)
        passed = steps >= 1
        with np.errstate(all="ignore"):
            for condition in self.conditions:
                passed = passed & holds(condition, context.only(passed))
        return passed

    def numbers(self) -> list[float]:
        """The sizes of the numbers in the conditions, which tell how far on they may still change."""
        known, values = {**self.scope.constants, **self._bound()}, list[Value]()
        for node in walk(*self.conditions):
            if isinstance(node, Atom | Name):
                values.append(label_value(node.value) if isinstance(node, Atom) else known.get(node.name))
        arrays = (value.values if isinstance(value, Block) else value for value in values)
        return [float(np.abs(array).max(initial=0)) for array in arrays if isinstance(array, np.ndarray | float)]

    def _bound(self) -> dict[str, Value]:
        return {index: self.scope.indices[index].value(np.int64(code)) for index, code in self.codes.items()}


@dataclass(frozen=True, eq=False)
class Part:
    """Those instances of a statement that are alike in their variables and steps."""

    statement: Statement
    widths: tuple[int, ...]  # the axes that each of `terms_of(statement)` stands for
    variables: tuple[Variable, ...]  # for each axis
    times: tuple[Time | None, ...]
    children: int
    scopes: Ints  # [instance, axis]
    codes: Codes
    when: When | None

    def axis_name(self, row: int, axis: int, scope: Scope) -> str:
        time = self.times[axis]
        return self.variables[axis].instance_name(
            int(self.scopes[row, axis]), time.text(str(scope.sequence)) if time else None
        )


class _Kind(NamedTuple):
    widths: tuple[int, ...]
    steps: tuple[int, ...]  # for each axis
    codes: tuple[int, ...]  # of the indices that stand in conditions on t


def terms_of(statement: Statement) -> tuple[Term, ...]:
    """In the order of the table's axes."""
    assert statement.head
    return statement.head.conditions + statement.head.targets


def expand(statement: Statement, scope: Scope) -> list[Part]:
    return _Expansion(statement, scope).parts()


class _Expansion:
    def __init__(self, statement: Statement, scope: Scope) -> None:
        assert statement.head
        self.statement, self.head, self.scope = statement, statement.head, scope
        _check_head(statement, statement.head, scope)
        self.nodes = [term.variable for term in terms_of(statement)]
        self.single = [node for node in self.nodes if isinstance(node, Name) and not has_star(node)]
        self.indices = [index for index in scope.mentioned(statement) if index != scope.sequence]
        where = statement.where
        tests = where.operands if isinstance(where, Operation) and where.operators[0] == "and" else (where,)
        self.timed = tuple(test for test in tests if test and scope.sequence in scope.mentioned(test))
        self.tests = [test for test in tests if test and test not in self.timed]
        self.timed_indices = [index for index in scope.mentioned(*self.timed) if index != scope.sequence]
        self.sites: list[Sites] = []  # for each term, of any batch
        self.found: dict[_Kind, list[tuple[Ints, Codes]]] = {}

    def parts(self) -> list[Part]:
        if not self.indices and not self.tests and len(self.single) == len(self.nodes):
            return [self._only_instance()]
        span, size = self.scope.source.span(self.statement), 0
        width = loop_width(self.scope, self.head, self.statement.where)
        for codes, count in candidates(self.indices, self.scope, width, self.statement):
            for kind, scopes, chosen in self._batch(codes, count):
                self.found.setdefault(kind, []).append((scopes, chosen))
                size += 32 * len(scopes) * (scopes.shape[1] + len(chosen))
            check_memory("the instances of this statement", size, span)
        if not self.found:
            raise self._no_instance()
        return [
            self._part(
                kind,
                np.concatenate([scopes for scopes, _ in batches]),
                {index: np.concatenate([codes[index] for _, codes in batches]) for index in self.indices},
            )
            for kind, batches in self.found.items()
        ]

    def _only_instance(self) -> Part:
        """Most statements of a long file are of this kind, and need no arrays."""
        context = Context(self.scope)
        self.sites = [sites_of(node, context) for node in self.single]
        if not all(sites.inside for sites in self.sites):
            raise self._no_instance()
        kind = _Kind((1,) * len(self.sites), tuple(int(sites.steps) for sites in self.sites), ())
        return self._part(kind, np.array([[sites.instances for sites in self.sites]]), {})

    def _batch(self, codes: Codes, size: int) -> Iterator[tuple[_Kind, Ints, Codes]]:
        # Subscripts that look nothing up go first, so that `where` need not guard the ends of a chain.
        for node in self.single if self.tests else ():
            if not any(isinstance(part, Name) and part.subscripts for part in walk(*node.subscripts)):
                codes, size = kept(codes, size, sites_of(node, batch_context(self.scope, codes, size)).inside)
        for test in self.tests:
            codes, size = kept(codes, size, holds(test, batch_context(self.scope, codes, size)))
        if not size:
            return
        context = batch_context(self.scope, codes, size)
        spreads = [spread(node, context) for node in self.nodes]
        self.sites = [term.sites for term in spreads]
        inside = np.ones(size, np.bool_)
        for term in spreads:
            inside &= term.inside
        for rows in self._alike(spreads, codes, np.flatnonzero(inside), size):
            kind, scopes = self._gathered(spreads, codes, rows, size)
            yield kind, scopes, {index: places[rows] for index, places in codes.items()}

    def _alike(self, spreads: list[Spread], codes: Codes, rows: Ints, size: int) -> list[Ints]:
        columns = [codes[index] for index in self.timed_indices]
        for term in spreads:
            columns.append(term.present.sum(0))
            columns += list(np.where(term.present, term.sites.steps, 0)) if term.sites.variable.is_temporal else []
        columns = [column[rows] for column in columns if len(column) == size]
        if not columns or not len(rows):
            return [rows] if len(rows) else []
        examples, places = number_rows(columns, len(rows))
        kinds = max(len(examples), len(self.found))
        check_limit("kinds of instance in one statement", kinds, _MOST_GROUPS, self.scope.source.span(self.head))
        return np.split(rows[np.argsort(places, kind="stable")], np.cumsum(np.bincount(places))[:-1])

    def _gathered(self, spreads: list[Spread], codes: Codes, rows: Ints, size: int) -> tuple[_Kind, Ints]:
        widths, steps, columns = [], [], []
        for term in spreads:
            shape = (len(term.present), size)
            widths.append(int(np.broadcast_to(term.present, shape)[:, rows[0]].sum()))
            steps += np.broadcast_to(term.sites.steps, shape)[: widths[-1], rows[0]].tolist()
            columns.append(np.broadcast_to(term.sites.instances, shape)[: widths[-1], rows].T)
        kind = _Kind(tuple(widths), tuple(steps), tuple(int(codes[index][rows[0]]) for index in self.timed_indices))
        return kind, np.ascontiguousarray(np.hstack(columns))

    def _part(self, kind: _Kind, scopes: Ints, codes: Codes) -> Part:
        axes = [sites for sites, width in zip(self.sites, kind.widths, strict=True) for _ in range(width)]
        times = tuple(
            Time(step, not sites.relative) if sites.variable.is_temporal else None
            for sites, step in zip(axes, kind.steps, strict=True)
        )
        targets = sum(kind.widths[len(self.head.conditions) :])
        if not targets:
            hint = "leave those instances out with `where`"
            raise self.scope.source.error(self.head, "in some instance, this factor's loop finds no variable", hint)
        children, variables = 0 if self.head.name else targets, tuple(sites.variable for sites in axes)
        for term in self.head.targets if children else ():
            if (child := self.scope.variables[variable_in(term).name]).role == "given":
                hint = f"a given variable is not modelled: remove this factor, or declare {child.name} `observed`"
                raise self.scope.source.error(term, f"{child.name} is given, so it cannot be a child", hint)
        return Part(self.statement, kind.widths, variables, times, children, scopes, codes, self._when(kind, times))

    def _when(self, kind: _Kind, times: Sequence[Time | None]) -> When | None:
        offsets = [time.offset for time in times if time and not time.absolute]
        t, error = self.scope.sequence, self.scope.source.error
        if self.timed and not offsets:
            raise error(self.timed[0], f"this tests {t}, but no variable of the factor has {t} in its subscript")
        if offsets and max(offsets) < 0:
            hint = f"shift the subscripts so that the latest is {t}"
            raise error(self.head, f"every step of this factor is before {t}", hint)
        if not self.timed and (not offsets or min(offsets) <= 0):
            return None
        return When(self.timed, self.scope, dict(zip(self.timed_indices, kind.codes, strict=True)))

    def _no_instance(self) -> Error:
        scope = self.scope
        for node in self.single:
            if not scope.mentioned(node) and not sites_of(node, Context(scope)).inside:
                return out_of_range(node, scope)
        reasons = "a subscript is out of its range" + " or `where` is false" * bool(self.tests)
        return scope.source.error(self.head, f"this statement has no instance: for every value, {reasons}")


def out_of_range(node: Name, scope: Scope) -> Error:
    axes = axis_names(scope, node.name)
    ranges = [
        f"{a} runs over {scope.indices[a].listed()}" if a in scope.indices else f"{a} counts from 1" for a in axes
    ]
    return scope.source.error(node, f"there is no {scope.source.quote(node)}: it is out of range", "; ".join(ranges))


def variable_in(term: Term) -> Name:
    """For any term but `*`."""
    name = term.variable.body if isinstance(term.variable, Each) else term.variable
    assert isinstance(name, Name)
    return name


def _check_head(statement: Statement, head: Head, scope: Scope) -> None:
    if head.name and statement.alias:
        raise scope.source.error(statement.alias, f"this table already has the name {head.name.name}", "remove `as`")
    terms = terms_of(statement)
    for term in terms:
        if term.do or term.value or isinstance(term.variable, Mark):
            hint = "`do`, `=` and `*` belong in queries; fix some rows with a keyed value"
            raise scope.source.error(term, "a factor lists only variables", hint)
    faults = Faults()
    for term in terms:
        with faults:
            scope.variable(variable_in(term))
    faults.raise_any()

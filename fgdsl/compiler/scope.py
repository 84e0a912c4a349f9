"""The names that a model declares, and the setting in which an expression is evaluated."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fgdsl.compiler.faults import AlreadyReported, NeedsLabels
from fgdsl.compiler.values import Batch, Domain, Value, constant_value
from fgdsl.errors import Error, did_you_mean
from fgdsl.model.graph import Param
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Variable
from fgdsl.syntax.source import Source
from fgdsl.syntax.spelling import quoted
from fgdsl.syntax.tree import Call, Each, Name, Node


class KnownParam(NamedTuple):
    record: Param
    axes: tuple[Domain, ...]
    is_free: bool


@dataclass(eq=False)
class Scope:
    """Alphabets have names of their own, so that `hidden Mood : Mood` is fine. So have tables."""

    source: Source
    folder: Path
    sequence: str | None = None
    constants: dict[str, Value] = field(default_factory=dict)
    indices: dict[str, Domain] = field(default_factory=dict)
    alphabets: dict[str, Domain] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    params: dict[str, KnownParam | None] = field(default_factory=dict)  # None while some wait for the data's labels
    broken: set[str] = field(default_factory=set)  # names whose declarations have faults

    @classmethod
    def of(cls, schema: Schema, source: Source) -> "Scope":
        return cls(
            source,
            Path(),
            schema.sequence,
            {name: constant_value(constant) for name, constant in schema.constants.items()},
            {name: Domain(name, index.values) for name, index in schema.indices.items()},
            {name: Domain(name, alphabet.labels) for name, alphabet in schema.alphabets.items()},
            {variable.name: variable for variable in schema.variables},
        )

    def kind(self, name: str) -> str | None:
        kinds: dict[str, Container[str | None]] = {
            "a variable": self.variables,
            "an index": self.indices,
            "a constant": self.constants,
            "the sequence": (self.sequence,),
            "a param": self.params,
            "an alphabet": self.alphabets,
        }
        return next((kind for kind, names in kinds.items() if name in names), None)

    def closed(self, alphabet: str, node: Node) -> Domain:
        domain = self.alphabets[alphabet]
        if not domain.labels:
            message = f"the labels of {domain.title} come from the data and are not known here"
            raise NeedsLabels(message, self.source.span(node), "declare the labels, as in {a, b, c}")
        return domain

    def variable(self, name: Name) -> Variable:
        if name.name not in self.variables:
            raise self.not_a(
                "a variable", name, self.variables, f"declare it, as in `observed {name.name} : {{no, yes}}`"
            )
        return self.variables[name.name]

    def index(self, name: Name) -> Domain:
        if name.name not in self.indices:
            raise self.not_a("an index", name, self.indices, f"declare it, as in `index {name.name} in 1..10`")
        return self.indices[name.name]

    def not_a(self, wanted: str, name: Name, candidates: Mapping[str, object], advice: str | None = None) -> Error:
        if name.name in self.broken:
            return AlreadyReported(name.name)
        place = Node(name.start, name.start + len(name.name)) if name.subscripts else name
        if kind := self.kind(name.name):
            return self.source.error(place, f"{name.name} is {kind}, but {wanted} is needed here")
        message = f"unknown {wanted.split()[-1]} {name.name}"
        return self.source.error(place, message, did_you_mean(name.name, candidates) or advice)

    def unknown(self, name: Name) -> Error:
        """For a name in an expression."""
        if self.is_label(name.name) and not self.kind(name.name) and name.name not in self.broken:
            return self.source.error(name, f"unknown name {name.name}", f"quote a label here: {quoted(name.name)}")
        known = {**self.constants, **self.indices, **self.variables, **self.params}
        advice = f"declare it, as in `param {name.name}`, `const {name.name} = 1` or `index {name.name} in 1..10`"
        return self.not_a("a value" if name.name in self.alphabets else "a name", name, known, advice)

    def is_label(self, text: str) -> bool:
        return any(domain.place(text) >= 0 for domain in (*self.indices.values(), *self.alphabets.values()))

    def mentioned(self, *nodes: Node | None) -> list[str]:
        """The indices, and the sequence, that stand in these nodes with no `for` to bind them."""
        names = (name.name for name, bound in names_in(*nodes) if name.name not in bound and not name.subscripts)
        return [name for name in dict.fromkeys(names) if name in self.indices or name == self.sequence]


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    scope: Scope
    bound: Mapping[str, Value] = field(default_factory=dict)  # the values of indices
    rank: int = 0  # the batch's number of axes; each `for` adds one in front
    size: int = 1  # at least the batch's number of members
    active: Batch = np.True_  # members left out by a condition hold anything, and raise no error
    rebound: frozenset[str] = frozenset()  # the indices that a `for` has bound
    read: Callable[[Name, "Context"], Value] | None = None  # in a formula: the labels of a variable
    axes: tuple[Domain, ...] | None = None  # of the table that a list or keyed value fills
    optional_axes: int = 1  # keys may leave out labels on this many last axes
    free: bool = False  # whether `?` is allowed

    def error(self, node: Node, message: str, hint: str | None = None) -> Error:
        return self.scope.source.error(node, message, hint)

    def quote(self, node: Node) -> str:
        return self.scope.source.quote(node)

    def only(self, condition: Batch) -> "Context":
        return replace(self, active=self.active & condition)

    def any(self, condition: Batch) -> bool:
        return bool(condition.any() and (condition & self.active).any())


def names_in(
    *nodes: Node | None, skip: Callable[[Name, frozenset[str]], bool] | None = None
) -> Iterator[tuple[Name, frozenset[str]]]:
    """Each name whose value is used, with the indices that `for` has bound around it."""
    waiting = [(node, frozenset[str]()) for node in reversed(nodes) if node]
    while waiting:
        node, bound = waiting.pop()
        if isinstance(node, Name):
            if skip and skip(node, bound):
                continue
            yield node, bound
        elif isinstance(node, Each):
            bound = bound | {index.name for index, _ in node.loops}
        elif isinstance(node, Call) and node.function.name == "len" and is_bare(node.arguments[0]):
            continue
        waiting += [(part, bound) for part in reversed(node.parts())]


def is_bare(node: Node | None) -> bool:
    return isinstance(node, Name) and not node.subscripts

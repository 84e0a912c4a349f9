"""The syntax tree. `text[node.start : node.end]` is a node's source; equality ignores where nodes stand."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Node:
    start: int = field(compare=False)
    end: int = field(compare=False)

    def parts(self) -> tuple["Node", ...]:
        """The nodes directly inside this one."""
        return ()


@dataclass(frozen=True, slots=True)
class Atom(Node):
    """A number, or quoted text."""

    value: int | float | str


@dataclass(frozen=True, slots=True)
class Mark(Node):
    sign: Literal["?", "*", "_", "from data"]


@dataclass(frozen=True, slots=True)
class Name(Node):
    name: str
    subscripts: tuple[Node, ...] = ()

    def parts(self) -> tuple[Node, ...]:
        return self.subscripts


@dataclass(frozen=True, slots=True)
class Numbers(Node):
    """A list of nothing but numbers."""

    values: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Items(Node):
    items: tuple[Node, ...]

    def parts(self) -> tuple[Node, ...]:
        return self.items


@dataclass(frozen=True, slots=True)
class Braces(Node):
    """`{a, b: x, c: y}` has the entries ((a, b), x) and ((c,), y). A set such as `{a, b}` has only `labels`."""

    entries: tuple[tuple[tuple[Atom | Mark, ...], Node], ...]
    labels: tuple[Atom | Mark, ...]  # those after the last entry

    def parts(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.entries)


@dataclass(frozen=True, slots=True)
class Operation(Node):
    """One operand after its operator, or a run of operands with operators of equal rank between them."""

    operators: tuple[str, ...]
    operands: tuple[Node, ...]

    def parts(self) -> tuple[Node, ...]:
        return self.operands


@dataclass(frozen=True, slots=True)
class Option(Node):
    key: Name
    value: Node

    def parts(self) -> tuple[Node, ...]:
        return (self.value,)


@dataclass(frozen=True, slots=True)
class Call(Node):
    function: Name
    arguments: tuple[Node, ...]

    def parts(self) -> tuple[Node, ...]:
        return self.arguments


@dataclass(frozen=True, slots=True)
class Each(Node):
    """`body for i where ...`, with one (index, condition) for each `for`."""

    body: Node
    loops: tuple[tuple[Name, Node | None], ...]

    def parts(self) -> tuple[Node, ...]:
        return (self.body, *(part for loop in self.loops for part in loop if part))


@dataclass(frozen=True, slots=True)
class Term(Node):
    """What stands between two commas of a head: `X[i]`, `X[i] for i`, or in a query also `X = 1` and `*`."""

    variable: Name | Mark | Each
    value: Node | None = None
    do: bool = False

    def parts(self) -> tuple[Node, ...]:
        return (self.variable, self.value) if self.value else (self.variable,)


@dataclass(frozen=True, slots=True)
class Head(Node):
    """`P(targets | conditions)`, which has no name, or `name(targets)`."""

    name: Name | None
    targets: tuple[Term, ...]
    conditions: tuple[Term, ...] = ()

    def parts(self) -> tuple[Node, ...]:
        return (*self.targets, *self.conditions, *(self.name.subscripts if self.name else ()))


@dataclass(frozen=True, slots=True)
class Inline(Node):
    """Rows of data between braces. `text` begins on the line after the opening one."""

    text: str


@dataclass(frozen=True, slots=True)
class Clause(Node):
    """Where `as ...`, `= ...`, `where ...` or `with ...` stands, keyword included."""

    keyword: str


@dataclass(frozen=True, slots=True)
class Statement(Node):
    """Each keyword uses some of the fields:

    model     value (the title)
    const     names, value
    alphabet  names, value (the labels); likewise index, observed, hidden and given
    sequence  names
    param     names, value
    factor    head, alias, value, where
    data      value (an Atom with the path, Inline, or None); likewise test
    query     mode, head, where

    A range `a..b` is an Operation.
    """

    keyword: str
    names: tuple[Name, ...] = ()
    head: Head | None = None
    alias: Name | None = None
    value: Node | None = None
    where: Node | None = None
    options: tuple[Option, ...] = ()
    mode: str | None = None  # argmax or filter
    clauses: tuple[Clause, ...] = field(default=(), compare=False)

    def clause(self, keyword: str) -> Clause | None:
        return next((clause for clause in self.clauses if clause.keyword == keyword), None)

    def parts(self) -> tuple[Node, ...]:
        subscripts = self.alias.subscripts if self.alias else ()
        found = (*self.names, self.head, *subscripts, self.value, self.where, *self.options)
        return tuple(part for part in found if part)


@dataclass(frozen=True, slots=True)
class Module:
    statements: tuple[Statement, ...]


def walk(*roots: Node | None) -> Iterator[Node]:
    """These nodes and all inside them, in reading order."""
    waiting = [root for root in reversed(roots) if root]
    while waiting:
        found = waiting.pop()
        yield found
        waiting += found.parts()[::-1]


def is_mark(found: Node | None, sign: str) -> bool:
    return isinstance(found, Mark) and found.sign == sign


def is_call(found: Node | None, function: str) -> bool:
    return isinstance(found, Call) and found.function.name == function

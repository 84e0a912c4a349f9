"""Checks the variables and tables that a reader finds, and makes a Graph of them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.errors import Error, Span, amount, did_you_mean
from fgdsl.formats.source import Source, shortened
from fgdsl.model import limits
from fgdsl.model.archive import ROW_TOLERANCE
from fgdsl.model.families import Plain
from fgdsl.model.graph import FactorGroup, Graph, TableSet
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Alphabet, Label, Variable

AGRUM_WARNING = "aGrUM wrote this file, so its tables are read in aGrUM's own order of cells, not the format's"

_MOST_AXES = 60  # NumPy allows 64, and inference adds some
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|(-?[0-9]+(?:\.[0-9]*[1-9])?e-[0-9]+|-?[0-9]+\.[0-9]*[1-9])")


@dataclass(frozen=True)
class Node:
    name: str
    number: int
    states: Sequence[str] | range
    at: int

    @cached_property
    def codes(self) -> dict[str, int]:
        return {str(state): code for code, state in enumerate(self.states)}


def label_of(state: str) -> Label:
    """A state is a number only if that number is written back the same: `1` and `0.5`, but not `01` or `1.0`."""
    found = _NUMBER.fullmatch(state)
    if not found:
        return state
    number = float(state) if found[1] else int(state)
    return number if str(number) == state else state


def shape_of(scope: Sequence[Node]) -> tuple[int, ...]:
    return tuple(len(node.states) for node in scope)


def from_agrum_order(values: Floats, shape: Sequence[int]) -> Floats:
    """In XDSL and UAI files aGrUM varies the parents the other way round from those formats' own tools."""
    axes = [*range(len(shape) - 2, -1, -1), len(shape) - 1]
    return values.reshape([shape[axis] for axis in axes]).transpose(axes).copy()


def row_text(parents: Sequence[Node], row: int) -> str:
    codes = map(int, np.unravel_index(row, shape_of(parents)))
    return ", ".join(f"{node.name} = {node.states[code]}" for node, code in zip(parents, codes, strict=True))


def conditional_name(scope: Sequence[Node], children: int = 1) -> str:
    names = [node.name for node in scope]
    return f"P({' | '.join(', '.join(part) for part in (names[-children:], names[:-children]) if part)})"


class Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.title: str | None = None
        self._nodes: dict[str, Node] = {}
        self._parents: dict[str, list[str]] = {}
        self._tables: list[TableSet] = []
        self._groups: list[FactorGroup] = []
        self._cells = 0
        self._span = Span(source.file)

    def unsupported(self, name: str, kind: str, at: int) -> Error:
        return self.source.error(
            f"{name} is {kind}, which fgdsl cannot represent", at, "it reads discrete chance nodes"
        )

    def add_variable(self, name: str, states: Sequence[str] | range, at: int) -> Node:
        name = unicodedata.normalize("NFC", name)
        if not name:
            raise self.source.error("a variable has no name", at)
        if name in self._nodes:
            raise self.source.error(f"{name} is declared twice", at)
        if not states:
            raise self.source.error(f"{name} has no states", at)
        if len(states) > limits.LABELS:
            message = f"states of {name}: {amount(len(states))} is over the limit of {amount(limits.LABELS)}"
            raise self.source.error(message, at)
        if not isinstance(states, range) and not all(states):
            raise self.source.error(f"a state of {name} has no name", at)
        if not isinstance(states, range) and len(set(states)) < len(states):
            raise self.source.error(f'{name} has the state "{Counter(states).most_common(1)[0][0]}" twice', at)
        self._nodes[name] = Node(name, len(self._nodes), states, at)
        return self._nodes[name]

    def is_declared(self, name: str) -> bool:
        return unicodedata.normalize("NFC", name) in self._nodes

    def scope(self, names: Sequence[str], at: int) -> list[Node]:
        """The variables of a table, once it is known to be within the limits."""
        names = [unicodedata.normalize("NFC", name) for name in names]
        for name in names:
            if not self.is_declared(name):
                hint = did_you_mean(name, self._nodes)
                raise self.source.error(f"a table uses {shortened(name)}, which is not declared", at, hint)
        if len(set(names)) < len(names):
            raise self.source.error(f"{Counter(names).most_common(1)[0][0]} is twice in one table", at)
        if len(names) > _MOST_AXES:
            raise self.source.error(f"variables of one table: {len(names)} is over the limit of {_MOST_AXES}", at)
        scope = [self._nodes[name] for name in names]
        self._cells += math.prod(shape_of(scope))
        try:
            limits.check_dense("the tables", self._cells)
        except Error as fault:
            raise self.source.error(fault.diagnostics[0].message, at) from None
        return scope

    def check_count(self, what: str, found: int, needed: int, at: int) -> None:
        if found != needed:
            raise self.source.error(f"{what} needs {amount(needed)} numbers, but has {amount(found)}", at)

    def add_conditional(self, scope: Sequence[Node], values: Floats, at: int, children: int = 1) -> None:
        """`scope` is the parents, then the children; the last varies fastest in `values`."""
        name, parents = conditional_name(scope, children), scope[:-children]
        self.check_count(name, values.size, math.prod(shape_of(scope)), at)
        for child in scope[-children:]:
            if child.name in self._parents:
                raise self.source.error(f"{child.name} has two tables", at)
            self._parents[child.name] = [parent.name for parent in parents]
        rows = values.reshape(math.prod(shape_of(parents)), -1)
        with np.errstate(over="ignore"):
            sums = rows.sum(1, keepdims=True)
        off = abs(sums - 1)
        worst = int(off.argmax())
        if off[worst, 0] > ROW_TOLERANCE:
            which = f"the row of {name} for {row_text(parents, worst)}" if parents else name
            shown = shortened(", ".join(f"{cell:g}" for cell in rows[worst, :30]))
            raise self.source.error(f"{which} sums to {sums[worst, 0]:.6g}, not 1: [{shown}]", at)
        self._add(name, scope, children, np.where(off > 1e-13, rows / sums, rows) if off[worst, 0] > 1e-13 else rows)

    def add_potential(self, name: str, scope: Sequence[Node], values: Floats) -> None:
        self._add(name, scope, 0, values)

    def graph(self, warnings: tuple[str, ...] = ()) -> Graph:
        if not self._nodes:
            raise self.source.error("the file declares no variables", 0)
        if all(tables.children for tables in self._tables):
            self._check_directed()
        alphabets, variables = {}, []
        for node in self._nodes.values():
            key = f"labels of {node.name}"
            labels = node.states if isinstance(node.states, range) else tuple(map(label_of, node.states))
            alphabets[key] = Alphabet(key, labels, span=self._span)
            variables.append(Variable(node.name, "observed", key, node.number, span=self._span))
        schema = Schema(self.source.file, alphabets, tuple(variables), self.title, inputs=(Path(self.source.file),))
        return Graph(schema, tuple(self._groups), tuple(self._tables), warnings=warnings)

    def _add(self, name: str, scope: Sequence[Node], children: int, values: Floats) -> None:
        shape, scopes = shape_of(scope), np.array([[node.number for node in scope]])
        times, tables = (None,) * len(scope), np.zeros(1, np.int64)
        self._groups.append(FactorGroup(scopes, times, len(self._tables), tables, span=self._span))
        self._tables.append(TableSet((name,), shape, children, Plain(values.reshape(1, *shape)), self._span))

    def _check_directed(self) -> None:
        for node in self._nodes.values():
            if node.name not in self._parents:
                raise self.source.error(f"{node.name} has no table", node.at)
        try:
            TopologicalSorter(self._parents).prepare()
        except CycleError as fault:
            cycle = fault.args[1]
            raise self.source.error(f"the tables form a cycle: {' → '.join(cycle)}", self._nodes[cycle[0]].at) from None

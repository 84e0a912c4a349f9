"""Same name, same table: finds which factors share a table, and which statement owns it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Ints, number_rows, starts_of
from fgdsl.compiler.evaluate import evaluate
from fgdsl.compiler.faults import Faults, listing
from fgdsl.compiler.instances import Part
from fgdsl.compiler.names import INTERNED, HeadNames, WrittenNames
from fgdsl.compiler.operators import number
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.sites import batch_context
from fgdsl.compiler.values import Batch, Labels, as_label, label_value
from fgdsl.model.variables import Label
from fgdsl.syntax.tree import Name, Node, Statement


class Use(NamedTuple):
    """Instances of one part that use tables of one set."""

    part: Part
    rows: Ints
    tables: Ints


@dataclass(frozen=True, eq=False)
class Tables:
    """A table set before it has values."""

    names: Sequence[str]
    owner: Part
    rows: Ints  # [table] -> the instance of the owner that first uses it
    uses: list[Use] = field(default_factory=list)


def written_name(statement: Statement) -> Name | None:
    assert statement.head
    return statement.head.name or statement.alias


def share(parts: Sequence[Part], scope: Scope, faults: Faults) -> list[Tables]:
    """The table sets, in an order that does not depend on the order of the statements."""
    found: list[Tables] = []
    keys, by_base = _Keys(scope), dict[Hashable, list[tuple[Part, Ints]]]()
    for part in sorted(parts, key=lambda part: (not _is_defining(part), _place(part, scope))):
        with faults:
            if name := written_name(part.statement):
                subscripts = keys.of(name, part)
                by_base.setdefault((name.name, len(name.subscripts)), []).append((part, subscripts))
            elif any(part.times):
                by_base.setdefault((part.times, part.children), []).append((part, part.scopes))
            else:
                rows = np.arange(len(part.scopes))
                found.append(Tables(HeadNames(part, rows, scope), part, rows, [Use(part, rows, rows)]))
    for keyed in by_base.values():
        found += _of_one_base(keyed, keys.labels, scope, faults)
    return sorted(found, key=lambda tables: _place(tables.owner, scope))


def _is_defining(part: Part) -> bool:
    return bool(part.statement.value or part.statement.options)


def _place(part: Part, scope: Scope) -> tuple[object, ...]:
    """Conditional tables by their children, then potentials by their variables."""
    times = [(not time.absolute, time.offset) if time else (False, 0) for time in part.times]
    sites, name = list(zip(part.scopes[0].tolist(), times, strict=True)), written_name(part.statement)
    text = scope.source.quote(part.statement, 200)
    return not part.children, sites[-part.children :], sites, name.name if name else "", text


def _of_one_base(keyed: list[tuple[Part, Ints]], labels: list[Label], scope: Scope, faults: Faults) -> list[Tables]:
    """Each table belongs to the first part that uses it."""
    keys = np.concatenate([part_keys for _, part_keys in keyed])
    starts = starts_of([len(part_keys) for _, part_keys in keyed])
    examples, places = number_rows(keys.T, len(keys))
    np.minimum.at(examples, places, np.arange(len(keys)))
    firsts = examples[places]
    is_first = firsts == np.arange(len(keys))
    before = starts_of(is_first.astype(np.int64))
    owners = np.searchsorted(starts, firsts, side="right") - 1
    numbers = before[firsts] - before[starts[owners]]
    sets: dict[int, Tables] = {}
    for place, (part, part_keys) in enumerate(keyed):
        own = slice(starts[place], starts[place + 1])
        if len(rows := np.flatnonzero(is_first[own])):
            name = written_name(part.statement)
            names = WrittenNames(name.name, part_keys[rows], labels) if name else HeadNames(part, rows, scope)
            sets[place] = Tables(names, part, rows)
        order = np.argsort(owners[own], kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(owners[own][order])) + 1) if len(order) > 1 else [order]:
            with faults:
                _add_use(sets[int(owners[own][rows[0]])], Use(part, rows, numbers[own][rows]), scope)
    return list(sets.values())


def _add_use(tables: Tables, use: Use, scope: Scope) -> None:
    owner, part, source = tables.owner, use.part, scope.source
    if part is not owner:
        name, head = tables.names[use.tables[0]], part.statement.head or part.statement
        if part.statement is not owner.statement and _is_defining(part):
            earlier, later = sorted((owner.statement, part.statement), key=lambda statement: statement.start)
            message = f"the table {name} already has its value or options, on line {source.line_of(earlier.start)}"
            hint = "same name, same table: give them once, or give this table another name"
            raise source.error(later, message, hint + " with `as`" * bool(part.children))
        if difference := _difference(owner, part, scope):
            message = f"this factor shares the table {name} with line {source.line_of(owner.statement.start)}"
            hint = "factors that share a table have the same alphabets; give this table another name or a subscript"
            raise source.error(head, f"{message}, but {difference}", hint)
    tables.uses.append(use)


def _difference(owner: Part, part: Part, scope: Scope) -> str | None:
    if len(owner.variables) != len(part.variables):
        return f"it has {len(part.variables)} variables here and {len(owner.variables)} there"
    if owner.children != part.children:
        return f"it has {part.children or 'no'} children here and {owner.children or 'none'} there"
    pairs = {(a.alphabet, b.alphabet): (a.name, b.name) for a, b in zip(owner.variables, part.variables, strict=True)}
    for (first, second), names in pairs.items():
        if not scope.alphabets[first].same_labels(scope.alphabets[second]):
            return f"{listing(names, 2).replace(', ', ' and ')} have different alphabets"
    return None


class _Keys:
    """Turns the subscripts of tables' names into whole numbers."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.labels: list[Label] = []
        self.places: dict[Label, int] = {}

    def of(self, name: Name, part: Part) -> Ints:
        keys = np.empty((len(part.scopes), len(name.subscripts)), np.int64)
        if name.subscripts:
            context = batch_context(self.scope, part.codes, len(keys))
            for column, node in enumerate(name.subscripts):
                keys[:, column] = self._column(node, context)
        return keys

    def _column(self, node: Node, context: Context) -> Batch:
        value = label_value(node.name) if isinstance(node, Name) and self._is_label(node) else evaluate(node, context)
        if isinstance(value, Labels):
            return np.array([self._key(label) for label in value.domain.labels])[value.codes]
        numbers = number(value, node, context)
        if ((np.abs(numbers) < INTERNED) & (numbers == np.floor(numbers))).all():
            return numbers
        distinct, places = np.unique(numbers, return_inverse=True)
        return np.array([self._key(as_label(label)) for label in distinct.tolist()])[places]

    def _is_label(self, node: Name) -> bool:
        scope = self.scope
        if node.subscripts or node.name in scope.indices or node.name == scope.sequence:
            return False
        if node.name in scope.constants:
            return any(domain.place(node.name) >= 0 for domain in scope.indices.values())
        return scope.is_label(node.name)

    def _key(self, label: Label) -> int:
        if isinstance(label, int) and abs(label) < INTERNED:
            return label
        if label not in self.places:
            self.places[label] = INTERNED + len(self.labels)
            self.labels.append(label)
        return self.places[label]

"""The checks of a model's shape, on a sequence long enough to show every fault."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from fgdsl.arrays import Ints, number_rows
from fgdsl.compiler.coverage import uncovered
from fgdsl.compiler.faults import Faults, listing
from fgdsl.compiler.instances import When
from fgdsl.compiler.sharing import Tables
from fgdsl.compiler.unrolled import Factors, Nodes, unroll
from fgdsl.errors import Error
from fgdsl.model.graph import FactorGroup
from fgdsl.model.limits import check_memory
from fgdsl.model.schema import Schema

_SMALL = 50_000  # edges that are quicker to search in Python than SciPy is to import
_TESTED_NODES = 2 * 10**6  # how far conditions on t are followed
_MOST_WARNINGS = 10


def check_structure(schema: Schema, groups: Sequence[FactorGroup], sets: Sequence[Tables], faults: Faults) -> list[str]:
    """Returns the warnings."""
    structure = _Structure(schema, groups, sets)
    for check in (structure.check_repeats, structure.check_children):
        with faults:
            check()
    if not faults.found:
        for check in (structure.check_duplicates, structure.check_cycles, structure.check_steps):
            with faults:
                check()
    for error in uncovered(structure.nodes, structure.factors, structure.length):
        faults.add(error)
    return structure.warnings()


class _Structure:
    def __init__(self, schema: Schema, groups: Sequence[FactorGroup], sets: Sequence[Tables]) -> None:
        self.schema, self.groups, self.sets = schema, groups, sets
        self.reach = max((abs(time.offset) for group in groups for time in group.times if time), default=0)
        self.length = self._horizon() if schema.sequence else 0
        # Potentials run on past the end: a sequence too short for a variable's only potential is no fault.
        self.nodes = Nodes(schema, self.length + 2 * self.reach)
        farthest = next((g.span for g in groups for time in g.times if time and abs(time.offset) == self.reach), None)
        check_memory("checking the model's shape", 64 * self.nodes.count, farthest)
        children = [sets[group.table_set].owner.children for group in groups]
        self.factors = unroll(groups, children, self.nodes, [self.length if n else self.nodes.length for n in children])
        self.conditionals = [factors for factors in self.factors if factors.children]
        self.child_nodes = np.concatenate([np.zeros(0, np.int64), *(f.child_nodes.ravel() for f in self.conditionals)])

    def check_repeats(self) -> None:
        for factors in self.factors:
            ordered = np.sort(factors.nodes, axis=1)
            if (twice := ordered[:, 1:] == ordered[:, :-1]).any():
                row, axis = np.argwhere(twice)[0]
                group = self.groups[factors.groups[row]]
                hint = "leave such instances out with `where`" if self._is_repeated(group) else None
                raise Error(f"{self.nodes.name(ordered[row, axis])} stands twice in one factor", group.span, hint)

    def check_children(self) -> None:
        twice = np.flatnonzero(np.bincount(self.child_nodes, minlength=1) > 1)
        for node in twice[:1]:
            owners = sorted(self._parents_of(node), key=lambda pair: self._line(pair[0]))
            if len(owners) > 1:  # else it is twice in one factor, which has its own message
                (first, first_name), (second, second_name) = owners[:2]
                names = f"{first_name}, on line {self._line(first)}, and {second_name}"
                hint = "give it one table with all its parents, or separate the instances with `where`"
                message = f"{self.nodes.name(node)} is the child of two conditional tables: {names}"
                raise Error(message, second.span, hint)

    def check_duplicates(self) -> None:
        table_sets = np.array([group.table_set for group in self.groups])
        for factors in self.factors:
            if factors.children:
                continue
            columns = [*factors.nodes.T, table_sets[factors.groups], factors.tables]
            examples, places = number_rows(columns, len(factors.nodes))
            if len(examples) < len(places):
                rows = np.flatnonzero(places == np.argmax(np.bincount(places) > 1))
                group, name = max(
                    (self._factor(factors, row) for row in rows[:2]), key=lambda pair: self._line(pair[0])
                )
                variables = listing(map(self.nodes.name, factors.nodes[rows[0]]), factors.nodes.shape[1])
                hint = "remove the repeat, or give each its own table with a subscript in the name"
                raise Error(f"the table {name} stands twice on {variables}", group.span, hint)

    def check_cycles(self) -> None:
        edges = [_edges(factors) for factors in self.conditionals]
        parents, children = np.hstack([np.zeros((2, 0), np.int64), *edges])
        if cycle := _cycle(parents, children, self.nodes.count):
            path = listing(map(self.nodes.name, cycle), len(cycle)).replace(", ", " → ")
            group = max((self._parents_of(node)[0][0] for node in cycle[:20]), key=self._line)
            hint = "drop one of these arrows; for influence that runs both ways, use potentials such as f(A, B)"
            raise Error(f"the conditional tables form a cycle: {path}", group.span, hint)

    def check_steps(self) -> None:
        """An unused sequence would make each case of the data a sequence of nothing."""
        if self.schema.sequence and not self.schema.temporal.any():
            t = self.schema.sequence
            first = self.schema.variables[0]
            raise Error(f"no variable has the sequence {t}", first.span, f"give one a subscript: {first.name}[{t}]")

    def warnings(self) -> list[str]:
        is_child = np.zeros(self.nodes.count, np.bool_)
        is_child[self.child_nodes] = True
        found = []
        for factors in (factors for factors in self.factors if self.conditionals and not factors.children):
            touching = np.flatnonzero(is_child[factors.nodes].any(1))
            _, firsts = np.unique(factors.groups[touching], return_index=True)
            for row in touching[firsts[:_MOST_WARNINGS]]:
                node = next(node for node in factors.nodes[row] if is_child[node])
                potential, table = self._factor(factors, row)[1], self._parents_of(node)[0][1]
                found.append(
                    f"The potential {potential} is on {self.nodes.name(node)}, the child of {table}, "
                    "so that table is no longer the conditional probability that its name says."
                )
        return list(dict.fromkeys(found))[:_MOST_WARNINGS]

    def _horizon(self) -> int:
        """Past every numbered step and lag, and within reason past the numbers in conditions on t."""
        tests = [group.when for group in self.groups if isinstance(group.when, When) and group.when.conditions]
        largest = max((number for when in tests for number in when.numbers()), default=0)
        tested = min(64 + 4 * largest, _TESTED_NODES / max(self.schema.temporal.sum(), 1)) if tests else 0
        return 3 * self.reach + 3 + int(tested)

    def _parents_of(self, node: int) -> list[tuple[FactorGroup, str]]:
        """A few of the conditional factors that have this child."""
        rows = [(f, row) for f in self.conditionals for row in np.flatnonzero((f.child_nodes == node).any(1))[:2]]
        return [self._factor(factors, row) for factors, row in rows]

    def _factor(self, factors: Factors, row: int) -> tuple[FactorGroup, str]:
        group = self.groups[factors.groups[row]]
        return group, self.sets[group.table_set].names[factors.tables[row]]

    def _is_repeated(self, group: FactorGroup) -> bool:
        return len(group.scopes) > 1 or any(time and not time.absolute for time in group.times)

    def _line(self, group: FactorGroup) -> int:
        return group.span.line if group.span else 0


def _edges(factors: Factors) -> Ints:
    """[2, edge]: from each parent to each child."""
    parents, children = factors.nodes[:, : -factors.children, None], factors.child_nodes[:, None, :]
    check_memory("checking the model's shape", 64 * parents.size * factors.children)
    return np.array([ends.ravel() for ends in np.broadcast_arrays(parents, children)])


def _cycle(parents: Ints, children: Ints, count: int) -> list[int]:
    if (parents < children).all() or (parents > children).all():
        return []
    if len(parents) > _SMALL:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        arrows = coo_array((np.ones(len(parents), np.bool_), (parents, children)), (count, count))
        pieces = connected_components(arrows, connection="strong")[1]
        inner = pieces[parents] == pieces[children]
        children, firsts = np.unique(children[inner], return_index=True)
        parents = parents[inner][firsts]
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for parent, child in zip(parents.tolist(), children.tolist(), strict=True):
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle: list[int] = error.args[1][:-1]
        start = cycle.index(min(cycle))
        return cycle[start:] + cycle[: start + 1]
    return []

"""A graph's shape at one length of the sequence, as arrays of numbered nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.errors import check_limit
from fgdsl.model import limits
from fgdsl.model.graph import FactorGroup
from fgdsl.model.schema import Schema


class Factors(NamedTuple):
    """Factors with the same number of variables and of children."""

    nodes: Ints  # [factor, axis]
    children: int
    groups: Ints  # [factor] -> its group
    tables: Ints  # [factor] -> table of the group's set

    @property
    def child_nodes(self) -> Ints:
        return self.nodes[:, -self.children :]


@dataclass(frozen=True, eq=False)
class Nodes:
    """Instances keep their numbers. After them come the temporal instances at step 1, then at step 2, and so on."""

    schema: Schema
    length: int

    @property
    def count(self) -> int:
        return len(self.schema.owners) + self.length * len(self._temporal)

    def at(self, instances: Ints, steps: Ints) -> Ints:
        if not len(self._temporal):
            return instances
        later = len(self.schema.owners) + (steps - 1) * len(self._temporal) + np.searchsorted(self._temporal, instances)
        return np.where(steps > 0, later, instances)

    @cached_property
    def instances(self) -> Ints:
        return np.concatenate([np.arange(len(self.schema.owners)), np.tile(self._temporal, self.length)])

    @cached_property
    def steps(self) -> Ints:
        """0 for a node without the sequence, and -1 for the unused node of a temporal instance."""
        later = np.repeat(np.arange(1, self.length + 1), len(self._temporal))
        return np.concatenate([-self.schema.temporal.astype(np.int64), later])

    def name(self, node: int) -> str:
        instance = int(self.instances[node])
        return self.schema.variable_of(instance).instance_name(instance, int(self.steps[node]))

    @cached_property
    def _temporal(self) -> Ints:
        return np.flatnonzero(self.schema.temporal)


def unroll(
    groups: Sequence[FactorGroup], children: Sequence[int], nodes: Nodes, lengths: Sequence[int]
) -> list[Factors]:
    """`children` and `lengths` have an entry for each group."""
    alike: dict[tuple[int, int], list[tuple[int, Ints, Ints]]] = {}
    for number, (group, count, length) in enumerate(zip(groups, children, lengths, strict=True)):
        scopes, tables = _at_each_step(group, nodes, length) if any(group.times) else (group.scopes, group.tables)
        alike.setdefault((scopes.shape[1], count), []).append((number, scopes, tables))
    found = []
    for (_, count), members in alike.items():
        numbers, all_scopes, all_tables = zip(*members, strict=True)
        owners = np.repeat(numbers, [len(scopes) for scopes in all_scopes])
        found.append(Factors(np.concatenate(all_scopes), count, owners, np.concatenate(all_tables)))
    return found


def _at_each_step(group: FactorGroup, nodes: Nodes, length: int) -> tuple[Ints, Ints]:
    offsets = np.array([time.offset if time else 0 for time in group.times])
    relative = np.array([bool(time and not time.absolute) for time in group.times])
    steps = np.zeros(1, np.int64)
    if relative.any():
        check_limit("factors along the sequence", length * len(group.scopes), limits.INSTANCES, group.span)
        limits.check_memory("the factors along the sequence", 64 * length * group.scopes.size, group.span)
        steps = np.arange(1 - offsets[relative].min(), length - offsets[relative].max() + 1)
        steps = steps[group.when(steps)] if group.when else steps
    if offsets[~relative].max(initial=0) > length:
        steps = steps[:0]
    positions = (offsets + relative * steps[:, None])[:, None, :]
    return nodes.at(group.scopes, positions).reshape(-1, len(offsets)), np.tile(group.tables, len(steps))

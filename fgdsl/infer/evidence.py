"""What is known of a network's variables, case by case."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, code_type, runs, starts_of
from fgdsl.infer.network import Schedule
from fgdsl.model.dataset import MISSING

NEVER_SEEN = -1
Rows = Ints | slice


@dataclass(frozen=True, eq=False)
class Block:
    codes: Ints  # [column, case], or [column, step] if temporal
    temporal: bool = False


@dataclass(frozen=True, eq=False)
class Evidence:
    """Columns stay in the blocks they were read into, so that nothing is copied or widened."""

    blocks: tuple[Block, ...]
    block: Ints  # [variable] -> its block, or NEVER_SEEN
    column: Ints  # [variable] -> its column there
    weights: Floats  # [case]
    starts: Ints | None = None  # [case + 1] -> step

    @classmethod
    def of(cls, variable_count: int, variables: Ints, codes: Ints, weights: Floats) -> "Evidence":
        return cls.empty(variable_count, weights).with_block(variables, Block(codes))

    @classmethod
    def empty(cls, variable_count: int, weights: Floats, starts: Ints | None = None) -> "Evidence":
        return cls((), np.full(variable_count, NEVER_SEEN), np.zeros(variable_count, np.int64), weights, starts)

    @property
    def cases(self) -> int:
        return len(self.weights)

    @property
    def steps(self) -> int:
        return self.cases if self.starts is None else int(self.starts[-1])

    @cached_property
    def lengths(self) -> Ints:
        return np.ones(self.cases, np.int64) if self.starts is None else np.diff(self.starts)

    @cached_property
    def case_of_step(self) -> Ints:
        return np.repeat(np.arange(self.cases, dtype=code_type(self.cases)), self.lengths)

    @cached_property
    def positions(self) -> Ints:
        """For each step, its position in its sequence, from 1."""
        jumps = np.ones(self.steps, np.int32)
        jumps[starts_of(self.lengths)[1:-1]] = 1 - self.lengths[:-1]
        return np.cumsum(jumps, out=jumps)

    @cached_property
    def complete(self) -> Bools:
        """For each variable, whether every case knows it."""
        return self._by_variable([block.codes.min(1, initial=0) >= 0 for block in self.blocks])

    @cached_property
    def seen(self) -> Bools:
        """For each variable, whether any case knows it."""
        return self._by_variable([block.codes.max(1, initial=MISSING) >= 0 for block in self.blocks])

    def take(self, variables: Ints, rows: Rows = slice(None), temporal: bool = False) -> Ints:
        """[variable, row] codes, perhaps a view. Rows are steps if `temporal`, and then every variable must be."""
        blocks = self.block[variables]
        if len(variables) and blocks[0] != NEVER_SEEN and (blocks == blocks[0]).all():
            return _gather(self.blocks[blocks[0]].codes, self.column[variables], rows)
        used = [number for number in np.unique(blocks).tolist() if number != NEVER_SEEN]
        count = len(range(self.steps if temporal else self.cases)[rows]) if isinstance(rows, slice) else len(rows)
        kind = np.result_type(np.int8, *{self.blocks[number].codes.dtype for number in used})
        codes = np.full((len(variables), count), MISSING, kind)
        for number in used:
            here = np.flatnonzero(blocks == number)
            codes[here] = _gather(self.blocks[number].codes, self.column[variables[here]], rows)
        return codes

    def at_steps(self, variables: Ints, temporal: bool, lag: int, steps: Ints) -> Ints:
        """[variable, step] codes as a factor standing at these steps sees them; `lag` as in `Factors`."""
        if not temporal:
            return self.take(variables, self.case_of_step[steps])
        back = lag if lag >= 0 else self.positions[steps] + lag
        return self.take(variables, steps - back if lag else steps, temporal=True)

    def steps_of(self, schedule: Schedule) -> Ints:
        assert self.starts is not None
        if schedule.is_one_position:
            return self.starts[:-1][self.lengths >= schedule.first] + (schedule.first - 1)
        return np.flatnonzero(self.holds(schedule))

    def holds(self, schedule: Schedule) -> Bools:
        """[step]"""
        return schedule.holds(self.positions, self.lengths[self.case_of_step] if schedule.depends_on_length else 1)

    def with_block(self, variables: Ints, block: Block, columns: Ints | None = None) -> "Evidence":
        """These variables, old or new, now read this block."""
        wide = self.widened(int(variables.max(initial=-1)) + 1)
        numbers, column = wide.block, wide.column
        numbers[variables] = len(self.blocks)
        column[variables] = np.arange(len(variables)) if columns is None else columns
        return replace(self, blocks=(*self.blocks, block), block=numbers, column=column)

    def widened(self, variable_count: int) -> "Evidence":
        """A copy with at least this many variables; the new ones are never seen."""
        extra = max(variable_count - len(self.block), 0)
        block = np.append(self.block, np.full(extra, NEVER_SEEN))
        return replace(self, block=block, column=np.append(self.column, np.zeros(extra, np.int64)))

    def hiding(self, variables: Bools) -> "Evidence":
        return replace(self, block=np.where(variables, NEVER_SEEN, self.block))

    def only(self, cases: Rows) -> "Evidence":
        steps: Rows = cases
        starts = None
        if self.starts is not None:
            firsts, lengths = self.starts[:-1][cases], self.lengths[cases]
            starts = starts_of(lengths)
            steps = slice(firsts[0], firsts[0] + starts[-1]) if isinstance(cases, slice) else runs(firsts, lengths)
        blocks = tuple(replace(b, codes=b.codes[:, steps if b.temporal else cases]) for b in self.blocks)
        return replace(self, blocks=blocks, weights=self.weights[cases], starts=starts)

    def shards(self, steps: int) -> Iterator[tuple[slice, "Evidence"]]:
        """Runs of whole cases with about this many steps each, which bounds the size of scratch arrays."""
        marks = np.arange(0, self.steps, max(steps, 1))
        bounds = marks if self.starts is None else np.searchsorted(self.starts, marks)
        for first, last in pairwise(sorted({*bounds.tolist(), self.cases})):
            yield slice(first, last), self if last - first == self.cases else self.only(slice(first, last))

    def _by_variable(self, flags: list[Bools]) -> Bools:
        firsts = starts_of([len(block) for block in flags])
        return np.concatenate([*flags, [False]])[np.where(self.block < 0, -1, firsts[self.block] + self.column)]


def _gather(codes: Ints, columns: Ints, rows: Rows) -> Ints:
    if len(columns) == 1:
        column = codes[columns[0]]
        return (column[rows] if isinstance(rows, slice) else column.take(rows))[None]
    if not isinstance(rows, slice):
        return codes[np.ix_(columns, rows)]
    return codes[:, rows] if len(columns) == len(codes) and (np.diff(columns) == 1).all() else codes[columns, rows]

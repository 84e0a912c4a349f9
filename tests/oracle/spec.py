"""A small model described apart from the product, and its .fg text. Labels are 0, 1, ..."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

CONDITIONS = {
    "t % 2 == 0": lambda t: t % 2 == 0,
    "t % 2 == 1": lambda t: t % 2 == 1,
    "t > 2": lambda t: t > 2,
    "t != 2": lambda t: t != 2,
}
FEATURES = {
    "{first} * {last}": lambda first, last: first * last,
    "({first} == {last})": lambda first, last: 1.0 * (first == last),
    "({last} - 1)": lambda first, last: last - 1,
}


class Variable(NamedTuple):
    name: str
    size: int
    role: str
    temporal: bool = False


class Use(NamedTuple):
    """A variable at `t + offset`, or at a numbered position."""

    variable: Variable
    offset: int = 0
    position: int = 0

    def site(self, t):
        name = self.variable.name
        return f"{name}[{self.position or t + self.offset}]" if self.variable.temporal else name

    @property
    def is_relative(self):
        return self.variable.temporal and not self.position

    def __str__(self):
        return (
            f"{self.variable.name}[t{f'{self.offset:+}' if self.offset else ''}]" if self.is_relative else self.site(0)
        )


@dataclass(eq=False)
class Table:
    """A `kind` of plain has cells for numbers; noisy_or, strengths and a leak; formula, only `terms`; param, one."""

    name: str
    kind: str
    shape: tuple = ()
    children: int = 0
    numbers: np.ndarray = field(default_factory=lambda: np.zeros(0))  # where free, the start
    free: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    terms: tuple = ()  # (param, feature, first axis, last axis)
    prior: float | np.ndarray = 0.0
    l2: float = 0.0


class Factor(NamedTuple):
    table: Table
    uses: tuple
    where: str = ""


class Case(NamedTuple):
    """A row, or a sequence."""

    known: dict  # site -> label
    weight: float = 1.0
    length: int = 1


@dataclass(eq=False)
class Spec:
    variables: list
    factors: list
    params: list = field(default_factory=list)
    index_length: int = 0  # if not 0, t is an ordinary index

    @property
    def tables(self):
        return [*dict.fromkeys(factor.table for factor in self.factors), *self.params]

    @property
    def numbers(self):
        return {table.name: table.numbers for table in self.tables}

    @property
    def has_free(self):
        return any(table.free.any() for table in self.tables)

    @property
    def is_temporal(self):
        return any(variable.temporal for variable in self.variables)

    @property
    def is_directed(self):
        return all(factor.table.children for factor in self.factors)

    @property
    def is_normalised(self):
        """Whether Z is 1, which a table that looks ahead spoils, also from a variable without the sequence."""
        looks_ahead = (
            use.offset > factor.uses[-1].offset
            if use.is_relative
            else use.position > 1 > factor.uses[-1].variable.temporal
            for factor in self.factors
            for use in factor.uses
        )
        return self.is_directed and not any(looks_ahead)

    def sites(self, length):
        """Site -> variable, in declaration order."""
        return {Use(variable).site(t): variable for variable in self.variables for t in range(1, length + 1)}

    def statements(self, fixed=False, init=True):
        """With `fixed`, the free numbers are written as values."""
        lines = [f"index t in 1..{self.index_length}" if self.index_length else "sequence t"] * self.is_temporal
        lines += [f"alphabet A{size} = 0..{size - 1}" for size in sorted({v.size for v in self.variables})]
        lines += [f"{variable.role} {Use(variable)} : A{variable.size}" for variable in self.variables]
        lines += [
            f"param {param.name}{_value(param, (), fixed, init)}{_options(param, fixed, init)}" for param in self.params
        ]
        valued = set()
        for table, uses, where in self.factors:
            value, options = (_value(table, uses, fixed, init), _options(table, fixed, init))
            if table in valued:
                value = options = ""
            valued.add(table)
            lines.append(f"factor {_head(table, uses)}{value}{f' where {where}' if where else ''}{options}")
        return lines

    def text(self, cases=(), fixed=False, init=True):
        return "\n".join([*self.statements(fixed, init), self.data(cases) if cases else ""])

    def data(self, cases):
        columns = [variable for variable in self.variables if variable.role != "hidden"]
        rows = [["id", "step", "n", *(variable.name for variable in columns)]]
        for number, case in enumerate(cases):
            for t in range(1, case.length + 1):
                rows.append([number, t, case.weight, *(case.known.get(Use(v).site(t), "") for v in columns)])
        body = "\n".join(",".join(map(str, row)) for row in rows)
        return f"data {{\n{body}\n}} with weight = n{', by = id, t = step' * self.is_temporal}\n"


def _head(table, uses):
    names = list(map(str, uses))
    if not table.children:
        return f"{table.name}({', '.join(names)})"
    sides = [", ".join(side) for side in (names[-table.children :], names[: -table.children]) if side]
    return f"P({' | '.join(sides)}) as {table.name}"


def _listed(numbers, free=False):
    return str(np.where(free, np.nan, numbers).tolist()).replace("nan", "?")


def _value(table, uses, fixed, init):
    free = table.free & (not fixed)
    if table.kind == "formula":
        terms = [
            f"{param} * {text.format(first=uses[first], last=uses[last])}" for param, text, first, last in table.terms
        ]
        return f" = exp({' + '.join(terms)})"
    if table.kind == "noisy_or":
        return f" = noisy_or({_listed(table.numbers[:-1], free[:-1])}, leak = {_listed(table.numbers[-1], free[-1])})"
    return "" if free.all() else f" = {_listed(table.numbers, free)}"


def _options(table, fixed, init):
    if fixed or not table.free.any():
        return ""
    start = table.numbers[table.free][0] if table.kind == "noisy_or" else table.numbers
    options = [f"init = {_listed(start)}"] * init
    options += [
        f"{key} = {_listed(value)}" for key, value in (("prior", table.prior), ("l2", table.l2)) if np.any(value)
    ]
    return f" with {', '.join(options)}" if options else ""

"""Everything a model declares that does not wait for its data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fgdsl.arrays import Bools, Ints
from fgdsl.errors import Span
from fgdsl.model.options import FitOptions
from fgdsl.model.variables import Alphabet, Index, Label, Variable


@dataclass(frozen=True)
class Reading:
    """The options of a `data` statement."""

    weight: str | None = None
    missing: tuple[Label, ...] | None = None  # None: only the usual words
    by: tuple[str, ...] = ()
    positions: Mapping[str, str] = field(default_factory=dict)  # index or sequence -> column
    tokens: Literal["words", "chars"] | None = None
    span: Span | None = None


@dataclass(frozen=True)
class InlineData:
    """The CSV text between the braces; its first line is line `first_line` of `file`."""

    text: str
    file: str
    first_line: int


@dataclass(frozen=True)
class DataSource:
    content: Path | InlineData
    reading: Reading  # for `test`: the options of `data`, with its own laid over them
    span: Span | None = None


@dataclass(frozen=True, eq=False)
class Schema:
    file: str
    alphabets: Mapping[str, Alphabet]
    variables: tuple[Variable, ...]  # in declaration order, their instances numbered without gaps
    title: str | None = None
    sequence: str | None = None
    indices: Mapping[str, Index] = field(default_factory=dict)
    constants: Mapping[str, Label | NDArray[Any]] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    data: DataSource | None = None
    test: DataSource | None = None
    options: FitOptions = field(default_factory=FitOptions)
    inputs: tuple[Path, ...] = ()  # the model file and every file(...) that it names

    @property
    def is_open(self) -> bool:
        return any(self.alphabets[variable.alphabet].is_open for variable in self.variables)

    @cached_property
    def owners(self) -> Ints:
        """For each instance, its variable's place in `variables`."""
        return np.repeat(np.arange(len(self.variables)), [variable.count for variable in self.variables])

    @cached_property
    def sizes(self) -> Ints:
        """For each instance, its number of labels."""
        return np.array([len(self.alphabets[v.alphabet].labels) for v in self.variables], np.int64)[self.owners]

    @cached_property
    def temporal(self) -> Bools:
        return np.array([variable.is_temporal for variable in self.variables], np.bool_)[self.owners]

    def has_role(self, role: str) -> Bools:
        return np.array([variable.role == role for variable in self.variables], np.bool_)[self.owners]

    def variable_of(self, instance: int) -> Variable:
        return self.variables[self.owners[instance]]

    def alphabet_of(self, instance: int) -> Alphabet:
        return self.alphabets[self.variable_of(instance).alphabet]

"""What an expression can come to.

An expression is evaluated for many instances or cells at once, so a number is an array over that *batch*.
NaN stands for `?`; arithmetic that would make one of its own is an error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from fgdsl.arrays import Floats, Ints
from fgdsl.compiler.faults import listing
from fgdsl.errors import did_you_mean
from fgdsl.model.variables import Label
from fgdsl.syntax.spelling import label_text

Batch = Any  # a NumPy array or scalar, whose last axes are those of the batch
IN_PLACE = "labels of "  # before a variable's name, the key of an alphabet that is written in place
EXACT = 2**53  # whole numbers below this survive as floats


@dataclass(frozen=True, eq=False)
class Domain:
    """The labels of an alphabet or an index. Text written in an expression has a domain without a name."""

    name: str
    labels: Sequence[Label]
    _maps: dict["Domain", Ints] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def title(self) -> str:
        """For labels written in place, the name of their variable."""
        return self.name.removeprefix(IN_PLACE)

    def value(self, codes: Batch) -> "Batch | Labels":
        if isinstance(self.labels, range):
            return np.add(codes, self.labels.start, dtype=np.float64)
        return self._numbers[0][codes] if self.is_numeric else Labels(codes, self)

    def place(self, label: Label) -> int:
        """-1 if it is not here."""
        if not isinstance(self.labels, range):
            place = self._places.get(label, -1)
            return self._composed.get(normalize("NFC", label), -1) if place < 0 and isinstance(label, str) else place
        inside = not isinstance(label, str) and self.labels.start <= label < self.labels.stop and label == int(label)
        return int(label) - self.labels.start if inside else -1

    def places(self, value: "Batch | Labels") -> Batch:
        """`place` for a whole batch."""
        if isinstance(value, Labels):
            return value.codes if value.domain is self else self._map_from(value.domain)[value.codes]
        if np.ndim(value) == 0:
            return np.int64(self.place(float(value)))
        if isinstance(self.labels, range):
            codes = value - self.labels.start
            return np.where((codes >= 0) & (codes < len(self)) & (codes == np.floor(codes)), codes, -1).astype(np.int64)
        numbers, order = self._numbers
        codes = order[np.searchsorted(numbers, value, sorter=order) % len(self)]
        return np.where(numbers[codes] == value, codes, -1)

    def same_labels(self, other: "Domain") -> bool:
        if self is other or not self.labels or len(self) != len(other):
            return self is other
        return self.labels == other.labels or all(a == b for a, b in zip(self.labels, other.labels, strict=True))

    def listed(self) -> str:
        if isinstance(self.labels, range):
            return f"{self.labels.start}..{self.labels.stop - 1}"
        return listing(map(label_text, self.labels), len(self))

    def hint(self, label: Label) -> str:
        """For a label that is not here."""
        if isinstance(label, str) and len(self) <= 10_000 and not self.is_numeric:
            return did_you_mean(label, map(label_text, self.labels)) or f"the labels are {self.listed()}"
        return f"the labels are {self.listed()}"

    @cached_property
    def is_numeric(self) -> bool:
        return isinstance(self.labels, range) or not np.isnan(self._numbers[0]).any()

    @cached_property
    def _places(self) -> dict[Label, int]:
        return {label: place for place, label in enumerate(self.labels)}

    @cached_property
    def _composed(self) -> dict[str, int]:
        """An accent may be stored apart from its letter, which nobody can see or type."""
        return {normalize("NFC", label): place for place, label in enumerate(self.labels) if isinstance(label, str)}

    @cached_property
    def _numbers(self) -> tuple[Floats, Ints]:
        """Each label as a number, or NaN, and the order that sorts them."""
        numbers = np.array([np.nan if isinstance(x, str) or abs(x) >= EXACT else x for x in self.labels], np.float64)
        return numbers, np.argsort(numbers)

    def _map_from(self, other: "Domain") -> Ints:
        found = self._maps.get(other)
        if found is None:
            found = np.array([self.place(label) for label in other.labels], np.int64)
            if other.name:
                self._maps[other] = found
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Labels:
    """Labels that are not all numbers."""

    codes: Batch
    domain: Domain


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """An array for each member of the batch: its axes are the last `depth` of `values`."""

    values: Floats
    depth: int
    domain: Domain | None = None  # for an array of text, whose `values` are places in this

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[self.values.ndim - self.depth :]

    @property
    def batch(self) -> tuple[int, ...]:
        return self.values.shape[: self.values.ndim - self.depth]


@dataclass(frozen=True, slots=True, eq=False)
class Affine:
    """base + Σ coefficient · θ[number]"""

    base: Batch
    terms: tuple[tuple[Batch, Batch], ...] = ()


Value = Batch | Labels | Block | Affine


def label_value(label: Label) -> Value:
    exact = not isinstance(label, str) and abs(label) < EXACT
    return np.float64(label) if exact or isinstance(label, float) else Labels(np.int64(0), Domain("", (label,)))


def as_label(number: Label) -> Label:
    """A whole number is an int, however it was written."""
    if isinstance(number, str | int):
        return number
    return int(number) if number.is_integer() and abs(number) < EXACT else float(number)


def label_at(value: "Batch | Labels", where: Batch) -> Label:
    """The label at the first true place of `where`."""
    numbers, chosen = np.broadcast_arrays(value.codes if isinstance(value, Labels) else value, where)
    found = numbers[chosen][0]
    return value.domain.labels[found] if isinstance(value, Labels) else as_label(float(found))


def constant_value(constant: Any) -> Value:
    """The value of one of `Schema.constants`."""
    if not isinstance(constant, np.ndarray):
        return label_value(constant)
    if constant.dtype != object:
        return Block(constant.astype(np.float64, copy=False), constant.ndim)
    domain = Domain("", tuple(dict.fromkeys(constant.flat)))
    codes = np.array([domain.place(label) for label in constant.flat], np.float64)
    return Block(codes.reshape(constant.shape), constant.ndim, domain)

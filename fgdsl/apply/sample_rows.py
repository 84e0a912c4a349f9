"""Lays drawn cases out the way the model reads its data."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from fgdsl.arrays import Ints, starts_of
from fgdsl.data.fields import fields_of
from fgdsl.data.writing import Coded, Column, distinct_names
from fgdsl.errors import Error
from fgdsl.files import replacing
from fgdsl.model.schema import Schema

Drawn = tuple[int, Ints, Ints]  # the number of the first case, the cases' lengths, and [variable, step] codes


class Sheet:
    """A row for each step and each value of the long indices. Hidden variables get columns too."""

    def __init__(self, schema: Schema, cases: int) -> None:
        reading, self._schema, self._fields = schema.reading, schema, fields_of(schema)
        self._long = {name: schema.indices[name].values for name in reading.positions if name != schema.sequence}
        self.rows_per_step = math.prod(map(len, self._long.values()))
        taken = {field.headers[0] for field in self._fields}
        self._keys, self.warnings = [key for key in reading.by if key not in taken], list[str]()
        if reading.tokens:
            self._keys = ["line"]
        elif cases > 1 and not reading.by and (schema.sequence or self._long):
            self._keys = distinct_names([*taken, "sequence" if schema.sequence else "case"])[-1:]
            self.warnings.append(
                f"column {self._keys[0]} tells the {cases:,} draws apart, but the model reads a whole file as one; "
                f"to read them back, add: data with by = {self._keys[0]}"
            )
        self._positions = {index: column for index, column in reading.positions.items() if column not in taken}
        self._weight = [reading.weight] if reading.weight and reading.weight not in taken else []
        names = [*self._keys, *self._positions.values(), *(field.headers[0] for field in self._fields), *self._weight]
        self.names = distinct_names(names)

    def columns(self, drawn: Drawn) -> dict[str, Column]:
        first_case, lengths, codes = drawn
        steps: Ints | slice = slice(None)
        places: dict[str, Ints] = {}
        if self._long:
            shape = (codes.shape[1], *map(len, self._long.values()))
            steps, *rest = np.unravel_index(np.arange(math.prod(shape)), shape)
            places = dict(zip(self._long, rest, strict=True))
        cases = np.repeat(np.arange(len(lengths)), lengths)[steps]
        origins = starts_of(lengths)[cases] if self._schema.sequence else steps
        found: list[Column] = [first_case + 1 + cases for _ in self._keys]
        for index in self._positions:
            is_long = index in self._long
            found.append(
                Coded(places[index], self._long[index])
                if is_long
                else np.arange(1, codes.shape[1] + 1)[steps] - origins
            )
        for field in self._fields:
            at = steps if field.variable.is_temporal else origins
            found.append(Coded(codes[field.instances_at(places), at], field.labels))
        found += [np.ones(len(cases), np.int8) for _ in self._weight]
        return dict(zip(self.names, found, strict=True))


def is_running_text(schema: Schema, out: Path | None) -> bool:
    return bool(schema.reading.tokens and out and out.suffix.lower() == ".txt")


def write_text(schema: Schema, batches: Iterable[Drawn], out: Path) -> None:
    """One sequence a line."""
    with replacing(out) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_texts(schema, batches))


def _texts(schema: Schema, batches: Iterable[Drawn]) -> Iterator[str]:
    read = [variable for variable in schema.variables if variable.role != "hidden"]
    if len(read) != 1 or read[0].count != 1 or not read[0].is_temporal:
        raise Error("text holds one variable along a sequence, and this model reads others", hint="write a .csv file")
    labels, space = schema.alphabets[read[0].alphabet].labels, " " if schema.reading.tokens == "words" else ""
    tokens = np.array([[f"{label}{end}" for label in labels] for end in (space, "\n")], object)
    for _, lengths, codes in batches:
        ends = np.zeros(codes.shape[1], np.int8)
        ends[np.cumsum(lengths) - 1] = 1
        yield "".join(tokens[ends, codes[read[0].first]])

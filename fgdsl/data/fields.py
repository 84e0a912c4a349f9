"""The column that each variable has in a table that fgdsl writes, hidden variables included."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.data.columns import request_of
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Label, Variable


@dataclass(frozen=True, eq=False)
class Field:
    """One column. It holds one instance of its variable, or with indices in long form, one for each of their values."""

    variable: Variable
    name: str  # as the model writes it: X[1]
    headers: Sequence[str]  # as data may name it
    labels: Sequence[Label]
    first: int  # the instance at the first value of each long index
    long: Mapping[str, tuple[int, int]]  # for each long index: its size, and the instances between two of its values

    @property
    def instances(self) -> Ints:
        found = np.array([self.first])
        for size, stride in self.long.values():
            found = np.add.outer(found, stride * np.arange(size)).ravel()
        return found

    def instances_at(self, positions: Mapping[str, Ints]) -> Ints | int:
        """The instance in each row, from the rows' places in the long indices."""
        return sum((stride * positions[name].astype(np.int64) for name, (_, stride) in self.long.items()), self.first)


def fields_of(schema: Schema) -> list[Field]:
    all_read = replace(schema, variables=tuple(replace(variable, role="observed") for variable in schema.variables))
    request, fields = request_of(all_read, schema.reading, optional_weight=True, absent=()), []
    for variable, (_, columns) in zip(schema.variables, request.variables, strict=True):
        long, wide = {}, []
        for axis, (index, size) in enumerate(zip(variable.indices, variable.shape, strict=True)):
            stride = math.prod(variable.shape[axis + 1 :])
            if index.name in schema.reading.positions:
                long[index.name] = size, stride
            else:
                wide.append(range(0, size * stride, stride))
        labels = schema.alphabets[variable.alphabet].labels
        fields += [
            Field(variable, column.purpose, column.names, labels, variable.first + sum(offsets), long)
            for column, offsets in zip(columns, product(*wide), strict=True)
        ]
    return fields

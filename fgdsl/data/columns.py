"""The columns that a model wants, and where they are in a header."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from fgdsl.data.cells import Table
from fgdsl.data.spelling import cleaned, listed
from fgdsl.errors import Diagnostic, Error, check_limit, did_you_mean
from fgdsl.model.schema import Reading, Schema
from fgdsl.model.variables import Index, Label, Variable, subscripted

COLUMNS = 10**6
_SHOWN_FAULTS = 5


@dataclass(frozen=True, eq=False)
class Wanted:
    names: tuple[str, ...]  # any one of them will do
    purpose: str
    is_optional: bool = False
    is_stated: bool = True  # the model gives the name in so many words, so the column may serve twice
    hint: str | None = None


@dataclass(frozen=True, eq=False)
class Request:
    """The variables that are read, each with a column for each value of its wide indices, and the other columns."""

    variables: Sequence[tuple[Variable, Sequence[Wanted]]] = ()
    weight: Wanted | None = None
    by: Sequence[Wanted] = ()
    positions: dict[str, Wanted] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[Wanted]:
        return [*(column for _, columns in self.variables for column in columns), *self.others]

    @property
    def others(self) -> list[Wanted]:
        return [*([self.weight] if self.weight else []), *self.by, *self.positions.values()]

    @cached_property
    def required(self) -> frozenset[Wanted]:
        return frozenset(column for column in self.columns if not column.is_optional)

    @cached_property
    def _by_folded(self) -> dict[str, list[Wanted]]:
        found: dict[str, list[Wanted]] = {}
        for column in self.columns:
            for name in column.names:
                found.setdefault(_folded(name), []).append(column)
        return found

    def held_by(self, row: Sequence[str]) -> set[Wanted]:
        return {column for cell in row for column in self._by_folded.get(_folded(cell), ())}


def column_name(variable: Variable, instance: int) -> str:
    """The name of an instance's column in wide form."""
    return _names(variable, variable.indices, variable.subscripts(instance))[0]


def request_of(schema: Schema, reading: Reading, optional_weight: bool, absent: Collection[str]) -> Request:
    read = [variable for variable in schema.variables if variable.role != "hidden"]
    wide = [[index for index in variable.indices if index.name not in reading.positions] for variable in read]
    count = sum(math.prod(len(index.values) for index in indices) for indices in wide)
    check_limit("columns of data", count, COLUMNS, reading.span, "read an index in long form: with INDEX = COLUMN")
    weight = reading.weight
    return Request(
        [(v, list(_wanted(v, indices, v.name in absent))) for v, indices in zip(read, wide, strict=True)],
        Wanted((weight,), "the weights", optional_weight) if weight else None,
        [Wanted((name,), "`by`") for name in reading.by],
        {index: Wanted((name,), f"the positions of {index}") for index, name in reading.positions.items()},
    )


def find_columns(request: Request, table: Table) -> dict[Wanted, int]:
    """The place in the header of each column that is there: by its name, else ignoring case."""
    found: dict[Wanted, int] = {}
    for spelled in (cleaned, _folded):
        places: dict[str, list[int]] = {}
        for place, name in enumerate(table.header):
            places.setdefault(spelled(name), []).append(place)
        taken = set(found.values())
        matches = {
            column: sorted({place for name in column.names for place in places.get(spelled(name), ())})
            for column in request.columns
            if column not in found
        }
        for column, fitting in sorted(matches.items(), key=lambda match: (len(match[1]), len(match[0].names))):
            free = [place for place in fitting if place not in taken] or (fitting if column.is_stated else [])
            if len(free) > 1:
                raise _ambiguous(column, free, table)
            if free:
                found[column] = free[0]
                taken.update(() if column.is_stated else free)
    if lacking := [column for column in request.columns if column not in found and not column.is_optional]:
        raise _lacking(lacking, set(found.values()), table)
    return found


def _wanted(variable: Variable, indices: Sequence[Index], is_optional: bool) -> Iterator[Wanted]:
    template = variable.column
    for index in indices if template is not None else ():
        if f"{{{index.name}}}" not in str(template) and len(index.values) > 1:
            fix = f"put {{{index.name}}} in the column's name, or read it in long form: with {index.name} = COLUMN"
            raise Error(f"the instances of {variable.name} cannot share the column {template}", variable.span, fix)
    hint = f"if each row holds one {indices[0].name}, add: with {indices[0].name} = COLUMN" if indices else None
    for values in product(*(index.values for index in indices)):
        names, purpose = _names(variable, indices, values), subscripted(variable.name, values)
        yield Wanted(names, purpose, is_optional, template is not None, hint)


def _names(variable: Variable, indices: Sequence[Index], values: Sequence[Label]) -> tuple[str, ...]:
    fields = {f"{{{index.name}}}": str(value) for index, value in zip(indices, values, strict=True)}
    long = [index for index in variable.indices if f"{{{index.name}}}" not in fields]
    if variable.column is not None and not any(f"{{{index.name}}}" in variable.column for index in long):
        return (re.sub(r"\{[^{}]*\}", lambda field: fields.get(field[0], field[0]), variable.column),)
    name, texts = variable.name, list(fields.values())
    if not texts:
        return (name,)
    last = name + texts[0] if len(texts) == 1 else f"{name}[{', '.join(texts)}]"
    return subscripted(name, values), "_".join([name, *texts]), last


def _folded(name: str) -> str:
    return " ".join(cleaned(name).casefold().split())


def _ambiguous(column: Wanted, places: Sequence[int], table: Table) -> Error:
    first, second = (f"column {place + 1} ({table.header[place].strip()})" for place in places[:2])
    span = table.origin.shown(table.header_line, places[1])
    return Error(f"{first} and {second} could both be {column.purpose}", span, "rename or remove one of them")


def _lacking(lacking: Sequence[Wanted], taken: Collection[int], table: Table) -> Error:
    header = [name.strip() for name in table.header]
    spare = [name for place, name in enumerate(header) if place not in taken]
    span, faults = table.origin.shown(table.header_line), []
    for column in lacking[:_SHOWN_FAULTS]:
        purpose = "" if column.names[0] == column.purpose else f" for {column.purpose}"
        message = f"no column {' or '.join(column.names)}{purpose}"
        if column is lacking[0]:
            message += f" (and {len(lacking) - 1:,} more are missing)" if len(lacking) > _SHOWN_FAULTS else ""
            message += f"; the columns are {listed(header) or 'none'}"
        near = did_you_mean(column.names[-1], spare[:1000])
        faults.append(Diagnostic(message, span, "; ".join(filter(None, [near, column.hint])) or None))
    return Error.of(faults)

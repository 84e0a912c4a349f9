"""One pass over the data, batch by batch, to rows of codes."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, number_rows
from fgdsl.data.alphabets import LabelCounts
from fgdsl.data.cells import Batch, Cells, Numbering, Table
from fgdsl.data.coding import Coder, Columns
from fgdsl.data.columns import Wanted, find_columns, request_of
from fgdsl.data.held import Held
from fgdsl.data.labels import Missing
from fgdsl.data.places import Stretch
from fgdsl.data.slips import check_header_is_not_repeated, check_last_row
from fgdsl.data.sources import name_of, open_tables
from fgdsl.data.spelling import listed
from fgdsl.data.times import Times
from fgdsl.data.tokens import Tokens
from fgdsl.errors import Diagnostic, Error, Span
from fgdsl.model.dataset import MISSING
from fgdsl.model.schema import InlineData, Reading, Schema
from fgdsl.model.variables import Alphabet
from fgdsl.progress import announce

_SHOWN_FAULTS = 5
_HELD_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one batch that are not blank."""

    shard: int
    blank: Bools  # [row of the batch]
    stretch: Stretch
    codes: dict[str, Ints]  # for each variable: [column, row]
    weights: Floats | None
    keys: Sequence[Ints]  # for each column of `by`
    positions: Mapping[str, Ints]  # for each long index
    times: Floats | None

    def distinct_keys(self) -> Iterator[tuple[int, ...]]:
        examples, _ = number_rows(self.keys, self.stretch.count if self.keys else 0)
        return zip(*(key[examples].tolist() for key in self.keys), strict=True)


class Scan:
    """Reads the data once, and holds the open alphabets, keys and dates met on the way."""

    def __init__(
        self,
        schema: Schema,
        content: object,
        reading: Reading,
        span: Span | None = None,
        optional_weight: bool = False,
        absent: Collection[str] = (),
        keeps_tables: bool = False,
    ) -> None:
        _check_tokens(schema, reading)
        _check_positions(schema, reading)
        self.schema, self.reading, self.name = schema, reading, name_of(content)
        self.request = request_of(schema, reading, optional_weight, absent)
        alphabets = (schema.alphabets[variable.alphabet] for variable, _ in self.request.variables)
        self.coder = Coder(None if reading.tokens else Missing(reading.missing), alphabets)
        self.keys = [Numbering() for _ in reading.by]
        self.times = Times(self.coder)
        self.long = {
            name: Alphabet(name, schema.indices[name].values) for name in reading.positions if name != schema.sequence
        }
        self.span = Span(self.name, content.first_line if isinstance(content, InlineData) else 0)
        tables = open_tables(content, reading, self.request, span)
        opened = list(tables) if keeps_tables else []
        self.opened: list[Table] = [t if reading.tokens else Held(t, _HELD_CELLS // len(opened)) for t in opened]
        self._tables = self.opened or tables

    @property
    def is_wide(self) -> bool:
        """Whether each row is a case."""
        return not (self.schema.sequence or self.reading.by or self.long)

    def label_counts(self) -> dict[str, LabelCounts]:
        return {name: tally.counts() for name, tally in self.coder.tallies.items()}

    def parts(self) -> Iterator[Part]:
        for shard, table in enumerate(self._tables):
            announce(f"reading {table.origin.name}")
            if self.reading.tokens and not isinstance(table, Tokens):
                raise Error("`tokens` is for text files, and this is a table", table.origin.span(0))
            yield from self._parts_of(shard, table)

    def _parts_of(self, shard: int, table: Table) -> Iterator[Part]:
        found = {self.request.columns[0]: 1} if self.reading.tokens else find_columns(self.request, table)
        labelled = [found[column] for _, columns in self.request.variables for column in columns if column in found]
        others = [column for column in self.request.others if column in found]
        groups = [labelled, *([found[column]] for column in others)]
        last, weight, last_weight = None, 0.0, 0.0
        for batch in table.batches(groups):
            first, *rest = columns = _filled_rows(table, batch, groups)
            check_header_is_not_repeated(first)
            part = self._part(shard, batch.blank, first, dict(zip(others, rest, strict=True)), found)
            last = columns if len(first.lines) else last
            if part.weights is not None and len(part.weights):
                weight, last_weight = weight + part.weights.sum(), part.weights[-1]
            yield part
        if last and not self.reading.tokens:
            texts = chain((each.counts().texts for each in self.coder.tallies.values()), (k.texts for k in self.keys))
            check_last_row(last, texts, weight > 0 and math.isclose(weight, 2 * last_weight))

    def _part(
        self, shard: int, blank: Bools, labelled: Columns, others: Mapping[Wanted, Columns], found: Collection[Wanted]
    ) -> Part:
        request, coder = self.request, self.coder
        weights = coder.weights(others[request.weight]) if request.weight and request.weight in found else None
        codes = self._codes(labelled, weights, found)
        keys = [
            coder.keys(others[column], numbering, "which case its row belongs to")
            for column, numbering in zip(request.by, self.keys, strict=True)
        ]
        positions = {name: coder.positions(others[request.positions[name]], index) for name, index in self.long.items()}
        time = request.positions.get(self.schema.sequence or "")
        times = self.times.read(others[time]) if time else None
        stretch = lines if isinstance(lines := labelled.lines, Stretch) else Stretch.of(labelled.table.origin, lines)
        return Part(shard, blank, stretch, codes, weights, keys, positions, times)

    def _codes(self, labelled: Columns, weights: Floats | None, found: Collection[Wanted]) -> dict[str, Ints]:
        codes, first = {}, 0
        faults: list[Diagnostic] = []
        for variable, wanted in self.request.variables:
            present = [column in found for column in wanted]
            own = slice(first, first := first + sum(present))
            cells = Cells(labelled.cells.texts, labelled.cells.ids[own])
            columns = Columns(labelled.table, labelled.places[own], cells, labelled.lines)
            try:
                read = self.coder.labels(columns, variable, self.schema.alphabets[variable.alphabet], weights)
            except Error as fault:
                faults += fault.diagnostics
                if len(faults) >= _SHOWN_FAULTS:
                    break
            else:
                codes[variable.name] = read if all(present) else _with_absent(read, present)
        if faults:
            raise Error.of(sorted(faults, key=lambda fault: fault.span.line if fault.span else 0))
        return codes


def _filled_rows(table: Table, batch: Batch, groups: Sequence[Sequence[int]]) -> list[Columns]:
    cells, lines = batch.groups, batch.lines
    if batch.blank.any():
        cells, lines = [group.rows(~batch.blank) for group in cells], lines[np.flatnonzero(~batch.blank)]
    return [Columns(table, places, group, lines) for places, group in zip(groups, cells, strict=True)]


def _with_absent(codes: Ints, present: Sequence[bool]) -> Ints:
    spread = np.full((len(present), codes.shape[1]), MISSING, codes.dtype)
    spread[np.array(present)] = codes
    return spread


def _check_tokens(schema: Schema, reading: Reading) -> None:
    if not reading.tokens:
        return
    if reading.weight or reading.by or reading.positions:
        raise Error("text read with `tokens` has no columns for weight, by or positions", reading.span)
    read = [variable for variable in schema.variables if variable.role != "hidden"]
    if len(read) != 1 or not read[0].is_temporal or read[0].count != 1:
        names = listed([variable.name for variable in read]) or "none"
        message = f"`tokens` fills one variable along a sequence, such as W[t], but the variables to read are {names}"
        raise Error(message, reading.span, "declare the others hidden, or give the data as a table")


def _check_positions(schema: Schema, reading: Reading) -> None:
    for name in reading.positions:
        if name != schema.sequence and name not in schema.indices:
            raise Error(f"{name} is neither an index nor the sequence", reading.span)
        if schema.sequence and schema.sequence not in reading.positions:
            message = f"with {name} in long form, a step takes several rows, and nothing says which"
            raise Error(message, reading.span, f"name the column of steps: {schema.sequence} = COLUMN")

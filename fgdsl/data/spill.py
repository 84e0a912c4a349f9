"""Data too large to hold: its codes wait in a temporary file, and come back a chunk of whole cases at a time."""

import pickle
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fgdsl.arrays import Ints, number_rows
from fgdsl.data.alphabets import merge_counts
from fgdsl.data.assembly import Assembly
from fgdsl.data.layout import lay_out
from fgdsl.data.scan import Part, Scan
from fgdsl.data.spelling import any_differ_in_case
from fgdsl.errors import Error, Span
from fgdsl.model.dataset import Dataset
from fgdsl.model.limits import check_memory

CHUNK = 2**25  # bytes, as `size_of` counts them


def size_of(part: Part) -> int:
    """Its codes, and what each row takes on its way to a Dataset."""
    per_row = 64 if part.keys or part.times is not None else 9
    return sum(codes.nbytes for codes in part.codes.values()) + per_row * len(part.blank)


def has_fractional_times(part: Part) -> bool:
    """Whole numbers count steps, but one fraction anywhere in the data makes all of them a mere order."""
    return part.times is not None and bool((part.times % 1).any())


class Spill:
    """The file has no name, so nobody else can read or change it, and it goes when the process does."""

    def __init__(self, scan: Scan, parts: Iterable[Part]) -> None:
        self._scan, self._offsets, self.size, self.records = scan, [0], 0, 0
        self.has_weight = False
        self._keys: list[Ints] = []
        self._fractional_times: set[bool] = set()
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
            weakref.finalize(self, self._file.close)
            for chunk in _chunks(scan, parts):
                self._write(chunk)
        except OSError as fault:
            message = f"cannot keep the codes of this data in {tempfile.gettempdir()}: {fault.strerror}"
            raise Error(message, Span(scan.name), "set TMPDIR to a folder with more room") from None
        self._filled = merge_counts(scan.schema, [scan.label_counts()])
        self._missing = Counter(scan.coder.read_as_missing)
        self.schema, self.name, self.is_wide = self._filled.schema, scan.name, scan.is_wide

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @property
    def is_divisible(self) -> bool:
        """Whether the chunks, each read alone, mean what the whole does."""
        if len(self) < 2 or len(self._fractional_times) > 1:
            return False
        if not self._keys:
            return True
        keys = np.concatenate(self._keys, 1)
        plain = not any(any_differ_in_case(numbering.texts) for numbering in self._scan.keys)
        return plain and len(number_rows(keys, keys.shape[1])[0]) == keys.shape[1]

    def chunk(self, number: int) -> Dataset:
        return self._assembled(range(number, number + 1))

    def whole(self) -> Dataset:
        check_memory("the data", 2 * self.size, Span(self.name))
        return self._assembled(range(len(self)))

    def _write(self, chunk: Sequence[Part]) -> None:
        pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
        self._file.flush()
        self._offsets.append(self._file.tell())
        self.size += sum(map(size_of, chunk))
        self.records += sum(part.stretch.count for part in chunk)
        self.has_weight |= any(part.weights is None or part.weights.any() for part in chunk)
        self._fractional_times.add(any(map(has_fractional_times, chunk)))
        if self._scan.keys:
            keys = np.concatenate([np.array(part.keys) for part in chunk], 1)
            self._keys.append(keys[:, number_rows(keys, keys.shape[1])[0]])

    def _assembled(self, numbers: range) -> Dataset:
        """What is said of all the data goes with the first chunk."""
        self._file.seek(self._offsets[numbers.start])
        parts = [part for _ in numbers for part in pickle.load(self._file)]
        assembly = Assembly(self._scan, self.schema, parts, lay_out(self._scan, parts))
        data = assembly.dataset(self._filled.codes, () if numbers.start else self._filled.warnings)
        return replace(data, missing={} if numbers.start else dict(sorted(self._missing.items())))


def _chunks(scan: Scan, parts: Iterable[Part]) -> Iterator[list[Part]]:
    """None is without rows."""
    chunk: list[Part] = []
    size = 0
    for part in parts:
        if size >= CHUNK and part.stretch.count and (cut := _case_start(scan, chunk[-1], part)) is not None:
            before, part = _cut(part, cut) if cut else (None, part)
            yield [*chunk, before] if before else chunk
            chunk, size = [], 0
        chunk.append(part)
        size += size_of(part) if size or part.stretch.count else 0
    yield chunk


def _case_start(scan: Scan, previous: Part, part: Part) -> int | None:
    """A row of this part at which a case begins, if one plainly does."""
    if scan.is_wide or (not scan.keys and previous.shard != part.shard):
        return 0
    if scan.reading.tokens:
        starts = part.stretch.breaks[1:]
    else:
        starts = 1 + np.flatnonzero(np.diff(part.keys).any(0)) if scan.keys else np.zeros(0, np.int64)
    return int(starts[0]) if len(starts) else None


def _cut(part: Part, row: int) -> tuple[Part, Part]:
    stretch = part.stretch
    before, after = (
        replace(
            part,
            blank=np.zeros(rows.stop - rows.start, np.bool_),
            stretch=stretch.only(rows),
            codes={name: codes[:, rows] for name, codes in part.codes.items()},
            weights=None if part.weights is None else part.weights[rows],
            keys=[key[rows] for key in part.keys],
            positions={name: places[rows] for name, places in part.positions.items()},
            times=None if part.times is None else part.times[rows],
        )
        for rows in (slice(*ends) for ends in pairwise([0, row, stretch.count]))
    )
    return before, after

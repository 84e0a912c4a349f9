"""Reads data for a model: whole, spilled to disk, or one shard at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fgdsl.data.alphabets import LabelCounts, merge_counts
from fgdsl.data.assembly import Assembly
from fgdsl.data.layout import Layout, lay_out
from fgdsl.data.scan import Part, Scan
from fgdsl.data.sources import shards
from fgdsl.data.spill import Spill, has_fractional_times, size_of
from fgdsl.errors import Error, Span
from fgdsl.model.dataset import Dataset
from fgdsl.model.limits import check_memory
from fgdsl.model.schema import Reading, Schema

__all__ = ["shards"]

HELD = 2**28  # bytes, as `size_of` counts them, past which the codes of files go to disk


@dataclass(frozen=True)
class ShardSummary:
    """What the other shards need to know of one."""

    name: str
    label_counts: Mapping[str, LabelCounts]  # for each open alphabet
    keys: frozenset[tuple[str, ...]]  # the values of `by`
    fractional_times: bool | None  # None if it has no rows


def read_data(
    schema: Schema, content: object, reading: Reading, span: Span | None = None, *, optional_weight: bool = False
) -> tuple[Schema, Dataset]:
    """The schema with its `from data` alphabets filled, and all the data."""
    scan = Scan(schema, content, reading, span, optional_weight)
    return _checked(scan, scan.parts())


def read_or_spill(
    schema: Schema, content: object, reading: Reading, span: Span | None = None, *, optional_weight: bool = False
) -> tuple[Schema, Dataset | Spill]:
    """As `read_data`, unless the data is in files and large. Either way it is read once."""
    scan, held, size = Scan(schema, content, reading, span, optional_weight), list[Part](), 0
    parts = scan.parts()
    for part in parts:
        held.append(part)
        if (size := size + size_of(part)) > HELD:
            break
    if size <= HELD or not (paths := shards(content)) or not all(path.is_file() for path in paths):
        return _checked(scan, _released(held, parts))
    spill = Spill(scan, _released(held, parts))
    check_size(reading, scan.span, spill.records, spill.has_weight)
    return spill.schema, spill if spill.is_divisible else spill.whole()


def read_shard(schema: Schema, content: object, reading: Reading, *, optional_weight: bool = False) -> Dataset | None:
    """None if it has no rows, as one shard of several may. The schema has its alphabets from `fill_alphabets`."""
    scan = Scan(schema, content, reading, optional_weight=optional_weight)
    parts = _held(scan, scan.parts())
    return _assembled(scan, parts)[1] if any(part.stretch.count for part in parts) else None


def summarise_shard(
    schema: Schema, content: object, reading: Reading, *, optional_weight: bool = False
) -> ShardSummary:
    """One pass that keeps no rows. The result can be pickled."""
    scan, keys, fractions = Scan(schema, content, reading, optional_weight=optional_weight), set[tuple[int, ...]](), []
    for part in scan.parts():
        keys.update(part.distinct_keys())
        fractions += [has_fractional_times(part)] if part.stretch.count else []
    texts = [numbering.texts for numbering in scan.keys]
    named = frozenset(tuple(column[number] for column, number in zip(texts, key, strict=True)) for key in keys)
    return ShardSummary(scan.name, scan.label_counts(), named, max(fractions, default=None))


def fill_alphabets(schema: Schema, summaries: Sequence[ShardSummary]) -> tuple[Schema, tuple[str, ...]]:
    """The schema that reading all these shards at once would give, and its warnings. No case may be in two shards."""
    owners: dict[tuple[str, ...], str] = {}
    for summary in summaries:
        if shared := summary.keys & owners.keys():
            key = min(shared)
            message = (
                f"the sequence or case {', '.join(key)} is split over two shards, {owners[key]} and {summary.name}"
            )
            raise Error(message, Span(summary.name), "put all its rows in one file")
        owners.update(dict.fromkeys(summary.keys, summary.name))
    kinds = {summary.fractional_times: summary.name for summary in summaries}
    if True in kinds and False in kinds:
        message = f"the times here are whole numbers, which count steps, but those of {kinds[True]} only give an order"
        raise Error(message, Span(kinds[False]), "number the steps 1, 2, 3 in every shard")
    filled = merge_counts(schema, [summary.label_counts for summary in summaries])
    return filled.schema, filled.warnings


def read_whole(scan: Scan) -> tuple[Schema, Dataset, Layout, list[Part]]:
    parts = _held(scan, scan.parts())
    return *_assembled(scan, parts), parts


def check_size(reading: Reading, span: Span, rows: int, has_weight: bool = True) -> None:
    if not rows:
        raise Error("there are no tokens here" if reading.tokens else "there are no rows of data", span)
    if not has_weight:
        raise Error(f"every weight in column {reading.weight} is 0, so there is no data", span)


def _released(held: list[Part], rest: Iterator[Part]) -> Iterator[Part]:
    while held:
        yield held.pop(0)
    yield from rest


def _held(scan: Scan, parts: Iterable[Part]) -> list[Part]:
    held, size = [], 0
    for part in parts:
        held.append(part)
        size += sum(codes.nbytes for codes in part.codes.values()) + part.blank.nbytes
        check_memory("the data", 2 * size, Span(scan.name))
    return held


def _checked(scan: Scan, parts: Iterable[Part]) -> tuple[Schema, Dataset]:
    schema, dataset, _ = _assembled(scan, _held(scan, parts))
    check_size(scan.reading, scan.span, dataset.records, dataset.total_weight > 0)
    return schema, dataset


def _assembled(scan: Scan, parts: Sequence[Part]) -> tuple[Schema, Dataset, Layout]:
    check_size(scan.reading, scan.span, sum(part.stretch.count for part in parts))
    filled = merge_counts(scan.schema, [scan.label_counts()])
    layout = lay_out(scan, parts)
    return filled.schema, Assembly(scan, filled.schema, parts, layout).dataset(filled.codes, filled.warnings), layout

"""Reads data for a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fgdsl.data.alphabets import LabelCounts, merge_counts
from fgdsl.data.assembly import Assembly
from fgdsl.data.layout import Layout, lay_out
from fgdsl.data.scan import Part, Scan
from fgdsl.data.sources import shards
from fgdsl.errors import Error, Span
from fgdsl.model.dataset import Dataset
from fgdsl.model.limits import check_memory
from fgdsl.model.schema import Reading, Schema

__all__ = ["ShardSummary", "fill_alphabets", "read_batches", "read_data", "read_whole", "shards", "summarise_shard"]


@dataclass(frozen=True)
class ShardSummary:
    """What the other shards need to know of one."""

    name: str
    label_counts: Mapping[str, LabelCounts]  # for each open alphabet
    keys: frozenset[tuple[str, ...]]  # the values of `by`


def read_data(
    schema: Schema, content: object, reading: Reading, span: Span | None = None, *, optional_weight: bool = False
) -> tuple[Schema, Dataset]:
    """The schema with its `from data` alphabets filled, and all the data."""
    scan = Scan(schema, content, reading, span, optional_weight)
    schema, dataset, _, _ = read_whole(scan)
    _check_weight(scan, dataset.total_weight)
    return schema, dataset


def read_batches(
    schema: Schema, content: object, reading: Reading, span: Span | None = None, *, optional_weight: bool = False
) -> tuple[Schema, Iterator[Dataset]]:
    """Wide data in batches that do not grow with it, after a pass of its own for open alphabets. Other data is one."""
    scan = Scan(schema, content, reading, span, optional_weight)
    if not scan.is_wide:
        schema, dataset = read_data(schema, content, reading, span, optional_weight=optional_weight)
        return schema, iter([dataset])
    if not schema.is_open:
        return schema, _batches(scan, ())
    _check_rows(scan, sum(part.stretch.count for part in scan.parts()))
    filled = merge_counts(schema, [scan.label_counts()])
    return filled.schema, _batches(Scan(filled.schema, content, reading, span, optional_weight), filled.warnings)


def summarise_shard(
    schema: Schema, content: object, reading: Reading, *, optional_weight: bool = False
) -> ShardSummary:
    """One pass that keeps no rows. The result can be pickled."""
    scan = Scan(schema, content, reading, optional_weight=optional_weight)
    keys = {key for part in scan.parts() for key in part.distinct_keys()}
    texts = [numbering.texts for numbering in scan.keys]
    named = frozenset(tuple(column[number] for column, number in zip(texts, key, strict=True)) for key in keys)
    return ShardSummary(scan.name, scan.label_counts(), named)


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
    filled = merge_counts(schema, [summary.label_counts for summary in summaries])
    return filled.schema, filled.warnings


def read_whole(scan: Scan) -> tuple[Schema, Dataset, Layout, list[Part]]:
    parts, size = [], 0
    for part in scan.parts():
        parts.append(part)
        size += sum(codes.nbytes for codes in part.codes.values()) + part.blank.nbytes
        check_memory("the data", 2 * size, Span(scan.name))
    _check_rows(scan, sum(part.stretch.count for part in parts))
    filled = merge_counts(scan.schema, [scan.label_counts()])
    layout = lay_out(scan, parts)
    return (
        filled.schema,
        Assembly(scan, filled.schema, parts, layout).dataset(filled.codes, filled.warnings),
        layout,
        parts,
    )


def _batches(scan: Scan, warnings: tuple[str, ...]) -> Iterator[Dataset]:
    rows, weight = 0, 0.0
    for part in scan.parts():
        if part.stretch.count:
            batch = Assembly(scan, scan.schema, [part], lay_out(scan, [part])).dataset({}, ())
            yield batch if rows else replace(batch, warnings=warnings)
            rows, weight = rows + batch.records, weight + batch.total_weight
    _check_rows(scan, rows)
    _check_weight(scan, weight)


def _check_rows(scan: Scan, rows: int) -> None:
    if not rows:
        raise Error("there are no tokens here" if scan.reading.tokens else "there are no rows of data", scan.span)


def _check_weight(scan: Scan, weight: float) -> None:
    if not weight:
        raise Error(f"every weight in column {scan.reading.weight} is 0, so there is no data", scan.span)

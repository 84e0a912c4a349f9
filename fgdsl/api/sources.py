"""Opens a model's data in the way that suits it: in memory, on disk, or on a cluster."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fgdsl.data.reader import read_data, read_or_spill, shards
from fgdsl.errors import Error, Span
from fgdsl.model.dataset import Dataset
from fgdsl.model.schema import DataSource, Reading, Schema
from fgdsl.progress import announce

if TYPE_CHECKING:
    from fgdsl.data.spill import Spill
    from fgdsl.shards.sources import Sharded

    Source = Dataset | Spill | Sharded

Data = object  # a path, a glob, a pandas, Polars or Arrow table, or a dict of arrays


class Named(NamedTuple):
    content: Data
    reading: Reading
    span: Span | None


def named(schema: Schema, data: Data, source: DataSource | None) -> Named | None:
    """`data` if there is any, else what the file names; either way with the file's options."""
    if data is not None:
        return Named(data, source.reading if source else schema.reading, None)
    return Named(source.content, source.reading, source.span) if source else None


def read_test(schema: Schema, data: Data) -> Dataset | None:
    test = named(schema, data, schema.test)
    return read_data(schema, *test, optional_weight=True)[1] if test else None


def open_source(
    schema: Schema, data: Named, optional_weight: bool, cluster: str | None, stack: ExitStack
) -> tuple[Schema, "Source"]:
    """The schema with its alphabets filled. A cluster stays connected until `stack` is closed."""
    announce("Reading the data")
    if cluster is None:
        return read_or_spill(schema, *data, optional_weight=optional_weight)
    from fgdsl.shards.sources import on_cluster

    return on_cluster(cluster, stack, schema, *data, optional_weight)


def files_of(content: Data) -> list[Path]:
    """None for a path that names none: only reading it is a fault."""
    with suppress(Error):
        return shards(content)
    return []

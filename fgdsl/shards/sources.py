"""From a spill or a glob to a pool of shards, with one set of alphabets."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fgdsl.data.reader import ShardSummary, check_size, fill_alphabets, read_shard, shards, summarise_shard
from fgdsl.data.spill import Spill
from fgdsl.errors import Error, Span
from fgdsl.model.dataset import Dataset
from fgdsl.model.digest import Digest
from fgdsl.model.graph import Graph
from fgdsl.model.limits import fits_memory
from fgdsl.model.options import FitOptions
from fgdsl.model.schema import Reading, Schema
from fgdsl.plan.method import choose_method
from fgdsl.plan.planner import layout_for
from fgdsl.shards.census import Census
from fgdsl.shards.pool import Lazy, LocalPool, Pool

_COPIES = 4  # of the codes, that a fit in memory may come to hold


@dataclass(frozen=True, eq=False)
class Sharded:
    pool: Pool[Dataset]
    stand_in: Digest
    spill: Spill | None = None  # None on a cluster


def on_disk(graph: Graph, spill: Spill, options: FitOptions) -> Sharded | Dataset:
    """Counting and scoring take the chunks in turn. What needs many passes gets the data in memory, if it fits."""
    fits = fits_memory(_COPIES * spill.size)
    if fits and graph.has_free and graph.schema.has_role("hidden").any():
        return spill.whole()
    pool = LocalPool([Lazy(partial(spill.chunk, number), keep=False) for number in range(len(spill))])
    stand_in = pool.total(partial(Census.of, graph.schema)).stand_in(graph.schema, spill.name)
    method, _ = choose_method(graph, layout_for(graph, stand_in), options)
    return spill.whole() if fits and method not in ("count", "none") else Sharded(pool, stand_in, spill)


def on_cluster(
    address: str,
    stack: ExitStack,
    schema: Schema,
    content: object,
    reading: Reading,
    span: Span | None,
    optional_weight: bool,
) -> tuple[Schema, Sharded]:
    """A worker lists the files, so this machine need not see them."""
    if not isinstance(content, str | os.PathLike):
        hint = 'save it in files that every worker can read, and name them with a pattern such as "part*.csv"'
        raise Error(
            "workers read their own shards, so a cluster cannot take data that is inline or in memory", span, hint
        )
    from fgdsl.shards.cluster import connected

    cluster = stack.enter_context(connected(address))
    paths, sizes = zip(*cluster.call(partial(_listing, Path(content).absolute(), span)), strict=True)
    warnings: tuple[str, ...] = ()
    if schema.is_open or reading.by or reading.positions:
        files = cluster.pool([Lazy(partial(Path, path), keep=False) for path in paths], sizes)
        summaries = files.total(partial(_summary, schema, reading, optional_weight))
        schema, warnings = fill_alphabets(schema, summaries) if _has_rows(summaries) else (schema, ())
    read = partial(read_shard, schema, reading=reading, optional_weight=optional_weight)
    pool = cluster.pool([Lazy(partial(read, path), keep=True) for path in paths], sizes)
    census: Census | None = pool.total(partial(Census.of, schema))
    check_size(reading, Span(str(content)), census.records if census else 0, bool(census and census.weight))
    assert census is not None
    census = replace(census, warnings=warnings + census.warnings)
    return schema, Sharded(pool, census.stand_in(schema, str(content)))


def _listing(pattern: Path, span: Span | None) -> list[tuple[Path, int]]:
    try:
        paths = shards(pattern, span)
    except Error as error:
        (fault,) = error.diagnostics
        hint = fault.hint or "every worker must see the files, at the same path"
        raise Error(f"on the workers, {fault.message}", span, hint) from None
    if not paths[0].is_file():
        raise Error(f"{pattern} is not a plain file, so workers cannot read it", span)
    return [(path, path.stat().st_size) for path in paths]


def _summary(schema: Schema, reading: Reading, optional_weight: bool, path: Path) -> list[ShardSummary]:
    return [summarise_shard(schema, path, reading, optional_weight=optional_weight)]


def _has_rows(summaries: list[ShardSummary]) -> bool:
    return any(summary.fractional_times is not None for summary in summaries)

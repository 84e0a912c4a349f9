"""What a report shows of a fit on shards, gathered while the shards are at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fgdsl.arrays import Ints, number_rows, starts_of, sums_by
from fgdsl.data.spill import Spill
from fgdsl.infer.sketch import evidence_of
from fgdsl.learn.basis import Basis
from fgdsl.learn.fit import Learned
from fgdsl.model.dataset import Dataset
from fgdsl.model.digest import SAMPLE, Digest
from fgdsl.model.graph import Graph
from fgdsl.model.query import Query
from fgdsl.model.schema import Schema
from fgdsl.shards.basis import ShardedBasis
from fgdsl.shards.statistics import ShardedStatistics

_MOST_SAMPLED_COLUMNS = 300
_BUSY_TABLES, _BUSY_ROWS = 200, 32  # as many as the longest report shows


def conclude(
    basis: Basis, learned: Learned | None, queries: Sequence[Query], all_statistics: bool, fit_seconds: float
) -> tuple[Digest, ShardedStatistics | None]:
    assert isinstance(basis, ShardedBasis)
    statistics = ShardedStatistics(learned, fit_seconds, basis) if learned else None
    if statistics and not basis.source.spill:
        statistics.settle(all_statistics)
    return _digest(basis, learned, queries), statistics


def _digest(basis: ShardedBasis, learned: Learned | None, queries: Sequence[Query]) -> Digest:
    graph, stand_in, spill = basis.job.graph, basis.source.stand_in, basis.source.spill
    digest = replace(stand_in, codes={}, weights=np.zeros(0), label_counts=_label_counts(basis, queries))
    if spill and spill.is_wide and len(graph.schema.sizes) <= _MOST_SAMPLED_COLUMNS:
        return _with_sample(digest, spill)
    return replace(digest, busy_rows=dict(_busy_rows(basis, learned))) if learned else digest


def _with_sample(digest: Digest, spill: Spill) -> Digest:
    stride, first, codes, weights = -(-digest.cases // SAMPLE), 0, [], []
    for number in range(len(spill)):
        chunk = spill.chunk(number)
        codes.append({name: found[:, first::stride].copy() for name, found in chunk.codes.items()})
        weights.append(chunk.weights[first::stride].copy())
        first = (first - chunk.cases) % stride
    joined = {name: np.concatenate([part[name] for part in codes], 1) for name in codes[0]}
    return replace(digest, codes=joined, weights=np.concatenate(weights))


def _busy_rows(basis: ShardedBasis, learned: Learned) -> Iterator[tuple[int, Ints]]:
    counts = learned.objective(learned.point).clamped.counts
    for region in (region for region in basis.job.layout.regions if region.table_set in basis.wire.regions):
        tables = learned.graph.table_sets[region.table_set]
        shape = (tables.count, *tables.shape[: -(tables.children or 1)])
        if region.is_dense:
            totals = counts[region.cells].reshape(np.prod(shape), -1).sum(1)
            rows = np.array(np.unravel_index(np.flatnonzero(totals), shape))
            totals = totals[totals != 0]
        else:
            rows = np.array([region.tables, *region.chosen[: len(shape) - 1]])
            examples, places = number_rows(rows, rows.shape[1])
            rows, totals = rows[:, examples], sums_by(places, counts[region.cells])
        rows = rows[:, np.lexsort((-totals, rows[0]))]
        ranks = np.arange(rows.shape[1]) - np.searchsorted(rows[0], rows[0])
        yield region.table_set, rows[:, (ranks < _BUSY_ROWS) & (rows[0] < _BUSY_TABLES)].T


def _label_counts(basis: ShardedBasis, queries: Sequence[Query]) -> dict[int, Ints]:
    """The answers of an `argmax` are listed by how frequent their conditions are."""
    graph = basis.job.graph
    conditions = {instance for query in queries if query.argmax for instance in _conditions(graph, query)}
    instances = sorted(i for i in conditions if graph.schema.variable_of(i).role != "hidden")
    if not instances:
        return {}
    counts = basis.source.pool.total(partial(_counted, graph.schema, instances))
    return dict(zip(instances, np.split(counts, starts_of(graph.schema.sizes[instances])[1:-1]), strict=True))


def _conditions(graph: Graph, query: Query) -> Iterator[int]:
    yield from (condition.site.instance for ask in query.asks for condition in ask.conditions if condition.code is None)
    for number, _ in query.tables:
        yield from graph.uses[number][0].scopes[0, : graph.table_sets[number].parents].tolist()


def _counted(schema: Schema, instances: list[int], data: Dataset) -> Ints:
    evidence = evidence_of(schema, data)
    columns = ((evidence.take(np.array([i]))[0], schema.sizes[i]) for i in instances)
    return np.concatenate([np.bincount(codes[codes >= 0], minlength=size) for codes, size in columns])

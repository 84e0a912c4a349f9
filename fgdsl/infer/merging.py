"""Merges equal cases into one, with their weights added."""

import math
from dataclasses import replace

import numpy as np

from fgdsl.arrays import Floats, Ints, are_equal, code_type, number_rows, starts_of, sums_by
from fgdsl.compute.threads import chunks, in_parallel
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.pairs import count_firsts, group_seconds, merge_groups
from fgdsl.infer.network import Network
from fgdsl.model.dataset import MISSING

_MANY_ROWS = 2**17
_WORK_PER_ROW = 5


def merged(network: Network, evidence: Evidence) -> Evidence:
    """Sequences merge only if nothing is known of them."""
    seen = np.flatnonzero(evidence.seen)
    if evidence.starts is None:
        codes, weights = _distinct_rows(evidence.take(seen), network.sizes[seen].tolist(), evidence.weights)
        return Evidence.of(len(network.sizes), seen, codes, weights)
    if len(seen):
        return evidence
    examples, places = number_rows([evidence.lengths], evidence.cases)
    return replace(evidence.only(examples), weights=sums_by(places, evidence.weights))


def _distinct_rows(codes: Ints, sizes: list[int], weights: Floats) -> tuple[Ints, Floats]:
    """Counting is several times faster than finding where each row went, if each half of a row has few values."""
    rows, middle = len(weights), (len(sizes) + 1) // 2
    halves = [size + 1 for size in sizes[:middle]], [size + 1 for size in sizes[middle:]]
    if rows < _MANY_ROWS or max(map(math.prod, halves)) > rows or not are_equal(weights):
        examples, places = number_rows(codes, rows)
        return codes[:, examples], sums_by(places, weights)
    grouped, starts = _grouped(codes, *halves)
    work = _WORK_PER_ROW * rows
    merge, bound = merge_groups.sized(work), math.prod(halves[1])

    def count(groups: tuple[int, int]) -> tuple[Ints, Ints]:
        first, last = groups
        most, lengths = starts[last] - starts[first], np.empty(last - first, np.int64)
        seconds, counts = np.empty(most, grouped.dtype), np.zeros(most, code_type(rows))
        found = merge(grouped, starts[first : last + 1], np.full(bound, -1, counts.dtype), seconds, counts, lengths)
        lefts = _unpacked(np.arange(first, last), halves[0], codes.dtype).repeat(lengths, 1)
        return np.concatenate([lefts, _unpacked(seconds[:found], halves[1], codes.dtype)]), counts[:found]

    distinct, counts = zip(*in_parallel(count, chunks(len(starts) - 1, work, bound, starts)), strict=True)
    totals = np.concatenate(counts, dtype=np.float64)
    totals *= weights[0]
    return np.concatenate(distinct, 1), totals


def _grouped(codes: Ints, left: list[int], right: list[int]) -> tuple[Ints, Ints]:
    """The rows' right halves in order of their left halves, and where each left half begins."""
    rows, bound = codes.shape[1], math.prod(left)
    work = _WORK_PER_ROW * rows
    parts = [codes[:, first:last] for first, last in chunks(rows, work, bound)]
    counts, grouped = np.zeros((len(parts), bound), np.int64), np.empty(rows, code_type(math.prod(right)))

    def count(part: int) -> None:
        count_firsts.sized(work)(_packed(parts[part][: len(left)], left), counts[part])

    def move(part: int) -> None:
        halves = _packed(parts[part][: len(left)], left), _packed(parts[part][len(left) :], right)
        group_seconds.sized(work)(*halves, places[part], grouped)

    list(in_parallel(count, range(len(parts))))
    starts = starts_of(counts.T.ravel())
    places = starts[:-1].reshape(-1, len(parts)).T.copy()
    list(in_parallel(move, range(len(parts))))
    return grouped, starts[:: len(parts)].copy()


def _packed(codes: Ints, spans: list[int]) -> Ints:
    """Each row as one number."""
    keys = np.zeros(codes.shape[1], code_type(math.prod(spans)))
    for column, span in zip(codes, spans, strict=True):
        keys *= span
        keys += column - MISSING
    return keys


def _unpacked(keys: Ints, spans: list[int], kind: np.dtype[np.signedinteger]) -> Ints:
    codes = np.empty((len(spans), len(keys)), kind)
    for place in reversed(range(len(spans))):
        keys, codes[place] = np.divmod(keys, spans[place]) if place else (keys, keys)
    codes += MISSING
    return codes

"""Array types and the few array idioms that several layers share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]

_KEY_RANGE = 2**62
_GLANCE = 2**14


def code_type(size: int) -> np.dtype[np.signedinteger[Any]]:
    """The smallest type that holds -1 and every number up to `size`."""
    return np.dtype(np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32 if size < 2**31 else np.int64)


def starts_of(lengths: Ints | Sequence[int]) -> Ints:
    """Where each run begins when runs of these lengths lie end to end, then where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def runs(firsts: Ints, lengths: Ints) -> Ints:
    """`arange(first, first + length)` for each pair, end to end."""
    starts = starts_of(lengths)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)


def run_starts(columns: Sequence[Ints | Floats]) -> Ints:
    """Where each run of equal rows begins. There must be a row."""
    is_new = np.zeros(len(columns[0]), np.bool_)
    is_new[0] = True
    for column in columns:
        is_new[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_new)


def log(values: Floats, out: Floats | None = None) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values, out=out)


def dot(left: Floats, right: Floats | Ints) -> float:
    """`@` would wake BLAS's threads, which then spin on the cores for a tenth of a second."""
    return float(np.einsum("i,i", left, right))


def are_equal(values: Floats) -> bool:
    """There must be one. A broadcast number needs no look."""
    return values.strides == (0,) or bool(values.min() == values.max())


def log_sum_exp(logs: Floats, axis: int) -> Floats:
    """Keeps the axis, with length 1. SciPy's would add its import time to every small job."""
    top = logs.max(axis, keepdims=True)
    top[np.isneginf(top)] = 0
    return log(np.exp(logs - top).sum(axis, keepdims=True)) + top


def sums_by(places: Ints, weights: Floats, count: int = 0) -> Floats:
    """The total weight at each place."""
    return np.asarray(np.bincount(places, weights, count), np.float64)


def number_keys(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """The distinct keys, all in `range(bound)`, in rising order, and each key's place among them."""
    if bound > 4 * len(keys) + 1024:
        return np.unique(keys, return_inverse=True)
    present = np.zeros(bound, np.bool_)
    present[keys[:_GLANCE]] = True
    if present.all():
        return np.arange(bound), keys
    present[keys[_GLANCE:]] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=code_type(max(bound, 2**15))) - 1)[keys]


def number_rows(columns: Sequence[Ints] | Ints, count: int) -> tuple[Ints, Ints]:
    """One example of each distinct row of these columns, in sorted order, and each row's place among them."""
    keys, bound = np.zeros(count, np.int64), 1
    for column in columns if count > 1 else ():
        low = int(column.min())
        span = int(column.max()) - low + 1
        if bound * span > _KEY_RANGE:
            distinct, places = number_keys(keys, bound)
            keys, bound = places.astype(np.int64), len(distinct)
        keys *= span
        keys += column
        keys -= low
        bound *= span
    distinct, places = number_keys(keys, bound)
    examples = np.empty(len(distinct), np.int64)
    examples[places] = np.arange(count)
    return examples, places


def read_only(values: Floats) -> Floats:
    view = values.view()
    view.flags.writeable = False
    return view


def joined(arrays: Iterable[Ints]) -> Ints:
    """End to end, even if there are none."""
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def joined_floats(arrays: Sequence[Floats]) -> Floats:
    """End to end. If all are broadcasts of one number, so is the result, which then takes no memory."""
    if arrays and all(each.strides == (0,) and len(each) and each[0] == arrays[0][0] for each in arrays):
        return np.broadcast_to(arrays[0][0], sum(map(len, arrays)))
    return np.concatenate([np.zeros(0), *arrays])

"""k, the number of free parameters. For potentials and params it is the rank of their features."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fgdsl.arrays import Bools, Ints, code_type, joined, starts_of
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.unroll import unrolled, variables_at
from fgdsl.learn.parameters import Parameters
from fgdsl.learn.sparse_rank import Rank, sparse_rank

_MOST_ENUMERATED = 2 * 10**7  # joint states × weights
_ROUNDING = 1e-12  # what is left of a feature that cancels, relative to its size


def free_parameters(parameters: Parameters) -> Rank:
    count = Rank(sum(family.free_parameters for family in parameters.families))
    if not parameters.linear.size:
        return count
    rows, idle = spanning_rows(parameters)
    count += sparse_rank(rows)
    return count if idle is None else Rank(count.value - sparse_rank(idle).value, exact=False)


def spanning_rows(parameters: Parameters) -> tuple[Any, Any | None]:
    """Sparse matrices: the first one's rank, less the second's, is what the weights add to k."""
    from scipy.sparse import csr_array, hstack, vstack

    def rows(features: Any, basis: Callable[[Network, Bools, Any], Any]) -> Any:
        found = vstack([*_row_contrasts(parameters, features), basis(potentials, modelled, features)], format="csr")
        found.data[np.abs(found.data) < _ROUNDING * abs(features).max(axis=0).toarray().ravel()[found.indices]] = 0
        return found

    features = _features_by_cell(parameters)
    network, modelled = _short_network(parameters)
    potentials = network.with_groups(group for group in network.groups if not group.children)
    cells = joined(map(_cells, potentials.groups))
    zeros = np.unique(cells[np.isneginf(network.base[cells])])
    if not len(zeros):
        return rows(features, _interactions), None
    if np.log(network.sizes[potentials.degrees > 0]).sum() + math.log(features.shape[1]) < math.log(_MOST_ENUMERATED):
        return rows(features, _on_support), None
    # Too many states to list the possible ones: discount what the features do on cells that are 0.
    idle = csr_array((np.ones(len(zeros)), (zeros, np.arange(len(zeros)))), (features.shape[0], len(zeros)))
    return rows(hstack([features, idle], format="csr"), _interactions), rows(idle, _interactions)


def _features_by_cell(parameters: Parameters) -> Any:
    """Sparse [cell, weight]."""
    from scipy.sparse import csr_array

    linear = parameters.linear
    shape = len(parameters.layout.network.base), linear.size
    own = csr_array((np.ones(len(linear.cells)), (linear.cells, linear.params + np.arange(len(linear.cells)))), shape)
    if not linear.formulas:
        return own
    (features, cells, _), lengths = linear.features, np.zeros(shape[0], np.int64)
    lengths[cells] = np.diff(features.indptr)
    spread = csr_array((features.data, features.indices, starts_of(lengths).astype(features.indptr.dtype)), shape)
    return spread + own if own.nnz else spread


def _short_network(parameters: Parameters) -> tuple[Network, Bools]:
    """A sequence is unrolled far enough for every factor to stand several times."""
    layout = parameters.layout
    schedules = [group.schedule for group in layout.network.groups if group.schedule]
    if not schedules:
        return layout.network, layout.modelled
    length = max(max(s.first, s.least_length) + (12 if s.when else 3) for s in schedules)
    return unrolled(layout.network, length), layout.modelled[variables_at(layout.network, length)[0]]


def _row_contrasts(parameters: Parameters, features: Any) -> Iterator[Any]:
    """A conditional formula matters only through the differences within each row."""
    from scipy.sparse import csr_array

    base = parameters.layout.network.base
    for cells in parameters.linear.conditional_rows(np.arange(len(base))):
        possible = base[cells] > -np.inf
        references = np.broadcast_to(np.take_along_axis(cells, possible.argmax(1)[:, None], 1), cells.shape)
        others = possible & (cells != references)
        pairs = np.column_stack([cells[others], references[others]])
        signs, firsts = np.tile([1.0, -1.0], len(pairs)), 2 * np.arange(len(pairs) + 1)
        index = np.result_type(features.indices.dtype, code_type(pairs.size))  # a wider one would copy the features
        yield csr_array((signs, pairs.ravel().astype(index), firsts.astype(index)), (len(pairs), len(base))) @ features


def _interactions(network: Network, modelled: Bools, features: Any) -> Any:
    """The features in a basis that all factors share: a row for each set of variables at labels other than their first.

    Sets of `given` variables alone are left out. A set is known by the sum of a random key for each variable's label.
    """
    from scipy.sparse import csr_array, vstack

    labels = np.cumsum(network.sizes) - network.sizes
    randoms = np.random.default_rng(0).integers(0, 2**64, network.sizes.sum(), np.uint64)
    randoms[labels] = 0
    keys, parts = [np.zeros(0, np.uint64)], [csr_array((0, features.shape[1]))]
    for group in network.groups:
        codes = np.array(np.unravel_index(np.arange(group.cells), group.shape))
        offsets, tables = np.unique(group.offsets, return_inverse=True)
        differences = _differenced(features[(offsets[:, None] + np.arange(group.cells)).ravel()], group)
        places = tables[:, None] * group.cells + np.arange(group.cells)
        matters = (modelled[group.scopes] @ (codes > 0)) & (np.diff(differences.indptr) > 0)[places]
        factors, cells = np.nonzero(matters)
        keys.append(
            sum(
                (randoms[labels[group.scopes[factors, a]] + codes[a, cells]] for a in range(len(codes))),
                np.zeros(len(cells), np.uint64),
            )
        )
        parts.append(differences[places[matters]])
    distinct, rows = np.unique(np.concatenate(keys), return_inverse=True)
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (len(distinct), len(rows))) @ vstack(
        parts, format="csr"
    )


def _differenced(features: Any, group: Factors) -> Any:
    """Along each axis in turn, subtracts the cell at the first label."""
    from scipy.sparse import diags_array

    cells = np.arange(features.shape[0])
    for size, stride in zip(group.shape, group.strides, strict=True):
        codes = cells // stride % size
        features = features - diags_array((codes > 0) * 1.0) @ features[cells - codes * stride]
    return features.tocsr()


def _on_support(network: Network, modelled: Bools, features: Any) -> Any:
    """The features of each possible joint state, less those of one with the same given values."""
    used = network.degrees > 0
    states = np.arange(math.prod(network.sizes[used].tolist()))
    strides = np.cumprod(np.where(used, network.sizes, 1)) // network.sizes
    cells = [
        offset
        + sum(states // strides[v] % network.sizes[v] * stride for v, stride in zip(scope, group.strides, strict=True))
        for group in network.groups
        for scope, offset in zip(group.scopes, group.offsets, strict=True)
    ]
    possible = np.flatnonzero(sum(network.base[cell] for cell in cells) > -np.inf)
    totals: Any = sum(features[cell[possible]] for cell in cells)
    given = sum(
        (possible // strides[v] % network.sizes[v] * strides[v] for v in np.flatnonzero(used & ~modelled)), 0 * possible
    )
    _, examples, places = np.unique(given, return_index=True, return_inverse=True)
    return totals - totals[examples[places]]


def _cells(group: Factors) -> Ints:
    return (np.unique(group.offsets)[:, None] + np.arange(group.cells)).ravel()

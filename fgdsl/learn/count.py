"""Count and normalise."""

import numpy as np

from fgdsl.arrays import Floats, log, number_rows, starts_of
from fgdsl.learn.log_linear import LOG_OF_NOTHING
from fgdsl.learn.parameters import Parameters
from fgdsl.plan.decomposable import conditioning_axes


def counted(parameters: Parameters, point: Floats, log_cells: Floats, counts: Floats) -> Floats:
    """The best point for complete data with these counts."""
    if parameters.has_closed_form:
        return parameters.maximised(point, log_cells, counts)
    network, best = parameters.layout.network, point.copy()
    conditions = conditioning_axes(network)
    assert conditions is not None
    for group, first in zip(network.groups, starts_of([len(group) for group in network.groups]), strict=False):
        masks = np.array([sum(1 << axis for axis in axes) for axes in conditions[first : first + len(group)]])
        examples, kinds = number_rows([masks], len(masks))
        for kind, example in enumerate(examples):
            cells = group.offsets[kinds == kind, None] + np.arange(group.cells)
            tables = _conditionals(counts[cells].reshape(-1, *group.shape), conditions[first + example])
            best[parameters.place_of_cell[cells]] = np.maximum(log(tables), LOG_OF_NOTHING).reshape(cells.shape)
    return best


def _conditionals(counts: Floats, conditions: tuple[int, ...]) -> Floats:
    others = tuple(axis for axis in range(1, counts.ndim) if axis - 1 not in conditions)
    counts = np.where(counts.sum(others, keepdims=True) > 0, counts, 1)
    return counts / counts.sum(others, keepdims=True)

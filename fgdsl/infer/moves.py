"""The moves of a chain: which state can follow which, and the cells that weigh each move."""

import numpy as np

from fgdsl.arrays import Floats, Ints, number_rows
from fgdsl.compute.lanes import WIDTH, aligned_zeros, padded
from fgdsl.infer.kernels.chain import Moves
from fgdsl.infer.lattice import cells_at
from fgdsl.infer.trellis import MOST_MOVES, Trellis

_MATRIX_CELLS_PER_EDGE = 8  # a matrix cell costs about this much less than a listed edge
_NO_MATRICES = np.zeros((0, 0, 0))


class Edges:
    def __init__(self, trellis: Trellis, examples: Ints, picks: Ints, base: Floats) -> None:
        states, self.width = trellis.states, padded(trellis.states.count)
        sources, targets = _consistent_pairs(trellis)
        self._cells = [
            cells_at(term.offsets[examples], states.offsets(term.before)[sources] + states.offsets(term.now)[targets])
            for term in trellis.terms
            if term.before
        ]
        self.picks, self._shape = picks.astype(np.int32, copy=False), (len(examples), len(sources))
        possible = np.flatnonzero((self._logs(base) > -np.inf).any(0))
        self._cells = [cells[:, possible] for cells in self._cells]
        self._sources, self._targets, self._shape = sources[possible], targets[possible], (len(examples), len(possible))
        self._firsts = np.searchsorted(self._sources, np.arange(states.count + 1))
        matrix = states.count * self.width
        self.dense = (
            matrix <= max(_MATRIX_CELLS_PER_EDGE * len(possible), WIDTH**2) and len(examples) * matrix < MOST_MOVES
        )
        self.contexts, self.count = self._shape
        self.cells = self.contexts * (matrix if self.dense else self.count)
        self.operations = matrix / _MATRIX_CELLS_PER_EDGE if self.dense else self.count

    @classmethod
    def of(cls, trellis: Trellis, base: Floats) -> "Edges | None":
        """None if the moves differ from step to step in too many ways to list."""
        moving = np.ones(trellis.starts[-1], np.bool_)
        moving[trellis.starts[:-1]] = False
        # A first step has no move; it borrows another step's, so as not to add a context.
        stand_in = np.argmax(moving)
        columns = [term.offsets.copy() for term in trellis.terms if term.before]
        for column in columns:
            column[trellis.starts[:-1]] = column[stand_in]
        if all(column.min() == column.max() for column in columns):
            examples, picks = np.zeros(1, np.int64), np.zeros(len(moving), np.int32)
        else:
            examples, picks = number_rows(columns, len(moving))
        fresh = np.prod([size for size, copy in zip(trellis.states.sizes, trellis.copies, strict=True) if copy < 0])
        if len(examples) * trellis.states.count * fresh > MOST_MOVES:
            return None
        return cls(trellis, np.where(moving[examples], examples, stand_in), picks, base)

    def scaled(self, log_cells: Floats, matrices_in_logs: bool = False) -> tuple[Moves, Floats]:
        """Each context divided by its largest value, and the logs of those."""
        logs = self._logs(log_cells)
        shifts = logs.max(1, initial=-np.inf)
        shifts[shifts == -np.inf] = 0
        logs -= shifts[:, None]
        values, floor = np.exp(logs), float(np.exp(logs.min(where=logs > -np.inf, initial=0)))
        forward = backward = _NO_MATRICES
        if self.dense:
            forward, backward = self.new_matrices(), self.new_matrices()
            forward[:] = -np.inf if matrices_in_logs else 0
            forward[:, self._sources, self._targets] = logs if matrices_in_logs else values
            backward[:] = forward.transpose(0, 2, 1)
        return Moves(values, logs, self._firsts, self._targets, forward, backward, self.picks, floor), shifts

    def new_matrices(self) -> Floats:
        return aligned_zeros(self.contexts, self.width, self.width) if self.dense else _NO_MATRICES

    def edge_counts(self, moves: Moves, edges: Floats, matrices: Floats) -> Floats:
        return edges + matrices[:, self._sources, self._targets] * moves.values if self.dense else edges

    def add_counts(self, edge_counts: Floats, counts: Floats) -> None:
        for cells in self._cells:
            np.add.at(counts, cells.reshape(-1), edge_counts.reshape(-1))

    def _logs(self, log_cells: Floats) -> Floats:
        return sum((log_cells[cells] for cells in self._cells), np.zeros(self._shape))


def _consistent_pairs(trellis: Trellis) -> tuple[Ints, Ints]:
    """Every state, with each next state whose copied members agree with it."""
    states = trellis.states
    strides = [int(np.prod(states.sizes[member + 1 :])) for member in range(len(states.sizes))]
    copied = states.offsets(
        tuple((copy, stride) for copy, stride in zip(trellis.copies, strides, strict=True) if copy >= 0)
    )
    fresh = np.flatnonzero(~states.labels[np.array(trellis.copies) >= 0].any(0))
    return np.repeat(np.arange(states.count), len(fresh)), (copied[:, None] + fresh).ravel()

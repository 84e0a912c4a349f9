"""The engine of data that is known only by its counts."""

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.infer.engine import Cost, Expectations


class Completed:
    """Stands for complete data with these counts."""

    cost = Cost()

    def __init__(self, counts: Floats) -> None:
        self._counts, self._used = counts, np.flatnonzero(counts > 0)

    def expect(self, log_cells: Floats) -> Expectations:
        return Expectations(float((self._counts[self._used] * log_cells[self._used]).sum()), self._counts)

"""Data as the engines see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fgdsl.arrays import Floats, Ints, dot
from fgdsl.errors import Span

MISSING = -1


@dataclass(frozen=True, eq=False)
class Dataset:
    """Independent *cases*: the rows of a wide table, or whole sequences, whose steps lie end to end."""

    name: str
    # For each observed or given variable: [instance, case], or [instance, step] if it has the sequence.
    # Label numbers or MISSING, C-contiguous, of `code_type(number of labels)`.
    codes: Mapping[str, Ints]
    weights: Floats  # [case]
    locate: Callable[[int], Span]  # where a case begins in its file
    starts: Ints | None = None  # [case + 1] -> step, if the model has a sequence; no sequence is empty
    records: int = 0  # the rows or tokens read
    missing: Mapping[str, int] = field(default_factory=dict)  # text read as missing ("" for empty) -> cells
    warnings: tuple[str, ...] = ()

    @property
    def cases(self) -> int:
        return len(self.weights)

    @property
    def total_weight(self) -> float:
        """N: for sequences, the weight of all their steps."""
        return float(self.weights.sum()) if self.starts is None else dot(self.weights, np.diff(self.starts))

"""How a table's cells come about. In every array here, NaN marks a number that is still to be learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from fgdsl.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Plain:
    """A number for each cell. Arrays have the axes [table, *shape], and the first may have length 1 for all tables."""

    values: Floats | None = None  # None: every cell is free, and nothing has been allocated
    init: Floats | None = None
    prior: Floats | float | None = None  # None: the fit's
    l2: float | None = None  # None: the fit's


@dataclass(frozen=True, eq=False)
class Linear:
    """ln(cell) = base + Σ coefficient · θ[number], over `terms`. All arrays broadcast against each other."""

    base: Floats  # -inf where the cell is 0
    terms: Sequence[tuple[Floats, Ints]] = ()


class Evaluator(Protocol):
    def __call__(self, tables: Ints, codes: Sequence[Ints]) -> Linear:
        """The formula, not normalised, at M × C cells.

        `tables` [M] picks tables of the set. `codes` has label numbers for each axis, shaped [M, 1] or [1, C].
        """


@dataclass(frozen=True, eq=False)
class Formula:
    """Cells computed on demand, in logs, so that a wide table is never expanded and exp(1000) does not overflow.

    A conditional table is normalised over its children afterwards.
    """

    evaluate: Evaluator
    params: frozenset[str] = frozenset()  # those that `Linear.terms` can refer to


@dataclass(frozen=True, eq=False)
class NoisyOr:
    """P(child off | parents) = (1 - leak) · Π (1 - strength) over the parents that are on."""

    strengths: Floats  # [table, parent + 1]; the last column is the leak, a parent that is always on
    init: Floats | None = None  # the same shape
    prior: float | None = None


@dataclass(frozen=True, eq=False)
class Sparse:
    """Fixed conditional tables that list only some cells. A row that is not listed is uniform."""

    rows: Ints  # [1 + parent, listed row]: the table, then the parents' codes; in sorted order
    rest: Floats  # [listed row]: the value of each of the row's cells that is not listed
    cells: Ints  # [2, listed cell]: the listed row, and the children's joint code; in sorted order
    values: Floats  # [listed cell]


Family = Plain | Formula | NoisyOr | Sparse

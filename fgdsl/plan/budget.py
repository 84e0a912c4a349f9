"""What exact inference may cost, and how many starts a fit can afford."""

import math

from fgdsl.errors import check_limit
from fgdsl.infer.approximate.loopy import USUAL_ROUNDS, cells_of_a_round
from fgdsl.infer.engine import Cost
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network
from fgdsl.infer.ordering import HOPELESS
from fgdsl.model.limits import check_memory, fits_memory
from fgdsl.model.options import FitOptions

QUERY_CELLS = 2 * 10**9
FIT_PASSES = 100
_FIT_CELLS = 10**11  # over all passes: some minutes
_MOST_RESTARTS = 50
_SMALL_PASS = 200_000  # cells


def is_exact(cost: Cost, network: Network, evidence: Evidence, options: FitOptions, passes: int = 1) -> bool:
    """Whether to run exact inference of this cost. However long the data, yes if loopy BP would be no quicker."""
    if options.inference == "exact":
        hint = "leave out inference = exact, and the plan will approximate"
        check_limit("cells of exact inference for one case", cost.per_case, HOPELESS / 100, hint=hint)
        check_memory("exact inference", cost.memory, hint=hint)
        return True
    if cost.per_case > QUERY_CELLS or not fits_memory(cost.memory):
        return False
    return cost.cells * passes <= _FIT_CELLS or cost.cells <= USUAL_ROUNDS * cells_of_a_round(network, evidence)


def default_restarts(cost: Cost, has_hidden: bool) -> int:
    """Empty cells alone seldom make local optima."""
    affordable = _MOST_RESTARTS * math.sqrt(_SMALL_PASS / max(cost.cells, _SMALL_PASS))
    return max(1, round(affordable if has_hidden else affordable / 10))


def most_restarts(planned: int) -> int:
    """How far a fit may go on while only one start has reached its best optimum: further, the cheaper starts are."""
    return planned + 3 * planned**2 // _MOST_RESTARTS

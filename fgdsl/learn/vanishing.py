"""Free potential cells that the data never uses. Their best value is 0, which a gradient only approaches."""

import numpy as np

from fgdsl.learn.log_linear import LOG_OF_NOTHING
from fgdsl.learn.objective import Evaluation, Objective


def with_exact_zeros(objective: Objective, here: Evaluation) -> Evaluation:
    linear = objective.parameters.linear
    if here.free is None or not here.exact:
        return here
    unused = (here.clamped.counts[linear.cells] == 0) & (here.free.counts[linear.cells] > 0)
    places = np.flatnonzero(unused & (linear.l2[linear.params :] == 0))
    if not len(places):
        return here
    point = here.point.copy()
    point[objective.parameters.weights][linear.params + places] = LOG_OF_NOTHING
    there = objective(point)
    return there if there.objective >= here.objective else here

"""Sends small models down the paths that large ones take."""

import math
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from fgdsl.compute.jit import Kernel
from fgdsl.infer.layout import lay_out

_THRESHOLDS = {
    "as shipped": {},
    "large tables": {
        "infer.layout._MOST_DENSE_FORMULA": 0,
        "infer.layout._MOST_DENSE_COUNTED": 0,
        "infer.exact._SMALL_CLIQUE": 1,
    },
    "large data": {
        "infer.chain._CHEAP_IN_LOGS": 0,
        "infer.lattice._STEPS_PER_BUNDLED_ROW": 0.1,
        "infer.mixture._CACHED_ROWS": 2,
        "infer.mixture._MANY_CELLS": 0,
        "infer.slicing._BATCH": 2,
        "compute.threads._LEAST_WORK": 1,
        "infer.windows._SHARD_STEPS": 3,
    },
    "sparse moves": {
        "infer.chain._CHEAP_IN_LOGS": 0,
        "infer.moves.WIDTH": 0,
        "infer.moves._MATRIX_CELLS_PER_EDGE": 0.1,
        "infer.exact._SMALL_CLIQUE": 99,
    },
}
MODES = tuple(_THRESHOLDS)


@contextmanager
def mode(name, compiled=False):
    with ExitStack() as stack:
        for threshold, value in _THRESHOLDS[name].items():
            stack.enter_context(patch(f"fgdsl.{threshold}", value))
        if name == "large tables":
            stack.enter_context(patch.object(lay_out, "__defaults__", (0,)))  # every noisy-OR is a chain of gates
        sized = Kernel.sized
        choose = (lambda kernel, _: sized(kernel, math.inf)) if compiled else (lambda kernel, _: kernel._interpret)
        stack.enter_context(patch.object(Kernel, "sized", choose))
        yield

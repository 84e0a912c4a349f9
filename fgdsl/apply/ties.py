"""Among equally probable joint values, finds the first in label order."""

from collections.abc import Sequence

import numpy as np

from fgdsl.apply.scene import Scene, Setting
from fgdsl.arrays import Ints, runs
from fgdsl.infer.kernels.chain_logs import TIE
from fgdsl.model.dataset import MISSING
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.model.query import Site

_BUDGET = 2 * 10**8  # cells; past it the choice among ties is still fixed, but follows the order of elimination


def first_among_ties(
    graph: Graph,
    length: int | None,
    setting: Setting,
    targets: Sequence[Site],
    codes: Ints,
    log_best: float,
    cells: float,
) -> Ints:
    """`setting` has one case. Tries every earlier label of each target, with the targets before it kept as they are."""
    settled, budget = 0, _BUDGET
    while codes[settled:].any() and (budget := budget - codes[settled:].sum() * (cells + 100 * len(codes))) > 0:
        changed = np.repeat(np.arange(settled, len(codes)), codes[settled:])
        trials = np.where(np.arange(len(codes))[:, None] < changed, codes[:, None], MISSING)
        trials[changed, np.arange(len(changed))] = runs(0 * codes[settled:], codes[settled:])
        both = np.concatenate([np.repeat(setting.codes, len(changed), 1), trials])
        scene = Scene(graph, length, Setting([*setting.sites, *targets], both, setting.forced), targets, maximised=True)
        found = scene.decoder(FitOptions(inference="exact")).best(scene.layout.network.base)
        tied = np.flatnonzero(found.case_logs >= log_best - TIE * (1 + abs(log_best)))
        if not len(tied):
            break
        codes, settled = scene.values(found, targets)[:, tied[0]], changed[tied[0]] + 1
    return codes

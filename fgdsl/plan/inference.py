"""Picks the engines that a learner will call again and again."""

from dataclasses import dataclass

import numpy as np

from fgdsl.errors import Error
from fgdsl.infer.approximate import gibbs
from fgdsl.infer.approximate.loopy import Loopy
from fgdsl.infer.approximate.propagation import Rounds
from fgdsl.infer.approximate.pseudo import Conditionals, Observed
from fgdsl.infer.approximate.sampled import Contrastive, Persistent
from fgdsl.infer.engine import Cost, Engine
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.exact import Exact
from fgdsl.infer.layout import Layout
from fgdsl.infer.merging import merged
from fgdsl.model.options import FitOptions
from fgdsl.plan.budget import FIT_PASSES, is_exact

_ROUNDS_WHILE_LEARNING = 300  # each pass starts from the last one's messages
_ROUNDS_WHILE_SAMPLING = 20  # there, BP only draws the curve of the objective
_CHEAP_CELLS = 10**6  # an exact pass that costs no more than a sweep of the chains
_GIBBS_SWEEPS = 5


@dataclass(frozen=True, eq=False)
class Engines:
    """Under sampling, these only judge the fit as it goes; `samplers` gives the ones that drive it."""

    inference: str
    clamped: Engine
    free: Engine | None  # None where Z is 1

    @property
    def cost(self) -> Cost:
        return Cost.of(engine.cost for engine in (self.clamped, self.free) if engine)

    @property
    def name(self) -> str:
        return gibbs.NAME if self.inference == "gibbs" else self.cost.name


def engines_for(layout: Layout, method: str, options: FitOptions, needs_z: bool, prune: bool = True) -> Engines:
    if method == "pseudolikelihood":
        _check_conditionals(layout)
        free = Conditionals(layout.network, layout.evidence, layout.modelled)
        return Engines("exact", Observed(free), free)
    sampling = method in ("cd", "pcd") or options.inference == "gibbs"
    sides = [layout.evidence, *[layout.free_evidence][: needs_z and not layout.normalised]]
    engines = [_engine(layout, evidence, method, options, sampling, prune) for evidence in sides]
    exact = all(isinstance(engine, Exact) for engine in engines)
    inference = "gibbs" if sampling else options.inference or ("exact" if exact else "loopy")
    return Engines(inference, engines[0], engines[1] if len(engines) > 1 else None)


def samplers(
    layout: Layout, engines: Engines, method: str, options: FitOptions, random: np.random.Generator
) -> tuple[Engine, Engine | None]:
    """The clamped and the free engine of a learner that samples."""
    network, by_gibbs = layout.network, method not in ("cd", "pcd") and options.inference == "gibbs"
    sweeps = options.sweeps or (_GIBBS_SWEEPS if by_gibbs else 1)
    clamped = engines.clamped
    cheap = isinstance(clamped, Exact) and clamped.cost.cells <= _CHEAP_CELLS and not by_gibbs
    if not (cheap or layout.evidence.complete.all()):
        clamped = Persistent(network, layout.evidence, sweeps, random)
    if layout.normalised:
        return clamped, None
    if method == "cd":
        return clamped, Contrastive(
            Persistent(network, layout.evidence, 1, random), layout.free_evidence, sweeps, random
        )
    return clamped, Persistent(network, merged(network, layout.free_evidence), sweeps, random)


def _engine(
    layout: Layout, evidence: Evidence, method: str, options: FitOptions, sampling: bool, prune: bool
) -> Engine:
    network = layout.network
    if options.inference != "loopy" or method == "count" or evidence.complete.all():
        exact = Exact(network, evidence, prune=prune and options.tol != 0)
        passes = 1 if method in ("none", "count") else FIT_PASSES * (100 if sampling else 1)
        if is_exact(exact.cost, network, evidence, options, passes):
            return exact
    rounds = Rounds(options.damping, options.bp_iter, _ROUNDS_WHILE_SAMPLING if sampling else _ROUNDS_WHILE_LEARNING)
    return Loopy(network, merged(network, evidence), rounds)


def _check_conditionals(layout: Layout) -> None:
    if not layout.evidence.complete.all():
        message = "pseudolikelihood cannot fit this model: it needs the value of every variable in every row"
        raise Error(message, hint="cd and pcd can fit hidden variables and empty cells; or leave the method out")
    if layout.normalised and (layout.gates or not all(region.is_dense for region in layout.regions)):
        message = "pseudolikelihood cannot fit this model: a noisy-OR or a very large table is known only at its rows"
        raise Error(message, hint="leave the method out: with conditional tables the likelihood itself is quick")

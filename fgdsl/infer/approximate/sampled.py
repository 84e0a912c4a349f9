"""Expected counts from Markov chains, for learners that can live with noise. These engines know no ln Z."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.infer.approximate.gibbs import NAME
from fgdsl.infer.approximate.walkers import Walkers, web_of, work_of
from fgdsl.infer.engine import Cost, Expectations
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network
from fgdsl.infer.unroll import batches

_WORK = 10**6  # of one sweep of all the chains that a pass moves, unless the fewest cost more
_CHAINS = (8, 1000)
_BURN_IN = 100


@dataclass(frozen=True, eq=False)
class _Flock:
    walkers: Walkers
    weights: Floats  # [chain]
    parts: int  # a pass moves one part of the chains


class Persistent:
    """Chains that go on from one pass to the next. With many cases, each pass takes the next few."""

    def __init__(self, network: Network, evidence: Evidence, sweeps: int, random: np.random.Generator) -> None:
        self.network, self.evidence = network, evidence.only(random.permutation(np.flatnonzero(evidence.weights)))
        self._sweeps, self._random, self._passes = sweeps, random, 0
        self.cost = Cost(_WORK * sweeps, name=NAME)

    def expect(self, log_cells: Floats) -> Expectations:
        counts = np.zeros(len(log_cells))
        for walkers, chains, weights in self.turn(log_cells):
            counts += walkers.advance(log_cells, self._sweeps, chains, weights)
        return Expectations(math.nan, counts, exact=False)

    def turn(self, log_cells: Floats) -> Iterator[tuple[Walkers, slice, Floats]]:
        """The chains whose turn it is, with weights that make them stand for all."""
        for flock in self._flocks:
            if not self._passes and flock.walkers.loose.any():
                flock.walkers.anneal(log_cells, max(_BURN_IN // flock.parts, 10))
            part, count = self._passes % flock.parts, len(flock.weights)
            chains = slice(count * part // flock.parts, count * (part + 1) // flock.parts)
            yield flock.walkers, chains, flock.weights[chains] * flock.parts
        self._passes += 1

    @cached_property
    def _flocks(self) -> list[_Flock]:
        found = []
        for batch in batches(self.network, self.evidence):
            evidence, share = batch.evidence, batch.evidence.cases / self.evidence.cases
            web = web_of(batch.network, np.flatnonzero(~evidence.complete))
            work = work_of(web_of(batch.network, np.arange(len(web.sizes))))
            chains = math.ceil(share * np.clip(_WORK / work, *_CHAINS))
            each = max(chains // evidence.cases, 1)
            walkers = Walkers(web, evidence, each, self._random)
            found.append(_Flock(walkers, np.repeat(evidence.weights / each, each), max(evidence.cases // chains, 1)))
        return found


class Contrastive:
    """Chains that start at the data in every pass, with whatever it lacks drawn first."""

    def __init__(self, data: Persistent, free: Evidence, sweeps: int, random: np.random.Generator) -> None:
        self._data, self._modelled, self._sweeps, self._random = data, ~free.complete, sweeps, random
        self.cost = data.cost

    def expect(self, log_cells: Floats) -> Expectations:
        counts = np.zeros(len(log_cells))
        for (start, chains, weights), walkers in zip(self._data.turn(log_cells), self._walkers, strict=True):
            start.advance(log_cells, 1, chains)
            walkers.states, walkers.loose = (
                start.states[chains].copy(),
                np.ones((len(weights), len(walkers.web.movable)), np.bool_),
            )
            walkers.advance(log_cells, self._sweeps - 1)
            counts += walkers.advance(log_cells, 1, weights=weights)
        return Expectations(math.nan, counts, exact=False)

    @cached_property
    def _walkers(self) -> list[Walkers]:
        """Hidden variables go last: drawn first, they would only repeat the draw that the start has just made."""
        found = []
        for batch in batches(self._data.network, self._data.evidence):
            movable = np.flatnonzero(self._modelled[batch.origins])
            web = web_of(batch.network, movable[np.argsort(~batch.evidence.seen[movable], kind="stable")])
            found.append(Walkers(web, batch.evidence.only(slice(0, 1)), 1, self._random))
        return found

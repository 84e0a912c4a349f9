"""Answers by Gibbs sampling: marginals, best values, and draws."""

import math
from collections.abc import Iterator

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.infer.approximate.walkers import IMPOSSIBLE, Walkers, web_of, work_of
from fgdsl.infer.engine import Draws, Posterior, Sites
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Network
from fgdsl.infer.unroll import Batch, batches

NAME = "Gibbs sampling"
_WORK = 1.5e9  # spent on an answer, unless the fewest chains and sweeps cost more
_SWEEPS = (100, 400)
_CHAINS = (4, 2048)
_SHARD_STATES = 2**22
_THINNING = 10  # sweeps between the draws of one chain
_MIXED = 1.1  # R-hat
_COOLING = np.geomspace(1, 50, 60)


class Gibbs:
    def __init__(self, network: Network, evidence: Evidence, wanted: Bools, seed: int, sweeps: int | None) -> None:
        self._network, self._evidence, self._random = network, evidence, np.random.default_rng(seed)
        self.sites = Sites(network, evidence, wanted)
        self._batches = [
            (batch, web_of(batch.network, np.flatnonzero(~batch.evidence.complete | wanted[batch.origins])))
            for batch in batches(network, evidence)
        ]
        affordable = _WORK / 2 / sum(work_of(web) * batch.evidence.cases for batch, web in self._batches)
        usual = int(np.clip(affordable / _CHAINS[0], *_SWEEPS))
        self._sweeps, self._chains = max(usual, sweeps or 0), int(np.clip(affordable / usual, *_CHAINS))

    def marginals(self, log_cells: Floats) -> Posterior:
        case_logs, probabilities = np.empty(self._evidence.cases), np.empty(self.sites.first_cell[-1])
        mixing = _Mixing()
        for batch, rows, walkers, wanted in self._annealed(log_cells, self._chains, case_logs):
            if wanted.any():
                sizes = walkers.web.sizes[walkers.web.movable]
                found = walkers.marginals(log_cells, self._sweeps).reshape(-1, self._chains, sizes.sum())
                mixing.see(found[case_logs[batch.cases[rows]] > -np.inf])
                means = found.mean(1)[:, np.repeat(wanted, sizes)]
                batch.write_marginals(self.sites, walkers.web.movable[wanted], means, probabilities, rows)
        notes = (*mixing.notes(self._chains, self._sweeps), *trap_notes(self._network, self._evidence, log_cells))
        return Posterior(self.sites, case_logs, probabilities, np.zeros(0, np.int32), exact=False, notes=notes)

    def best_codes(self, log_cells: Floats) -> Ints:
        """[site] the best joint value that cooling any chain reaches."""
        codes = np.zeros(self.sites.first_site[-1], np.int32)
        for batch, rows, walkers, wanted in self._annealed(log_cells, self._chains, np.empty(self._evidence.cases)):
            energies = walkers.energies(np.maximum(log_cells, IMPOSSIBLE), _COOLING)[:, -1].reshape(-1, self._chains)
            best = walkers.states[np.arange(len(energies)) * self._chains + energies.argmax(1)]
            variables = walkers.web.movable[wanted]
            batch.write_codes(self.sites, variables, best[:, variables], codes, rows)
        return codes

    def draws(self, log_cells: Floats, count: int) -> Draws:
        case_logs, codes = np.empty(self._evidence.cases), np.zeros((self.sites.first_site[-1], count), np.int32)
        chains, mixing = max(min(count, max(self._chains, 32)), _CHAINS[0]), _Mixing()
        for batch, rows, walkers, wanted in self._annealed(log_cells, chains, case_logs):
            variables, found = walkers.web.movable[wanted], []
            means = walkers.marginals(log_cells, self._sweeps)
            mixing.see(means.reshape(-1, chains, means.shape[1])[case_logs[batch.cases[rows]] > -np.inf])
            for _ in range(math.ceil(count / chains)):
                walkers.advance(log_cells, _THINNING)
                found.append(walkers.states[:, variables].reshape(-1, chains, len(variables)))
            batch.write_codes(
                self.sites, variables, np.concatenate(found, 1)[:, :count].transpose(0, 2, 1), codes, rows
            )
        notes = (*mixing.notes(chains, self._sweeps), *trap_notes(self._network, self._evidence, log_cells))
        return Draws(self.sites, case_logs > -np.inf, codes.T, False, notes)

    def _annealed(
        self, log_cells: Floats, chains: int, case_logs: Floats
    ) -> Iterator[tuple[Batch, slice, Walkers, Bools]]:
        """Burnt-in chains for some cases at a time, and which movable variables are wanted. Fills `case_logs`."""
        for batch, web in self._batches:
            for rows, shard in batch.evidence.shards(_SHARD_STATES // (chains * (web.sizes.sum() + self._sweeps))):
                walkers = Walkers(web, shard, chains, self._random)
                case_logs[batch.cases[rows]] = walkers.anneal(log_cells, self._sweeps)
                yield batch, rows, walkers, self.sites.wanted[batch.origins[web.movable]]


class _Mixing:
    """Gelman and Rubin's R-hat for each label's indicator, and the standard error of its mean."""

    def __init__(self) -> None:
        self._r_hat = self._error = 0.0

    def see(self, means: Floats) -> None:
        """[case, chain, label]"""
        between, within = means.var(1, ddof=1), (means * (1 - means)).mean(1)
        self._r_hat = max(self._r_hat, math.sqrt(1 + (between / (within + 1e-3)).max(initial=0)))
        self._error = max(self._error, math.sqrt(between.max(initial=0) / means.shape[1]))

    def notes(self, chains: int, sweeps: int) -> Iterator[str]:
        state = (
            f"{chains:,} chains of {sweeps:,} sweeps, R-hat {self._r_hat:.2f}, standard errors up to {self._error:.1g}"
        )
        if self._r_hat > _MIXED:
            yield f"the Gibbs chains did not mix ({state}): these numbers may be far off; raise sweeps"
        elif self._r_hat:
            yield f"approximate, by {NAME} ({state})"


def trap_notes(network: Network, evidence: Evidence, log_cells: Floats) -> tuple[str, ...]:
    """A zero that ties two unknown variables can wall off values that changing one at a time never reaches."""
    zeros_before = np.concatenate([[0], np.cumsum(np.isneginf(log_cells))])
    for group in network.groups:
        offsets = group.offsets[(~evidence.complete[group.scopes]).sum(1) > 1]
        if (zeros_before[offsets + group.cells] > zeros_before[offsets]).any():
            return ("the model's hard zeros can trap a Gibbs chain among a few values, so sampled numbers may be off",)
    return ()

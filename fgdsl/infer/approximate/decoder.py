"""Loopy BP or Gibbs sampling behind the interface of a decoder."""

from dataclasses import replace

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.errors import Error
from fgdsl.infer.approximate.gibbs import Gibbs
from fgdsl.infer.approximate.loopy import NAME, Loopy
from fgdsl.infer.approximate.propagation import Rounds
from fgdsl.infer.engine import Posterior, Sites
from fgdsl.infer.evidence import Block, Evidence
from fgdsl.infer.network import Network
from fgdsl.model.options import FitOptions


class Approximate:
    def __init__(self, network: Network, evidence: Evidence, wanted: Bools, options: FitOptions) -> None:
        self._network, self._evidence, self._wanted, self._options = network, evidence, wanted, options
        self._rounds = Rounds(options.damping, options.bp_iter)
        self._loopy, self._sites = Loopy(network, evidence, self._rounds, wanted), Sites(network, evidence, wanted)
        self.cost = self._loopy.cost

    def marginals(self, log_cells: Floats) -> Posterior:
        if self._options.inference == "gibbs":
            return self._gibbs().marginals(log_cells)
        found = self._loopy.marginals(log_cells)
        if self._loopy.settling.converged or self._options.inference or self._options.bp_iter:
            return found
        sampled = self._gibbs().marginals(log_cells)
        return replace(sampled, notes=(f"{NAME} did not converge, so this is sampled instead", *sampled.notes))

    def best(self, log_cells: Floats) -> Posterior:
        """Where max-product is in doubt, annealing tries too, and each case keeps the better."""
        codes, trusted, notes = self._loopy.best_codes(log_cells)
        case_logs = self._worth(codes, log_cells)
        if not trusted or self._options.inference == "gibbs" or np.isneginf(case_logs).any():
            others = self._gibbs().best_codes(log_cells)
            other_logs = self._worth(others, log_cells)
            better = other_logs > case_logs + 1e-9
            codes, case_logs = np.where(better[self._case_of_site()], others, codes), np.maximum(case_logs, other_logs)
            notes = ("approximate: the best value that max-product and annealing found; a better one may exist",)
        lost = np.isneginf(case_logs)
        if lost.any() and (self._loopy.marginals(log_cells).case_logs[lost] > -np.inf).any():
            raise Error("approximate inference found no joint value that the model's zeros allow; there may be none")
        return Posterior(self._sites, case_logs, np.zeros(0), codes, exact=False, notes=notes)

    def _gibbs(self) -> Gibbs:
        return Gibbs(self._network, self._evidence, self._wanted, self._options.seed, self._options.sweeps)

    def _worth(self, codes: Ints, log_cells: Floats) -> Floats:
        """[case] ln Z with the wanted variables set to these codes."""
        evidence, temporal = self._evidence, self._network.temporal
        for in_time in (False, True):
            if len(variables := np.flatnonzero(self._wanted & (temporal == in_time))):
                rows = np.arange(self._sites.rows[variables[0]])
                evidence = evidence.with_block(
                    variables, Block(codes[self._sites.site(variables[:, None], rows)], in_time)
                )
        return Loopy(self._network, evidence, self._rounds, np.zeros_like(self._wanted)).marginals(log_cells).case_logs

    def _case_of_site(self) -> Ints:
        sites = self._sites
        rows = np.arange(sites.first_site[-1]) - np.repeat(sites.first_site[:-1], sites.rows)
        return np.where(np.repeat(self._network.temporal, sites.rows), self._evidence.case_of_step[rows], rows)

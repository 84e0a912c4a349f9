"""Markov chains over the unknown variables of some cases."""

from itertools import product

import numpy as np

from fgdsl.arrays import Floats, Ints, joined, log_sum_exp, starts_of
from fgdsl.compute.threads import chunks, in_parallel
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.kernels.gibbs import Records, Web, sweep
from fgdsl.infer.network import Network
from fgdsl.model.limits import check_memory
from fgdsl.progress import announce

IMPOSSIBLE = -1e30  # a zero's log: a chain that starts on zeros still moves towards fewer of them
_SOFT_ZERO = 15  # while annealing, a zero lies this far below the lowest log
_MOST_UNIFORMS = 2**20
_NONE, _NO_ROWS = np.zeros(0), np.zeros((0, 0))


def web_of(network: Network, movable: Ints) -> Web:
    groups = network.groups
    variables = joined([group.scopes.ravel() for group in groups])
    arities = np.repeat([len(group.shape) for group in groups], [len(group) for group in groups]).astype(np.int64)
    strides = joined([np.tile(group.strides, len(group)) for group in groups])
    links = np.argsort(variables, kind="stable")
    offsets = joined([group.offsets for group in groups])
    factors = np.repeat(np.arange(len(arities)), arities)[links]
    return Web(network.sizes.astype(np.int64), starts_of(network.degrees), factors, strides[links], offsets, movable)


def work_of(web: Web) -> int:
    """Roughly the nanoseconds of one sweep."""
    links = np.diff(web.firsts)[web.movable]
    return int(((links + 4) * (web.sizes[web.movable] + 1)).sum() + len(web.offsets)) + 10


class Walkers:
    """`each` chains for every case, case after case. They start uniformly at random."""

    def __init__(self, web: Web, evidence: Evidence, each: int, random: np.random.Generator) -> None:
        check_memory("the Gibbs chains", 6 * evidence.cases * each * len(web.sizes))
        self.web, self.each, self.work, self._random = web, each, work_of(web), random
        self.states = np.repeat(evidence.take(np.arange(len(web.sizes))).T.astype(np.int32), each, 0)
        self.loose = np.ascontiguousarray(self.states[:, web.movable] < 0)
        unknown = self.states < 0
        self.states[unknown] = random.integers(np.broadcast_to(web.sizes, unknown.shape)[unknown])

    def anneal(self, log_cells: Floats, sweeps: int) -> Floats:
        """Burns in while the factors fade in. Returns each case's ln Z by annealed importance sampling (Neal, 2001).

        Chains that end on a zero are replaced by others of their case. Where the weights are even enough to trust,
        all are drawn again by weight, which gives modes that no chain can leave their right shares.
        """
        soft = np.maximum(log_cells, log_cells.min(where=log_cells > -np.inf, initial=0) - _SOFT_ZERO)
        betas = np.linspace(0, 1, sweeps + 1) ** 2
        energies = self.energies(soft, betas)
        last = self.energies(np.maximum(log_cells, IMPOSSIBLE), np.ones(1))[:, 0]
        logs = energies[:, :-1] @ np.diff(betas) + self.loose @ np.log(self.web.sizes[self.web.movable])
        logs = np.where(last > IMPOSSIBLE / 2, logs, -np.inf).reshape(-1, self.each)
        case_logs = log_sum_exp(logs, 1)
        shares = np.exp(logs - np.nan_to_num(case_logs, neginf=0))
        trusted = (shares**2).sum(1, keepdims=True) * max(self.each / 16, 8) < 1
        self._resample(np.where(trusted, shares, logs > -np.inf))
        return case_logs[:, 0] - np.log(self.each)

    def energies(self, logs: Floats, betas: Floats) -> Floats:
        """Sweeps at these inverse temperatures, and returns [chain, sweep] ln of the product of the factors."""
        found = np.zeros((len(self.states), len(betas)))
        self._sweep(logs, betas, slice(None), Records(found, _NONE, _NONE, _NO_ROWS))
        return found

    def marginals(self, log_cells: Floats, sweeps: int) -> Floats:
        """[chain, label of a movable variable], averaged over the sweeps."""
        sizes = self.web.sizes[self.web.movable]
        found = np.zeros((len(self.states), sizes.sum()))
        self._sweep(
            np.maximum(log_cells, IMPOSSIBLE), np.ones(sweeps), slice(None), Records(_NO_ROWS, _NONE, _NONE, found)
        )
        chains, places = np.nonzero(~self.loose)
        found[chains, starts_of(sizes)[places] + self.states[chains, self.web.movable[places]]] = sweeps
        return found / sweeps

    def advance(self, log_cells: Floats, sweeps: int, chains: slice = slice(None), weights: Floats = _NONE) -> Floats:
        """With `weights` for these chains, returns their counts, averaged over the sweeps."""
        counts = np.zeros(len(log_cells) if len(weights) else 0)
        records = Records(_NO_ROWS, weights / max(sweeps, 1), counts, _NO_ROWS)
        self._sweep(np.maximum(log_cells, IMPOSSIBLE), np.ones(sweeps), chains, records)
        return counts

    def _sweep(self, logs: Floats, betas: Floats, chains: slice, out: Records) -> None:
        web, states, loose = self.web, self.states[chains], self.loose[chains]
        work, width = float(len(states) * len(betas) * self.work), max(len(web.movable), 1)
        kernel, seed = sweep.sized(work), int(self._random.integers(2**62))
        turns = max(min(len(betas), _MOST_UNIFORMS // width), 1)
        at_once = max(_MOST_UNIFORMS // (width * turns), 1)

        def run(bounds: tuple[int, int]) -> Floats:
            random, counts = np.random.default_rng([seed, bounds[0]]), np.zeros_like(out.counts)
            scratch = np.empty(len(web.offsets), np.int64), np.empty(web.sizes.max(initial=0))
            for first, turn in product(range(*bounds, at_once), range(0, len(betas), turns)):
                mine, now = slice(first, min(first + at_once, bounds[1])), slice(turn, turn + turns)
                uniforms = random.random((len(states[mine]), len(betas[now]), len(web.movable)))
                energies = np.zeros_like(out.energies[mine, now], order="C")
                records = Records(energies, out.weights[mine], counts, out.marginals[mine])
                kernel(web, logs, states[mine], loose[mine], betas[now], uniforms, records, *scratch)
                out.energies[mine, now] = energies
            return counts

        todo = chunks(len(states), work, len(out.counts))
        for number, counts in enumerate(in_parallel(run, todo)):
            out.counts[:] += counts
            if work > 1e9:
                announce("Gibbs sampling", number / len(todo))

    def _resample(self, shares: Floats) -> None:
        """Systematically, so that equal shares change nothing."""
        shares = np.where(shares.any(1, keepdims=True), shares, 1.0)
        edges = np.cumsum(shares, 1)
        copies = np.diff(np.floor(edges / edges[:, -1:] * self.each + self._random.uniform(0.001, 0.999)), prepend=0)
        self.states = np.repeat(self.states, copies.astype(np.int64).ravel(), 0)

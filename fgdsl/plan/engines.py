"""Builds the engine that one pass over some evidence calls for: exact while that fits the budget."""

import math
from dataclasses import replace

import numpy as np

from fgdsl.arrays import Bools
from fgdsl.infer.approximate.decoder import Approximate
from fgdsl.infer.approximate.gibbs import Gibbs
from fgdsl.infer.approximate.loopy import Loopy
from fgdsl.infer.approximate.propagation import Rounds
from fgdsl.infer.engine import Decoder, Draws, weighted_sum
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.exact import Exact, exact_decoder
from fgdsl.infer.junction import Junction
from fgdsl.infer.merging import merged
from fgdsl.infer.network import Network
from fgdsl.model.options import FitOptions
from fgdsl.plan.budget import is_exact


def decoder_for(
    network: Network, evidence: Evidence, wanted: Bools, options: FitOptions, maximised: bool = False
) -> Decoder:
    if options.inference in (None, "exact") or evidence.complete.all():
        decoder = exact_decoder(network, evidence, wanted, maximised)
        if is_exact(decoder.cost, network, evidence, options):
            return decoder
    return Approximate(network, evidence, wanted, options)


def draw(network: Network, evidence: Evidence, wanted: Bools, count: int, options: FitOptions) -> Draws:
    """`count` draws for each case, from the network's fixed cells."""
    if options.inference != "gibbs":
        junction = Junction(network, evidence, wanted)
        if is_exact(junction.cost, network, evidence, options):
            case_logs, codes = junction.sample(network.base, count, options.seed)
            return Draws(junction.sites, case_logs > -math.inf, codes)
    return Gibbs(network, evidence, wanted, options.seed, options.sweeps).draws(network.base, count)


def total_log_z(network: Network, evidence: Evidence, options: FitOptions) -> tuple[float, bool]:
    """Σ weight · ln Z, and whether it is exact. It is if that is affordable, whatever inference was asked for."""
    exact = Exact(network, evidence)
    if is_exact(exact.cost, network, evidence, options):
        return exact.expect(network.base).log_z, True
    evidence = merged(network, evidence)
    if options.inference != "gibbs":
        found = Loopy(network, evidence, Rounds(options.damping, options.bp_iter)).expect(network.base)
        if found.converged or options.bp_iter:
            return found.log_z, False
    sampler = Approximate(network, evidence, np.zeros_like(evidence.seen), replace(options, inference="gibbs"))
    return weighted_sum(evidence.weights, sampler.marginals(network.base).case_logs), False

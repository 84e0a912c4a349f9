"""Builds the engine that a plan, or a query's budget, calls for."""

import math

from fgdsl.arrays import Bools
from fgdsl.infer.engine import Decoder, Draws
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.exact import exact_decoder
from fgdsl.infer.junction import Junction
from fgdsl.infer.network import Network
from fgdsl.model.options import FitOptions
from fgdsl.plan.budget import insist_on_exact


def decoder_for(
    network: Network, evidence: Evidence, wanted: Bools, options: FitOptions, maximised: bool = False
) -> Decoder:
    decoder = exact_decoder(network, evidence, wanted, maximised)
    insist_on_exact(decoder.cost)
    return decoder


def draw(network: Network, evidence: Evidence, wanted: Bools, count: int, options: FitOptions) -> Draws:
    """`count` draws for each case, from the network's fixed cells."""
    junction = Junction(network, evidence, wanted)
    case_logs, codes = junction.sample(network.base, count, options.seed)
    return Draws(junction.sites, case_logs > -math.inf, codes)

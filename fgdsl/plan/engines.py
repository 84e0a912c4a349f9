"""Builds the engine that a plan, or a query's budget, calls for."""

from fgdsl.arrays import Bools
from fgdsl.infer.engine import Decoder
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.exact import exact_decoder
from fgdsl.infer.network import Network
from fgdsl.model.options import FitOptions
from fgdsl.plan.budget import insist_on_exact


def decoder_for(
    network: Network, evidence: Evidence, wanted: Bools, options: FitOptions, maximised: bool = False
) -> Decoder:
    decoder = exact_decoder(network, evidence, wanted, maximised)
    insist_on_exact(decoder.cost)
    return decoder

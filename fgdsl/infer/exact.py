"""Exact inference: compiles the evidence away, and gives each piece that is left to the kernel that suits its shape."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.infer.chain import Chain
from fgdsl.infer.engine import Cost, Decoder, Expectations, Part, Posterior, Sites
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.junction import Junction
from fgdsl.infer.leaves import LeafDecoder, LeafPart, SummedLeaves, find_leaves
from fgdsl.infer.merging import merged
from fgdsl.infer.mixture import Mixture
from fgdsl.infer.moves import Edges
from fgdsl.infer.network import Network
from fgdsl.infer.pieces import pieces
from fgdsl.infer.slicing import Tally, by_unknown_axes
from fgdsl.infer.structure import without_barren
from fgdsl.infer.trellis import along_path, along_sequence, path_through
from fgdsl.infer.unroll import prefixes
from fgdsl.infer.windows import steps_are_independent, windows

_SMALL_CLIQUE = 32  # joint states that are cheaper to list than to organise
_PROBED_STEPS = 64
_FEW_STEPS = 16  # over so few, listing the moves between hundreds of states does not pay


class Exact:
    """With `prune`, a table whose children and all their descendants are unknown gets no counts from that case."""

    def __init__(self, network: Network, evidence: Evidence, prune: bool = True) -> None:
        if not evidence.weights.all():
            evidence = evidence.only(np.flatnonzero(evidence.weights))
        self._parts = list(_parts(network, evidence, prune)) if evidence.cases else []
        self.cost = Cost.of(part.cost for part in self._parts)

    def expect(self, log_cells: Floats) -> Expectations:
        counts = np.zeros(len(log_cells))
        return Expectations(sum((part.add(log_cells, counts) for part in self._parts), 0.0), counts)


def exact_decoder(network: Network, evidence: Evidence, wanted: Bools, maximised: bool = False) -> Decoder:
    """`maximised` says that `best` will be called, not `marginals`."""
    return chain_decoder(network, evidence, wanted, maximised) or _plain_decoder(network, evidence, wanted, maximised)


def chain_decoder(
    network: Network, evidence: Evidence, wanted: Bools, maximised: bool = False, filtering: bool = False
) -> Decoder | None:
    """None unless the unknown variables form a chain. Filtering gives every wanted variable a site at each step."""
    leaves = find_leaves(network, ~evidence.complete & ~wanted)
    unknown = ~evidence.complete & ~leaves
    if not unknown.any() or (maximised and (unknown & ~wanted).any()):
        return None
    if evidence.starts is None and path_through(network, unknown) is None:
        return None
    sites = Sites(replace(network, temporal=network.temporal | filtering), evidence, wanted)
    summed = SummedLeaves(network, evidence, leaves, prune=True) if leaves.any() else None
    network, evidence = (summed.network, summed.evidence) if summed else (network, evidence)
    if (chain := _chain(network, evidence, sites, filtering)) is None:
        return None
    decoder = _WithKnown(network, evidence, sites, chain)
    return LeafDecoder(summed, decoder) if summed else decoder


def _plain_decoder(network: Network, evidence: Evidence, wanted: Bools, maximised: bool) -> Decoder:
    if evidence.complete.all():
        return _WithKnown(network, evidence, Sites(network, evidence, wanted), None)
    return Junction(network, evidence, wanted, maximised)


def _parts(network: Network, evidence: Evidence, prune: bool) -> Iterator[Part]:
    unknown = ~evidence.complete
    if prune and evidence.starts is None:
        network, dropped = without_barren(network, evidence.seen)
        unknown &= ~dropped
    if (known := _fully_known(network, unknown)).groups:
        yield Tally(known, evidence)
    for piece in pieces(network, evidence, unknown) if unknown.any() else ():
        yield from _piece_parts(piece[0], merged(*piece), prune)


def _piece_parts(network: Network, evidence: Evidence, prune: bool) -> Iterator[Part]:
    unknown = ~evidence.complete
    leaves = find_leaves(network, unknown)
    core = unknown & ~leaves
    has_sequence = evidence.starts is not None
    if has_sequence and not network.temporal.any():
        yield from _parts(network, replace(evidence, starts=None), prune)
    elif not has_sequence and _is_one_hidden(evidence, unknown):
        yield Mixture(network, evidence)
    elif leaves.any() and (
        has_sequence or _is_clique(network, evidence, core) or path_through(network, core) is not None
    ):
        summed = SummedLeaves(network, evidence, leaves, prune)
        yield LeafPart(summed, list(_parts(summed.network, summed.evidence, prune)))
    elif has_sequence and steps_are_independent(network, unknown):
        for window in windows(network, evidence):
            yield from _parts(*window, prune)
    elif not has_sequence and _is_clique(network, evidence, unknown):
        yield Mixture(network, evidence)
    else:
        yield _chain(network, evidence) or Junction(network, evidence, prune=prune)


def _fully_known(network: Network, unknown: Bools) -> Network:
    return network.with_groups(group for group, axes in by_unknown_axes(network, unknown) if not axes)


def _is_one_hidden(evidence: Evidence, unknown: Bools) -> bool:
    return bool(unknown.sum() == 1) and not evidence.seen[unknown].any()


def _is_clique(network: Network, evidence: Evidence, unknown: Bools) -> bool:
    sizes = network.sizes[unknown]
    if _is_one_hidden(evidence, unknown):
        return True
    return len(sizes) <= 5 and math.prod(sizes.tolist()) <= _SMALL_CLIQUE


def _chain(network: Network, evidence: Evidence, sites: Sites | None = None, filtering: bool = False) -> Chain | None:
    """None if there is no chain, or junction trees are quicker: its joint state is large, or mostly known."""
    if evidence.starts is not None:
        trellis = along_sequence(network, evidence, causal=filtering)
    else:
        path = path_through(network, ~evidence.complete)
        is_brief = path is not None and len(path) * evidence.cases < _FEW_STEPS < network.sizes[path[0]] / 20
        trellis = None if path is None or is_brief else along_path(network, evidence, path)
    if trellis is None or (edges := Edges.of(trellis, network.base)) is None:
        return None
    chain = Chain(trellis, edges, sites, smooth=not filtering)
    if filtering or trellis.states.count <= _SMALL_CLIQUE or (len(trellis.copies) == 1 and not trellis.known):
        return chain
    longest = np.array([np.argmax(evidence.lengths)])
    probe = (
        evidence
        if evidence.starts is None
        else prefixes(evidence, longest, evidence.lengths[longest].clip(0, _PROBED_STEPS))
    )
    return chain if chain.operations < Junction(network, probe).operations * evidence.steps / probe.steps else None


class _WithKnown:
    """Adds to a chain's answers the factors and the wanted variables that every case knows."""

    def __init__(self, network: Network, evidence: Evidence, sites: Sites, chain: Chain | None) -> None:
        self._network, self._evidence, self._sites, self._chain = network, evidence, sites, chain
        self._tally = Tally(_fully_known(network, ~evidence.complete), evidence)
        self.cost = Cost.of([self._tally.cost, *([chain.cost] if chain else [])])

    def marginals(self, log_cells: Floats) -> Posterior:
        found = self._chain.marginals(log_cells) if self._chain else self._blank()
        for variable, codes in self._known():
            found.marginal(variable)[:] = codes[:, None] == np.arange(self._sites.sizes[variable])
        return replace(found, case_logs=found.case_logs + self._tally.case_logs(log_cells))

    def best(self, log_cells: Floats) -> Posterior:
        found = self._chain.best(log_cells) if self._chain else self._blank()
        for variable, codes in self._known():
            found.value(variable)[:] = codes
        return replace(found, case_logs=found.case_logs + self._tally.case_logs(log_cells))

    def _blank(self) -> Posterior:
        cells, sites = self._sites.first_cell[-1], self._sites.first_site[-1]
        return Posterior(self._sites, np.zeros(self._evidence.cases), np.zeros(cells), np.zeros(sites, np.int32))

    def _known(self) -> Iterator[tuple[int, Ints]]:
        evidence = self._evidence
        for variable in np.flatnonzero(self._sites.wanted & evidence.complete).tolist():
            codes = evidence.take(np.array([variable]), temporal=bool(self._network.temporal[variable]))[0]
            yield variable, codes if len(codes) == self._sites.rows[variable] else codes[evidence.case_of_step]

"""Turns sequences into ordinary cases: one network, of arrays, for each length that occurs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fgdsl.arrays import Floats, Ints, runs, starts_of
from fgdsl.infer.engine import Sites
from fgdsl.infer.evidence import Block, Evidence
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.ordering import best_elimination, links


@dataclass(frozen=True, eq=False)
class Batch:
    """Cases that share one network without a sequence, and where they came from."""

    network: Network
    evidence: Evidence
    cases: Ints  # [case] -> its number in the whole evidence
    origins: Ints  # [variable] -> its number in the whole network
    positions: Ints  # [variable] -> its position from 1, or 0
    first_steps: Ints  # [case]

    def write_codes(self, sites: Sites, variables: Ints, codes: Ints, out: Ints, rows: slice = slice(None)) -> None:
        """Files [case, variable] codes under their sites."""
        out[sites.site(self.origins[variables], self._rows(variables, rows))] = codes

    def write_marginals(
        self, sites: Sites, variables: Ints, found: Floats, out: Floats, rows: slice = slice(None)
    ) -> None:
        """Files [case, each label of each variable] probabilities under their sites."""
        sizes = self.network.sizes[variables]
        firsts = sites.cell(self.origins[variables], self._rows(variables, rows))
        out[np.repeat(firsts, sizes, 1) + runs(np.zeros_like(sizes), sizes)] = found

    def _rows(self, variables: Ints, rows: slice) -> Ints:
        positions = self.positions[variables]
        return np.where(positions > 0, self.first_steps[rows, None] + positions - 1, self.cases[rows, None])


def batches(network: Network, evidence: Evidence) -> Iterator[Batch]:
    """Shortest first. Without a sequence there is just one."""
    count = len(network.sizes)
    if evidence.starts is None:
        cases = np.arange(evidence.cases)
        yield Batch(network, evidence, cases, np.arange(count), np.zeros(count, np.int64), cases)
        return
    ranks = _ranks_in_step(network, evidence)
    by_length = np.argsort(evidence.lengths, kind="stable")
    lengths, firsts = np.unique(evidence.lengths[by_length], return_index=True)
    for length, cases in zip(lengths.tolist(), np.split(by_length, firsts[1:]), strict=True):
        origins, positions = variables_at(network, length)
        order = np.lexsort((ranks[origins], np.where(positions, positions, length + 1)))
        flat = replace(unrolled(network, length), order=order)
        yield Batch(flat, _spread(network, evidence, cases, length), cases, origins, positions, evidence.starts[cases])


def variables_at(network: Network, length: int) -> tuple[Ints, Ints]:
    """The origin and position of each unrolled variable: those without the sequence, then step after step."""
    still, moving = np.flatnonzero(~network.temporal), np.flatnonzero(network.temporal)
    origins = np.concatenate([still, np.tile(moving, length)])
    return origins, np.concatenate([np.zeros_like(still), np.repeat(np.arange(1, length + 1), len(moving))])


def unrolled(network: Network, length: int) -> Network:
    origins, _ = variables_at(network, length)
    flat = Network(network.sizes[origins], np.zeros(len(origins), np.bool_), (), network.base)
    return flat.with_groups(_unrolled_factors(network, group, length) for group in network.groups)


def prefixes(evidence: Evidence, cases: Ints, lengths: Ints) -> Evidence:
    """These sequences, cut off at these lengths."""
    assert evidence.starts is not None
    steps = runs(evidence.starts[cases], lengths)
    blocks = tuple(
        replace(block, codes=block.codes[:, steps if block.temporal else cases]) for block in evidence.blocks
    )
    return replace(evidence, blocks=blocks, weights=evidence.weights[cases], starts=starts_of(lengths))


def unrolled_numbers(network: Network, variables: Ints, positions: Ints | int) -> Ints:
    ranks, moving = network.ranks_in_kind
    return ranks[variables] + network.temporal[variables] * (len(ranks) - moving + (positions - 1) * moving)


def _unrolled_factors(network: Network, group: Factors, length: int) -> Factors:
    if group.schedule is None:
        return replace(group, scopes=unrolled_numbers(network, group.scopes, 0))
    anchors = np.arange(1, length + 1)
    anchors, lags = anchors[group.schedule.holds(anchors, length)], np.array(group.lags)
    positions = np.where(lags < 0, -lags, anchors[:, None] - lags)
    scopes = unrolled_numbers(network, group.scopes[None], positions[:, None]).reshape(-1, len(lags))
    return replace(group, scopes=scopes, offsets=np.tile(group.offsets, len(anchors)), lags=(), schedule=None)


def _spread(network: Network, evidence: Evidence, cases: Ints, length: int) -> Evidence:
    assert evidence.starts is not None
    still, moving = (np.flatnonzero(evidence.seen & (network.temporal == flag)) for flag in (False, True))
    steps = evidence.starts[cases] + np.arange(length)[:, None]
    codes = evidence.take(moving, steps.ravel(), temporal=True).reshape(len(moving) * length, len(cases))
    count = len(network.sizes) + (length - 1) * int(network.temporal.sum())
    spread = Evidence.of(
        count, unrolled_numbers(network, still, 0), evidence.take(still, cases), evidence.weights[cases]
    )
    return spread.with_block(unrolled_numbers(network, moving[:, None], np.arange(1, length + 1)).ravel(), Block(codes))


def _ranks_in_step(network: Network, evidence: Evidence) -> Ints:
    """An order for the variables of one step: that of the middle step of a short sequence."""
    reach = min(max((lag for group in network.groups for lag in group.lags), default=0), 4) + 1
    short = unrolled(network, 2 * reach + 1)
    origins, positions = variables_at(network, 2 * reach + 1)
    unknown = ~evidence.complete[origins]
    late = (positions > reach + 1) | (positions == 0)
    order = best_elimination(short.sizes, links(short, unknown), np.flatnonzero(unknown), late, passes=0).order
    chosen = origins[order[np.isin(positions[order], (0, reach + 1))]]
    ranks = np.zeros(len(network.sizes), np.int64)
    ranks[chosen] = np.arange(len(chosen))
    return ranks

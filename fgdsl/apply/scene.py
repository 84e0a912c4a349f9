"""A fixed model with some sites set, in one or several ways: the inference behind every query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, code_type
from fgdsl.errors import Error
from fgdsl.infer.engine import Decoder, Posterior
from fgdsl.infer.evidence import Block, Evidence
from fgdsl.infer.exact import chain_decoder
from fgdsl.infer.layout import has_large_tables, lay_out
from fgdsl.infer.network import Network
from fgdsl.infer.sketch import sketch
from fgdsl.infer.structure import without_barren
from fgdsl.infer.unroll import batches, unrolled_numbers
from fgdsl.model.dataset import MISSING
from fgdsl.model.graph import Graph
from fgdsl.model.limits import check_memory
from fgdsl.model.options import FitOptions
from fgdsl.model.query import Site
from fgdsl.plan.engines import decoder_for

_MOST_SEARCHED = 2000  # variables of an unrolled sequence whose order is searched for, not taken step by step


@dataclass(frozen=True, eq=False)
class Setting:
    sites: Sequence[Site]
    codes: Ints  # [site, case]; MISSING leaves a site unset in that case
    forced: Sequence[Site] = ()  # those of the sites that `do` sets


class Scene:
    """A given variable that the setting leaves out gets its first label, for the query does not depend on it.

    With `maximised`, its decoder is for the targets' best joint value, with all other sites summed out.
    """

    def __init__(
        self,
        graph: Graph,
        length: int | None,
        setting: Setting,
        targets: Sequence[Site] | Ints,
        maximised: bool = False,
    ) -> None:
        self._length, self._maximised = length or 1, maximised
        self._template = network = sketch(graph)
        given = graph.schema.has_role("given")
        evidence = _evidence(network, given, setting, self._length if network.temporal.any() else None)
        # A chain is quickest left rolled up, but only an unrolled one can treat its positions differently.
        uneven = bool(setting.forced) or (maximised and _skips_positions(targets, setting.sites, self._length))
        self._rolled = evidence.starts is not None and not uneven and not has_large_tables(graph)
        self._unrolled = evidence.starts is not None and not self._rolled
        if self._unrolled:
            batch = next(batches(network, evidence))
            network, evidence, given = batch.network, batch.evidence, given[batch.origins]
            network = network if len(given) > _MOST_SEARCHED else replace(network, order=None)
        wanted = self._mask(targets, len(given))
        if not self._rolled:
            forced = self._mask(setting.forced, len(given))
            network, dropped = without_barren(_cut_loose(network, forced), evidence.seen | wanted)
            zeros = Block(np.zeros((1, evidence.cases), np.int8))
            evidence = evidence.with_block(np.flatnonzero(dropped), zeros, np.zeros(dropped.sum(), np.int64))
            given = given | forced | dropped
        self.layout = lay_out(graph, network, evidence, given)
        self._wanted = self.layout.padded(wanted)

    def decoder(self, options: FitOptions) -> Decoder:
        return decoder_for(self.layout.network, self.layout.evidence, self._wanted, options, self._maximised)

    def free_decoder(self, options: FitOptions) -> Decoder:
        return decoder_for(self.layout.network, self.layout.free_evidence, np.zeros_like(self._wanted), options)

    def filter_decoder(self) -> Decoder | None:
        layout = self.layout
        return chain_decoder(layout.network, layout.evidence, self._wanted, filtering=True) if self._rolled else None

    def marginal(self, posterior: Posterior, site: Site) -> Floats:
        """[case, label]"""
        found = posterior.marginal(int(self._variables(np.array(site.instance), np.array(site.position))))
        if len(found) == len(posterior.case_logs):
            return found
        return found[(site.position - 1) % self._length :: self._length]

    def first_cells(self, posterior: Posterior, sites: Ints) -> Ints:
        """Where the marginal of each of these [site, 2] begins, for a setting with one case."""
        variables = self._variables(*sites.T)
        rows = np.where(posterior.sites.rows[variables] > 1, (sites[:, 1] - 1) % self._length, 0)
        return posterior.sites.cell(variables, rows)

    def values(self, posterior: Posterior, sites: Sequence[Site]) -> Ints:
        """[site, case]"""
        instances, positions = np.array(sites).reshape(-1, 2).T[:, :, None]
        cases = np.arange(len(posterior.case_logs))
        rows = np.where((positions > 0) & self._rolled, cases * self._length + positions - 1, cases)
        return posterior.codes[posterior.sites.site(self._variables(instances, positions), rows)]

    def _variables(self, instances: Ints, positions: Ints) -> Ints:
        return unrolled_numbers(self._template, instances, positions) if self._unrolled else instances

    def _mask(self, sites: Sequence[Site] | Ints, count: int) -> Bools:
        mask = np.zeros(count, np.bool_)
        mask[self._variables(*np.array(sites, np.int64).reshape(-1, 2).T)] = True
        return mask


def _skips_positions(targets: Sequence[Site] | Ints, known: Sequence[Site], length: int) -> bool:
    """Whether a target's variable has a position that is neither a target nor known."""
    moving = {instance for instance, position in targets if position}
    return len({(i, position) for i, position in (*targets, *known) if i in moving}) < len(moving) * length


def _evidence(network: Network, given: Bools, setting: Setting, length: int | None) -> Evidence:
    cases = setting.codes.shape[1]
    instances, positions = np.array(setting.sites, np.int64).reshape(-1, 2).T
    evidence = Evidence.empty(len(given), np.ones(cases), None if length is None else np.arange(cases + 1) * length)
    for temporal in (False, True):
        mine, steps = network.temporal[instances] == temporal, (length or 1) if temporal else 1
        variables = np.union1d(instances[mine], np.flatnonzero(given & (network.temporal == temporal)))
        check_memory("the query's conditions", 8 * len(variables) * cases * steps)
        codes = np.full((len(variables), cases, steps), MISSING, code_type(int(network.sizes.max())))
        codes[given[variables]] = 0
        codes[np.searchsorted(variables, instances[mine]), :, np.maximum(positions[mine] - 1, 0)] = setting.codes[mine]
        evidence = evidence.with_block(variables, Block(codes.reshape(len(variables), cases * steps), temporal))
    return evidence


def _cut_loose(network: Network, forced: Bools) -> Network:
    """Takes away the tables of the variables that `do` sets."""
    if not forced.any():
        return network
    children = [forced[group.scopes[:, -group.children :]] for group in network.groups]
    if any((mine.any(1) & ~mine.all(1)).any() for mine in children):
        hint = "set all of that table's children, or split it into one table for each"
        raise Error("do sets only some of the children of one table", hint=hint)
    return network.with_groups(
        group.only(mine.sum(1) == 0) for group, mine in zip(network.groups, children, strict=True)
    )

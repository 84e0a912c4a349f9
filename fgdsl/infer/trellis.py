"""Recognises a chain, whether along the sequence or along an ordinary index, and describes its steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, code_type, runs
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.lattice import ABSENT, States, Term
from fgdsl.infer.network import Factors, Network, Schedule
from fgdsl.infer.ordering import adjacency, links
from fgdsl.infer.slicing import by_unknown_axes, sliced_offsets

MOST_MOVES = 5 * 10**7
_MOST_MEMBERS = 24


@dataclass(frozen=True, eq=False)
class Trellis:
    states: States
    # For each member: the last step's member that it copies, or -1. Copies carry lags and whole-sequence variables.
    copies: tuple[int, ...]
    terms: list[Term]
    known: list[tuple[int, Ints]]  # a member, and its [step] codes
    starts: Ints
    weights: Floats
    variables: list[int] | Ints  # of each member, or -1 for a lagged copy; along an index, of each position

    @property
    def is_in_order(self) -> bool:
        """Whether going step by step meets the variables in the order of their numbers."""
        if isinstance(self.variables, list):
            return sum(variable >= 0 for variable in self.variables) == 1
        return bool((np.diff(self.variables) > 0).all())


def along_sequence(network: Network, evidence: Evidence, causal: bool) -> Trellis | None:
    """With `causal`, no step's factors look at later data, as filtering needs."""
    assert evidence.starts is not None
    unknown = ~evidence.complete
    groups = [(g, axes, _shift(network, g, axes, causal)) for g, axes in by_unknown_axes(network, unknown) if axes]
    if any(group.lags and group.lags[axis] < 0 for group, axes, _ in groups for axis in axes):
        return None
    if causal and any(group.schedule and group.schedule.depends_on_length for group in network.groups):
        return None
    depths = np.ones(len(unknown), np.int64)
    for group, axes, shift in groups:
        for axis in axes if group.schedule else ():
            np.maximum.at(depths, group.scopes[:, axis], group.lags[axis] - shift)
    if depths[unknown].sum() > _MOST_MEMBERS:
        return None
    members = [(variable, lag) for variable in np.flatnonzero(unknown).tolist() for lag in range(depths[variable])]
    states = States(tuple(int(network.sizes[variable]) for variable, _ in members))
    copies = tuple(m - 1 if lag else -1 if network.temporal[v] else m for m, (v, lag) in enumerate(members))
    if states.count * math.prod(s for s, copy in zip(states.sizes, copies, strict=True) if copy < 0) > MOST_MOVES:
        return None
    terms = [term for group in groups for term in _sequence_terms(network, evidence, members, *group)]
    variables = [-1 if lag else variable for variable, lag in members]
    known = list(_known_members(network, evidence, members))
    return Trellis(states, copies, terms, known, evidence.starts, evidence.weights, variables)


def path_through(network: Network, unknown: Bools) -> Ints | None:
    """The unknown variables from one end to the other, if they have equal sizes and form a path."""
    variables = np.flatnonzero(unknown)
    sizes = network.sizes[variables]
    if len(variables) < 3 or (sizes != sizes[0]).any() or sizes[0] ** 2 > MOST_MOVES:
        return None
    pairs = np.sort(links(network, unknown), 0)
    pairs = np.array(np.divmod(np.unique(pairs[0] * len(unknown) + pairs[1]), len(unknown)))
    degrees = np.bincount(pairs.ravel(), minlength=len(unknown))
    if pairs.shape[1] != len(variables) - 1 or degrees.max() > 2 or not (degrees == 1).any():
        return None
    if (pairs == [variables[:-1], variables[1:]]).all():
        return variables
    from scipy.sparse.csgraph import breadth_first_order

    path = breadth_first_order(adjacency(pairs, len(unknown)), np.argmax(degrees == 1), return_predecessors=False)
    return path if len(path) == len(variables) else None


def along_path(network: Network, evidence: Evidence, path: Ints) -> Trellis:
    place = np.full(len(network.sizes), -1)
    place[path] = np.arange(len(path))
    terms: dict[tuple[object, ...], list[Ints]] = {}
    for group, axes in by_unknown_axes(network, place >= 0):
        places = place[group.scopes[:, axes]]
        for latest in range(len(axes)):
            mine = places.argmax(1) == latest
            strides = (group.strides[axes[latest]], *(group.strides[axis] for axis in axes if axis != axes[latest]))
            offsets = sliced_offsets(network, evidence, group.only(mine), axes, slice(None))
            _lay_out(terms.setdefault(strides, []), places[mine, latest], offsets, len(path))
    found = [
        Term(layer.T.ravel(), ((0, strides[0]),), tuple((0, stride) for stride in strides[1:]))  # type: ignore[arg-type,misc]
        for strides, layers in terms.items()
        for layer in layers
    ]
    known = [(0, evidence.take(path).T.ravel())] if evidence.seen[path].any() else []
    starts = np.arange(evidence.cases + 1) * len(path)
    return Trellis(States((int(network.sizes[path[0]]),)), (-1,), found, known, starts, evidence.weights, path)


def _lay_out(layers: list[Ints], places: Ints, offsets: Ints, length: int) -> None:
    """Puts each factor in the first [position, case] layer that is still empty at its position."""
    left, depth = np.arange(len(places)), 0
    while len(left):
        if depth == len(layers):
            layers.append(np.full((length, offsets.shape[1]), ABSENT, offsets.dtype))
        distinct, firsts = np.unique(places[left], return_index=True)
        firsts = firsts[layers[depth][distinct, 0] == ABSENT]
        layers[depth][places[left[firsts]]] = offsets[left[firsts]]
        left, depth = np.delete(left, firsts), depth + 1


def _shift(network: Network, group: Factors, axes: tuple[int, ...], causal: bool) -> int:
    """How many steps back a factor can be filed, to stand with its latest unknown variable."""
    lags = [group.lags[axis] for axis in axes if network.temporal[group.scopes[0, axis]]]
    return 0 if causal else min(lags, default=0)


def _sequence_terms(
    network: Network,
    evidence: Evidence,
    members: list[tuple[int, int]],
    group: Factors,
    axes: tuple[int, ...],
    shift: int,
) -> Iterator[Term]:
    assert evidence.starts is not None
    for factor, scope in enumerate(group.scopes.tolist()):
        offsets = _offsets_by_step(network, evidence, group.only(slice(factor, factor + 1)), axes, shift)
        now, before = [], []
        for axis in axes:
            lag = group.lags[axis] - shift if network.temporal[scope[axis]] else 0
            if (scope[axis], lag) in members:
                now.append((members.index((scope[axis], lag)), group.strides[axis]))
            else:
                before.append((members.index((scope[axis], lag - 1)), group.strides[axis]))
        yield Term(offsets, tuple(now), tuple(before))


def _offsets_by_step(network: Network, evidence: Evidence, one: Factors, axes: tuple[int, ...], shift: int) -> Ints:
    assert evidence.starts is not None
    known = [axis for axis in range(len(one.shape)) if axis not in axes]
    is_local = not shift and all(network.temporal[one.scopes[0, axis]] and not one.lags[axis] for axis in known)
    if one.schedule and one.schedule == Schedule(one.schedule.first) and is_local:  # most are, and need no gathering
        offsets = sliced_offsets(network, evidence, one, axes, slice(None))[0]
        offsets[runs(evidence.starts[:-1], np.minimum(evidence.lengths, one.schedule.first - 1))] = ABSENT
        return offsets
    steps = evidence.steps_of(one.schedule) if one.schedule else evidence.starts[:-1]
    offsets = np.full(evidence.steps, ABSENT, code_type(max(len(network.base), 2**15)))
    offsets[steps - shift] = sliced_offsets(network, evidence, one, axes, steps if one.schedule else slice(None))[0]
    return offsets


def _known_members(network: Network, evidence: Evidence, members: list[tuple[int, int]]) -> Iterator[tuple[int, Ints]]:
    for member, (variable, lag) in enumerate(members):
        if lag:  # a copy of a step before the first must not be summed over
            yield member, np.where(evidence.positions <= lag, 0, -1)
        elif evidence.seen[variable]:
            steps = np.arange(evidence.steps)
            yield member, evidence.at_steps(np.array([variable]), bool(network.temporal[variable]), 0, steps)[0]

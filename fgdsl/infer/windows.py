"""Where no factor ties one step's unknown variables to another's, each step is a case of its own.

A step's case has a column for each known variable that its factors look at. So word clustering becomes a mixture
over pairs of words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, are_equal
from fgdsl.compute.threads import in_parallel
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.slicing import by_unknown_axes

_SHARD_STEPS = 2**18

_Kind = tuple[int, ...]  # the factors that stand at a step
_Cases = tuple[Ints, Floats]  # codes, and weights unless all are the same


@dataclass(frozen=True, eq=False)
class _Placed:
    factors: Factors
    unknown: tuple[int, ...]

    @property
    def shift(self) -> int:
        """How many steps after its unknown variables the factor stands."""
        return self.factors.lags[self.unknown[0]]


def steps_are_independent(network: Network, unknown: Bools) -> bool:
    return bool(network.temporal[unknown].all()) and all(
        len({group.lags[axis] for axis in axes}) == 1 and group.lags[axes[0]] >= 0
        for group, axes in by_unknown_axes(network, unknown)
    )


def windows(network: Network, evidence: Evidence) -> Iterator[tuple[Network, Evidence]]:
    """One network for each set of factors that stand together at some step."""
    unknown = np.flatnonzero(~evidence.complete)
    placed = [_Placed(*found) for found in by_unknown_axes(network, ~evidence.complete)]
    common_weight = evidence.weights[0] if are_equal(evidence.weights) else None

    @cache
    def window_of(kind: _Kind) -> _Window:
        return _Window(network, unknown, evidence.seen, [placed[number] for number in kind], common_weight)

    def read(shard: Evidence) -> dict[_Kind, _Cases]:
        return {kind: window_of(kind).cases(shard, steps) for kind, steps in _steps_by_kind(placed, shard)}

    parts = list(in_parallel(read, (shard for _, shard in evidence.shards(_SHARD_STEPS))))
    for kind in sorted(set().union(*parts)):
        window = window_of(kind)
        yield window.network, window.evidence([part.pop(kind) for part in parts if kind in part])


def _steps_by_kind(placed: list[_Placed], shard: Evidence) -> Iterator[tuple[_Kind, Ints]]:
    stands, left = np.zeros((len(placed), shard.steps), np.bool_), np.ones(shard.steps, np.bool_)
    for row, one in zip(stands, placed, strict=True):
        assert one.factors.schedule is not None
        ahead = shard.holds(one.factors.schedule)[one.shift :]
        row[: len(ahead)] = ahead
    while left.any():
        example = stands[:, np.argmax(left)]
        alike = (stands == example[:, None]).all(0)
        left &= ~alike
        yield tuple(np.flatnonzero(example).tolist()), np.flatnonzero(alike)


class _Window:
    def __init__(
        self, network: Network, unknown: Ints, seen: Bools, placed: list[_Placed], common_weight: float | None
    ) -> None:
        self._temporal, self._seen, self._common_weight = network.temporal, seen, common_weight
        # (variable, steps ahead of the window, absolute position or 0) -> its number here
        self._sources = {(variable, 0, 0): number for number, variable in enumerate(unknown.tolist())}
        groups = tuple(
            Factors(self._scopes(one), one.factors.offsets, one.factors.shape, one.factors.children) for one in placed
        )
        sizes = network.sizes[[variable for variable, _, _ in self._sources]]
        self.network = Network(sizes, np.zeros(len(sizes), np.bool_), groups, network.base)

    def cases(self, shard: Evidence, steps: Ints) -> _Cases:
        columns = [
            shard.at_steps(
                np.array([variable]), bool(self._temporal[variable]), -position, steps + ahead if ahead else steps
            )
            for variable, ahead, position in self._sources
            if self._seen[variable]
        ]
        codes = np.concatenate([np.zeros((0, len(steps)), np.int8), *columns])
        return codes, shard.weights[shard.case_of_step[steps]] if self._common_weight is None else np.zeros(0)

    def evidence(self, parts: list[_Cases]) -> Evidence:
        codes, weights = (np.concatenate(column, -1) for column in zip(*parts, strict=True))
        if self._common_weight is not None:
            weights = np.broadcast_to(self._common_weight, codes.shape[1])
        seen = [number for (variable, _, _), number in self._sources.items() if self._seen[variable]]
        return Evidence.of(len(self._sources), np.array(seen, np.int64), codes, weights)

    def _scopes(self, one: _Placed) -> Ints:
        def number(variable: int, lag: int) -> int:
            source = (variable, one.shift - lag if self._temporal[variable] and lag >= 0 else 0, max(-lag, 0))
            return self._sources.setdefault(source, len(self._sources))

        return np.array([list(map(number, scope, one.factors.lags)) for scope in one.factors.scopes.tolist()])

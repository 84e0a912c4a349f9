"""Where no factor ties one step's unknown variables to another's, each step is a case of its own.

A step's case has a column for each known variable that its factors look at. So word clustering becomes a mixture
over pairs of words.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Bools, Floats, Ints, number_rows
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.network import Factors, Network
from fgdsl.infer.slicing import by_unknown_axes

_SHARD_STEPS = 2**19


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
    same_weights = evidence.weights.min() == evidence.weights.max()
    kinds: dict[tuple[int, ...], _Window] = {}
    for _, shard in evidence.shards(_SHARD_STEPS):
        for present, steps in _steps_by_kind(placed, shard):
            if present not in kinds:
                kinds[present] = _Window(network, unknown, evidence.seen, [placed[number] for number in present])
            kinds[present].read(shard, steps, same_weights)
    while kinds:
        window = kinds.pop(min(kinds))
        yield window.network, window.evidence(evidence.weights[0])


def _steps_by_kind(placed: list[_Placed], shard: Evidence) -> Iterator[tuple[tuple[int, ...], Ints]]:
    stands = np.zeros((len(placed), shard.steps), np.int8)
    for row, one in zip(stands, placed, strict=True):
        assert one.factors.schedule is not None
        row[shard.steps_of(one.factors.schedule) - one.shift] = 1
    examples, kinds = number_rows(stands, shard.steps)
    for kind, example in enumerate(examples):
        yield tuple(np.flatnonzero(stands[:, example]).tolist()), np.flatnonzero(kinds == kind)


class _Window:
    def __init__(self, network: Network, unknown: Ints, seen: Bools, placed: list[_Placed]) -> None:
        self._temporal, self._seen = network.temporal, seen
        # (variable, steps ahead of the window, absolute position or 0) -> its number here
        self._sources = {(variable, 0, 0): number for number, variable in enumerate(unknown.tolist())}
        groups = tuple(
            Factors(self._scopes(one), one.factors.offsets, one.factors.shape, one.factors.children) for one in placed
        )
        sizes = network.sizes[[variable for variable, _, _ in self._sources]]
        self.network = Network(sizes, np.zeros(len(sizes), np.bool_), groups, network.base)
        self._codes: list[Ints] = []
        self._weights: list[Floats] = []

    def read(self, shard: Evidence, steps: Ints, same_weights: bool) -> None:
        columns = [
            shard.at_steps(np.array([variable]), bool(self._temporal[variable]), -position, steps + ahead)
            for variable, ahead, position in self._sources
            if self._seen[variable]
        ]
        self._codes.append(np.concatenate([np.zeros((0, len(steps)), np.int8), *columns]))
        if not same_weights:
            self._weights.append(shard.weights[shard.case_of_step[steps]])

    def evidence(self, common_weight: float) -> Evidence:
        codes, self._codes = np.concatenate(self._codes, 1), []
        weights = np.concatenate(self._weights) if self._weights else np.broadcast_to(common_weight, codes.shape[1])
        seen = [number for (variable, _, _), number in self._sources.items() if self._seen[variable]]
        return Evidence.of(len(self._sources), np.array(seen, np.int64), codes, weights)

    def _scopes(self, one: _Placed) -> Ints:
        def number(variable: int, lag: int) -> int:
            source = (variable, one.shift - lag if self._temporal[variable] and lag >= 0 else 0, max(-lag, 0))
            return self._sources.setdefault(source, len(self._sources))

        return np.array([list(map(number, scope, one.factors.lags)) for scope in one.factors.scopes.tolist()])

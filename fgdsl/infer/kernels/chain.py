"""Forward-backward in scaled probabilities. It gives up on a sequence as soon as scaling might lose a state."""

import math
from typing import NamedTuple

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import Kernel, helper, unsigned
from fgdsl.compute.lanes import WIDTH, any_below, in_registers, load, splat, store, total, where_positive
from fgdsl.infer.kernels.mixture import add_to_rows, product_of_rows
from fgdsl.infer.kernels.sizes import Hint, Size, hinted

# What underflows at a step is below 1e-308 / _SAFE_MASS, which is nothing beside a prediction of SAFE_PREDICTION.
SAFE_PREDICTION = 1e-150
_SAFE_MASS = 1e-100
_SAFE_PRODUCT = 1e-300
_DRIFT = 1e-20  # how far the mass may stray from 1 before it is scaled back


class Emissions(NamedTuple):
    """A step's own factors: the product of one row of `values` for each term. States are padded with zeros."""

    values: Floats  # [row, state], at most 1
    logs: Floats
    floors: Floats  # [row] its least value that is not truly 0
    picks: Ints  # [step, term] -> row


class Moves(NamedTuple):
    """The factors between steps, as edges sorted by source; if they are many, as matrices too."""

    values: Floats  # [context, edge], at most 1
    logs: Floats
    firsts: Ints  # [source + 1] -> edge
    targets: Ints  # [edge]
    forward: Floats  # [context, source, target]; empty if the edges are few
    backward: Floats  # [context, target, source]
    picks: Ints  # [step] -> context of the move into it
    floor: float  # the least value that is not truly 0


class Tallies(NamedTuple):
    case_logs: Floats  # [case]; NaN where a case has yet to be done in logs
    emissions: Floats  # like Emissions.values
    edges: Floats  # like Moves.values
    matrices: Floats  # like Moves.forward, but still to be multiplied by it
    states: Floats  # [step, state] probabilities, if not empty


@helper
def _times_matrix(vector: Floats, matrices: Floats, context: int, size: Size, out: Floats) -> None:
    states, width = size.states, size.width
    for lane in range(0, width, WIDTH):
        at = context * width * width + lane
        even, odd = splat(vector[0]) * load(matrices, at), splat(vector[1]) * load(matrices, at + width)
        for state in range(2, states, 2):
            even += splat(vector[state]) * load(matrices, at + state * width)
            odd += splat(vector[state + 1]) * load(matrices, at + state * width + width)
        store(out, lane, even + odd)


@helper
def predict(moves: Moves, context: int, size: Size, before: Floats, out: Floats) -> None:
    if size.is_small or len(moves.forward):
        _times_matrix(before, moves.forward, context, size, out)
        return
    for lane in range(0, size.width, WIDTH):
        store(out, lane, splat(0.0))
    for source in range(len(moves.firsts) - 1):
        if before[source] > 0:
            for edge in range(moves.firsts[source], moves.firsts[source + 1]):
                out[moves.targets[edge]] += before[source] * moves.values[context, edge]


@helper
def _zeros_are_true(
    emissions: Emissions, moves: Moves, size: Size, step: int, before: Floats, predicted: Floats
) -> bool:
    """Whether every faint prediction is a 0 that no underflow, at this step or the last, can have made."""
    floor = 1.0
    for term in range(emissions.picks.shape[1]):
        floor *= emissions.floors[emissions.picks[step - 1, term]]
    for lane in range(0, size.width, WIDTH):
        prior, alpha = load(predicted, lane), load(before, lane)
        if any_below(prior, where_positive(prior, splat(SAFE_PREDICTION))):
            return False
        if any_below(alpha * splat(moves.floor), where_positive(alpha, splat(_SAFE_PRODUCT))):
            return False
    return floor * SAFE_PREDICTION > _SAFE_PRODUCT


@helper
def _forward(
    emissions: Emissions,
    moves: Moves,
    size: Size,
    first: int,
    smooth: bool,
    alphas: Floats,
    scales: Floats,
    work: Floats,
) -> float:
    """alphas[t] ∝ P(state at t | steps up to t). Returns ln Z, or NaN.

    Smoothing needs only the last to sum to 1, and a step that does not wait for a division is much quicker.
    """
    predicted, latest, bounds = in_registers(work[0], size.is_small), in_registers(work[1], size.is_small), work[2]
    log_z, product = 0.0, 1.0
    for lane in range(0, size.width, WIDTH):
        store(predicted, lane, splat(1.0))
    for t in range(len(alphas)):
        step, row = unsigned(first + t), t * size.width
        if t:
            predict(moves, moves.picks[step], size, latest, predicted)
        sums, faint = splat(0.0), False
        for lane in range(0, size.width, WIDTH):
            prior = load(predicted, lane)
            faint |= any_below(prior, load(bounds, lane))
            joint = prior * product_of_rows(emissions.values, emissions.picks, size, step, lane)
            store(alphas, row + lane, joint)
            store(latest, lane, joint)
            sums += joint
        mass = total(sums)
        if mass < _SAFE_MASS:
            return math.nan
        if faint and not _zeros_are_true(emissions, moves, size, first + t, alphas[t - 1], predicted):
            return math.nan
        if smooth and _DRIFT < mass < 1 / _DRIFT and t < len(alphas) - 1:
            scales[unsigned(t)] = 1.0
            continue
        scales[t] = 1 / mass
        for lane in range(0, size.width, WIDTH):
            joint = load(latest, lane) * splat(1 / mass)
            store(alphas, row + lane, joint)
            store(latest, lane, joint)
        product *= mass
        if not _SAFE_MASS < product < 1 / _SAFE_MASS:
            log_z += math.log(product)
            product = 1.0
    return log_z + math.log(product)


@helper
def _retreat(
    moves: Moves, context: int, size: Size, before: Floats, ratios: Floats, betas: Floats, tallies: Tallies
) -> None:
    """Counts the move, and sets betas[i] = Σ move[i, j] · ratios[j]."""
    states, width = size.states, size.width
    if size.is_small or len(moves.forward):
        _times_matrix(ratios, moves.backward, context, size, betas)
        for source in range(states):
            alpha = splat(before[source])
            for lane in range(0, width, WIDTH):
                at = (context * width + source) * width + lane
                store(tallies.matrices, at, load(tallies.matrices, at) + alpha * load(ratios, lane))
        return
    for source in range(len(moves.firsts) - 1):
        beta = 0.0
        if before[source] > 0:
            for edge in range(moves.firsts[source], moves.firsts[source + 1]):
                share = moves.values[context, edge] * ratios[moves.targets[edge]]
                tallies.edges[context, edge] += before[source] * share
                beta += share
        betas[source] = beta


@Kernel
def forward_backward(
    emissions: Emissions,
    moves: Moves,
    starts: Ints,
    weights: Floats,
    smooth: bool,
    tallies: Tallies,
    alphas: Floats,
    scales: Floats,
    work: Floats,
    hint: Hint,
) -> None:
    """Adds weighted expected counts to `tallies`; without `smooth`, only filters. `work` is [3, state]."""
    size = hinted(hint, len(moves.firsts) - 1, emissions.picks.shape[1])
    betas, ratios, width = in_registers(work[0], size.is_small), in_registers(work[1], size.is_small), size.width
    for state in range(width):
        work[2, state] = SAFE_PREDICTION if state < len(moves.firsts) - 1 else 0.0
    for case in range(len(weights)):
        first, length = starts[case], starts[case + 1] - starts[case]
        mine = tallies.states[first : first + length] if len(tallies.states) else alphas[:length]
        tallies.case_logs[case] = _forward(emissions, moves, size, first, smooth, mine, scales, work)
        if not smooth or math.isnan(tallies.case_logs[case]):
            continue
        for lane in range(0, width, WIDTH):
            store(betas, lane, splat(weights[case]))
        for t in range(length - 1, -1, -1):
            step, row, scale = unsigned(first + t), t * width, splat(scales[unsigned(t)])
            for lane in range(0, width, WIDTH):
                alpha = load(mine, row + lane)
                beta = where_positive(alpha, load(betas, lane))  # an unreachable state's could overflow
                add_to_rows(tallies.emissions, emissions.picks, size, step, lane, alpha * beta)
                if len(tallies.states):
                    store(mine, row + lane, alpha * beta)
                emitted = product_of_rows(emissions.values, emissions.picks, size, step, lane)
                store(ratios, lane, beta * (emitted * scale))
            if t:
                _retreat(moves, moves.picks[step], size, mine[unsigned(t - 1)], ratios, betas, tallies)

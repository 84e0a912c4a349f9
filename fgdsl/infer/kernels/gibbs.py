"""One variable at a time, given all the others: Gibbs sampling and pseudo-likelihood."""

import math
from typing import NamedTuple

from fgdsl.arrays import Bools, Floats, Ints
from fgdsl.compute.jit import Kernel, helper, ln
from fgdsl.infer.kernels.mixture import largest


class Web(NamedTuple):
    """The factors around each variable."""

    sizes: Ints  # [variable]
    firsts: Ints  # [variable + 1] -> link
    factors: Ints  # [link]
    strides: Ints  # [link]
    offsets: Ints  # [factor]
    movable: Ints  # the variables that are visited


class Records(NamedTuple):
    """Arrays left empty are not written."""

    energies: Floats  # [chain, sweep] ln of the product of the factors after it
    weights: Floats  # [chain], for `counts`
    counts: Floats  # [cell] after each sweep
    marginals: Floats  # [chain, label of a movable variable] Σ conditional probabilities


@helper
def _locate(web: Web, state: Ints, cells: Ints) -> None:
    """Finds the cell that each factor reads."""
    for factor in range(len(cells)):
        cells[factor] = web.offsets[factor]
    for variable in range(len(state)):
        for link in range(web.firsts[variable], web.firsts[variable + 1] if state[variable] else 0):
            cells[web.factors[link]] += state[variable] * web.strides[link]


@helper
def _conditional(web: Web, logs: Floats, cells: Ints, variable: int, now: int, beta: float, out: Floats) -> float:
    """Fills `out` with the labels' probabilities, the factors being raised to `beta`. Returns ln Z of them."""
    for label in range(len(out)):
        score = 0.0
        for link in range(web.firsts[variable], web.firsts[variable + 1]):
            score += logs[cells[web.factors[link]] + (label - now) * web.strides[link]]
        out[label] = beta * score
    top, mass = largest(out), 0.0
    for label in range(len(out)):
        out[label] = 1.0 if out[label] == top else math.exp(out[label] - top)
        mass += out[label]
    for label in range(len(out)):
        out[label] *= 1 / mass
    return top + ln(mass)


@helper
def _drawn(probabilities: Floats, uniform: float) -> int:
    """Never a label of probability 0, whatever the rounding."""
    chosen = 0
    for label in range(len(probabilities)):
        chosen = label if uniform >= 0 and probabilities[label] > 0 else chosen
        uniform -= probabilities[label]
    return chosen


@Kernel
def sweep(
    web: Web,
    logs: Floats,
    states: Ints,
    loose: Bools,
    betas: Floats,
    uniforms: Floats,
    out: Records,
    cells: Ints,
    scores: Floats,
) -> None:
    """One sweep of each chain for each of `betas`. `loose` is [chain, movable]; `uniforms` [chain, sweep, movable]."""
    for chain in range(len(states)):
        state = states[chain]
        _locate(web, state, cells)
        for turn in range(len(betas)):
            slot = 0
            for place in range(len(web.movable)):
                variable = web.movable[place]
                mine, now = scores[: web.sizes[variable]], state[variable]
                slot += len(mine)
                if not loose[chain, place]:
                    continue
                _conditional(web, logs, cells, variable, now, betas[turn], mine)
                for label in range(len(mine) if out.marginals.size else 0):
                    out.marginals[chain, slot - len(mine) + label] += mine[label]
                state[variable] = _drawn(mine, uniforms[chain, turn, place])
                for link in range(web.firsts[variable], web.firsts[variable + 1]):
                    cells[web.factors[link]] += (state[variable] - now) * web.strides[link]
            for factor in range(len(cells) if out.energies.size else 0):
                out.energies[chain, turn] += logs[cells[factor]]
            for factor in range(len(cells) if out.counts.size else 0):
                out.counts[cells[factor]] += out.weights[chain]


@Kernel
def conditionals(
    web: Web, logs: Floats, states: Ints, weights: Floats, counts: Floats, cells: Ints, scores: Floats
) -> float:
    """Σ weight · ln(normaliser) of each movable variable given the rest of its row. Adds the expected counts.

    With no `logs`, counts the rows as they are, once for each movable variable of a factor.
    """
    log_z = 0.0
    for row in range(len(states)):
        _locate(web, states[row], cells)
        for variable in web.movable:
            mine, now = scores[: web.sizes[variable]], states[row, variable]
            if len(logs):
                log_z += weights[row] * _conditional(web, logs, cells, variable, now, 1.0, mine)
            for label in range(len(mine)):
                share = weights[row] * (mine[label] if len(logs) else label == now)
                for link in range(web.firsts[variable], web.firsts[variable + 1] if share else 0):
                    counts[cells[web.factors[link]] + (label - now) * web.strides[link]] += share
    return log_z

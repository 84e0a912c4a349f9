"""One clique of hidden states for each row."""

import math

from fgdsl.arrays import Floats, Ints
from fgdsl.infer.kernels.jit import Kernel, helper, ln
from fgdsl.infer.kernels.lanes import WIDTH, load, prefetch, splat, store, total
from fgdsl.infer.kernels.sizes import Hint, Size, hinted

_SAFE_TOTAL = 1e-200  # factors are at most 1, so beside this much whatever underflowed is nothing
_LEAST_PRODUCT = 1e-100
_CACHED_CELLS = 2**15
_AHEAD = 12  # rows


@helper
def product_of_rows(values: Floats, picks: Ints, size: Size, step: int, lane: int) -> Floats:
    product = load(values, picks[step, 0] * size.width + lane)
    for term in range(1, size.terms):
        product *= load(values, picks[step, term] * size.width + lane)
    return product


@helper
def sum_of_rows(logs: Floats, picks: Ints, size: Size, step: int, out: Floats) -> None:
    for lane in range(0, size.width, WIDTH):
        summed = splat(0.0)
        for term in range(size.terms):
            summed += load(logs, picks[step, term] * size.width + lane)
        store(out, lane, summed)


@helper
def add_to_rows(counts: Floats, picks: Ints, size: Size, step: int, lane: int, amounts: Floats) -> None:
    for term in range(size.terms):
        at = picks[step, term] * size.width + lane
        store(counts, at, load(counts, at) + amounts)


@helper
def largest(numbers: Floats) -> float:
    top = -math.inf
    for place in range(len(numbers)):
        top = max(top, numbers[place])
    return top


@Kernel
def mix(values: Floats, logs: Floats, picks: Ints, weights: Floats, counts: Floats, joint: Floats, hint: Hint) -> float:
    """joint[k] = Π values[picks[row, term], k]. Adds weight · joint / Σ joint to the same rows of `counts`.

    Returns Σ weight · ln Σ joint.
    """
    size = hinted(hint, values.shape[1], picks.shape[1])
    states = size.width
    log_z, masses, ahead = 0.0, 1.0, len(picks) - _AHEAD if values.size > _CACHED_CELLS else 0
    for row in range(len(picks)):
        for lane in range(0, states if row < ahead else 0, WIDTH):
            at = picks[row + _AHEAD, size.terms - 1] * states + lane  # rows are sorted by their first picks
            prefetch(values, at)
            prefetch(counts, at)
        sums = splat(0.0)
        for lane in range(0, states, WIDTH):
            product = product_of_rows(values, picks, size, row, lane)
            store(joint, lane, product)
            sums += product
        mass, shift = total(sums), 0.0
        if mass < _SAFE_TOTAL:
            sum_of_rows(logs, picks, size, row, joint)
            mass, shift = 0.0, largest(joint)
            if shift == -math.inf:
                return shift
            for state in range(states):
                joint[state] = math.exp(joint[state] - shift)
                mass += joint[state]
        if weights[row] == 1 and shift == 0 and _LEAST_PRODUCT < masses < 1 / _LEAST_PRODUCT:
            masses *= mass  # one log then serves many rows
        else:
            log_z += weights[row] * (ln(mass) + shift)
            if not _LEAST_PRODUCT < masses < 1 / _LEAST_PRODUCT:
                log_z, masses = log_z + ln(masses), 1.0
        scale = splat(weights[row] / mass)
        for lane in range(0, states, WIDTH):
            add_to_rows(counts, picks, size, row, lane, load(joint, lane) * scale)
    return log_z + ln(masses)

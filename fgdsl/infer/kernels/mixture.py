"""One clique of hidden states for each row."""

import math

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import Kernel, helper, unsigned
from fgdsl.compute.lanes import WIDTH, in_registers, load, prefetch, splat, store, total
from fgdsl.infer.kernels.sizes import Hint, Size, hinted

_SAFE_TOTAL = 1e-200  # factors are at most 1, so beside this much whatever underflowed is nothing
_CACHED_CELLS = 2**15
_AHEAD = 12  # rows


@helper
def product_of_rows(values: Floats, picks: Ints, size: Size, step: int | unsigned, lane: int) -> Floats:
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
def add_to_rows(counts: Floats, picks: Ints, size: Size, step: int | unsigned, lane: int, amounts: Floats) -> None:
    for term in range(size.terms):
        at = picks[step, term] * size.width + lane
        store(counts, at, load(counts, at) + amounts)


@helper
def largest(numbers: Floats) -> float:
    top = -math.inf
    for place in range(len(numbers)):
        top = max(top, numbers[place])
    return top


@helper
def _mix_in_logs(
    logs: Floats, picks: Ints, weight: float, counts: Floats, size: Size, row: int, joint: Floats
) -> float:
    sum_of_rows(logs, picks, size, row, joint)
    mass, shift = 0.0, largest(joint)
    if shift == -math.inf:
        return shift
    for state in range(len(joint)):
        joint[state] = math.exp(joint[state] - shift)
        mass += joint[state]
    for lane in range(0, size.width, WIDTH):
        add_to_rows(counts, picks, size, row, lane, load(joint, lane) * splat(weight / mass))
    return weight * (math.log(mass) + shift)


@Kernel
def mix(
    values: Floats, logs: Floats, picks: Ints, weights: Floats, counts: Floats, masses: Floats, work: Floats, hint: Hint
) -> float:
    """joint[k] = Π values[picks[row, term], k]. Adds weight · joint / Σ joint to the same rows of `counts`.

    Σ weight · ln Σ joint is the result + Σ weight · ln `masses`. The result is NaN if `logs` is empty and needed.
    Rows are best sorted by their first picks.
    """
    size, faint = hinted(hint, values.shape[1], picks.shape[1]), 0
    joint, pending = in_registers(work[0], size.is_small), in_registers(work[1], size.is_small)
    for lane in range(0, size.width, WIDTH):
        store(pending, lane, splat(0.0))
    fetching = len(picks) - _AHEAD if values.size > _CACHED_CELLS else 0
    for row in range(len(picks)):  # with no call in it, not even for a log, since that would empty the registers
        if row < fetching:
            at = picks[row + _AHEAD, size.terms - 1] * size.width
            for lane in range(0, size.width, WIDTH):
                prefetch(values, at + lane)
                prefetch(counts, at + lane)
        sums = splat(0.0)
        for lane in range(0, size.width, WIDTH):
            product = product_of_rows(values, picks, size, row, lane)
            store(joint, lane, product)
            sums += product
        mass = masses[row] = total(sums)
        faint += mass < _SAFE_TOTAL
        scale = splat(0.0 if mass < _SAFE_TOTAL else weights[row] / mass)
        for lane in range(0, size.width, WIDTH):
            shares = load(joint, lane) * scale
            store(joint, lane, shares)
            store(pending, lane, load(pending, lane) + shares)
        for term in range(1, size.terms):
            at = picks[row, term] * size.width
            for lane in range(0, size.width, WIDTH):
                store(counts, at + lane, load(counts, at + lane) + load(joint, lane))
        if row + 1 == len(picks) or picks[row + 1, 0] != picks[row, 0]:
            at = picks[row, 0] * size.width
            for lane in range(0, size.width, WIDTH):
                store(counts, at + lane, load(counts, at + lane) + load(pending, lane))
                store(pending, lane, splat(0.0))
    if faint and not len(logs):
        return math.nan
    log_z = 0.0
    for row in range(len(picks) if faint else 0):
        if masses[row] < _SAFE_TOTAL:
            log_z += _mix_in_logs(logs, picks, weights[row], counts, size, row, work[0])
            masses[row] = 1.0
    return log_z

"""Belief propagation on each case's junction tree: scaled where that is provably safe, else in logs."""

import math
from typing import NamedTuple

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import Kernel, helper, ln
from fgdsl.infer.kernels.buckets import DROPPED, END, UNKNOWN, Structure, Tree, build_cliques, slice_factors
from fgdsl.infer.kernels.chain_logs import first_best, has_rival
from fgdsl.infer.kernels.cliques import (
    COLLECT,
    Cells,
    Space,
    align,
    cells_of,
    combine,
    gather_inputs,
    message_of,
    scope_of,
    sum_out,
    sum_out_logs,
)
from fgdsl.infer.kernels.mixture import largest

_SAFE_PRODUCT = 1e-280
_SAFE_MESSAGE = 1e-250  # beside this, whatever underflowed on the way is nothing


class Answers(NamedTuple):
    """Arrays left empty are not computed."""

    case_logs: Floats  # [case]
    counts: Floats  # [cell]
    marginals: Floats  # [case, label of a wanted variable]
    first_labels: Ints  # [variable] -> its first place in a row of `marginals`, or -1


@helper
def _collect(
    structure: Structure, tree: Tree, cells: Cells, space: Space, in_logs: bool, first_maximised: int, faint: float
) -> float:
    """The pass towards the roots. Returns ln Z of the scaled tables, or NaN if it must be redone in logs."""
    log_z = 0.0
    for clique in range(len(tree.states)):
        if tree.states[clique] != UNKNOWN:
            continue
        floor = gather_inputs(structure, tree, cells, space, clique, in_logs)
        message = message_of(structure, tree, space, clique)
        if in_logs:
            sum_out_logs(cells_of(tree, space, clique), message, clique >= first_maximised)
        else:
            sum_out(cells_of(tree, space, clique), message)
        top, low, least = -math.inf, math.inf, math.inf
        for cell in range(len(message)):
            top, low = max(top, message[cell]), min(low, message[cell])
            least = min(least, message[cell] if message[cell] > 0 else math.inf)
        if not in_logs and floor < _SAFE_PRODUCT and low < faint:
            return math.nan
        log_z += top if in_logs else ln(top)
        if log_z == -math.inf:
            break
        for cell in range(len(message)):
            message[cell] = message[cell] - top if in_logs else message[cell] * (1 / top)
        space.floors[clique] = 1.0 if in_logs else least / top
    return log_z


@helper
def _make_belief(mine: Floats, separator: Floats, spare: Floats, in_logs: bool) -> None:
    """P(clique) = P(its own variable | separator) · P(separator)."""
    if in_logs:
        sum_out_logs(mine, spare, False)
    else:
        sum_out(mine, spare)
        for cell in range(len(spare)):
            spare[cell] = separator[cell] / spare[cell] if spare[cell] > 0 else 0.0
    for label in range(len(mine) // len(spare)):
        slab = mine[label * len(spare) :]
        if in_logs:
            for cell in range(len(spare)):
                slab[cell] = separator[cell] * math.exp(slab[cell] - spare[cell]) if separator[cell] > 0 else 0.0
        else:
            for cell in range(len(spare)):
                slab[cell] *= spare[cell]


@helper
def _distribute(
    structure: Structure, tree: Tree, cells: Cells, space: Space, in_logs: bool, weight: float, out: Answers, case: int
) -> None:
    """The pass away from the roots. Each message is replaced by the weighted belief of its separator."""
    factors = len(structure.offsets)
    for clique in range(len(tree.states) - 1, -1, -1):
        if tree.states[clique] != UNKNOWN:
            continue
        if not tree.needs[1]:
            gather_inputs(structure, tree, cells, space, clique, in_logs)
        mine, scope = cells_of(tree, space, clique), scope_of(tree, clique)
        separator = message_of(structure, tree, space, clique)
        if len(scope) == 1:
            separator[0] = weight
        _make_belief(mine, separator, space.arena[int(tree.needs[2]) : int(tree.needs[2]) + len(separator)], in_logs)
        for label in range(structure.sizes[clique] if out.first_labels[clique] >= 0 else 0):
            slab, mass = mine[label * len(separator) :], 0.0
            for cell in range(len(separator)):
                mass += slab[cell]
            out.marginals[case, out.first_labels[clique] + label] = mass
        source = tree.heads[clique]
        while source != END:
            if source >= factors:
                target = message_of(structure, tree, space, source - factors)
                for cell in range(len(target)):
                    target[cell] = 0.0
            else:
                target = out.counts[tree.bases[source] :]
            if len(target):
                align(structure, tree, scope, source, space.axes[0])
                combine(COLLECT, mine, target, scope, structure.sizes, space)
            source = tree.following[source]


@helper
def _constant_logs(structure: Structure, tree: Tree, cells: Cells, known: int) -> float:
    """What scaling took out of the tables, and the factors with no unknown variable."""
    log_z = 0.0
    for factor in range(len(structure.offsets)):
        log_z += 0.0 if tree.bases[factor] == DROPPED else cells.shifts[structure.tables[factor]]
    while known != END:
        log_z += cells.logs[tree.bases[known]]
        known = tree.following[known]
    return log_z


@Kernel
def propagate(
    structure: Structure, tree: Tree, cells: Cells, space: Space, codes: Ints, weights: Floats, out: Answers, first: int
) -> int:
    """Does the cases from `first` on. Returns where it stopped: short of the end if it needs more scratch space."""
    # Counts can ignore a probability of 1e-60 that underflowed; an answer to a query should not.
    faint = math.inf if out.marginals.size else _SAFE_MESSAGE
    for case in range(first, len(codes)):
        known = slice_factors(structure, tree, codes[case])
        if not build_cliques(structure, tree) or tree.needs[0] > len(space.arena):
            return case
        log_z, in_logs = math.nan, False
        for attempt in range(2):
            if math.isnan(log_z):
                in_logs = attempt == 1
                log_z = _collect(structure, tree, cells, space, in_logs, len(tree.states), faint)
        out.case_logs[case] = log_z + _constant_logs(structure, tree, cells, known)
        if out.case_logs[case] == -math.inf or not (out.counts.size or out.marginals.size):
            continue
        _distribute(structure, tree, cells, space, in_logs, weights[case], out, case)
        while known != END and len(out.counts):
            out.counts[tree.bases[known]] += weights[case]
            known = tree.following[known]
        for variable in range(len(tree.states) if out.marginals.size else 0):
            if tree.states[variable] >= 0 and out.first_labels[variable] >= 0:
                out.marginals[case, out.first_labels[variable] + tree.states[variable]] = 1.0
    return len(codes)


class Choices(NamedTuple):
    case_logs: Floats  # [case]
    codes: Ints  # [case · draws, variable]
    uniforms: Floats  # like `codes`, to sample; empty, to maximise
    first_chosen: int  # earlier variables are summed out
    tied: Ints  # [1]
    scores: Floats  # [label]


@helper
def _score_labels(
    structure: Structure, tree: Tree, cells: Cells, space: Space, clique: int, chosen: Ints, scores: Floats
) -> None:
    scope, strides, source = scope_of(tree, clique), space.axes[0], tree.heads[clique]
    for label in range(len(scores)):
        scores[label] = 0.0
    while source != END:
        table, at = space.arena if source >= len(structure.offsets) else cells.logs, tree.bases[source]
        align(structure, tree, scope, source, strides)
        for axis in range(1, len(scope)):
            at += chosen[scope[axis]] * strides[axis]
        for label in range(len(scores)):
            scores[label] += table[at + label * strides[0]]
        source = tree.following[source]


@helper
def draw_label(logs: Floats, uniform: float) -> int:
    """Overwrites the logs. Never draws a label of probability 0."""
    top, mass = largest(logs), 0.0
    for label in range(len(logs)):
        mass += math.exp(logs[label] - top)
        logs[label] = mass
    for label in range(len(logs)):
        if logs[label] > uniform * mass or logs[label] == mass:
            return label
    return 0


@Kernel
def choose(structure: Structure, tree: Tree, cells: Cells, space: Space, codes: Ints, out: Choices, first: int) -> int:
    """The best joint value of each case, or draws from its posterior. Stops as `propagate` does."""
    count, draws, sampling = len(tree.states), len(out.codes) // len(codes), out.uniforms.size > 0
    for case in range(first, len(codes)):
        known = slice_factors(structure, tree, codes[case])
        if not build_cliques(structure, tree) or tree.needs[0] > len(space.arena):
            return case
        log_z = _collect(structure, tree, cells, space, count >= 0, count if sampling else out.first_chosen, math.inf)
        out.case_logs[case] = log_z + _constant_logs(structure, tree, cells, known)
        for draw in range(case * draws, (case + 1) * draws if log_z > -math.inf else 0):
            chosen = out.codes[draw]
            for clique in range(count - 1, out.first_chosen - 1, -1):
                chosen[clique] = tree.states[clique]
                if tree.states[clique] != UNKNOWN:
                    continue
                scores = out.scores[: structure.sizes[clique]]
                _score_labels(structure, tree, cells, space, clique, chosen, scores)
                if sampling:
                    chosen[clique] = draw_label(scores, out.uniforms[draw, clique])
                    continue
                chosen[clique] = first_best(scores)
                if has_rival(scores, chosen[clique]):
                    out.tied[0] = 1
    return len(codes)

"""Viterbi for filtering: where the best path ends, for every prefix of a sequence at once."""

import math

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import Kernel
from fgdsl.infer.kernels.chain import Emissions, Moves
from fgdsl.infer.kernels.chain_logs import first_best
from fgdsl.infer.kernels.mixture import largest, sum_of_rows
from fgdsl.infer.kernels.sizes import Hint, hinted


@Kernel
def best_so_far(
    emissions: Emissions,
    moves: Moves,
    starts: Ints,
    case_logs: Floats,
    path: Ints,
    pasts: Floats,
    scores: Floats,
    hint: Hint,
) -> None:
    """Takes the arguments of `viterbi`."""
    states = len(moves.firsts) - 1
    size = hinted(hint, states, emissions.picks.shape[1])
    for case in range(len(case_logs)):
        first, case_logs[case] = starts[case], 0.0
        for t in range(starts[case + 1] - first):
            past, context = pasts[t % 2], moves.picks[first + t]
            for state in range(states):
                scores[state] = -math.inf if t else 0.0
            for source in range(states if t else 0):
                before = pasts[1 - t % 2, source]
                for edge in range(moves.firsts[source], moves.firsts[source + 1]):
                    target = moves.targets[edge]
                    scores[target] = max(scores[target], before + moves.logs[context, edge])
            sum_of_rows(emissions.logs, emissions.picks, size, first + t, past)
            for state in range(states):
                past[state] += scores[state]
            top = largest(past)
            case_logs[case] += top
            if top == -math.inf:
                break
            for state in range(states):
                past[state] -= top
            path[first + t] = first_best(past)

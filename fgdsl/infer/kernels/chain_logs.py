"""Forward-backward in logs, for the sequences that scaling would lose, and Viterbi."""

import math

from fgdsl.arrays import Floats, Ints
from fgdsl.compute.jit import Kernel, helper
from fgdsl.compute.lanes import WIDTH, greatest, larger, load, splat, store
from fgdsl.infer.kernels.chain import SAFE_PREDICTION, Emissions, Moves, Tallies, predict
from fgdsl.infer.kernels.mixture import add_to_rows, largest, sum_of_rows
from fgdsl.infer.kernels.sizes import Hint, Size, hinted

TIE = 1e-12  # logs this close, relative to their size, differ only by rounding


@helper
def log_add(left: float, right: float) -> float:
    top, low = max(left, right), min(left, right)
    return top if low < top - 40 or low == -math.inf else top + math.log1p(math.exp(low - top))


@helper
def first_best(scores: Floats) -> int:
    top = largest(scores)
    for place in range(len(scores)):
        if scores[place] >= top - TIE * (1 + abs(top)):
            return place
    return 0


@helper
def has_rival(scores: Floats, best: int) -> bool:
    """Whether a later place ties with `best`."""
    return largest(scores[best + 1 :]) >= scores[best] - TIE * (1 + abs(scores[best]))


@helper
def _predict_logs(moves: Moves, context: int, log_before: Floats, work: Floats) -> None:
    """Fills `work` with the last step's probabilities, the prediction, and its log. Only faint ones cost logs."""
    before, predicted, logs = work[0], work[1], work[2]
    states, faint = len(moves.firsts) - 1, False
    for state in range(states):
        before[state] = math.exp(log_before[state])
    predict(moves, context, Size(states, len(predicted), 0, False), before, predicted)
    for state in range(states):
        faint |= predicted[state] < SAFE_PREDICTION
        logs[state] = -math.inf if predicted[state] < SAFE_PREDICTION else math.log(predicted[state])
    for source in range(states if faint else 0):
        for edge in range(moves.firsts[source], moves.firsts[source + 1]):
            target = moves.targets[edge]
            if predicted[target] < SAFE_PREDICTION:
                logs[target] = log_add(logs[target], log_before[source] + moves.logs[context, edge])


@helper
def _forward_logs(emissions: Emissions, moves: Moves, first: int, alphas: Floats, work: Floats) -> float:
    log_z, size = 0.0, Size(len(moves.firsts) - 1, work.shape[1], emissions.picks.shape[1], False)
    for t in range(len(alphas)):
        alpha = alphas[t]
        sum_of_rows(emissions.logs, emissions.picks, size, first + t, alpha)
        if t:
            _predict_logs(moves, moves.picks[first + t], alphas[t - 1], work)
            for state in range(len(moves.firsts) - 1):
                alpha[state] += work[2, state]
        top, mass = largest(alpha), 0.0
        if top == -math.inf:
            return top
        for state in range(len(moves.firsts) - 1):
            mass += math.exp(alpha[state] - top)
        shift = top + math.log(mass)
        log_z += shift
        for state in range(len(alpha)):
            alpha[state] -= shift
    return log_z


@helper
def _retreat_logs(moves: Moves, context: int, alpha: Floats, after: Floats, edges: Floats, work: Floats) -> None:
    """Turns one step's log alphas into its weighted posterior, from the next step's."""
    _predict_logs(moves, context, alpha, work)
    before, predicted, logs = work[0], work[1], work[2]
    for source in range(len(moves.firsts) - 1):
        mass = 0.0
        for edge in range(moves.firsts[source], moves.firsts[source + 1]):
            target = moves.targets[edge]
            if after[target] > 0:
                if predicted[target] < SAFE_PREDICTION or before[source] < SAFE_PREDICTION:
                    share = math.exp(alpha[source] + moves.logs[context, edge] - logs[target])
                else:
                    share = before[source] / predicted[target] * moves.values[context, edge]
                edges[context, edge] += share * after[target]
                mass += share * after[target]
        alpha[source] = mass
    for padding in range(len(moves.firsts) - 1, len(alpha)):
        alpha[padding] = 0.0


@Kernel
def forward_backward_in_logs(
    emissions: Emissions,
    moves: Moves,
    starts: Ints,
    weights: Floats,
    smooth: bool,
    tallies: Tallies,
    alphas: Floats,
    work: Floats,
) -> None:
    """As `forward_backward`, for the cases that it left undone. `work` is [3, state] zeros."""
    size = Size(len(moves.firsts) - 1, work.shape[1], emissions.picks.shape[1], False)
    for case in range(len(weights)):
        if not math.isnan(tallies.case_logs[case]):
            continue
        first, length = starts[case], starts[case + 1] - starts[case]
        mine = tallies.states[first : first + length] if len(tallies.states) else alphas[:length]
        tallies.case_logs[case] = _forward_logs(emissions, moves, first, mine, work)
        for t in range(length - 1 if tallies.case_logs[case] > -math.inf else -1, -1, -1):
            if smooth and t < length - 1:
                _retreat_logs(moves, moves.picks[first + t + 1], mine[t], mine[t + 1], tallies.edges, work)
            else:
                for state in range(mine.shape[1]):
                    mine[t, state] = weights[case] * math.exp(mine[t, state])
            for lane in range(0, mine.shape[1], WIDTH):
                add_to_rows(tallies.emissions, emissions.picks, size, first + t, lane, load(mine[t], lane))


@helper
def _add_best_futures(moves: Moves, context: int, size: Size, after: Floats, scores: Floats) -> None:
    states, width = size.states, size.width
    if size.is_small or len(moves.backward):
        for lane in range(0, width, WIDTH):
            even = odd = splat(-math.inf)
            for target in range(0, states, 2):
                at = (context * width + target) * width + lane
                even = larger(even, load(moves.backward, at) + splat(after[target]))
                odd = larger(odd, load(moves.backward, at + width) + splat(after[target + 1]))
            store(scores, lane, load(scores, lane) + larger(even, odd))
        return
    for source in range(len(moves.firsts) - 1):
        top = -math.inf
        for edge in range(moves.firsts[source], moves.firsts[source + 1]):
            top = max(top, moves.logs[context, edge] + after[moves.targets[edge]])
        scores[source] += top


@helper
def _clear_best(moves: Moves, context: int, size: Size, source: int, futures: Floats, scores: Floats) -> int:
    """The best next state, or -1 if another is as good."""
    tops = splat(-math.inf)
    for lane in range(0, size.width, WIDTH):
        some = load(moves.forward, (context * size.width + source) * size.width + lane) + load(futures, lane)
        store(scores, lane, some)
        tops = larger(tops, some)
    top = greatest(tops)
    least, best, rivals = top - TIE * (1 + abs(top)), 0, 0
    for state in range(size.states):
        best += state * (scores[state] >= least)
        rivals += scores[state] >= least
    return best if rivals == 1 else -1


@Kernel
def viterbi(
    emissions: Emissions,
    moves: Moves,
    starts: Ints,
    case_logs: Floats,
    path: Ints,
    futures: Floats,
    scores: Floats,
    hint: Hint,
) -> bool:
    """Scores run from the end, so that the path is read from the start and ties go to the first state.

    Returns whether there was a tie. Here the matrices of `moves` hold logs.
    """
    tied, size = False, hinted(hint, len(moves.firsts) - 1, emissions.picks.shape[1])
    for case in range(len(case_logs)):
        first, length = starts[case], starts[case + 1] - starts[case]
        case_logs[case] = 0.0
        for t in range(length - 1, -1, -1):
            sum_of_rows(emissions.logs, emissions.picks, size, first + t, futures[t])
            if t < length - 1:
                _add_best_futures(moves, moves.picks[first + t + 1], size, futures[t + 1], futures[t])
            if t % 16 == 0:  # keeps the scores small enough to tell a tie
                top = largest(futures[t])
                case_logs[case] += top
                for state in range(futures.shape[1] if top > -math.inf else 0):
                    futures[t, state] -= top
        path[first] = first_best(futures[0])
        tied = tied or has_rival(futures[0], path[first])
        for t in range(1, length if case_logs[case] > -math.inf else 0):
            source, context = path[first + t - 1], moves.picks[first + t]
            path[first + t] = (
                _clear_best(moves, context, size, source, futures[t], scores) if len(moves.forward) else -1
            )
            if path[first + t] >= 0:
                continue
            low, high = moves.firsts[source], moves.firsts[source + 1]
            for edge in range(low, high):
                scores[edge - low] = moves.logs[context, edge] + futures[t, moves.targets[edge]]
            best = first_best(scores[: high - low])
            path[first + t] = moves.targets[low + best]
            tied = tied or has_rival(scores[: high - low], best)
    return tied

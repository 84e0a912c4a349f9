"""What was read, what was picked and why, and how well it fits."""

import math
from pathlib import PurePath

from fgdsl.model.dataset import Dataset
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Label
from fgdsl.report.blocks import Facts, Listing
from fgdsl.report.wording import approximate, assignment, clauses, count, decimal, plural, some
from fgdsl.results import Outcome, Plan, Score, Statistics, Training

_METHODS = {
    "none": "nothing to learn",
    "count": "count and normalise",
    "gradient": "gradient ascent",
    "em": "EM",
    "pseudolikelihood": "pseudo-likelihood",
    "cd": "contrastive divergence",
    "pcd": "persistent contrastive divergence",
}
_NAMED = 6


def title(schema: Schema) -> str:
    return schema.title or PurePath(schema.file).name


def overview(outcome: Outcome) -> list[tuple[str, str]]:
    entries = [("Model", clauses(_size(outcome), _constants(outcome.graph.schema)))]
    for name, data in (("Data", outcome.data), ("Test", outcome.test_data)):
        if data:
            entries.append((name, _reading(data, outcome.graph.schema)))
    entries += [("Plan", _plan(outcome.plan)), ("Why", outcome.plan.reason)]
    if outcome.log_partition is not None and not outcome.graph.is_directed:
        entries.append(("ln Z", approximate(decimal(outcome.log_partition, 4), outcome.log_partition_exact)))
    return entries


def cost(plan: Plan) -> tuple[str, str]:
    starts = plural(plan.restarts, "start") if plan.restarts > 1 else ""
    largest = f"largest clique {plural(plan.largest_clique, 'cell')}"
    return "Cost", clauses(f"{plural(plan.cost, 'cell')} in each pass", largest, starts)


def fit(outcome: Outcome) -> Facts:
    entries = []
    unit = "sequence" if outcome.graph.schema.sequence else "row"
    if training := outcome.training:
        entries.append(("Log-likelihood", _likelihood(training.score, unit)))
        if outcome.plan.method != "none":
            entries.append(("Free parameters", _criteria(training)))
        entries += _statistics(outcome.statistics)
        if outcome.plan.method not in ("none", "count"):
            entries.append(("Search", _search(training)))
            if not climbs_exactly(outcome.plan):
                entries.append(("Estimates", "approximate: they need not be the maximum-likelihood values"))
    if outcome.test:
        entries.append(("Held out", _likelihood(outcome.test, unit)))
    return Facts(entries)


def climbs_exactly(plan: Plan) -> bool:
    """Whether the search follows the likelihood itself, and not a stand-in for it."""
    return plan.inference == "exact" and plan.method in ("count", "gradient", "em")


def comparison(outcome: Outcome) -> Listing:
    candidates = outcome.comparison
    rows, criteria = [], {}
    for place, candidate in enumerate(candidates):
        training = candidate.training
        name = assignment(candidate.constants)
        likelihood = approximate(decimal(training.score.log_likelihood), training.score.exact)
        numbers = [likelihood, count(training.free_parameters), decimal(training.aic), decimal(training.bic)]
        rows.append([name if training.converged else f"{name} (not converged)", *numbers])
        if training.bic is not None:
            criteria[place] = training.bic
    best, note = None, "not every fit has an exact likelihood, so the one reported here is an approximate choice"
    if len(criteria) == len(candidates):
        best = min(criteria, key=criteria.__getitem__)
        note = f"{rows[best][0]} has the lowest BIC, and is the fit reported here"
    return Listing("", ["", "log-likelihood", "parameters", "AIC", "BIC"], rows, note, numeric=True, marked=best)


def _size(outcome: Outcome) -> str:
    graph, schema = outcome.graph, outcome.graph.schema
    roles = {role: int(schema.has_role(role).sum()) for role in ("observed", "hidden", "given")}
    present = {role: number for role, number in roles.items() if number}
    kinds = ", ".join(f"{count(number)} {role}" if len(present) > 1 else role for role, number in present.items())
    factors = plural(sum(len(group.scopes) for group in graph.groups), "factor")
    along = f", repeated along {schema.sequence}" if schema.sequence else ""
    return f"{plural(sum(roles.values()), 'variable')} ({kinds}), {factors}{along}"


def _constants(schema: Schema) -> str:
    """As used, which after --set is not as the source says."""
    single = [assignment({name: value}) for name, value in schema.constants.items() if isinstance(value, Label)]
    return some(single[:_NAMED], len(single))


def _reading(data: Dataset, schema: Schema) -> str:
    size = plural(data.records, "token" if schema.reading.tokens else "row")
    if data.starts is not None:
        size += f" in {plural(data.cases, 'sequence')}"
    elif schema.reading.positions:
        size += f" in {plural(data.cases, 'case')}"
    if schema.reading.weight and data.total_weight != data.records:
        size += f", total weight {count(data.total_weight)}"
    missing = sorted((item for item in data.missing.items() if item[1]), key=lambda item: -item[1])
    kinds = [f"{count(cells)} {f'“{text}”' if text else 'empty'}" for text, cells in missing[:_NAMED]]
    gaps = f"cells read as missing: {some(kinds, len(missing))}" if missing else "nothing read as missing"
    return clauses(f"{PurePath(data.name).name}: {size}", "" if schema.reading.tokens else gaps)


def _plan(plan: Plan) -> str:
    method = _METHODS[plan.method]
    if plan.method == "count" and plan.inference == "exact":
        return method
    inference = f"{'exact' if plan.inference == 'exact' else 'approximate'} inference ({plan.engine})"
    return clauses(method, inference, f"refined by {_METHODS[plan.refined_by]}" if plan.refined_by else "")


def _likelihood(score: Score, unit: str) -> str:
    if score.log_likelihood is None:
        impossible = f"the model gives {plural(score.impossible_rows, unit)} probability 0"
        return f"none: {impossible}" if score.impossible_rows else "not computed"
    perplexity = _perplexity(-score.log_likelihood / score.rows)
    text = f"{decimal(score.log_likelihood)}   N {count(score.rows)}   perplexity {perplexity}"
    return approximate(text, score.exact)


def _perplexity(nats: float) -> str:
    """From its logarithm, since a row of a thousand columns takes it past the largest float."""
    if nats > 700:
        return f"exp({decimal(nats)})"
    value = math.exp(nats)
    return f"{value:.3e}" if value >= 1e9 else decimal(value, 3)


def _criteria(training: Training) -> str:
    criteria = "" if training.bic is None else f"   AIC {decimal(training.aic)}   BIC {decimal(training.bic)}"
    return count(training.free_parameters) + criteria


def _statistics(statistics: Statistics) -> list[tuple[str, str]]:
    entries = []
    if statistics.g2 is not None:
        freedom = "" if statistics.df is None else f" on {plural(statistics.df, 'degree')} of freedom"
        entries.append(("G²", decimal(statistics.g2) + freedom))
    if statistics.identifiable is not None:
        entries.append(("Identifiable", "yes" if statistics.identifiable else "no"))
    return entries


def _search(training: Training) -> str:
    starts = len(training.restart_objectives)
    return clauses(
        f"{'converged' if training.converged else 'NOT converged'} after {plural(training.iterations, 'iteration')}",
        f"{training.restarts_at_best} of {starts} starts reached this optimum" if starts > 1 else "",
    )

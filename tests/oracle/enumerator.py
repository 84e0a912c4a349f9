"""The definitions of docs/language.md and docs/fitting.md, by listing every joint value. Imports nothing of fgdsl.

`numbers` maps each table's name to its numbers. They may be object arrays of mpmath numbers.
"""

import math
from dataclasses import replace

import mpmath
import numpy as np

from tests.oracle.spec import CONDITIONS, FEATURES


def ln(value):
    return float(mpmath.log(value)) if isinstance(value, mpmath.mpf) else math.log(value) if value else -math.inf


def precise(numbers):
    return {name: np.array(np.frompyfunc(mpmath.mpf, 1, 1)(array), object) for name, array in numbers.items()}


def cells(table, numbers):
    if table.kind == "plain":
        return numbers[table.name]
    labels = np.indices(table.shape)
    if table.kind == "noisy_or":
        *strengths, leak = numbers[table.name]
        off = math.prod(((1 - s) ** on for s, on in zip(strengths, labels, strict=False)), start=1 - leak)
        return np.where(labels[-1], 1 - off, off)
    logs = sum(FEATURES[text](labels[a], labels[b]) * numbers[param][()] for param, text, a, b in table.terms)
    values = np.frompyfunc(mpmath.exp, 1, 1)(logs) if logs.dtype == object else np.exp(logs)
    return values / values.sum(tuple(range(-table.children, 0)), keepdims=True) if table.children else values


def states(spec):
    """Of the shortest case."""
    return math.prod(variable.size for variable in spec.sites(spec.index_length or 1).values())


def instances(spec, length):
    """Each factor, unrolled: its table and its sites."""
    sites = spec.sites(length)
    for table, uses, where in spec.factors:
        for t in range(1, length + 1) if any(use.is_relative for use in uses) else [1]:
            scope = [use.site(t) for use in uses]
            if all(site in sites for site in scope) and (not where or CONDITIONS[where](t)):
                yield table, scope


def is_legal(spec):
    """Whether the language allows it: every statement has an instance, and nothing stands twice."""
    length = spec.index_length or 8
    found = [(table, tuple(scope)) for table, scope in instances(spec, length)]
    children = [site for table, scope in found if table.children for site in scope[-table.children :]]
    distinct = (*(scope for _, scope in found), children, [(table, frozenset(scope)) for table, scope in found])
    all_stand = all(next(instances(replace(spec, factors=[factor]), length), None) for factor in spec.factors)
    modelled = {site for site, variable in spec.sites(length).items() if variable.role != "given"}
    covered = {*children, *(site for table, scope in found if not table.children for site in scope)}
    return all_stand and modelled <= covered and all(len(set(items)) == len(items) for items in distinct)


class Joint:
    """The product of all factors, with an axis for each site. `forced` sites lose their tables."""

    def __init__(self, spec, numbers, length=1, forced=()):
        self.variables = spec.sites(length)
        self.sites = list(self.variables)
        self.given = [site for site, variable in self.variables.items() if variable.role == "given"]
        self.product = np.ones([variable.size for variable in self.variables.values()])
        self.labels = dict(zip(self.sites, np.indices(self.product.shape, sparse=True), strict=True))
        for table, scope in instances(spec, length):
            if not (table.children and scope[-1] in forced):
                self.product = self.product * cells(table, numbers)[tuple(self.labels[site] for site in scope)]

    def mass(self, known, kept=()):
        """Summed over the sites that are neither known nor kept; the axes are `kept`."""
        rest = [site for site in self.sites if site not in known]
        part = np.asarray(self.product[tuple(known.get(site, slice(None)) for site in self.sites)])
        part = np.moveaxis(part, [rest.index(site) for site in kept], range(len(kept)))
        return part.reshape(*part.shape[: len(kept)], -1).sum(-1)

    def log_probability(self, known, forced=()):
        mass = self.mass(known)
        conditions = {site: known[site] for site in (*self.given, *forced)}
        return ln(mass) - ln(self.mass(conditions)) if mass else -math.inf

    def posterior(self, known, targets):
        """NaN if the known values are impossible."""
        mass, total = self.mass(known, targets), self.mass(known)
        return np.asarray(mass / total, float) if total else np.full(np.shape(mass), np.nan)

    def best(self, known, targets):
        """The first most probable labels, and the log of their probability."""
        posterior = self.posterior(known, targets)
        first = np.argmax(posterior.ravel() >= posterior.max() * (1 - 1e-11))
        labels = np.unravel_index(first, posterior.shape)
        return dict(zip(targets, map(int, labels), strict=True)), math.log(posterior.max())


def case_logs(spec, numbers, cases):
    joints = {length: Joint(spec, numbers, length) for length in {case.length for case in cases}}
    return [joints[case.length].log_probability(case.known) for case in cases]


def log_likelihood(spec, numbers, cases):
    cases = [case for case in cases if case.weight]
    return math.fsum(case.weight * log for case, log in zip(cases, case_logs(spec, numbers, cases), strict=True))


def objective(spec, numbers, cases):
    total = log_likelihood(spec, numbers, cases)
    for table in spec.tables:
        free = numbers[table.name][table.free].astype(float)
        if np.any(table.prior):
            both = free * (1 - free) if table.kind == "noisy_or" else free
            total += np.broadcast_to(table.prior, table.free.shape)[table.free] @ np.log(both)
        if table.l2:
            total -= table.l2 / 2 * ((free if table.kind == "param" else np.log(free)) ** 2).sum()
    return total


def expected_counts(spec, numbers, cases):
    """Table name -> how often each cell is expected to be used."""
    counts = {table.name: np.zeros(table.shape) for table in spec.tables}
    joints = {length: Joint(spec, numbers, length) for length in {case.length for case in cases}}
    for known, weight, length in cases:
        for table, scope in instances(spec, length) if weight else ():
            unknown = [site for site in scope if site not in known]
            place = tuple(known.get(site, slice(None)) for site in scope)
            counts[table.name][place] += weight * joints[length].posterior(known, unknown)
    return counts


def shared_out(table, amounts):
    """The conditional table whose free cells share what the fixed ones leave, in proportion to `amounts`."""
    children = tuple(range(-table.children, 0))
    amounts = amounts * table.free
    amounts = np.where(amounts.sum(children, keepdims=True) > 0, amounts, table.free)
    spare = 1 - (table.numbers * ~table.free).sum(children, keepdims=True)
    totals = amounts.sum(children, keepdims=True)
    return np.where(table.free, spare * amounts / np.where(totals > 0, totals, 1), table.numbers)


def em_step(spec, counts):
    """For a model of plain and noisy-OR conditional tables."""
    found = spec.numbers
    for table in spec.tables:
        if table.kind == "noisy_or":
            found[table.name] = np.where(table.free, _strengths(table, counts[table.name], spec.numbers), table.numbers)
        elif table.free.any():
            found[table.name] = shared_out(table, counts[table.name] + table.prior)
    return found


def _strengths(table, counts, numbers):
    """How often each cause is expected to have fired, over how often it was active."""
    on = cells(table, numbers)[..., 1]
    blame = counts[..., 1] / np.where(on > 0, on, 1)
    causes = [*np.indices(on.shape), np.ones(on.shape)]
    fired = table.numbers * [(blame * active).sum() for active in causes] + table.prior
    chances = np.array([(counts.sum(-1) * active).sum() for active in causes]) + 2 * table.prior
    return np.where(chances > 0, fired / np.where(chances > 0, chances, 1), 0.5)


def moved(table, numbers, change):
    """The numbers after a change in their coordinates: params as they are, else logs or logits."""
    if table.kind == "param":
        return np.array(numbers + change)
    scaled = numbers * np.exp(change)
    if table.kind == "noisy_or":
        return scaled / (scaled + 1 - numbers)
    return shared_out(table, scaled) if table.children else scaled


def gradient(spec, numbers, cases, h=1e-5):
    """Table name -> the objective's slope along each coordinate, by central differences."""
    slopes = {table.name: np.zeros(table.free.shape) for table in spec.tables}
    for table in spec.tables:
        for place in filter(table.free.__getitem__, np.ndindex(table.free.shape)):
            change = np.zeros(table.free.shape)
            change[place] = h
            ends = [{**numbers, table.name: moved(table, numbers[table.name], sign * change)} for sign in (1, -1)]
            slopes[table.name][place] = (objective(spec, ends[0], cases) - objective(spec, ends[1], cases)) / (2 * h)
    return slopes

"""Random small models, data and queries. Each takes a `random.Random`."""

import math
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tests.oracle.enumerator import Joint, is_legal
from tests.oracle.spec import CONDITIONS, FEATURES, Case, Factor, Spec, Table, Use, Variable

SHAPES = ("directed", "undirected", "mixed")


@dataclass(frozen=True)
class Style:
    shape: str = "directed"
    roles: tuple = ("observed", "observed", "observed", "hidden", "hidden", "given")
    kinds: tuple = ("plain", "plain", "plain", "formula", "noisy_or")
    magnitudes: tuple = ()  # cells are drawn from these; few make ties, and far-flung ones underflow
    zeros: float = 0.15
    penalties: bool = True


class _Maker:
    def __init__(self, random, style):
        self.random, self.style, self.factors, self.params = random, style, [], {}

    def variables(self, count, temporal=False, first=0, sizes=(1, 2, 2, 2, 2, 2, 3, 3)):
        pick = self.random.choice
        roles = [
            *(pick(self.style.roles) for _ in range(count - 1)),
            "observed" if not first else pick(self.style.roles),
        ]
        return [Variable("BCDEFGHJKLMN"[first + n], pick(sizes), role, temporal) for n, role in enumerate(roles)]

    def some(self, items, most):
        return self.random.sample(items, self.random.randint(0, min(most, len(items))))

    def add(self, uses, children=0, where=""):
        shape = tuple(use.variable.size for use in uses)
        if any(set(uses) == set(factor.uses) for factor in self.factors if not children):
            return
        alike = [f.table for f in self.factors if (f.table.shape, f.table.children) == (shape, children)]
        shared = alike and self.random.random() < 0.3 and (children or not uses[0].variable.temporal)
        self.factors.append(
            Factor(self.random.choice(alike) if shared else self.table(shape, children), tuple(uses), where)
        )

    def table(self, shape, children):
        name, kind = f"f{len(self.factors)}", self.random.choice(self.style.kinds)
        if children == 1 and len(shape) > 1 and set(shape) == {2} and kind == "noisy_or":
            free = self.flags(len(shape), 0.6)
            fixed = [self.random.choice([0, 0.3, 0.8, 0.9, 1 if self.style.zeros else 0.5]) for _ in shape]
            return Table(
                name, kind, shape, 1, np.where(free, self.random.uniform(0.1, 0.9), fixed), free, prior=self.penalty()
            )
        if kind == "formula":
            return Table(name, kind, shape, children, terms=tuple(self.term(len(shape)) for _ in range(2)))
        return self.plain(name, shape, children)

    def plain(self, name, shape, children):
        row = math.prod(shape[-children:])
        numbers = np.array([self.magnitude() for _ in range(math.prod(shape))]).reshape(-1, row)
        free = self.flags(numbers.shape, self.random.choice([0, 0.6, 1, 1]))
        zero = self.flags(numbers.shape, self.style.zeros) & ~free & (numbers < numbers.max(1, keepdims=True))
        numbers[zero] = 0
        if not children:
            return Table(name, "plain", shape, 0, numbers.reshape(shape), free.reshape(shape), l2=self.penalty())
        numbers /= numbers.sum(1, keepdims=True)
        if self.style.magnitudes:  # what fixed cells leave of 1 is known only to 1e-16
            free[:] = free.any(1, keepdims=True)
        prior = self.penalty() * (1 + self.flags(shape, 0.5) if self.random.random() < 0.3 else 1)
        return Table(name, "plain", shape, children, numbers.reshape(shape), free.reshape(shape), prior=prior)

    def term(self, axes):
        name = self.random.choice("abc")
        if name not in self.params:
            value = np.array(self.random.choice([-1, 1]) * math.log(self.magnitude()) / 4)
            self.params[name] = Table(
                name, "param", numbers=value, free=np.array(self.flags((), 0.7)), l2=self.penalty()
            )
        return name, self.random.choice(list(FEATURES)), self.random.randrange(axes), axes - 1

    def magnitude(self):
        return float(self.random.choice(self.style.magnitudes or [self.random.uniform(0.05, 2)]))

    def penalty(self):
        return self.random.choice([0, 0, 0.5]) * self.style.penalties

    def flags(self, shape, chance):
        return np.random.default_rng(self.random.getrandbits(32)).random(shape) < chance

    def spec(self, variables, index_length=0):
        return Spec(
            self.random.sample(variables, len(variables)), self.factors, list(self.params.values()), index_length
        )


def random_model(random, style):
    """Of up to seven variables, without a sequence."""
    maker = _Maker(random, style)
    variables = maker.variables(random.randint(1, 7), sizes=random.choice([(2,), (1, 2, 2, 2, 3, 3, 4)]))
    uses, place = list(map(Use, variables)), 0
    while place < len(uses):
        children = [use for use in uses[place : place + random.choice([1, 1, 1, 2])] if use.variable.role != "given"]
        if children and _is_conditional(random, style):
            maker.add([*maker.some(uses[:place], random.choice([2, 2, 5])), *children], len(children))
        else:
            for child in children:
                maker.add([*maker.some(uses[:place], 2), child])
        place = uses.index(children[-1]) + 1 if children else place + 1
    for _ in range(0 if style.shape == "directed" else random.randint(0, 3)):
        maker.add(random.sample(uses, min(random.randint(1, 3), len(uses))))
    return maker.spec(variables)


def _is_conditional(random, style):
    return style.shape == "directed" or (style.shape == "mixed" and random.random() < 0.6)


def random_sequence_model(random, style, as_index=False, most_cells=5000):
    """With `as_index`, t is an ordinary index."""
    maker = _Maker(random, style)
    count = random.choice([1, 2, 2, 2, 3])
    moving = maker.variables(count, temporal=True, sizes=(1, *[2] * 10, *[3] * 3 * (count < 3)))
    still = maker.variables(2, first=count)[: random.choice([0, 0, 1, 2])]
    outcome = still.pop() if still and random.random() < 0.25 else None
    for variable in still:
        if variable.role != "given":
            maker.add([Use(variable)], int(_is_conditional(random, style)))
    ahead = random.random() < 0.15
    for place, variable in enumerate(moving):
        earlier = [Use(other) for other in (*still, *moving[:place])]
        lagged = [Use(other, -lag) for other in moving[: place + 1 if ahead else count] for lag in (1, 1, 1, 1, 2, 3)]
        special = [Use(other, 1) if ahead else Use(other, position=1) for other in moving[:place]]
        others = [
            *maker.some(earlier, 2),
            *maker.some(lagged, 2),
            *maker.some(special, int(ahead or random.random() < 0.2)),
        ]
        if variable.role != "given":
            _add_steps(maker, variable, list(dict.fromkeys(others))[:4], int(_is_conditional(random, style)))
    if outcome and outcome.role != "given":
        maker.add([Use(random.choice(moving), position=random.choice([1, 1, 2])), Use(outcome)], 1)
    still += filter(None, [outcome])
    near = [*(Use(variable, offset) for variable in moving for offset in (-2, -1, 0, 1)), *map(Use, still)]
    for _ in range(0 if style.shape == "directed" else random.randint(0, 2)):
        uses = random.sample(near, random.randint(1, 3))
        offsets = [use.offset for use in uses if use.is_relative]
        if max(offsets, default=0) >= 0:
            maker.add(uses, where=random.choice(["", "", *CONDITIONS]) if offsets else "")
    spec = maker.spec([*moving, *still])
    spec.index_length = longest(spec, most_cells) if as_index else 0
    return spec if is_legal(spec) else random_sequence_model(random, style, as_index, most_cells)


def _add_steps(maker, variable, others, children):
    """A factor for each step, with tables of their own for the first steps."""
    random, depth = maker.random, max([0, *(-use.offset for use in others)])
    if any(use.offset > 0 for use in others):  # the last step has no table
        maker.add([Use(variable)])
    for t in range(1, depth + 1):
        reached = [use for use in others if not use.is_relative or t + use.offset >= 1]
        numbered = [Use(use.variable, position=t + use.offset) if use.is_relative else use for use in reached]
        maker.add([*dict.fromkeys(numbered), Use(variable, position=t)], children)
    uses = [*(use for use in others if not (use.position and Use(use.variable) in others)), Use(variable)]
    if depth and random.random() < 0.2:
        uses = [use._replace(offset=use.offset + 1) if use.is_relative else use for use in uses]
    for where in ("t % 2 == 0", "t % 2 == 1") if children and random.random() < 0.2 else ("",):
        maker.add(uses, children, where)


def doubled(spec):
    """The model with two of each temporal variable, and its statements written with an index for them."""
    twins = {v: [v._replace(name=f"{v.name}{i}") for i in (1, 2)] for v in spec.variables if v.temporal}
    factors = [
        factor._replace(
            uses=tuple(u._replace(variable=twins.get(u.variable, [u.variable] * 2)[i]) for u in factor.uses)
        )
        for factor in spec.factors
        for i in range(1 + any(use.variable.temporal for use in factor.uses))
    ]
    variables = [one for variable in spec.variables for one in twins.get(variable, [variable])]
    text = re.sub(r"\b([B-N])\[", r"\1[i, ", "\n".join(["index i in 1..2", *spec.statements(), ""]))
    return replace(spec, variables=variables, factors=factors), text


def longest(spec, most_cells=5000):
    """The greatest length that is quick to enumerate."""
    if spec.index_length or not spec.is_temporal:
        return spec.index_length or 1
    return max(n for n in range(1, 8) if n == 1 or math.prod(v.size for v in spec.sites(n).values()) <= most_cells)


def random_case(random, spec, length, gaps, possible=True):
    """Each cell is left empty with chance `gaps`. None if nothing is possible."""
    joint = Joint(spec, {table.name: _coarse(table) for table in spec.tables}, length)
    allowed = (joint.product > 0) | (not possible)
    if not allowed.any():
        return None
    labels = np.unravel_index(random.choice(np.flatnonzero(allowed)), allowed.shape)
    known = {
        site: int(label)
        for (site, variable), label in zip(joint.variables.items(), labels, strict=True)
        if variable.role == "given" or (variable.role == "observed" and random.random() >= gaps.get(variable.name, 0))
    }
    return Case(known, 1.0, length)


def _coarse(table):
    """Numbers with the same zeros, which cannot underflow."""
    return {"plain": 1.0 * (table.numbers > 0), "param": 0 * table.numbers}.get(table.kind, table.numbers)


def random_cases(
    random, spec, gaps=(0, 0, 0.3, 0.3, 0.7, 1), weights=(1, 1, 2, 0.5, 0, 7), possible=True, most_cells=5000
):
    chances = {variable.name: random.choice(gaps) for variable in spec.variables}
    weights, most = random.choice([(1,), weights]), longest(spec, most_cells)
    lengths = [spec.index_length or random.randint(1, most) for _ in range(random.randint(1, 8))]
    cases = filter(None, (random_case(random, spec, length, chances, possible) for length in lengths))
    return [case._replace(weight=random.choice(weights) if number else 1) for number, case in enumerate(cases)]


class Question(NamedTuple):
    text: str
    verb: str  # "", "argmax" or "filter"
    asks: list  # for each answer: site -> its label, or None for all of them
    known: dict
    tabulated: list
    forced: list
    length: int


def random_question(random, spec, most_cells=5000):
    """Sets or tabulates every given variable. None if nothing is left to ask about."""
    length = spec.index_length or random.randint(1, longest(spec, most_cells))
    sites, verb = spec.sites(length), random.choice(["", "", "argmax", "filter" if spec.is_temporal else ""])
    verb = "" if spec.index_length and verb == "filter" else verb
    chance = random.choice([0, 0.2, 0.5])
    known = {s: random.randrange(v.size) for s, v in sites.items() if v.role == "given" or random.random() < chance}
    moving = [variable for variable in spec.variables if variable.temporal and variable.role != "given"]
    if moving and (verb == "filter" or random.random() < 0.4):
        return _along_sequence(random, spec, verb, known, random.choice(moving), length)
    rest = random.sample([site for site in sites if site not in known], len(sites) - len(known))
    if not rest or verb == "filter":
        return None
    targets = rest[: random.choice([1, 1, 2, 3])]
    tabulated = rest[len(targets) :][: random.choice([0, 0, 1, 2])]
    if (given := [site for site in known if sites[site].role == "given" and not sites[site].temporal]) and chance:
        tabulated.append(given[0])
        del known[given[0]]
    forced = [site for site in (*known, *tabulated) if _can_force(spec, sites[site]) and random.random() < 0.2]
    if random.random() < 0.3:
        head, targets = "*", [site for site in sites if site in rest and site not in tabulated]
        asks = [dict.fromkeys(targets)] if verb else [{site: None} for site in targets]
    else:
        asks = [{s: random.randrange(sites[s].size) if not verb and random.random() < 0.3 else None for s in targets}]
        head = ", ".join(site if label is None else f"{site} = {label}" for site, label in asks[0].items())
    return Question(
        _text(spec, verb, head, known, tabulated, forced, length), verb, asks, known, tabulated, forced, length
    )


def _can_force(spec, variable):
    tables = [f.table for f in spec.factors if variable in [use.variable for use in f.uses[-f.table.children :]]]
    return spec.is_directed and variable.role != "given" and all(table.children == 1 for table in tables)


def _along_sequence(random, spec, verb, known, target, length):
    own = [Use(target).site(t) for t in range(1, length + 1)]
    known = {site: label for site, label in known.items() if site not in own}
    asks = [dict.fromkeys(own)] if verb == "argmax" else [{site: None} for site in own]
    head = f"{target.name}[{'*' if verb == 'argmax' else 't'}]"
    return Question(_text(spec, verb, head, known, [], [], length, target), verb, asks, known, [], [], length)


def _text(spec, verb, head, known, tabulated, forced, length, target=None):
    conditions = []
    for variable in spec.variables:
        sites = [Use(variable).site(t) for t in range(1, length + 1)]
        if variable.temporal and (variable != target or sum(v.temporal for v in spec.variables) == 1):
            listed = ", ".join(str(known[s]) if s in known and s not in forced else "?" for s in sites)
            conditions.append(f"{variable.name} = [{listed}]")
        elif variable.name in known and variable.name not in forced:
            conditions.append(f"{variable.name} = {known[variable.name]}")
    conditions += [f"do({site} = {known[site]})" for site in forced if site in known]
    conditions += [f"do({site})" if site in forced else site for site in tabulated]
    return f"{verb} P({' | '.join(filter(None, [head, ', '.join(conditions)]))})".strip()

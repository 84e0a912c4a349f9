"""Answers a query."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import getitem

import numpy as np

from fgdsl.apply.marginals import MarginalAnswers
from fgdsl.apply.scene import Scene, Setting
from fgdsl.apply.table_queries import frequencies, read_tables
from fgdsl.apply.ties import first_among_ties
from fgdsl.arrays import Floats, Ints, read_only
from fgdsl.errors import Error, check_limit
from fgdsl.infer.engine import Decoder, Posterior
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.options import FitOptions
from fgdsl.model.query import Ask, Condition, Marginals, Query, Site
from fgdsl.model.variables import Label
from fgdsl.results import Best, Distribution, QueryResult

MOST_ANSWER_CELLS = 10**7
Conditions = tuple[Condition, ...]


def answer(graph: Graph, query: Query, options: FitOptions, data: Dataset | None = None) -> QueryResult:
    """`data` only says which conditions are frequent."""
    if query.tables:
        return QueryResult(query.text, True, 0.0, tuple(read_tables(graph, query, data)))
    inquiry = _Inquiry(graph, query, options, data)
    log_evidence = inquiry.log_evidence()
    one_by_one = (found for ask in query.asks for found in inquiry.answers(ask))
    answers: Sequence[Distribution | Best] = inquiry.marginals() or tuple(one_by_one)
    return QueryResult(query.text, inquiry.exact, log_evidence, answers, tuple(inquiry.warnings))


class _Inquiry:
    """Each set of further conditions is solved once, with a case for each value of the tabulated ones.

    A joint answer is the probability of all targets but the last, taken as conditions, times the last one's marginal.
    """

    def __init__(self, graph: Graph, query: Query, options: FitOptions, data: Dataset | None) -> None:
        self._graph, self._schema, self._query, self._options, self._data = graph, graph.schema, query, options, data
        self.exact = True
        self.warnings: dict[str, None] = {}
        self._solved: dict[Conditions, tuple[Scene, Posterior]] = {}
        self._wanted = _wanted_sites(query)

    def log_evidence(self) -> float | None:
        """None if it depends on a given or forced value that varies within the query."""
        given = self._schema.has_role("given")
        if all(c.do or given[c.site.instance] for c in self._query.evidence):
            return 0.0
        if any(c.do or given[c.site.instance] for ask in self._query.asks for c in ask.conditions):
            return None
        scene, posterior = self._solve(())
        log_z = float(self._possible(posterior.case_logs)[0])
        if scene.layout.normalised:
            return log_z
        return log_z - float(self._run(scene, scene.free_decoder(self._options)).case_logs[0])

    def marginals(self) -> Sequence[Distribution | Best] | None:
        """For a query that asks only for marginals, if one pass gives them all."""
        query = self._query
        if query.argmax or not isinstance(query.asks, Marginals):
            return None
        found = self._filtered if query.filter else self._solve(())
        if found is None:
            return None
        (scene, posterior), sites = found, query.asks.sites
        self._possible(posterior.case_logs)
        return MarginalAnswers(
            self._schema, sites, scene.first_cells(posterior, sites), read_only(posterior.probabilities)
        )

    def answers(self, ask: Ask) -> Iterator[Distribution | Best]:
        cut = max(site.position for site in ask.targets) if self._query.filter and ask.targets else 0
        if cut and cut != self._query.length and not self._filters(ask):
            evidence = tuple(c for c in self._query.evidence if c.site.position <= cut)
            shorter = replace(self._query, asks=(ask,), evidence=evidence, filter=False, length=cut)
            found = answer(self._graph, shorter, self._options, self._data)
            self.exact &= found.exact
            yield from found.answers
        elif self._query.argmax:
            yield from self._bests(ask)
        else:
            yield self._distribution(ask)

    def _filters(self, ask: Ask) -> bool:
        """Whether one forward pass answers this."""
        return not self._query.argmax and _split(ask)[0] == () and self._filtered is not None

    @cached_property
    def _filtered(self) -> tuple[Scene, Posterior] | None:
        scene = Scene(self._graph, self._query.length, self._setting(()), self._wanted.get((), []))
        decoder = scene.filter_decoder() if self._options.inference in (None, "exact") else None
        return None if decoder is None else (scene, self._run(scene, decoder))

    def _distribution(self, ask: Ask) -> Distribution:
        targets = list(map(Condition, ask.targets, ask.codes))
        axes = [c.site for c in (*ask.conditions, *targets) if c.code is None]
        names, labels = tuple(map(self._name, axes)), tuple(map(self._labels, axes))
        values = read_only(self._probabilities(ask).reshape(list(map(len, labels))))
        tabulated = sum(c.code is None for c in ask.conditions)
        return Distribution(names, labels, values, tabulated, self._named(ask.conditions), self._named(targets))

    def _probabilities(self, ask: Ask) -> Floats:
        """[value of the tabulated conditions, value of the targets]"""
        conditions, last = _split(ask)
        filtered = self._filtered if self._query.filter and self._filters(ask) else None
        scene, posterior = filtered or self._solve(conditions)
        without_targets = posterior if conditions == ask.conditions else self._solve(ask.conditions)[1]
        base = self._possible(without_targets.case_logs)
        with np.errstate(invalid="ignore"):
            shares = np.exp(posterior.case_logs.reshape(len(base), -1) - base[:, None]).reshape(-1, 1)
        values = shares if last is None else np.where(shares > 0, scene.marginal(posterior, last), 0) * shares
        values = values.reshape(len(base), -1)
        if len(ask.targets) == 1 and ask.codes[0] is not None:
            return values[:, ask.codes[0]]
        if not posterior.exact and all(code is None for code in ask.codes):
            return values / values.sum(1, keepdims=True)
        return values

    def _bests(self, ask: Ask) -> Iterator[Best]:
        setting, base = self._setting(ask.conditions), self._possible(self._solve(ask.conditions)[1].case_logs)
        scene = Scene(self._graph, self._query.length, setting, ask.targets, maximised=True)
        decoder = scene.decoder(self._options)
        posterior = self._run(scene, decoder, maximised=True)
        codes = scene.values(posterior, ask.targets)
        # A chain breaks its ties from the first step on, which suits only targets in that order.
        tied = posterior.tied or (posterior.exact and list(ask.targets) != sorted(ask.targets))
        names, alphabets = list(map(self._name, ask.targets)), list(map(self._labels, ask.targets))
        counts = frequencies(self._schema, self._data, [c.site.instance for c in ask.conditions if c.code is None])
        for case in np.flatnonzero(base > -np.inf).tolist():
            best, log_best = codes[:, case], float(posterior.case_logs[case])
            if tied:
                one = replace(setting, codes=setting.codes[:, [case]])
                cells = decoder.cost.cells * len(base)
                best = first_among_ties(self._graph, self._query.length, one, ask.targets, best, log_best, cells)
            own = setting.codes[len(self._query.evidence) :, case].tolist()
            when = self._named([Condition(c.site, code) for c, code in zip(ask.conditions, own, strict=True)])
            labels: dict[str, Label] = dict(zip(names, map(getitem, alphabets, best.tolist()), strict=True))
            frequency = 0.0 if counts is None else float(counts[case])
            yield Best(labels, min(log_best - float(base[case]), 0.0), when, frequency)

    def _solve(self, conditions: Conditions) -> tuple[Scene, Posterior]:
        if conditions not in self._solved:
            scene = Scene(self._graph, self._query.length, self._setting(conditions), self._wanted.get(conditions, []))
            self._solved[conditions] = scene, self._run(scene, scene.decoder(self._options))
        return self._solved[conditions]

    def _run(self, scene: Scene, decoder: Decoder, maximised: bool = False) -> Posterior:
        posterior = (decoder.best if maximised else decoder.marginals)(scene.layout.network.base)
        self.exact &= posterior.exact
        self.warnings.update(dict.fromkeys(f"{self._query.text}: {note}" for note in posterior.notes))
        return posterior

    def _setting(self, conditions: Conditions) -> Setting:
        conditions = (*self._query.evidence, *conditions)
        shape = [int(self._schema.sizes[c.site.instance]) for c in conditions if c.code is None]
        check_limit("rows of a query's answer", math.prod(shape), MOST_ANSWER_CELLS, self._query.span)
        codes = np.repeat(np.array([c.code or 0 for c in conditions], np.int32)[:, None], math.prod(shape), 1)
        if shape:
            codes[[c.code is None for c in conditions]] = np.unravel_index(np.arange(math.prod(shape)), shape)
        return Setting([c.site for c in conditions], codes, [c.site for c in conditions if c.do])

    def _possible(self, case_logs: Floats) -> Floats:
        if case_logs.max() == -math.inf:
            what = "the conditions have" if self._query.evidence else "every value has"
            hint = "the model's zeros rule them out; if they were learned, a prior keeps unseen cells possible"
            raise Error(f"{self._query.text} has no answer: {what} probability zero", self._query.span, hint)
        if case_logs.min() == -math.inf:
            self.warnings[f"{self._query.text} has no answer for the conditions that have probability zero"] = None
        return case_logs

    def _name(self, site: Site) -> str:
        return self._schema.variable_of(site.instance).instance_name(site.instance, site.position or None)

    def _labels(self, site: Site) -> Sequence[Label]:
        return self._schema.alphabet_of(site.instance).labels

    def _named(self, conditions: Sequence[Condition]) -> dict[str, Label]:
        return {self._name(c.site): self._labels(c.site)[c.code] for c in conditions if c.code is not None}


def _wanted_sites(query: Query) -> Mapping[Conditions, Sequence[Site] | Ints]:
    """The sites whose marginals are read, under each set of further conditions."""
    if query.argmax:
        return {}
    if isinstance(query.asks, Marginals):
        return {(): query.asks.sites}
    wanted: dict[Conditions, list[Site]] = {}
    for conditions, last in map(_split, query.asks):
        wanted.setdefault(conditions, []).extend([] if last is None else [last])
    return wanted


def _split(ask: Ask) -> tuple[Conditions, Site | None]:
    """The conditions to solve under, and the one target to read a marginal of."""
    if len(ask.targets) == 1:
        return ask.conditions, ask.targets[0]
    targets = list(map(Condition, ask.targets, ask.codes))
    last = next((target for target in reversed(targets) if target.code is None), None)
    return (*ask.conditions, *(target for target in targets if target is not last)), last.site if last else None

"""Sorts a query's sites into the evidence that all its answers share, and what each answer asks."""

from collections.abc import Sequence

import numpy as np

from fgdsl.arrays import Ints, runs
from fgdsl.errors import Error, Span, check_limit
from fgdsl.model.query import Ask, Condition, Marginals, Site, packed
from fgdsl.model.schema import Schema

MOST_SITES = 10**7


class Asks:
    def __init__(self, schema: Schema, span: Span, common: Sequence[Condition]) -> None:
        """`common` holds the conditions that mention no free index."""
        self.schema, self.span = schema, span
        self.found: list[Ask] = []
        self._marginals: Sequence[Ask] = ()  # these come before `found`
        self.repeated: Site | None = None  # why an answer was left out, as for i = j in P(X[i], X[j])
        self.common: dict[Site, Condition] = {}
        self.common = self._new(common)
        self.tabulated = tuple(condition for condition in self.common.values() if condition.code is None)

    @property
    def evidence(self) -> tuple[Condition, ...]:
        return tuple(condition for condition in self.common.values() if condition.code is not None)

    def add(self, targets: Sequence[Condition], own: Sequence[Condition]) -> None:
        conditions = (*self.tabulated, *self._new(own).values())
        axes = {condition.site for condition in conditions if condition.code is None}
        for target in targets:
            if target.site in axes:
                self.repeated = target.site
                return
            axes.add(target.site)
        if targets:
            self.found.append(Ask(tuple(t.site for t in targets), tuple(t.code for t in targets), conditions))

    def add_remaining(self, own: Sequence[Condition], length: int, jointly: bool) -> None:
        """For `*`."""
        new = self._new(own)
        conditions, sites = (*self.tabulated, *new.values()), self._modelled(length)
        taken = np.array([*new, *self.common], np.int64).reshape(-1, 2)
        sites = sites[~np.isin(sites @ (length + 1, 1), taken @ (length + 1, 1))]
        if jointly and len(sites):
            self.found.append(Ask(tuple(map(Site, *sites.T.tolist())), (None,) * len(sites), conditions))
        elif conditions or self.found or self._marginals:
            self.found += [Ask((site,), (None,), conditions) for site in map(Site, *sites.T.tolist())]
        else:
            self._marginals = Marginals(sites)

    def finished(self) -> Sequence[Ask]:
        if self._marginals and not self.found:
            return self._marginals
        if not self.found and self.repeated:
            raise Error(f"{self._name(self.repeated)} stands twice in this query", self.span)
        if not self.found:
            raise Error("this query has nothing to answer: no variable is left to ask about", self.span)
        return packed((*self._marginals, *self.found))

    def _new(self, conditions: Sequence[Condition]) -> dict[Site, Condition]:
        """Each site once, and none that is common."""
        new: dict[Site, Condition] = {}
        for condition in conditions:
            earlier = self.common.get(condition.site) or new.setdefault(condition.site, condition)
            if earlier != condition:
                is_zero = None not in (earlier.code, condition.code) and earlier.do == condition.do
                reason = "is set to two values, which has probability zero" if is_zero else "stands twice in this query"
                raise Error(f"{self._name(condition.site)} {reason}", self.span)
        return new

    def _modelled(self, length: int) -> Ints:
        """[site, 2]"""
        variables = [variable for variable in self.schema.variables if variable.role != "given"]
        count = sum(variable.count * (length if variable.is_temporal else 1) for variable in variables)
        check_limit("variables in the answers of a query", count + len(self.found), MOST_SITES, self.span)
        instances = np.flatnonzero(~self.schema.has_role("given"))
        temporal = self.schema.temporal[instances].astype(np.int64)
        steps = np.where(temporal, length, 1)
        return np.column_stack([np.repeat(instances, steps), runs(temporal, steps)])

    def _name(self, site: Site) -> str:
        return self.schema.variable_of(site.instance).instance_name(site.instance, site.position)

"""Sorts a query's sites into the evidence that all its answers share, and what each answer asks."""

from collections.abc import Sequence

from fgdsl.errors import Error, Span, check_limit
from fgdsl.model.query import Ask, Condition, Site
from fgdsl.model.schema import Schema

MOST_SITES = 10**7


class Asks:
    def __init__(self, schema: Schema, span: Span, common: Sequence[Condition]) -> None:
        """`common` holds the conditions that mention no free index."""
        self.schema, self.span = schema, span
        self.found: list[Ask] = []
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
        conditions = (*self.tabulated, *new.values())
        sites = [site for site in self._modelled(length) if site not in new and site not in self.common]
        if jointly and sites:
            self.found.append(Ask(tuple(sites), (None,) * len(sites), conditions))
        elif sites:
            self.found += [Ask((site,), (None,), conditions) for site in sites]

    def finished(self) -> tuple[Ask, ...]:
        if not self.found and self.repeated:
            raise Error(f"{self._name(self.repeated)} stands twice in this query", self.span)
        if not self.found:
            raise Error("this query has nothing to answer: no variable is left to ask about", self.span)
        return tuple(self.found)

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

    def _modelled(self, length: int) -> list[Site]:
        variables = [variable for variable in self.schema.variables if variable.role != "given"]
        count = sum(variable.count * (length if variable.is_temporal else 1) for variable in variables)
        check_limit("variables in the answers of a query", count + len(self.found), MOST_SITES, self.span)
        return [
            Site(instance, step)
            for variable in variables
            for instance in range(variable.first, variable.first + variable.count)
            for step in (range(1, length + 1) if variable.is_temporal else (0,))
        ]

    def _name(self, site: Site) -> str:
        return self.schema.variable_of(site.instance).instance_name(site.instance, site.position)

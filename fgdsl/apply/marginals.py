"""The answers of a query that asks for many marginals, each made when it is read."""

from dataclasses import dataclass

from fgdsl.arrays import Floats, Ints
from fgdsl.lazy import Computed
from fgdsl.model.schema import Schema
from fgdsl.results import Distribution


@dataclass(frozen=True, eq=False, repr=False)
class MarginalAnswers(Computed[Distribution]):
    schema: Schema
    sites: Ints  # [answer, 2] instance and position
    firsts: Ints  # [answer] -> its first probability
    probabilities: Floats

    def __len__(self) -> int:
        return len(self.sites)

    def item(self, place: int) -> Distribution:
        (instance, position), first = self.sites[place].tolist(), self.firsts.item(place)
        variable = self.schema.variable_of(instance)
        name, labels = (
            variable.instance_name(instance, position or None),
            self.schema.alphabets[variable.alphabet].labels,
        )
        return Distribution((name,), (labels,), self.probabilities[first : first + len(labels)])

"""What the features of wide formulas are like over all the shards, since each sees only its own rows' features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.learn.rank import spanning_rows
from fgdsl.shards.shard import Shard


@dataclass(frozen=True, eq=False)
class Features:
    largest: Floats  # [param]
    gram: Any  # sparse [weight, weight], of the rows whose rank is k

    @classmethod
    def of(cls, shard: Shard) -> "Features":
        rows, idle = spanning_rows(shard.parameters)
        if idle is not None:
            message = "on shards, the parameters of a wide formula cannot be counted beside potentials with fixed zeros"
            raise Error(message, hint="fit this model in one machine's memory")
        rows.data[np.abs(rows.data) < 1e-12 * np.abs(rows.data).max(initial=0)] = 0  # rounding, left by differences
        return cls(shard.parameters.largest_features, (rows.T @ rows).tocsr())

    def __add__(self, other: "Features") -> "Features":
        return Features(np.maximum(self.largest, other.largest), self.gram + other.gram)

"""What the features of wide formulas are like over all the shards, since each sees only its own rows' features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.errors import Error
from fgdsl.infer.pieces import components
from fgdsl.learn.rank import spanning_rows
from fgdsl.shards.shard import Shard

_MOST_DENSE = 3000  # weights of a block whose rank is found by factoring it; a larger one counts as independent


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

    def rank(self) -> int:
        used = np.flatnonzero(self.gram.diagonal())
        gram = self.gram[used][:, used]
        blocks = components(np.array(gram.nonzero()), len(used))
        sizes, rank = np.bincount(blocks), len(used)
        for block in np.flatnonzero((sizes > 1) & (sizes <= _MOST_DENSE)):
            mine = np.flatnonzero(blocks == block)
            dense = gram[mine][:, mine].toarray()
            scales = np.sqrt(np.diag(dense))
            rank -= int((np.linalg.eigvalsh(dense / scales / scales[:, None]) <= 1e-10).sum())
        return rank

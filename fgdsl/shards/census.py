"""What planning and the report need to know of all the shards."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Bools, code_type
from fgdsl.errors import Span
from fgdsl.infer.sketch import evidence_of
from fgdsl.model.dataset import MISSING, Dataset
from fgdsl.model.digest import Digest
from fgdsl.model.schema import Schema

_MOST_WARNINGS = 10
_STAND_IN_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Census:
    records: int
    cases: int
    weight: float
    missing: Counter[str]
    warnings: tuple[str, ...]
    complete: Bools  # [variable instance]
    seen: Bools

    @classmethod
    def of(cls, schema: Schema, data: Dataset) -> "Census":
        evidence = evidence_of(schema, data)
        totals = data.records, data.cases, data.total_weight
        return cls(*totals, Counter(data.missing), data.warnings, evidence.complete, evidence.seen)

    def __add__(self, other: "Census") -> "Census":
        return Census(
            self.records + other.records,
            self.cases + other.cases,
            self.weight + other.weight,
            self.missing + other.missing,
            (*self.warnings, *other.warnings)[:_MOST_WARNINGS],
            self.complete & other.complete,
            self.seen | other.seen,
        )

    def stand_in(self, schema: Schema, name: str) -> Digest:
        """The totals, with two made-up cases that lack what the data lacks, and so get the same plan and tables."""
        length = _STAND_IN_LENGTH if schema.sequence else 1
        known = np.where(np.column_stack([self.seen, self.complete]), 0, MISSING)
        codes = {
            v.name: np.repeat(known[v.instances], length if v.is_temporal else 1, 1).astype(
                code_type(schema.sizes[v.first])
            )
            for v in schema.variables
            if v.role != "hidden"
        }
        return Digest(
            name,
            codes,
            np.full(2, self.weight / (2 * length)),
            lambda _: Span(name),
            np.arange(3) * length if schema.sequence else None,
            self.records,
            dict(sorted(self.missing.items())),
            self.warnings,
            self.cases,
            self.weight,
        )

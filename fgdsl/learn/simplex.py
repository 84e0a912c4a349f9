"""Rows of probabilities, end to end in one vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats, Ints, joined, starts_of


@dataclass(frozen=True, eq=False)
class Simplex:
    lengths: Ints  # [row], none 0
    prior: Floats  # [entry] pseudo-counts
    init: Floats  # [entry] in proportion; NaN where the model gives none
    spans: Floats  # [entry] how many cells it stands for

    @classmethod
    def joined(cls, parts: list["Simplex"]) -> "Simplex":
        if len(parts) == 1:
            return parts[0]
        lengths = joined(part.lengths for part in parts)
        columns = ([np.zeros(0), *(getattr(part, name) for part in parts)] for name in ("prior", "init", "spans"))
        return cls(lengths, *map(np.concatenate, columns))

    @cached_property
    def starts(self) -> Ints:
        return starts_of(self.lengths)

    @property
    def size(self) -> int:
        return len(self.prior)

    def totals(self, entries: Floats) -> Floats:
        """[row]"""
        return np.add.reduceat(entries, self.starts[:-1])

    def spread(self, rows: Floats) -> Floats:
        return np.repeat(rows, self.lengths)

    def normalised(self, entries: Floats) -> Floats:
        """A row of zeros becomes uniform."""
        totals = self.totals(entries)
        if not totals.all():
            entries = np.where(self.spread(totals) > 0, entries, self.spans)
            totals = self.totals(entries)
        return entries / self.spread(totals)

    def softmax(self, logits: Floats) -> Floats:
        return self.normalised(np.exp(logits - self.spread(np.maximum.reduceat(logits, self.starts[:-1]))))

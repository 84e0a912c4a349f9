"""Rows of probabilities, end to end in one vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fgdsl.arrays import Floats, Ints, joined, joined_floats, starts_of


@dataclass(frozen=True, eq=False)
class Simplex:
    lengths: Ints  # [row], none 0
    prior: Floats  # [entry] pseudo-counts
    init: tuple[Floats, ...]  # [entry] once joined; in proportion, and NaN where the model gives none
    spans: Floats  # [entry] how many cells it stands for

    @classmethod
    def joined(cls, parts: list["Simplex"]) -> "Simplex":
        if len(parts) == 1:
            return parts[0]
        prior, spans = joined_floats([part.prior for part in parts]), joined_floats([part.spans for part in parts])
        init = tuple(piece for part in parts for piece in part.init)
        return cls(joined(part.lengths for part in parts), prior, init, spans)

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
        divisors = self.spread(totals)
        return np.divide(entries, divisors, out=divisors)

    def softmax(self, logits: Floats) -> Floats:
        return self.normalised(np.exp(logits - self.spread(np.maximum.reduceat(logits, self.starts[:-1]))))

"""What is kept of data whose rows stay in shards."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fgdsl.arrays import Ints
from fgdsl.model.dataset import Dataset

SAMPLE = 200_000  # the cases or steps, spread evenly over the data, that a report looks at


@dataclass(frozen=True, eq=False)
class Digest(Dataset):
    """The totals of all the data. Its arrays hold an even sample of the cases, or none."""

    all_cases: int = 0
    all_weight: float = 0
    label_counts: Mapping[int, Ints] = field(default_factory=dict)  # by variable instance, where a query wants them
    # By table set: [row, 1 + parent] the table and the parents' codes of its most used rows, most used first.
    busy_rows: Mapping[int, Ints] = field(default_factory=dict)

    @property
    def cases(self) -> int:
        return self.all_cases

    @property
    def total_weight(self) -> float:
        return self.all_weight

    def frequent_rows(self, table_set: int, table: int, wanted: int) -> list[tuple[int, ...]]:
        rows = self.busy_rows.get(table_set)
        return [] if rows is None else [tuple(row) for row in rows[rows[:, 0] == table][:wanted, 1:].tolist()]

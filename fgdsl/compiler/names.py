"""The names of tables, worked out only when asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from fgdsl.arrays import Ints
from fgdsl.compiler.instances import Part, terms_of
from fgdsl.compiler.loops import has_star
from fgdsl.compiler.scope import Scope
from fgdsl.lazy import Computed
from fgdsl.model.variables import Label, subscripted
from fgdsl.syntax.layout import one_line
from fgdsl.syntax.tree import Each, Name, is_mark

INTERNED = 2**31  # a key from here on is a place in a list of labels; a smaller one is the number itself


@dataclass(frozen=True, eq=False)
class WrittenNames(Computed[str]):
    """`pair[1,2]`"""

    base: str
    keys: Ints  # [table, subscript]
    labels: Sequence[Label]

    def __len__(self) -> int:
        return len(self.keys)

    def item(self, table: int) -> str:
        keys = self.keys[table].tolist()
        return subscripted(self.base, [key if key < INTERNED else self.labels[key - INTERNED] for key in keys])


@dataclass(frozen=True, eq=False)
class HeadNames(Computed[str]):
    """`P(X[3] | X[2])`. A loop keeps its text, unless it differs from table to table."""

    part: Part
    rows: Ints  # [table] -> instance of the part
    scope: Scope

    def __len__(self) -> int:
        return len(self.rows)

    def item(self, table: int) -> str:
        part, first, texts = self.part, 0, []
        row = self.rows[table]
        for term, width in zip(terms_of(part.statement), part.widths, strict=True):
            node = term.variable
            if isinstance(node, Each) and not self.scope.mentioned(node):
                texts.append([one_line(self.scope.source.text[node.start : node.end], tight=True)])
            elif isinstance(node, Name) and has_star(node):
                texts.append([self._starred(node, first, int(part.scopes[row, first]))])
            else:
                texts.append([part.axis_name(row, axis, self.scope) for axis in range(first, first + width)])
            first += width
        assert part.statement.head
        split = len(part.statement.head.conditions)
        parents, children = (
            ", ".join(text for term in side for text in term) for side in (texts[:split], texts[split:])
        )
        return f"P({children} | {parents})" if parents else f"P({children})"

    def _starred(self, node: Name, axis: int, instance: int) -> str:
        variable, time = self.part.variables[axis], self.part.times[axis]
        labels = variable.subscripts(instance)
        if time and variable.time_axis is not None:
            labels.insert(variable.time_axis, time.text(str(self.scope.sequence)))
        pairs = zip(node.subscripts, labels, strict=True)
        return subscripted(node.name, ["*" if is_mark(written, "*") else label for written, label in pairs])

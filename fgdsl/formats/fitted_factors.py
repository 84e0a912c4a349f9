"""A `factor` statement with its fitted values: as one statement where that can be, else one for each table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import number_rows
from fgdsl.compiler.instances import Part, terms_of
from fgdsl.compiler.loops import has_star
from fgdsl.compiler.names import INTERNED, WrittenNames
from fgdsl.compiler.program import Program
from fgdsl.compiler.sharing import Use, written_name
from fgdsl.formats.excerpts import Excerpts, file_calls
from fgdsl.formats.literals import value_text
from fgdsl.formats.shelf import Shelf
from fgdsl.model.families import Family, Formula, NoisyOr, Plain
from fgdsl.model.graph import Graph
from fgdsl.model.limits import SHOWN_CELLS
from fgdsl.model.variables import Label
from fgdsl.syntax.spelling import label_text, name_text
from fgdsl.syntax.tree import Each, Name, Operation, Statement, is_mark, walk

_MOST_STATEMENTS = 50


class _Piece(NamedTuple):
    """The instances of a statement that agree in the indices which decide the table."""

    table_set: int
    table: int
    part: Part
    row: int  # one of them
    size: int


class FittedFactors:
    def __init__(self, program: Program, before: Graph, shelf: Shelf, excerpts: Excerpts, moved: set[str]) -> None:
        """`before` is the graph as written, and `moved` names the params whose values differ from it."""
        self._program, self._before, self._graph, self._scope = program, before, shelf.graph, program.scope
        self._shelf, self._excerpts, self._moved = shelf, excerpts, moved
        self._uses: dict[int, list[tuple[int, Use]]] = {}
        for number, tables in enumerate(program.tables):
            for use in tables.uses:
                self._uses.setdefault(use.part.statement.start, []).append((number, use))

    def text(self, statement: Statement) -> str:
        used = sorted({number for number, _ in self._uses[statement.start]})
        owned = [number for number in used if self._program.statement_of(number) is statement]
        if all(self._is_as_written(number, statement) for number in owned):
            return self._excerpts.without_options(statement)
        sets = [self._graph.table_sets[number] for number in owned]
        count = sum(tables.count for tables in sets)
        if owned == used and count == 1:
            return self._restated(statement, self._shelf.table_text(owned[0], 0), [])
        is_large = count > _MOST_STATEMENTS or any(tables.cells > SHOWN_CELLS for tables in sets)
        if owned == used and is_large and not any(isinstance(tables.family, NoisyOr | Formula) for tables in sets):
            return self._restated(statement, self._shelf.store_tables(owned), [])
        return "\n".join(self._split(statement, set(owned)))

    def _is_as_written(self, table_set: int, statement: Statement) -> bool:
        before, after = self._before.table_sets[table_set].family, self._graph.table_sets[table_set].family
        if isinstance(after, Formula):
            return True
        names = {node.name for node in walk(statement.value) if isinstance(node, Name)}
        return not file_calls(statement.value) and not names & self._moved and _same(before, after)

    def _split(self, statement: Statement, owned: set[int]) -> Iterator[str]:
        name, scope = written_name(statement), self._scope
        every = list(self._uses[statement.start][0][1].part.codes)
        indices = [index for index in every if not name or index in scope.mentioned(name)]
        is_timed, valued = scope.sequence in scope.mentioned(statement.where), set()
        for codes, piece in sorted(self._pieces(statement, indices).items()):
            table, value = (piece.table_set, piece.table), None
            if piece.table_set in owned and table not in valued:
                valued.add(table)
                value = self._value(statement, piece)
            if piece.size == 1 and not is_timed and not isinstance(self._family(piece), Formula):
                yield f"factor {self._head(statement, piece)}" + (f" = {value}" if value else "")
            else:
                labels = [scope.indices[index].labels[code] for index, code in zip(indices, codes, strict=True)]
                tests = map("{} == {}".format, map(name_text, indices), map(value_text, labels))
                yield self._restated(statement, value, list(tests))

    def _family(self, piece: _Piece) -> Family:
        return self._graph.table_sets[piece.table_set].family

    def _value(self, statement: Statement, piece: _Piece) -> str:
        if statement.value and isinstance(self._family(piece), Formula):
            return self._excerpts.of(statement.value)
        return self._shelf.table_text(piece.table_set, piece.table)

    def _pieces(self, statement: Statement, indices: Sequence[str]) -> Mapping[tuple[int, ...], _Piece]:
        pieces: dict[tuple[int, ...], _Piece] = {}
        for number, use in self._uses[statement.start]:
            columns = [use.part.codes[index][use.rows] for index in indices]
            examples, places = number_rows(columns, len(use.rows))
            for example, count in zip(examples.tolist(), np.bincount(places).tolist(), strict=True):
                codes = tuple(int(column[example]) for column in columns)
                count += pieces[codes].size if codes in pieces else 0
                pieces[codes] = _Piece(number, int(use.tables[example]), use.part, int(use.rows[example]), count)
        return pieces

    def _restated(self, statement: Statement, value: str | None, tests: list[str]) -> str:
        """The author's head and condition, with another value and perhaps more conditions."""
        assert statement.head
        text = self._excerpts.of(statement, (statement.alias or statement.head).end)
        if where := statement.where:
            is_looser = tests and isinstance(where, Operation) and where.operators[0] == "or"
            tests = [*tests, ("({})" if is_looser else "{}").format(self._excerpts.of(where))]
        return text + (f" = {value}" if value else "") + (f" where {' and '.join(tests)}" if tests else "")

    def _head(self, statement: Statement, piece: _Piece) -> str:
        """One instance by itself, spelled so that its table keeps its name."""
        assert statement.head
        terms, first = [], 0
        for term, width in zip(terms_of(statement), piece.part.widths, strict=True):
            node = term.variable
            if isinstance(node, Each) and not self._scope.mentioned(node):
                terms.append([self._excerpts.of(node)])
            elif isinstance(node, Name) and has_star(node):
                terms.append([self._variable(piece, first, node)])
            else:
                terms.append([self._variable(piece, axis) for axis in range(first, first + width)])
            first += width
        split = len(statement.head.conditions)
        sides = " | ".join(
            filter(None, (", ".join(t for texts in side for t in texts) for side in (terms[split:], terms[:split])))
        )
        names = self._program.tables[piece.table_set].names
        if not isinstance(names, WrittenNames):
            return f"P({sides})"
        keys = [key if key < INTERNED else names.labels[key - INTERNED] for key in names.keys[piece.table].tolist()]
        name = _subscripted(names.base, list(map(self._subscript, keys)))
        return f"{name}({sides})" if statement.head.name else f"P({sides}) as {name}"

    def _variable(self, piece: _Piece, axis: int, starred: Name | None = None) -> str:
        variable, time = piece.part.variables[axis], piece.part.times[axis]
        texts = list(map(self._subscript, variable.subscripts(int(piece.part.scopes[piece.row, axis]))))
        if time and variable.time_axis is not None:
            texts.insert(variable.time_axis, time.text(name_text(str(self._scope.sequence))))
        if starred:
            texts = ["*" if is_mark(node, "*") else text for node, text in zip(starred.subscripts, texts, strict=True)]
        return _subscripted(variable.name, texts)

    def _subscript(self, label: Label) -> str:
        is_plain = isinstance(label, str) and self._scope.is_label(label) and not self._scope.kind(label)
        return label_text(label) if is_plain else value_text(label)


def _subscripted(name: str, subscripts: Sequence[str]) -> str:
    return name_text(name) + (f"[{', '.join(subscripts)}]" if subscripts else "")


def _same(before: Family, after: Family) -> bool:
    match before, after:
        case (Plain(values=old), Plain(values=new)) | (NoisyOr(strengths=old), NoisyOr(strengths=new)):
            return old is not None and new is not None and bool((old == new).all())
    return False

"""What the compiler knows about one version of a document, which may have errors."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from fgdsl.compiler.declarations import Declarations
from fgdsl.compiler.faults import Faults, NeedsLabels, plural
from fgdsl.compiler.program import Program, compile_model
from fgdsl.compiler.scope import Scope
from fgdsl.compiler.sharing import Tables, written_name
from fgdsl.compiler.values import Block, Domain
from fgdsl.errors import Diagnostic, Error
from fgdsl.syntax.parser import parse_leniently
from fgdsl.syntax.source import Source
from fgdsl.syntax.tree import Name, Node, Statement, walk

_MOST_SETS = 5  # described for one statement


class Analysis:
    def __init__(self, text: str, path: Path) -> None:
        self.source, self.folder = Source(text, str(path)), path.parent
        self.program: Program | None = None
        self.faults: tuple[Diagnostic, ...] = ()
        try:
            self.program = compile_model(text, str(path), self.folder, {})
            if not self.program.schema.is_open:  # the data is not read, so its labels stay unknown
                self.program.queries(self.program.build(self.program.schema))
        except NeedsLabels:
            pass
        except Error as error:
            self.faults = error.diagnostics

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        return (self.program.tree if self.program else parse_leniently(self.source)[0]).statements

    @cached_property
    def scope(self) -> Scope:
        """As much as is declared without a fault."""
        if self.program:
            return self.program.scope
        scope = Scope(self.source, self.folder)
        with suppress(Error), np.errstate(all="ignore"):
            Declarations(scope, {}, Faults()).declare(self.statements)
        return scope

    def statement_at(self, offset: int) -> Statement | None:
        return next((statement for statement in self.statements if statement.start <= offset <= statement.end), None)

    def name_at(self, offset: int) -> Name | None:
        """The innermost name at the cursor, or the name of the table that is there."""
        statement = self.statement_at(offset)
        table = written_name(statement) if statement and statement.head else None
        names = (node for node in (table, *walk(statement)) if isinstance(node, Name))
        return min((name for name in names if self._is_on(name, offset)), key=lambda name: -name.start, default=None)

    def definition(self, offset: int) -> Node | None:
        name, statement = self.name_at(offset), self.statement_at(offset)
        if name is None or statement is None:
            return None
        if statement.head and name is written_name(statement):
            uses = [s for s in self.statements if s.head and (n := written_name(s)) and n.name == name.name]
            return written_name(max(uses, key=lambda use: bool(use.value or use.options)))
        found = self._declaration(name, statement)
        return found and found[1]

    def description(self, offset: int) -> str | None:
        name, statement = self.name_at(offset), self.statement_at(offset)
        if statement is None:
            return None
        if name and not (statement.head and name is written_name(statement)):
            found = self._declaration(name, statement)
            return found and "\n".join(self._declared(*found))
        return "\n\n".join(self._tables_of(statement)) or None

    def _is_on(self, name: Name, offset: int) -> bool:
        end = self.source.text.rindex("[", 0, name.subscripts[0].start) if name.subscripts else name.end
        return name.start <= offset <= end

    def _declaration(self, name: Name, statement: Statement) -> tuple[Statement, Name] | None:
        """An alphabet may share its name with something else; it is meant where labels are expected."""
        found = [(other, own) for other in self.statements for own in other.names if own.name == name.name]
        wants_labels = statement.keyword == "alphabet" or (name is statement.value and not statement.clause("="))
        return max(found, key=lambda pair: (pair[0].keyword == "alphabet") == wants_labels, default=None)

    def _declared(self, statement: Statement, name: Name) -> Iterator[str]:
        scope = self.scope
        yield self.source.quote(statement, 100)
        if statement.keyword == "alphabet" and name.name in scope.alphabets:
            yield _labels(scope.alphabets[name.name])
        elif variable := scope.variables.get(name.name):
            yield _labels(scope.alphabets[variable.alphabet])
            if variable.indices:
                yield plural(variable.count, "instance") + " at each step" * variable.is_temporal
        elif name.name in scope.indices:
            yield f"{plural(len(scope.indices[name.name]), 'value')}: {scope.indices[name.name].listed()}"
        elif isinstance(constant := scope.constants.get(name.name), Block):
            yield "an array of " + " × ".join(map(str, constant.shape))
        elif self.program and name.name in scope.constants:
            yield f"= {self.program.schema.constants[name.name]}"

    def _tables_of(self, statement: Statement) -> list[str]:
        sets = self.program.tables if self.program else ()
        used = [tables for tables in sets if any(use.part.statement is statement for use in tables.uses)]
        return [self._table(tables) for tables in used[:_MOST_SETS]]

    def _table(self, tables: Tables) -> str:
        owner, names = tables.owner, tables.names
        sizes = [str(len(self.scope.alphabets[variable.alphabet]) or "?") for variable in owner.variables]
        shape = " × ".join(sizes) if len(sizes) <= 8 else f"{len(sizes)} variables"
        factors = sum(len(use.rows) for use in tables.uses)
        steps = " at each step" * any(time and not time.absolute for use in tables.uses for time in use.part.times)
        kind = "conditional table" if owner.children else "potential"
        title = names[0] if len(names) == 1 else f"{names[0]} … {names[-1]}"
        verb = "shared by" if factors > len(names) or steps else "used by"
        return f"{title}\n{plural(len(names), kind)} of {shape}, {verb} {plural(factors, 'factor')}{steps}"


def _labels(domain: Domain) -> str:
    return f"{plural(len(domain), 'label')}: {domain.listed()}" if domain.labels else "labels come from the data"

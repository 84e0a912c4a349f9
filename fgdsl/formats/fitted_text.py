"""The author's text with the fit written into it."""

import re
from pathlib import Path

import numpy as np

from fgdsl.compiler.evaluate import evaluate
from fgdsl.compiler.lists import constant_of
from fgdsl.compiler.program import Program
from fgdsl.compiler.scope import Context
from fgdsl.errors import Error
from fgdsl.formats.excerpts import Excerpts, file_calls, spliced
from fgdsl.formats.fitted_factors import FittedFactors
from fgdsl.formats.literals import array_text, labels_text, table_text, value_text
from fgdsl.formats.shelf import Shelf
from fgdsl.model.options import KEYS
from fgdsl.syntax.builder import Token
from fgdsl.syntax.parser import parse_leniently
from fgdsl.syntax.source import LINE_END, Source
from fgdsl.syntax.tree import Name, Node, Statement, is_mark

_ONLY_FOR_LEARNING = set(KEYS) - {"inference", "seed", "damping", "bp_iter"}
_REST_OF_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")


def fitted_text(program: Program, shelf: Shelf, folder: Path) -> str:
    rewriter = _Rewriter(program, shelf, folder)
    # Tables go first, because they have first claim on a name in the .npz.
    statements = sorted(program.tree.statements, key=lambda statement: statement.keyword != "factor")
    edits = [_edit(program.text, statement, rewriter.text(statement)) for statement in statements]
    text = spliced(program.text, Node(0, len(program.text)), edits)
    return LINE_END.sub("\n", text).removeprefix("\ufeff").rstrip() + "\n"


def _edit(text: str, statement: Statement, new: str) -> tuple[Node, str]:
    """Comments that lose their place go above the statement."""
    old, rest = text[statement.start : statement.end], _REST_OF_LINE.match(text, statement.end)
    assert rest
    if new == old:
        return statement, new
    kept = _comments(new) if "#" in old else []
    above = [comment for comment in _comments(old) if comment not in kept]
    if new and "\n" not in new:
        return statement, "\n".join([*above, new])
    return Node(statement.start, rest.end()), "".join(f"{line}\n" for line in (*above, rest[0].strip(), new) if line)


def _comments(text: str) -> list[str]:
    tokens: list[list[Token]] = []
    if "#" in text:
        parse_leniently(Source(text, ""), tokens)
    return [token.value for statement in tokens for token in statement if token.type == "COMMENT"]


class _Rewriter:
    def __init__(self, program: Program, shelf: Shelf, folder: Path) -> None:
        self._scope, self._schema, self._shelf = program.scope, shelf.graph.schema, shelf
        self._excerpts, self._params = Excerpts(program.scope, folder), {p.name: p for p in shelf.graph.params}
        before = program.build(self._schema)
        self._moved = {p.name for p in before.params if not np.array_equal(p.values, self._params[p.name].values)}
        self._factors = FittedFactors(program, before, shelf, self._excerpts, self._moved)

    def text(self, statement: Statement) -> str:
        match statement.keyword:
            case "factor":
                return self._factors.text(statement)
            case "param":
                return self._param(statement)
            case "const":
                return self._constant(statement)
            case "test":
                return ""
            case "data" | "fit":
                options = self._excerpts.options(statement, _ONLY_FOR_LEARNING if statement.keyword == "fit" else ())
                return statement.keyword + options if options else ""
            case _ if is_mark(statement.value, "from data"):
                return "\n".join(self._frozen(statement, name) for name in statement.names)
        return self._excerpts.of(statement)

    def _frozen(self, statement: Statement, name: Name) -> str:
        is_named = statement.keyword == "alphabet"
        alphabet = self._schema.alphabets[name.name if is_named else self._scope.variables[name.name].alphabet]
        start = f"{statement.keyword} {self._excerpts.of(name)} {'=' if is_named else ':'}"
        options = self._excerpts.options(statement, ["top", "match"])
        return f"{start} {labels_text(alphabet.labels)}{f'{options},' if options else ' with'} match = exact"

    def _param(self, statement: Statement) -> str:
        if not file_calls(statement.value) and not any(name.name in self._moved for name in statement.names):
            return self._excerpts.without_options(statement)
        lines = []
        for name in statement.names:
            param = self._params[name.name]
            values = np.nan_to_num(param.values)  # a param that no formula uses is never learned
            axes = [node.name for node in name.subscripts if isinstance(node, Name)]
            value = self._shelf.store_array(name.name, values) or table_text(values, axes, param.labels)
            lines.append(f"param {self._excerpts.of(name)} = {value}")
        return "\n".join(lines)

    def _constant(self, statement: Statement) -> str:
        name = statement.names[0]
        value = self._schema.constants[name.name]
        if self._comes_to(statement, value):
            return self._excerpts.of(statement)
        if not isinstance(value, np.ndarray):
            return f"const {self._excerpts.of(name)} = {value_text(value)}"
        stored = None if value.dtype == object else self._shelf.store_array(name.name, value)
        return f"const {self._excerpts.of(name)} = {stored or array_text(value)}"

    def _comes_to(self, statement: Statement, value: object) -> bool:
        """False for a constant that needs a file, or that the caller has set."""
        assert statement.value
        if file_calls(statement.value):
            return False
        try:
            with np.errstate(all="ignore"):
                written = constant_of(evaluate(statement.value, Context(self._scope)))
        except Error:
            return False
        return bool(np.array_equal(np.asarray(written, object), np.asarray(value, object)))

"""Pieces of an author's text, fit to stand in a model file in another folder."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from fgdsl.compiler.scope import Scope
from fgdsl.compiler.stored import path_of
from fgdsl.syntax.spelling import quoted
from fgdsl.syntax.tree import Call, Node, Statement, is_call, walk


def file_calls(*nodes: Node | None) -> list[Call]:
    return [node for node in walk(*nodes) if isinstance(node, Call) and is_call(node, "file")]


def spliced(text: str, within: Node, edits: Iterable[tuple[Node, str]]) -> str:
    pieces, at = [], within.start
    for node, new in sorted(edits, key=lambda edit: edit[0].start):
        pieces += [text[at : node.start], new]
        at = node.end
    return "".join([*pieces, text[at : within.end]])


class Excerpts:
    def __init__(self, scope: Scope, folder: Path) -> None:
        self.scope, self._folder = scope, folder

    def of(self, node: Node, end: int | None = None) -> str:
        """The node's text, or the part of it before `end`."""
        text, within = self.scope.source.text, Node(node.start, node.end if end is None else end)
        calls = [call for call in file_calls(node) if call.end <= within.end]
        return spliced(text, within, [(call.arguments[0], self._path(call)) for call in calls]).rstrip()

    def options(self, statement: Statement, dropped: Collection[str] = ()) -> str:
        kept = [self.of(option) for option in statement.options if option.key.name not in dropped]
        return f" with {', '.join(kept)}" if kept else ""

    def without_options(self, statement: Statement) -> str:
        clause = statement.clause("with")
        return self.of(statement, clause.start if clause else None)

    def _path(self, call: Call) -> str:
        return quoted(Path(os.path.relpath(path_of(call, self.scope).resolve(), self._folder.resolve())).as_posix())

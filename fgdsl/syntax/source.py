"""A file's text, and the way from offsets in it to lines and columns."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from fgdsl.errors import Error, Span
from fgdsl.syntax.tree import Node

LINE_END = re.compile(r"\r\n?|\n")
MOST_ERRORS = 20  # reported at once


@dataclass(frozen=True, eq=False)
class Source:
    text: str
    file: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [int(self.text.startswith("\ufeff")), *(match.end() for match in LINE_END.finditer(self.text))]

    @cached_property
    def lines(self) -> list[str]:
        return LINE_END.split(self.text.removeprefix("\ufeff"))

    def line_of(self, offset: int) -> int:
        return max(bisect_right(self.line_starts, offset), 1)

    def span(self, node: Node) -> Span:
        line = self.line_of(node.start)
        excerpt, column = self.lines[line - 1], max(node.start - self.line_starts[line - 1], 0)
        return Span(self.file, line, column + 1, max(min(node.end - node.start, len(excerpt) - column), 1), excerpt)

    def error(self, node: Node, message: str, hint: str | None = None) -> Error:
        return Error(message, self.span(node), hint)

    def quote(self, node: Node, room: int = 60) -> str:
        """A node's text, short and on one line, for a message."""
        text = " ".join(self.text[node.start : min(node.end, node.start + 4 * room)].split())
        return text if len(text) <= room else text[: room - 1] + "…"

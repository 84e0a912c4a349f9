"""The canonical layout of a .fg file. It moves only white space, commas at line ends, and the style of quotes."""

from collections.abc import Sequence
from itertools import groupby

from fgdsl.errors import Error
from fgdsl.syntax.builder import Token
from fgdsl.syntax.parser import parse_leniently
from fgdsl.syntax.printer import Line, printed, width
from fgdsl.syntax.source import LINE_END, Source
from fgdsl.syntax.tree import Statement

_MOST_PADDING = 12  # more would part a declaration's names from their labels
_COMMENTED_WIDTH = 80  # a longer line keeps its comment close, and does not push the others out
_ALIGNED = {"observed": ":", "hidden": ":", "given": ":", "alphabet": "=", "const": "="}


def format_source(text: str, file: str) -> str:
    all_tokens: list[list[Token]] = []
    module, faults = parse_leniently(Source(text, file), all_tokens)
    if faults:
        raise Error.of(faults)
    is_text = any(option.key.name == "tokens" for statement in module.statements for option in statement.options)
    lines: list[Line] = []
    heads: list[tuple[int, Statement]] = []  # statements of one line, and their places
    at = 0
    for statement, tokens in zip(module.statements, all_tokens, strict=True):
        lines += _between(text[at : statement.start], bool(lines))
        own = printed(tokens, align_data=not is_text)
        heads += [(len(lines), statement)] if len(own) == 1 and "`" not in own[0].code else []
        lines += own
        at = tokens[-1].end
    lines += _between(text[at:] + "\n", bool(lines))
    _align_declarations(lines, heads)
    _align_comments(lines)
    result = "\n".join(line.code + line.comment for line in lines).strip("\n")
    return result + "\n" if result else ""


def _between(text: str, after_statement: bool) -> list[Line]:
    """Comments, and one blank line for each run of them."""
    rows = LINE_END.split(text)[int(after_statement) : -1]
    rows = [row[row.index("#") :].rstrip() if "#" in row else "" for row in rows]
    return [Line("", row) for row, before in zip(rows, ["#", *rows], strict=False) if row or before]


def _align_declarations(lines: list[Line], heads: Sequence[tuple[int, Statement]]) -> None:
    def kind(numbered: tuple[int, tuple[int, Statement]]) -> tuple[int, str | None, bool]:
        count, (place, statement) = numbered
        return place - count, _ALIGNED.get(statement.keyword), statement.keyword == "const"

    for (_, sign, _), run in groupby(enumerate(heads), kind):
        if sign:
            chosen = [lines[place] for _, (place, _) in run]
            _pad(chosen, " ")
            _pad(chosen, f" {sign} ")


def _pad(lines: Sequence[Line], separator: str) -> None:
    parts = [line.code.partition(separator) for line in lines]
    widths = [width(before) for before, _, _ in parts]
    widest = max(widths)
    if widest - min(widths) <= _MOST_PADDING:
        for line, (before, sign, after), own in zip(lines, parts, widths, strict=True):
            line.code = before + " " * (widest - own) + sign + after


def _align_comments(lines: list[Line]) -> None:
    for commented, run in groupby(lines, lambda line: bool(line.code.strip() and line.comment)):
        if commented:
            chosen = [(line, width(line.code)) for line in run]
            column = max((own for _, own in chosen if own <= _COMMENTED_WIDTH), default=0)
            for line, own in chosen:
                line.code += " " * (max(column - own, 0) + 2)

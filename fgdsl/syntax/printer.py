"""Lays out one statement. The author's line breaks stay; a table that has any gets one row a line, in columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from fgdsl.syntax.builder import Token
from fgdsl.syntax.layout import spaces
from fgdsl.syntax.parser import tokens_of
from fgdsl.syntax.source import LINE_END

_WIDTH = 120
_INDENT = "  "
_BREAKS = ("COMMENT", "NEWLINE")


@dataclass(slots=True)
class Line:
    code: str
    comment: str = ""


@dataclass(slots=True)
class _Piece:
    """A token, or a pair of brackets with all between them."""

    type: str
    text: str
    space: str = ""  # before it
    inside: list["_Piece"] = field(default_factory=list)
    closer: str = ""
    is_value: bool = False  # a list or braces, as opposed to subscripts or arguments

    def flat(self) -> str:
        return self.text + _flat(_without_last_comma(self.inside)) + self.closer

    def has_break(self) -> bool:
        return self.type in _BREAKS or any(piece.has_break() for piece in self.inside)

    def is_table(self) -> bool:
        rows = (piece.text == ":" or piece.is_value or piece.type == "NUMBERS" for piece in self.inside)
        return self.is_value and any(rows)


def printed(tokens: Sequence[Token], align_data: bool) -> list[Line]:
    printer = _Printer(align_data)
    printer.flow(_pieces(tokens), _INDENT)
    return printer.lines


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class _Printer:
    def __init__(self, align_data: bool) -> None:
        self.lines, self.align_data = [Line("")], align_data

    def flow(self, pieces: Sequence[_Piece], hanging: str) -> None:
        for piece in pieces:
            if piece.type == "NEWLINE":
                self._break(hanging)
            elif piece.type == "COMMENT":
                self._comment(piece.text, hanging)
            elif piece.type == "INLINE":
                self._data(piece.text)
            elif piece.has_break() or (piece.is_table() and len(self.lines[-1].code + piece.flat()) >= _WIDTH):
                self._spread(piece)
            else:
                self._add(piece.space, piece.flat())

    def _spread(self, group: _Piece) -> None:
        outer = self.lines[-1].code[: -len(self.lines[-1].code.lstrip()) or None]
        self._add(group.space, group.text)
        if group.is_table():
            self._rows(group, outer + _INDENT)
        elif group.is_value:
            opening = 1 if group.inside[0].type == "COMMENT" else 0
            inside = _without_last_comma(group.inside)
            self.flow([*inside[:opening], _Piece("NEWLINE", ""), *inside[opening:]], outer + _INDENT)
        else:
            self.flow(group.inside, outer + _INDENT)
        if group.is_value or not self.lines[-1].code.strip():
            self._break(outer)
        self._add("", group.closer)

    def _rows(self, table: _Piece, indent: str) -> None:
        aligned: list[tuple[Line, list[str], list[str]]] = []
        comma = "," if table.text == "[" else ""
        for row in _entries(table):
            if row[0].type in _BREAKS:
                self.flow(row, indent)
                continue
            self._break(indent)
            line = self.lines[-1]
            self.flow(row, indent + _INDENT)
            self._add("", comma)
            if line is self.lines[-1]:
                colon = next((at + 1 for at, piece in enumerate(row) if piece.text == ":"), 0)
                aligned.append((line, _cells(row[:colon]), _row_cells(row[colon:])))
        keys = _columns([keys for _, keys, _ in aligned])
        values = _columns([cells for _, _, cells in aligned])
        room = max(map(width, keys), default=0)
        for (line, _, _), key, value in zip(aligned, keys, values, strict=True):
            line.code = indent + (key + " " * (room - width(key) + 1) if key else "") + value + comma

    def _data(self, text: str) -> None:
        opening, *rows, _ = LINE_END.split(text)
        self._add(" ", "{")
        self.lines[-1].comment = opening[1:].strip()
        cells = [_cells_of_data(row) for row in rows]
        # Only plain CSV is touched: in any other, spaces might matter.
        plain = len({len(row) for row in cells if row}) == 1 and not any(c in row for row in rows for c in '"“”;\t#}')
        if self.align_data and plain:
            rows = [(_INDENT + row).rstrip() for row in _columns(cells)]
        self.lines += [*map(Line, rows), Line("}")]

    def _add(self, space: str, text: str) -> None:
        line = self.lines[-1]
        line.code += (space if line.code.strip() else "") + text

    def _comment(self, text: str, indent: str) -> None:
        if self.lines[-1].comment:
            self._break(indent)
        self.lines[-1].comment = text.rstrip()

    def _break(self, indent: str) -> None:
        if self.lines[-1].code.strip() or self.lines[-1].comment:
            self.lines.append(Line(indent))
        self.lines[-1].code = indent


def _pieces(tokens: Sequence[Token]) -> list[_Piece]:
    tokens = list(_explicit(tokens))
    gaps = iter(spaces([token for token in tokens if token.type not in _BREAKS]))
    stack, last = [_Piece("", "")], ""
    for token in tokens:
        piece = _Piece(token.type, _text(token), "" if token.type in _BREAKS else next(gaps))
        if token.value in (")", "]", "}"):
            stack.pop().closer = token.value
        else:
            stack[-1].inside.append(piece)
        if token.value in ("(", "[", "{"):
            piece.is_value = token.value != "(" and last != "NAME"
            stack.append(piece)
        last = last if token.type in _BREAKS else token.type
    return stack[0].inside


def _explicit(tokens: Sequence[Token]) -> Iterator[Token]:
    """Opens up number lists that span lines, and writes the comma that a line end in braces stands for."""
    brackets, last = [""], ""
    for token in tokens:
        if token.type == "NUMBERS" and LINE_END.search(token.value):
            yield from tokens_of(token.value)
        else:
            if token.type in _BREAKS and brackets[-1] == "{" and last not in (",", "{", ":"):
                yield Token("COMMA", last := ",", token.start, token.start)
            yield token
        if token.value in ("(", "[", "{"):
            brackets.append(token.value)
        elif token.value in (")", "]", "}"):
            brackets.pop()
        last = last if token.type in _BREAKS else token.value


def _text(token: Token) -> str:
    if token.type == "NUMBERS":
        return f"[{', '.join(token.value[1:-1].replace(',', ' ').split())}]"
    if token.type == "STRING":
        return f'"{token.value[1:-1]}"'
    return "from data" if token.type == "FROM_DATA" else token.value


def _flat(pieces: Sequence[_Piece]) -> str:
    return "".join((piece.space if at else "") + piece.flat() for at, piece in enumerate(pieces))


def _without_last_comma(pieces: list[_Piece]) -> list[_Piece]:
    last = next((at for at in reversed(range(len(pieces))) if pieces[at].type not in _BREAKS), None)
    return pieces[:last] + pieces[last + 1 :] if last is not None and pieces[last].text == "," else pieces


def _entries(table: _Piece) -> Iterator[list[_Piece]]:
    """Each row without its comma, and between the rows their comments and line ends."""
    row: list[_Piece] = []
    complete = table.text == "["
    for piece in [*_without_last_comma(table.inside), _Piece("", "")]:
        if not piece.type or (piece.text == "," and complete):
            end = max((at + 1 for at, part in enumerate(row) if part.type not in _BREAKS), default=0)
            yield from filter(None, (row[:end], row[end:]))
            row, complete = [], table.text == "["
        elif piece.type in _BREAKS and not row:
            yield [piece]
        else:
            row.append(piece)
            complete = complete or piece.text == ":"


def _cells(pieces: Sequence[_Piece]) -> list[str]:
    """Each with its comma."""
    ends = [at + 1 for at, piece in enumerate(pieces) if piece.text == ","]
    return [_flat(pieces[a:b]) for a, b in zip([0, *ends], [*ends, len(pieces)], strict=True) if b > a]


def _row_cells(value: Sequence[_Piece]) -> list[str]:
    if len(value) == 1 and value[0].type == "NUMBERS":
        return value[0].text.split(" ")
    if len(value) > 1 or not value or not value[0].is_value or not value[0].inside:
        return [_flat(value)]
    cells = _cells(_without_last_comma(value[0].inside))
    cells[0] = value[0].text + cells[0]
    return [*cells[:-1], cells[-1] + value[0].closer]


def _cells_of_data(row: str) -> list[str]:
    *cells, last = (cell.strip(" ") for cell in row.split(","))
    return [*(cell + "," for cell in cells), last] if cells or last else []


def _columns(rows: Sequence[list[str]]) -> list[str]:
    """Pads each cell but the last of its row."""
    widths = [max(map(width, column)) for column in zip_longest(*(row[:-1] for row in rows), fillvalue="")]
    return [
        "".join(cell + " " * (room - width(cell) + 1) for cell, room in zip(row[:-1], widths, strict=False))
        + "".join(row[-1:])
        for row in rows
    ]

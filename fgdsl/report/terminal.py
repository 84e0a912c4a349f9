"""Lays a report out for a terminal. All text goes to Rich as `Text`, so `S[t]` is never read as markup."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from fgdsl.errors import printable
from fgdsl.report.blocks import BETWEEN_ITEMS, Block, Document, Facts, Grid, Listing, Remark, Room

ROOM = Room(tables=12, rows=12, columns=10, lines=100, labels=5)

_INDENT = 2
_GAP = 2
_BAR = 24
_ASCII = str.maketrans(
    {"±": "+-", "…": "...", "×": "x", "²": "2", "–": "-", "“": '"', "”": '"', "█": "#", "─": "-"}
    | dict.fromkeys("▏▎▍▌▋▊▉", "")
)


def render(document: Document, console: Console) -> str:
    layout = _Layout(console)
    with console.capture() as captured:
        console.print(layout.text(document.title, "bold"))
        for section in document.sections:
            if section.title:
                rule = layout.text(" " + "─" * (min(console.width, 80) - len(section.title) - 1), "dim")
                console.print(Text.assemble("\n", layout.text(section.title, "bold cyan"), rule))
            for place, block in enumerate(section.blocks):
                if place and not (isinstance(block, Remark) and block.warning):
                    console.print()
                for part in layout.parts(block):
                    console.print(Padding.indent(part, _INDENT))
    return "".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines())


class _Items(Text):
    """Text that wraps between its items where it can."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        line = Text(style=self.style)
        for item in self.split(BETWEEN_ITEMS, include_separator=True):
            if line and line.cell_len + cell_len(item.plain.rstrip()) > options.max_width:
                yield from console.render(line, options)
                line = Text(style=self.style)
            line += item
        yield from console.render(line, options)


class _Layout:
    def __init__(self, console: Console) -> None:
        self.width = console.width - _INDENT
        self.encoding = console.encoding

    def text(self, words: str, style: str = "") -> Text:
        if not self.encoding.startswith("utf"):
            words = words.translate(_ASCII).encode(self.encoding, "backslashreplace").decode(self.encoding)
        return Text(printable(words), style)

    def parts(self, block: Block) -> Iterator[RenderableType]:
        match block:
            case Remark(text, warning=True):
                yield self._table([], [[self.text("!", "bold yellow"), self.text(text, "yellow")]])
            case Remark(text):
                yield self.text(text, "dim")
            case Facts(entries):
                yield self._table([], [[self.text(name, "bold"), self.text(text)] for name, text in entries])
            case Listing() | Grid():
                if block.title:
                    yield self.text(block.title, "bold")
                body = [self._listing(block)] if isinstance(block, Listing) else list(self._grid(block))
                for part in [*body, self.text(block.note, "dim")] if block.note else body:
                    yield Padding.indent(part, _INDENT * bool(block.title))

    def _table(self, heads: Sequence[Text], rows: Sequence[Sequence[Text]], numbers: range = range(0)) -> Table:
        """Rich narrows the widest columns until the table fits; `fold` keeps it from cutting text off."""
        table = Table.grid(padding=(0, _GAP))
        for place in range(len(rows[0]) if rows else 0):
            table.add_column(justify="right" if place in numbers else "left", overflow="fold")
        if rows and any(head.plain.strip() for head in heads):
            table.add_row(*heads, style="italic")
        for row in rows:
            table.add_row(*row)
        return table

    def _listing(self, listing: Listing) -> Table:
        rows = [
            [_Items(self.text(cell).plain, "bold green" if place == listing.marked else "") for cell in row]
            for place, row in enumerate(listing.rows)
        ]
        numbers = range(1, len(listing.heads) if listing.numeric else 0)
        return self._table([self.text(head) for head in listing.heads], rows, numbers)

    def _grid(self, grid: Grid) -> Iterator[RenderableType]:
        rows = range(len(grid.keys))
        key_rows = [[self.text(key) for key in keys] for keys in [grid.key_heads, *map(grid.row_keys, rows)]]
        keys = [list(column) for column in zip(*key_rows, strict=True) if any(key.plain for key in column)]
        margin = min(sum(map(_width, keys)), 2 * self.width // 3)
        room = self.width - _INDENT - margin
        chunks = _chunks([self._numbers(grid, place) for place in range(len(grid.columns))], room)
        spare = min(room - sum(map(_width, chunks[-1])), _BAR)
        if grid.bars and spare > 0:
            chunks[-1].append([Text(), *(self._bar(grid.cell(row, -1)[2], spare) for row in rows)])
        if grid.column_variable:
            yield Padding.indent(self.text(grid.column_variable, "italic"), margin)
        for place, chunk in enumerate(chunks):
            heads, *cells = zip(*keys, *chunk, strict=True)
            yield Padding(self._table(heads, cells), (min(place, 1), 0, 0, 0), expand=False)

    def _numbers(self, grid: Grid, column: int) -> list[Text]:
        """A column's head, then its cells."""
        cells = [grid.cell(row, column) for row in range(len(grid.keys))]
        signed = any(value.startswith("-") for value, _, _ in cells)
        values = [" " * (signed and not value.startswith("-")) + value for value, _, _ in cells]
        width = max(map(len, values))
        texts = [self.text(" " * signed + grid.columns[column])]
        for value, (_, error, share) in zip(values, cells, strict=True):
            text = self.text(value, "bold" if share >= 0.5 and len(grid.columns) > 1 else "")
            texts.append(
                Text.assemble(text, " " * (width - len(value) + 1), self.text(error, "dim")) if error else text
            )
        return texts

    def _bar(self, share: float, width: int) -> Text:
        whole, eighths = divmod(round(share * width * 8), 8)
        return self.text("█" * whole + " ▏▎▍▌▋▊▉"[eighths], "cyan")


def _width(column: Sequence[Text]) -> int:
    return max(text.cell_len for text in column) + _GAP


def _chunks(columns: Sequence[list[Text]], room: int) -> list[list[list[Text]]]:
    """Columns that do not fit go on in another table, so that no number is ever cut."""
    chunks: list[list[list[Text]]] = [[]]
    for column in columns:
        if chunks[-1] and sum(map(_width, [*chunks[-1], column])) - _GAP > room:
            chunks.append([])
        chunks[-1].append(column)
    return chunks

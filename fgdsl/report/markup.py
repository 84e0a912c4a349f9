"""Lays a report out as HTML. It is built as a tree, so users' text is escaped by construction."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from fgdsl.errors import printable
from fgdsl.report.blocks import Block, Facts, Grid, Listing, Remark

_POSITIVE, _NEGATIVE = "59,130,246", "249,115,22"


def element(tag: str, content: str | Iterable[Element] = "", kind: str = "", **attributes: object) -> Element:
    node = Element(tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
    if kind:
        node.set("class", kind)
    if isinstance(content, str):
        node.text = printable(content)
    else:
        node.extend(content)
    return node


def html(node: Element) -> str:
    return tostring(node, encoding="unicode", method="html")


def stylesheet() -> str:
    return files("fgdsl.report").joinpath("blocks.css").read_text(encoding="utf-8")


def blocks_element(blocks: Sequence[Block]) -> Element:
    return element("div", map(_block, blocks), "blocks")


def _block(block: Block) -> Element:
    match block:
        case Remark():
            return element("p", block.text, "warning" if block.warning else "note")
        case Facts():
            return element(
                "dl", (element(*pair) for entry in block.entries for pair in zip(("dt", "dd"), entry, strict=True))
            )
    table = _listing(block) if isinstance(block, Listing) else _grid(block)
    parts = [element("figcaption", block.title)] if block.title else []
    parts.append(element("div", [table], "scroll"))
    return element("figure", [*parts, element("p", block.note, "note")] if block.note else parts)


def _listing(listing: Listing) -> Element:
    rows = [element("tr", (element("th", head) for head in listing.heads))] if listing.heads else []
    for place, row in enumerate(listing.rows):
        rows.append(element("tr", (element("td", cell) for cell in row), "marked" * (place == listing.marked)))
    return element("table", rows, "listing" + " numeric" * listing.numeric + " verbatim" * listing.verbatim)


def _grid(grid: Grid) -> Element:
    rows = []
    if grid.column_variable:
        across = element("th", grid.column_variable, "across", colspan=len(grid.columns))
        rows.append(element("tr", [*(element("th") for _ in grid.key_heads), across]))
    if any(grid.key_heads) or any(grid.columns):
        heads = [element("th", head) for head in grid.key_heads]
        rows.append(element("tr", [*heads, *(element("th", label, "column") for label in grid.columns)]))
    for row in range(len(grid.keys)):
        keys = [element("td", key, "key") for key in grid.row_keys(row)]
        rows.append(element("tr", [*keys, *(_cell(grid, row, column) for column in range(len(grid.columns)))]))
    return element("table", rows, "grid")


def _cell(grid: Grid, row: int, column: int) -> Element:
    value, error, share = grid.cell(row, column)
    colour = _NEGATIVE if share < 0 else _POSITIVE
    if grid.bars:
        shade = f"linear-gradient(90deg,rgba({colour},.45) {share:.1%},rgba({colour},.06) 0)"
    else:
        shade = f"rgba({colour},{0.6 * abs(share):.2f})"
    cell = element("td", value, "bar" if grid.bars else "heat", style=f"background:{shade}")
    if error:
        cell.append(element("small", f" {error}"))
    return cell

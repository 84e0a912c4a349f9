"""XML for XMLBIF and XDSL: elements that know their place, and no entities."""

from dataclasses import dataclass, field
from html import escape
from typing import NoReturn
from xml.parsers import expat

from fgdsl.formats.source import Source
from fgdsl.model.limits import NESTING

# XML has no way to write these characters, and readers drop spaces around an element's text.
SPELLABLE = r"(?!\s)[^\x00-\x1f\ud800-\udfff\ufffe\uffff]+(?<!\s)"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


@dataclass
class Element:
    """Tags and the keys of attributes are in lower case."""

    tag: str
    attributes: dict[str, str]
    at: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag.lower()]

    def only(self, tag: str, source: Source) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            raise source.error(f"expected one <{tag}> in this element, found {len(found)}", self.at)
        return found[0]


def escaped(text: str) -> str:
    return escape(text, quote=False).replace('"', "&quot;")


def parse(source: Source, root: str, form: str) -> Element:
    parser, open_elements = expat.ParserCreate(), [Element("", {}, 0)]

    def here() -> int:
        starts = source.line_starts
        return starts[min(parser.CurrentLineNumber, len(starts)) - 1] + parser.CurrentColumnNumber

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > NESTING:
            raise source.error(f"depth of nesting: {NESTING + 1} is over the limit of {NESTING}", here())
        element = Element(tag.lower(), {key.lower(): value for key, value in attributes.items()}, here())
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise source.error(f"XML entities such as {name} are not read", here(), "write its text in its place")

    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_declaration_first(source.text), True)
    except expat.ExpatError as fault:
        raise source.error(f"not valid XML: {expat.ErrorString(fault.code)}", here()) from None
    top = open_elements[0].children[0]
    if top.tag != root.lower():
        raise source.error(f"not {form}: the outer element is <{top.tag}>, not <{root}>", top.at)
    return top


def _declaration_first(text: str) -> str:
    """XML allows nothing before its declaration, but pasted files start with blank lines."""
    body = text.lstrip()
    if not body.startswith("<?xml"):
        return text
    declaration, end, rest = body.partition("?>")
    return declaration + end + text[: len(text) - len(body)] + rest

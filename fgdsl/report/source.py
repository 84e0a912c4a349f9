"""A model's text as it may be shown to others."""

from itertools import groupby
from xml.etree.ElementTree import Element

from pygments.token import Comment, Keyword, Literal

from fgdsl.errors import printable
from fgdsl.model.schema import InlineData, Schema
from fgdsl.report.markup import element
from fgdsl.report.wording import plural
from fgdsl.syntax.highlight import FgLexer

_MOST_LINES = 1000
_LONGEST_LINE = 400
_KINDS = ((Comment, "comment"), (Keyword, "keyword"), (Literal, "literal"))


def source_element(source: str, schema: Schema) -> Element:
    tokens = FgLexer().get_tokens("\n".join(map(printable, _shown_lines(source, schema))))
    spans = []
    for kind, run in groupby(tokens, lambda token: next((name for of, name in _KINDS if token[0] in of), "")):
        spans.append(element("span", kind=kind))
        spans[-1].text = "".join(text for _, text in run)
    return element("pre", spans)


def _shown_lines(source: str, schema: Schema) -> list[str]:
    """Inline rows of data are left out: a report describes the data and does not pass it on."""
    lines = source.replace("\r\n", "\n").rstrip().split("\n")
    contents = [data.content for data in (schema.data, schema.test) if data]
    inline = [content for content in contents if isinstance(content, InlineData)]
    for content in sorted(inline, key=lambda content: -content.first_line):
        first, length = content.first_line - 1, len(content.text.rstrip().split("\n"))
        lines[first : first + length] = [f"  # {plural(length, 'line')} of data left out"]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"# … and {plural(len(lines) - _MOST_LINES, 'more line')}"]
    return [line[:_LONGEST_LINE].expandtabs(4) + " …" * (len(line) > _LONGEST_LINE) for line in lines]

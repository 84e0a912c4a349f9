"""A model's text as it may be shown to others."""

from xml.etree.ElementTree import Element

from fgdsl.model.schema import InlineData, Schema
from fgdsl.report.markup import element
from fgdsl.report.wording import plural

_MOST_LINES = 1000


def source_element(source: str, schema: Schema) -> Element:
    lines = _shown_lines(source, schema)
    spans = [element("span", line, "comment" if line.lstrip().startswith("#") else "") for line in lines]
    for span in spans:
        span.tail = "\n"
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
    return [line.expandtabs(4) for line in lines]

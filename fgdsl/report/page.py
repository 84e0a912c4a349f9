"""The report as one web page that loads nothing and runs no script."""

from base64 import b64encode
from xml.etree.ElementTree import Element

import pygraphviz  # noqa: F401 (so that importing this module tells whether the extra is installed)
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from fgdsl.errors import Error, printable
from fgdsl.report import charts, document, structure
from fgdsl.report.blocks import Room, Section
from fgdsl.report.drawing import picture
from fgdsl.report.markup import blocks_element, element, html, stylesheet
from fgdsl.report.source import source_element
from fgdsl.results import Outcome

_ROOM = Room(tables=60, rows=32, columns=30, lines=1200, labels=8)
_FIRST = ("Warnings", "Comparison", "Fit", "Answers")  # the tables can be long, and a reader may not reach the end


def outcome_page(outcome: Outcome) -> str:
    report = document.of_run(outcome, _ROOM, fixed=True)
    head, *rest = report.sections
    ordered = sorted(rest, key=lambda section: (*_FIRST, section.title).index(section.title))
    sections = {section.title: _section(section, outcome) for section in ordered} | {"Graph": _graph(outcome)}
    if outcome.source:
        sections["Source"] = source_element(outcome.source, outcome.graph.schema)
    template = Environment(loader=PackageLoader("fgdsl.report", "."), autoescape=True).get_template("page.html")
    return template.render(
        title=printable(report.title),
        stylesheet=Markup(stylesheet()),
        overview=Markup(html(blocks_element(head.blocks))),
        sections={title: Markup(html(content)) for title, content in sections.items()},
    )


def _section(section: Section, outcome: Outcome) -> Element:
    content = blocks_element(section.blocks)
    if section.title == "Fit":
        content.extend(charts.fit_charts(outcome))
    elif section.title == "Comparison":
        content.extend(charts.comparison_charts(outcome))
    return content


def _graph(outcome: Outcome) -> Element:
    """As an image, the drawing cannot affect the page."""
    shape = structure.shape(outcome.graph)
    try:
        drawn = picture(outcome.graph, "svg")
    except Error:
        return element("p", f"{shape}; too large to draw", "note")
    image = element("img", src=f"data:image/svg+xml;base64,{b64encode(drawn).decode()}", alt="The factor graph")
    zoom = element("label", [element("input", type="checkbox", aria_label="Enlarge the graph"), image], "drawing")
    return element("figure", [zoom, element("p", f"{shape}; click to enlarge", "note")])

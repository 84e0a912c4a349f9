"""HTML fragments by which models and results show themselves in a notebook."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from fgdsl.model.schema import Schema
from fgdsl.report import document, structure, summary
from fgdsl.report.answers import answer_blocks
from fgdsl.report.blocks import Remark, Room
from fgdsl.report.markup import blocks_element, element, html, stylesheet
from fgdsl.report.source import source_element
from fgdsl.report.tables import table_block
from fgdsl.results import Outcome, QueryResult, Table

_ROOM = Room(tables=20, rows=20, columns=16, lines=100, labels=6)


def table_html(table: Table) -> str:
    return _fragment([blocks_element([table_block(table, _ROOM)])])


def query_html(result: QueryResult) -> str:
    warnings = [Remark(text, warning=True) for text in result.warnings]
    return _fragment([blocks_element([*answer_blocks(result, _ROOM), *warnings])])


def outcome_html(outcome: Outcome) -> str:
    is_unfitted = outcome.graph.has_free
    report = document.of_check(outcome, _ROOM) if is_unfitted else document.of_run(outcome, _ROOM)
    parts = [element("h3", report.title)]
    for section in report.sections:
        parts += [element("h4", section.title)] if section.title else []
        parts.append(blocks_element(section.blocks))
    return _fragment(parts)


def model_html(source: str | None, schema: Schema) -> str:
    parts = [element("h3", summary.title(schema)), blocks_element([structure.variables(schema, _ROOM)])]
    return _fragment([*parts, source_element(source, schema)] if source else parts)


def _fragment(parts: Sequence[Element]) -> str:
    return f"<style>{stylesheet()}</style>{html(element('div', parts, 'fgdsl'))}"

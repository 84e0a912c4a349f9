"""What each command's report holds, and in which order."""

from fgdsl.report import structure, summary
from fgdsl.report.answers import answer_blocks
from fgdsl.report.blocks import Block, Document, Facts, Remark, Room, Section
from fgdsl.report.tables import param_blocks, table_blocks
from fgdsl.results import Outcome


def of_run(outcome: Outcome, room: Room, fixed: bool = False) -> Document:
    """Fixed tables are the author's own words, so they show only if asked for, or if there is nothing else."""
    fixed = fixed or not (outcome.training or outcome.test or outcome.queries)
    learned = {"Params": param_blocks(outcome, room), "Tables": table_blocks(outcome, room, fixed)}
    return _document(outcome, _fitting(outcome) | learned | _answers(outcome, room))


def of_query(outcome: Outcome, room: Room) -> Document:
    return _document(outcome, _fitting(outcome) | _answers(outcome, room))


def of_check(outcome: Outcome, room: Room) -> Document:
    graph = outcome.graph
    size, *rest = summary.overview(outcome)
    facts = Facts([size, ("Shape", structure.shape(graph)), *rest, summary.cost(outcome.plan)])
    variables, tables = structure.variables(graph.schema, room), structure.sharing(graph, room)
    return _document(outcome, {"": [facts], "Variables": [variables], "Tables": [tables]})


def _fitting(outcome: Outcome) -> dict[str, list[Block]]:
    return {
        "": [Facts(summary.overview(outcome))],
        "Comparison": [summary.comparison(outcome)] if outcome.comparison else [],
        "Fit": [summary.fit(outcome)] if outcome.training or outcome.test else [],
    }


def _answers(outcome: Outcome, room: Room) -> dict[str, list[Block]]:
    return {"Answers": [block for result in outcome.queries for block in answer_blocks(result, room)]}


def _document(outcome: Outcome, parts: dict[str, list[Block]]) -> Document:
    warnings = dict.fromkeys([*outcome.warnings, *(text for result in outcome.queries for text in result.warnings)])
    parts = parts | {"Warnings": [Remark(text, warning=True) for text in warnings]}
    sections = [Section(title, blocks) for title, blocks in parts.items() if blocks]
    return Document(summary.title(outcome.graph.schema), sections)

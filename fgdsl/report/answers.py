"""The answers to a query as blocks."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from fgdsl.model.variables import Label
from fgdsl.report.blocks import Block, Grid, Listing, Remark, Room
from fgdsl.report.labelled import Labelled, block, largest
from fgdsl.report.wording import approximate, assignment, clauses, count, from_log, plural, precise, some
from fgdsl.results import Best, Distribution, QueryResult

_SUBSCRIPTED = re.compile(r"(.+\[(?:.*,)?)([^,]+)\]")
_ROUNDING = 1e-12
_FEW = 24  # rows of bars


def answer_blocks(result: QueryResult, room: Room) -> list[Block]:
    title = approximate(result.query, result.exact)
    evidence = result.log_evidence or 0
    note = f"the evidence has probability {from_log(evidence)}" if abs(evidence) > _ROUNDING else ""
    if not result.answers:
        return [Listing(title, [], [], clauses("no variable is left to ask about", note))]
    if isinstance(result.answers[0], Best):
        return [_best(cast(Sequence[Best], result.answers), title, note, room)]
    return _distributions(cast(Sequence[Distribution], result.answers), title, note, room)


def _distributions(answers: Sequence[Distribution], title: str, note: str, room: Room) -> list[Block]:
    if len(answers) == 1 and answers[0].variables:
        if answers[0].conditions:  # a table that was asked for deserves more room than one that was not
            room = replace(room, rows=4 * room.rows, columns=2 * room.columns)
        return [block(_labelled(answers[0]), title, note, room)]
    if all(len(answer.variables) <= 1 and not answer.conditions for answer in answers[: room.lines]):
        if len(answers) > room.lines:
            note = clauses(note, f"the first {room.lines} of {count(len(answers))} answers; --json holds them all")
        return [_side_by_side(answers[: room.lines], title, note, room)]
    blocks: list[Block] = [Listing(title, [], [], note)]
    blocks += [block(_labelled(answer), _name(answer), "", room) for answer in answers[: room.tables]]
    if len(answers) > room.tables:
        blocks.append(Remark(f"… and {plural(len(answers) - room.tables, 'more answer')}; --json holds them all"))
    return blocks


def _labelled(answer: Distribution) -> Labelled:
    values = np.asarray(answer.values)
    return Labelled(
        answer.variables, answer.labels, answer.conditions, lambda row: np.asarray(values[row]), None, precise
    )


def _name(answer: Distribution) -> str:
    targets = ", ".join(filter(None, [*answer.variables[answer.conditions :], assignment(answer.event)]))
    return targets + (f" | {assignment(answer.when)}" if answer.when else "")


def _side_by_side(answers: Sequence[Distribution], title: str, note: str, room: Room) -> Block:
    """Answers of at most one axis each."""
    names = [_name(answer) for answer in answers]
    labels = [answer.labels[0] if answer.labels else [""] for answer in answers]
    if len(labels[0]) <= room.columns and all(axis == labels[0] for axis in labels):
        values = np.array([np.ravel(answer.values) for answer in answers])
        columns, keys = [str(label) for label in labels[0]], [[name] for name in names]
        return Grid(title, [""], keys, "", columns, values, None, note, precise, bars=len(columns) <= 2)
    if sum(map(len, labels)) <= _FEW:
        keys = [[name, str(label)] for name, axis in zip(names, labels, strict=True) for label in axis]
        values = np.concatenate([np.ravel(answer.values) for answer in answers])[:, None]
        return Grid(title, ["", ""], keys, "", [""], values, None, note, precise, bars=True)
    most = room.labels if max(map(len, labels)) > 2 * room.labels else 2 * room.labels
    rows = [[name, largest(_labelled(answer), (), most)] for name, answer in zip(names, answers, strict=True)]
    abridged = f"the {most} most probable labels of each" * (max(map(len, labels)) > most)
    return Listing(title, [], rows, clauses(note, abridged))


def _best(answers: Sequence[Best], title: str, note: str, room: Room) -> Listing:
    if any(answer.when for answer in answers):
        return _grouped(answers, title, note, room)
    if len(answers) == 1:
        note = clauses(f"this answer has probability {from_log(answers[0].log_probability)}", note)
        return _joint(answers[0].best, title, note, room)
    merged = {name: label for answer in answers for name, label in answer.best.items()}
    if len(merged) == sum(len(answer.best) for answer in answers):
        return _joint(merged, title, clauses("each is best on its own, not jointly", note), room)
    rows = [[assignment(answer.best), from_log(answer.log_probability)] for answer in answers[: room.lines]]
    return Listing(title, ["best", "probability"], rows, clauses(note, _first(len(answers), room)))


def _joint(best: Mapping[str, Label], title: str, note: str, room: Room) -> Listing:
    """Values that differ only in their last subscript share a line, so a path reads as one and a grid as a picture."""
    lines: dict[str, dict[str, str]] = {}
    for name, label in best.items():
        parts = _SUBSCRIPTED.fullmatch(name)
        if parts and parts[2].isdigit():
            lines.setdefault(parts[1], {})[parts[2]] = str(label)
        else:
            lines[name] = {"": str(label)}
    most = room.lines * room.labels
    rows = [
        [_line_name(stem, list(labels)), some(list(labels.values())[:most], len(labels), " ")]
        for stem, labels in list(lines.items())[: room.lines]
    ]
    return Listing(title, [], rows, clauses(note, _first(len(lines), room)), verbatim=True)


def _line_name(stem: str, subscripts: Sequence[str]) -> str:
    if subscripts == [""]:
        return stem
    first = int(subscripts[0])
    if len(subscripts) > 1 and subscripts == [str(first + step) for step in range(len(subscripts))]:
        return f"{stem}{first}..{subscripts[-1]}]"
    return f"{stem}{' '.join(subscripts)}]"


def _grouped(answers: Sequence[Best], title: str, note: str, room: Room) -> Listing:
    """Each answer with the conditions that lead to it, such as a cluster with its words."""
    alike = len({(tuple(answer.best), tuple(answer.when)) for answer in answers}) == 1

    def text(labels: Mapping[str, Label]) -> str:
        return "/".join(map(str, labels.values())) if alike else f"({assignment(labels)})"

    groups: dict[str, list[Best]] = {}
    for answer in sorted(answers, key=lambda answer: -answer.frequency):
        possible = math.isfinite(answer.log_probability)
        groups.setdefault(text(answer.best) if possible else "(impossible)", []).append(answer)
    order = sorted(groups, key=lambda name: (not name.isdigit(), name.zfill(12) if name.isdigit() else name))
    rows = [
        [name, some((text(answer.when) for answer in groups[name][: 3 * room.labels]), len(groups[name]))]
        for name in order[: room.lines]
    ]
    frequent = ", most frequent first" * any(answer.frequency for answer in answers)
    heads = ["/".join(answers[0].best), "/".join(answers[0].when) + frequent] if alike else ["best", "when"]
    return Listing(title, heads, rows, clauses(note, _first(len(groups), room)))


def _first(total: int, room: Room) -> str:
    return f"the first {room.lines} of {count(total)} lines; --json holds them all" if total > room.lines else ""

"""A model's tables and params as blocks."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.model.families import Formula
from fgdsl.model.limits import SHOWN_CELLS
from fgdsl.report.blocks import Block, Grid, Remark, Room
from fgdsl.report.frequent import frequent_rows
from fgdsl.report.labelled import Codes, Labelled, block
from fgdsl.report.wording import clauses, count, plural, precise, probability
from fgdsl.results import Estimate, Outcome, Table

_EXAMPLES = 12  # of a set of fixed tables that is too long to show whole


def table_blocks(outcome: Outcome, room: Room, fixed: bool) -> list[Block]:
    """The learned tables, and the `fixed` ones if asked."""
    graph = outcome.graph
    sets = [number for number in range(len(graph.table_sets)) if _is_shown(outcome, number, room, fixed)]
    places = list(islice(_by_importance(outcome, sets, room), room.tables + room.lines))
    tables = {place: outcome.tables[graph.table_sets[place[0]].names[place[1]]] for place in sorted(places)}
    blocks: list[Block] = []
    left = dict(tables)
    for members in _profiles(outcome, tables, room):
        blocks.append(_profile([left.pop(place) for place in members]))
    for place in sorted([place for place in places if place in left][: room.tables]):
        blocks.append(table_block(left.pop(place), room, frequent_rows(outcome, *place, room.rows)))
    if unshown := sum(graph.table_sets[number].count for number in sets) - len(tables) + len(left):
        blocks.append(Remark(f"… and {plural(unshown, 'more table')}; --json and -o hold them all"))
    return blocks


def table_block(table: Table, room: Room, common: Sequence[Codes] = ()) -> Block:
    note = clauses("" if table.learned else "fixed", f"shared by {count(table.uses)} factors" * (table.uses > 1))
    if table.strengths is not None:
        return _noisy_or(table, table.strengths, note, room)
    conditional = bool(table.children)
    row_axes = len(table.labels) - (table.children or 1)
    form = probability if conditional and len(table.labels[-1]) <= room.columns else precise
    array = Labelled(table.variables, table.labels, row_axes, table.read, _errors(table), form, conditional)
    return block(array, table.name, note, room, common)


def param_blocks(outcome: Outcome, room: Room) -> list[Block]:
    single = [estimate for estimate in outcome.params.values() if not estimate.labels]
    arrays = [estimate for estimate in outcome.params.values() if estimate.labels]
    blocks: list[Block] = [_single_params(single[: room.lines])] if single else []
    blocks += [_param_array(estimate, room) for estimate in arrays[: room.tables]]
    if unshown := len(single[room.lines :]) + len(arrays[room.tables :]):
        blocks.append(Remark(f"… and {plural(unshown, 'more param')}; --json and -o hold them all"))
    return blocks


def _by_importance(outcome: Outcome, sets: Sequence[int], room: Room) -> Iterator[tuple[int, int]]:
    """Learned tables first, and the sets in turn, so that a long one crowds out no other."""
    table_sets = outcome.graph.table_sets
    for learned in (True, False):
        left = [number for number in sets if outcome.tables[table_sets[number].names[0]].learned == learned]
        counts = {number: table_sets[number].count for number in left}
        shown = {number: total if learned or total <= room.tables else _EXAMPLES for number, total in counts.items()}
        table = 0
        while left := [number for number in left if table < shown[number]]:
            yield from ((number, table) for number in left)
            table += 1


def _is_shown(outcome: Outcome, number: int, room: Room, fixed: bool) -> bool:
    """Params say more than the potentials, or the very wide tables, that a formula makes of them."""
    tables = outcome.graph.table_sets[number]
    if isinstance(tables.family, Formula) and tables.family.params:
        return bool(tables.children) and tables.cells // tables.row_length <= room.rows
    return fixed or outcome.tables[tables.names[0]].learned


def _errors(table: Table) -> Floats | None:
    return table.errors if math.prod(map(len, table.labels)) <= SHOWN_CELLS else None


def _profiles(outcome: Outcome, tables: dict[tuple[int, int], Table], room: Room) -> Iterator[list[tuple[int, int]]]:
    """Sets of small tables with the same one parent, led by that parent's own table."""
    graph, by_parent = outcome.graph, dict[str, list[tuple[int, int]]]()
    for place, table in tables.items():
        sizes = [len(axis) for axis in table.labels]
        if table.children == 1 and len(sizes) <= 2 and max(sizes) <= room.columns and table.strengths is None:
            by_parent.setdefault(table.variables[0], []).append(place)
    for members in by_parent.values():
        members.sort(key=lambda place: len(tables[place].labels))
        items = [number for number, table in members if len(tables[number, table].labels) == 2]
        if len(items) < 2:
            continue
        parent = graph.schema.variable_of(int(graph.uses[items[0]][0].scopes[0, 0]))
        if parent.role == "hidden" or len(set(items)) < len(items):
            lines = np.cumsum([len(tables[place].labels[-1]) for place in members])
            yield members[: max(int(np.searchsorted(lines, room.lines, "right")), 2)]


def _profile(tables: list[Table]) -> Grid:
    """One column for each class. Of two labels, the second says it all."""
    parent, keys, values, errors = tables[0].variables[0], [], [], []
    for table in tables:
        cells = np.atleast_2d(table.values.T)
        found = table.errors
        margins = np.full(cells.shape, np.nan) if found is None else np.atleast_2d(found.T)
        labels = table.labels[1] if len(table.labels) == 2 else [""]
        for place in range(len(labels))[1 if len(labels) == 2 else 0 :]:
            keys.append([table.variables[1] if len(table.labels) == 2 else "share of all", str(labels[place])])
            values.append(cells[place])
            errors.append(margins[place])
    columns = [str(label) for label in tables[0].labels[0]]
    note = f"the probability of each label, given {parent}"
    return Grid(f"Profiles of {parent}", ["", ""], keys, parent, columns, np.array(values), np.array(errors), note)


def _noisy_or(table: Table, strengths: Floats, note: str, room: Room) -> Block:
    values = np.append(strengths, table.leak or 0.0)
    causes = [*table.variables[:-1], "(leak)"]
    array = Labelled(["cause"], [causes], 0, values.__getitem__, table.errors)
    return block(array, table.name, clauses("noisy-OR strengths", note), room)


def _single_params(estimates: list[Estimate]) -> Grid:
    keys = [[estimate.name if estimate.learned else f"{estimate.name} (fixed)"] for estimate in estimates]
    values = np.array([[float(estimate.values)] for estimate in estimates])
    errors = np.array([[np.nan if (found := e.errors) is None else float(found)] for e in estimates])
    return Grid("", [""], keys, "", [""], values, errors, form=precise, full=0)


def _param_array(estimate: Estimate, room: Room) -> Block:
    axes = len(estimate.labels)
    read = estimate.values.__getitem__
    array = Labelled([""] * axes, estimate.labels, axes - 1, read, estimate.errors, precise, probabilities=False)
    return block(array, estimate.name, "" if estimate.learned else "fixed", room)

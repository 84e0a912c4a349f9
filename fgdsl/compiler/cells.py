"""Runs a formula over the cells of its tables: to expand it, or only to check it."""

import math
from collections.abc import Iterator

import numpy as np

from fgdsl.arrays import Floats, Ints, number_rows
from fgdsl.compiler.evaluate import evaluate
from fgdsl.compiler.faults import shape_text
from fgdsl.compiler.formula import CellFormula
from fgdsl.compiler.loops import loop_width, unravel
from fgdsl.compiler.operators import numeric
from fgdsl.compiler.sharing import Tables
from fgdsl.compiler.sites import BATCH
from fgdsl.compiler.values import Batch, Block
from fgdsl.errors import Error
from fgdsl.syntax.tree import is_call

_CHECKED_CELLS = 2**22  # of a formula that is not expanded; beyond this, a seeded sample of rows is checked


def distinct_tables(formula: CellFormula) -> int:
    return len(formula.rows) if formula.varying else 1


def without_cells(formula: CellFormula, tables: Ints | None = None) -> Batch:
    """A value that mentions no variable, for these tables or all."""
    context = formula.context(np.arange(distinct_tables(formula)) if tables is None else tables)
    return numeric(evaluate(formula.node, context), formula.node, context)


def fitted_to(block: Block, formula: CellFormula, broadcast: bool) -> Floats:
    """[table or 1, *shape]"""
    shape = tuple(map(len, formula.domains))
    if block.shape != shape and not (broadcast and block.shape == shape[len(shape) - block.depth :]):
        names = ", ".join(variable.name for variable in formula.part.variables[:8])
        hint = f"the axes are {names}" + ": parents as written, then children" * bool(formula.part.children)
        message = f"this value is {shape_text(block.shape)}, but the table is {shape_text(shape)}"
        raise formula.scope.source.error(formula.node, message, hint)
    values = block.values.reshape(-1, *[1] * (len(shape) - block.depth), *block.shape)
    return values if block.shape == shape else np.broadcast_to(values, (len(values), *shape))


def expanded(formula: CellFormula) -> tuple[Floats, Floats | None]:
    """Every cell as scale · exp(exponent), with the axes [table or 1, *shape]."""
    shape, count = tuple(map(len, formula.domains)), distinct_tables(formula)
    cells, room = math.prod(shape), _room(formula)
    scales, exponents = np.empty((count, cells)), None
    for first in range(0, cells, room):
        codes = [axis[None, :] for axis in unravel(np.arange(first, min(first + room, cells)), shape)]
        for tables in _batches(count, room // codes[0].size):
            scale, exponent = formula.factored(tables, codes)
            scales[tables, first : first + room] = scale
            if exponent:
                exponents = np.empty_like(scales) if exponents is None else exponents
                exponents[tables, first : first + room] = exponent.base
    return scales.reshape(count, *shape), None if exponents is None else exponents.reshape(count, *shape)


def check_cells(formula: CellFormula) -> None:
    """For a formula that stays one. It checks the cells that are sampled here again whenever they are used."""
    count, children = distinct_tables(formula), formula.part.children
    length = math.prod(map(len, formula.domains[len(formula.domains) - children :]))
    codes = _sample(formula, count)
    for tables in _batches(count, _room(formula) // codes[0].size):
        base = np.broadcast_to(formula(tables, codes).base, (len(tables), codes[0].size))
        empty = np.isneginf(base.reshape(len(tables), -1, length)).all(2)
        if children and empty.any():
            table, row = np.argwhere(empty)[0]
            raise empty_row(formula, [int(axis[0, row * length]) for axis in codes[:-children]], tables[table])


def empty_row(formula: CellFormula, codes: list[int], table: int) -> Error:
    where = f" where {formula.cell_text(codes, table)}" if codes else ""
    hint = "each row of a conditional table needs a cell above 0"
    return formula.scope.source.error(formula.node, f"every cell is 0{where}, so the row cannot sum to 1", hint)


def check_shared(formula: CellFormula, tables: Tables) -> None:
    """The value must come out the same at every use in its statement."""
    is_noisy_or = is_call(formula.part.statement.value, "noisy_or")
    for use in tables.uses if formula.names else ():
        if use.part.statement is not formula.part.statement:
            continue
        other = CellFormula(formula.node, formula.scope, use.part, use.rows, formula.is_value)
        if use.part is formula.part and not other.varying:
            continue
        examples, _ = number_rows([use.tables, *(use.part.codes[i][use.rows] for i in other.varying)], len(use.rows))
        if use.part is formula.part and len(examples) == len(formula.rows):
            continue
        codes = _sample(formula, len(examples)) if formula.is_cellwise and not is_noisy_or else []
        size = codes[0].size if codes else min(math.prod(map(len, formula.domains)), BATCH)
        for batch in _batches(len(examples), _room(formula) // size):
            chosen = examples[batch]
            same = np.isclose(
                _probe(formula, use.tables[chosen], codes), _probe(other, chosen, codes), 1e-12, 1e-12, True
            )
            if not same.all():
                name = tables.names[use.tables[chosen[np.argwhere(~same)[0][0]]]]
                hint = f"give each its own table, with a subscript in the name: [{', '.join(other.varying)}]"
                message = f"the table {name} is shared, but this comes out differently for its uses"
                raise formula.scope.source.error(formula.node, message, hint)


def _probe(formula: CellFormula, tables: Ints, codes: list[Ints]) -> Floats:
    """Numbers [table, ...] that differ where the values do. Params take values with no relation among them."""
    if not codes:
        value = without_cells(formula, tables)
        cells = value.values.reshape(-1, math.prod(value.shape)) if isinstance(value, Block) else value
        return np.atleast_2d(cells)
    if formula.free:
        return np.atleast_2d(formula.factored(tables, codes)[0])
    linear = formula(tables, codes)
    return sum((weight * np.sin(number + 1.0) for weight, number in linear.terms), linear.base)


def _sample(formula: CellFormula, count: int) -> list[Ints]:
    """Codes [1, cell] of whole rows: all, or where there are too many, the first, the last and random ones."""
    shape = [len(domain) for domain in formula.domains]
    split = len(shape) - formula.part.children
    length = math.prod(shape[split:])
    wanted = max(min(_CHECKED_CELLS // count, _room(formula), BATCH // len(shape)) // length, 2)
    if math.prod(shape[:split]) <= max(wanted, 16):
        return [axis[None, :] for axis in unravel(np.arange(math.prod(shape)), shape)]
    sizes = np.array(shape[:split])[:, None]
    parents = np.random.default_rng(0).integers(sizes, size=(split, wanted))
    parents[:, :2] = (sizes - 1) * [0, 1]
    children = unravel(np.tile(np.arange(length), wanted), shape[split:])
    return [axis[None, :] for axis in (*np.repeat(parents, length, 1), *children)]


def _room(formula: CellFormula) -> int:
    """The cells to evaluate at a time."""
    return max(BATCH // max(min(loop_width(formula.scope, formula.node), 4 * len(formula.domains)), 4), 1)


def _batches(count: int, size: int) -> Iterator[Ints]:
    size = max(min(size, 2**14), 1)
    return (np.arange(first, min(first + size, count)) for first in range(0, count, size))

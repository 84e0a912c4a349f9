"""Checks the numbers of a dense table, and makes conditional rows sum to 1. Arrays are [table or 1, *shape]."""

import math

import numpy as np

from fgdsl.arrays import Bools, Floats
from fgdsl.compiler.cells import empty_row
from fgdsl.compiler.faults import listing
from fgdsl.compiler.formula import CellFormula
from fgdsl.compiler.lists import row_node
from fgdsl.errors import Error
from fgdsl.model.archive import ROW_TOLERANCE


def check_numbers(values: Floats, formula: CellFormula) -> None:
    if (bad := (values < 0) | (values == np.inf)).any():
        table, *cell = np.argwhere(bad)[0].tolist()
        message = (
            f"this is {values[bad][0]:g} where {formula.cell_text(cell, table)}, but a cell is a finite number from 0"
        )
        raise _error(formula, cell, message)


def normalised(values: Floats, formula: CellFormula, name: str, written: bool) -> Floats:
    """Rows that are `written` out must sum to 1 already. Rows with a free cell stay, if there is room for it."""
    rows = _rows(values, formula)
    sums = rows.sum(1)
    if not written or not (np.abs(sums - 1) <= ROW_TOLERANCE).all():
        partly = np.isnan(sums)
        if not written and np.isinf(sums).any():
            rows = rows / np.where(np.isinf(sums), rows.max(1), 1)[:, None]
        sums = np.nansum(rows, 1)
        wrong = np.where(partly, sums > 1 + ROW_TOLERANCE, np.abs(sums - 1) > ROW_TOLERANCE if written else sums == 0)
        if wrong.any():
            raise _wrong_row(values, wrong, formula, name, written)
        sums[partly & (sums < 1)] = 1
    sums[np.abs(sums - 1) < 1e-14] = 1  # rounding in the sum is no reason to change a saved number
    return (rows / sums[:, None]).reshape(values.shape)


def completed_start(start: Floats, values: Floats | None, formula: CellFormula) -> Floats:
    """`init` on the free cells, scaled to what the fixed cells of a conditional row leave."""
    fixed = np.full((1,) * start.ndim, np.nan) if values is None else values
    start, fixed = np.broadcast_arrays(start, fixed)
    if not formula.part.children:
        return np.where(np.isnan(fixed), start, fixed)
    rows = _rows(start, formula)
    if values is None and (sums := rows.sum(1, keepdims=True)).min() > 1e-300:
        return (rows * (1 / sums)).reshape(start.shape)
    free, fixed_rows = _rows(np.isnan(fixed), formula), np.nan_to_num(_rows(fixed, formula))
    rows = np.where(free, rows, 0)
    left, sums = np.maximum(1 - fixed_rows.sum(1), 0) * free.any(1), rows.sum(1)
    if (empty := (sums == 0) & (left > ROW_TOLERANCE)).any():
        table, codes = _first_row(start, empty, formula)
        where = f" where {formula.cell_text(codes, table)}" if codes else ""
        raise _error(formula, codes, f"init has nothing above 0 for the cells to learn{where}")
    rows = np.where(sums[:, None] > 0, rows, free)
    scale = left / np.maximum(rows.sum(1), np.finfo(np.float64).tiny)
    return (fixed_rows + rows * scale[:, None]).reshape(start.shape)


def _rows(values: np.ndarray, formula: CellFormula) -> np.ndarray:
    return values.reshape(-1, math.prod(values.shape[values.ndim - formula.part.children :]))


def _first_row(values: Floats, chosen: Bools, formula: CellFormula) -> tuple[int, list[int]]:
    table, *codes = np.argwhere(chosen.reshape(values.shape[: values.ndim - formula.part.children]))[0].tolist()
    return table, codes


def _wrong_row(values: Floats, wrong: Bools, formula: CellFormula, name: str, written: bool) -> Error:
    table, codes = _first_row(values, wrong, formula)
    row = values[(table, *codes)].ravel()
    total, partly = np.nansum(row), np.isnan(row).any()
    if not written and not partly:
        return empty_row(formula, codes, table)
    shown = listing(("?" if math.isnan(cell) else f"{cell:.6g}" for cell in row), len(row))
    where = f" for {formula.cell_text(codes, table)}" if codes else f" of {name}"
    if partly:
        return _error(formula, codes, f"the fixed cells of the row [{shown}]{where} sum to {total:.6g}, more than 1")
    transposed = values.ndim == 3 and np.allclose(values[table].sum(0), 1, 0, ROW_TOLERANCE)
    hint = "the columns sum to 1: the axes are the parents as written, then the children" if transposed else None
    return _error(formula, codes, f"the row [{shown}]{where} sums to {total:.6g}, not 1", hint)


def _error(formula: CellFormula, codes: list[int], message: str, hint: str | None = None) -> Error:
    labels = [domain.labels[code] for domain, code in zip(formula.domains, codes, strict=False)]
    return formula.scope.source.error(row_node(formula.node, labels, codes), message, hint)

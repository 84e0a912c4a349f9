"""Reads the cells of fixed tables, whatever their family."""

import math
from collections.abc import Sequence

import numpy as np

from fgdsl.arrays import Floats, Ints, log, log_sum_exp, number_rows, runs
from fgdsl.model.families import Formula, Linear, NoisyOr, Plain, Sparse
from fgdsl.model.graph import Graph, TableSet
from fgdsl.model.limits import check_dense
from fgdsl.model.variables import Label


def grid(shape: Sequence[int], chosen: Sequence[Ints | None]) -> list[Ints]:
    """Codes for M × C cells: the chosen ones [M] of some axes, against every combination of the other axes."""
    spread = [size for size, codes in zip(shape, chosen, strict=True) if codes is None]
    combinations = iter(np.unravel_index(np.arange(math.prod(spread)), spread) if spread else ())
    return [next(combinations)[None, :] if codes is None else codes[:, None] for codes in chosen]


def cell_values(graph: Graph, table_set: TableSet, tables: Ints, chosen: Sequence[Ints | None]) -> Floats:
    """[M, C] cells, laid out as by `grid`. A formula's children must not be chosen."""
    match table_set.family:
        case Plain(values=values):
            assert values is not None
            if all(codes is None for codes in chosen):
                return values.reshape(len(values), -1)[tables % len(values)]
            return values[(tables[:, None] % len(values), *grid(table_set.shape, chosen))]
        case Sparse() as sparse:
            return _sparse_values(sparse, table_set, tables, chosen)
    with np.errstate(over="ignore"):
        return np.exp(cell_logs(graph, table_set, tables, chosen))


def cell_logs(graph: Graph, table_set: TableSet, tables: Ints, chosen: Sequence[Ints | None]) -> Floats:
    """The logs of `cell_values`, which stay finite where a formula's values would overflow."""
    family = table_set.family
    if isinstance(family, Plain | Sparse):
        return log(cell_values(graph, table_set, tables, chosen))
    codes = grid(table_set.shape, chosen)
    shape = np.broadcast_shapes((len(tables), 1), *{axis.shape for axis in codes})
    if isinstance(family, NoisyOr):
        log_quiet = log_one_minus(family.strengths)[tables]
        log_off = np.broadcast_to(log_quiet[:, -1:], shape).copy()
        for parent, on in enumerate(codes[:-1]):
            log_off += np.where(on, log_quiet[:, parent, None], 0)
        return np.where(codes[-1], log(-np.expm1(log_off) + 0.0), log_off)
    assert isinstance(family, Formula)
    logs = np.broadcast_to(_evaluated(family.evaluate(tables, codes), graph.theta), shape)
    if not table_set.children:
        return logs
    rows = logs.reshape(-1, table_set.row_length)
    return (rows - np.nan_to_num(log_sum_exp(rows, 1), neginf=0)).reshape(shape)


def table_values(graph: Graph, table_set: TableSet, table: int, leading: Sequence[int] = ()) -> Floats:
    """One table as an array, or the part of it whose first axes have these codes."""
    parents = leading[: table_set.parents]
    shape = table_set.shape[len(parents) :]
    check_dense(table_set.names[table], math.prod(shape), table_set.span)
    chosen = [*(np.array([code]) for code in parents), *[None] * len(shape)]
    values = cell_values(graph, table_set, np.array([table]), chosen).reshape(shape)
    return np.asarray(values[tuple(leading[len(parents) :])])


def table_axes(graph: Graph, table_set: int, table: int) -> tuple[tuple[str, ...], tuple[Sequence[Label], ...]]:
    """The names and labels of a table's axes, from its first use."""
    schema = graph.schema
    group = next(group for group in graph.uses[table_set] if group.first_use(table) is not None)
    scope = group.scopes[group.first_use(table)].tolist()
    names = tuple(
        schema.variable_of(instance).instance_name(instance, time.text(schema.sequence or "") if time else None)
        for instance, time in zip(scope, group.times, strict=True)
    )
    return names, tuple(schema.alphabet_of(instance).labels for instance in scope)


def log_one_minus(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log1p(-probabilities)


def _evaluated(linear: Linear, theta: Floats) -> Floats:
    return sum((coefficient * theta[number] for coefficient, number in linear.terms), linear.base)


def _sparse_values(sparse: Sparse, table_set: TableSet, tables: Ints, chosen: Sequence[Ints | None]) -> Floats:
    parents, length = table_set.parents, table_set.row_length
    rests = np.append(sparse.rest, 1 / length)
    if all(codes is None for codes in chosen[parents:]):
        rows = _listed_rows(sparse, tables, grid(table_set.shape[:parents], chosen[:parents])).ravel()
        firsts, lasts = np.searchsorted(sparse.cells[0], [rows, rows + 1])
        values, cells = np.repeat(rests[rows, None], length, 1), runs(firsts, lasts - firsts)
        values[np.repeat(np.arange(len(rows)), lasts - firsts), sparse.cells[1, cells]] = sparse.values[cells]
        return values.reshape(len(tables), -1)
    codes = grid(table_set.shape, chosen)
    rows = _listed_rows(sparse, tables, codes[:parents])
    keys = rows * length + np.ravel_multi_index(codes[parents:], table_set.shape[parents:])
    known = np.append(sparse.cells[0].astype(np.int64) * length + sparse.cells[1], np.iinfo(np.int64).max)
    found = np.searchsorted(known, keys)
    return np.where(known[found] == keys, np.append(sparse.values, 0)[found], rests[rows])


def _listed_rows(sparse: Sparse, tables: Ints, parents: list[Ints]) -> Ints:
    """Each row's place among the listed ones, or -1."""
    wanted = np.broadcast_arrays(tables[:, None], *parents)
    near = np.flatnonzero(np.isin(sparse.rows[-1], wanted[-1]))
    both = [np.concatenate([known[near], asked.ravel()]) for known, asked in zip(sparse.rows, wanted, strict=True)]
    examples, places = number_rows(both, len(both[0]))
    row_at = np.full(len(examples), -1)
    row_at[places[: len(near)]] = near
    return row_at[places[len(near) :]].reshape(wanted[0].shape)

"""Gives a table set its family, from its statement's value and options."""

import math
from collections.abc import Mapping

import numpy as np

from fgdsl.arrays import Floats, log, log_sum_exp
from fgdsl.compiler.cells import check_cells, check_shared, distinct_tables, expanded, fitted_to, without_cells
from fgdsl.compiler.evaluate import unknown_function
from fgdsl.compiler.faults import NeedsLabels
from fgdsl.compiler.formula import CellFormula
from fgdsl.compiler.lists import MOST_AXES
from fgdsl.compiler.noisy_or import noisy_or
from fgdsl.compiler.options import amount_option, options_of
from fgdsl.compiler.rows import check_numbers, completed_start, normalised
from fgdsl.compiler.scope import Context, Scope, is_bare, names_in
from fgdsl.compiler.sharing import Tables
from fgdsl.compiler.stored import archive_of, reading
from fgdsl.compiler.values import Block
from fgdsl.errors import check_limit
from fgdsl.model.archive import read_tables
from fgdsl.model.families import Family, Formula, Plain, Sparse
from fgdsl.model.graph import TableSet
from fgdsl.model.limits import check_dense
from fgdsl.syntax.spelling import FUNCTIONS
from fgdsl.syntax.tree import Call, Name, Node, Operation, Statement, is_call, is_mark, walk

FACTOR_KEYS = ("init", "prior", "l2")

_EXPANDED = 2**22  # cells of a fixed formula that is expanded though its rows could be computed from the data
_EXPANDED_FOR_HIDDEN = 2**25  # with a hidden parent, every row will be needed anyway
_SAFE_LOG = 300  # a product of two such cells is still a float


def table_set(tables: Tables, scope: Scope) -> TableSet:
    """Raises NeedsLabels if an alphabet that it needs is still open."""
    return _Definition(tables, scope).table_set()


def check_without_labels(statement: Statement, scope: Scope) -> None:
    """The faults of a value that show before its alphabets are known."""
    nodes = list(walk(statement.value, *statement.options))
    maybe_labels = {part for node in nodes if isinstance(node, Name) for part in node.subscripts if is_bare(part)}
    for node in nodes:
        if isinstance(node, Call) and node.function.name not in FUNCTIONS:
            raise unknown_function(node, Context(scope))
        if isinstance(node, Name) and not scope.kind(node.name) and node not in maybe_labels:
            raise scope.unknown(node)


class _Definition:
    def __init__(self, tables: Tables, scope: Scope) -> None:
        self.tables, self.scope, self.part, self.statement = tables, scope, tables.owner, tables.owner.statement
        self.span = scope.source.span(self.statement)
        self.options = self._checked(options_of(self.statement, FACTOR_KEYS, scope))
        self.shape = tuple(len(scope.alphabets[variable.alphabet]) for variable in self.part.variables)
        self.cells = math.prod(self.shape)

    def table_set(self) -> TableSet:
        return TableSet(self.tables.names, self.shape, self.part.children, self._family(), self.span)

    def _checked(self, options: Mapping[str, Node]) -> Mapping[str, Node]:
        if "l2" in options and self.part.children:
            hint = "use prior for a conditional table's cells, or give l2 to a param: param w with l2 = 1"
            raise self.scope.source.error(options["l2"], "l2 is for potentials and params", hint)
        if "prior" in options and not self.part.children:
            raise self.scope.source.error(options["prior"], "prior is for conditional tables", "a potential takes l2")
        return options

    def _family(self) -> Family:
        node, scope = self.statement.value, self.scope
        names = names_in(node, *self.statement.options) if scope.params else ()
        if any(scope.params.get(name.name, True) is None for name, _ in names):
            raise NeedsLabels("the params of this formula wait for the labels of the data", self.span)
        if isinstance(node, Call) and is_call(node, "noisy_or"):
            return noisy_or(node, self.options, self.tables, scope)
        l2 = amount_option(self.options["l2"], "l2", scope) if "l2" in self.options else None
        for variable in self.part.variables:
            scope.closed(variable.alphabet, self.statement)
        values = None if node is None or is_mark(node, "?") else self._value(self._formula(node, True))
        if isinstance(values, Formula | Sparse):
            return values
        if values is not None and not (free := np.isnan(values)).any():
            return Plain(values)
        if values is not None and free.all():
            values = None
        if not self.part.children or values is not None:
            self._check_dense(len(self.tables.rows))
        return Plain(values, self._init(values), self._prior(), l2)

    def _formula(self, node: Node, is_value: bool) -> CellFormula:
        return CellFormula(node, self.scope, self.part, self.tables.rows, is_value)

    def _value(self, formula: CellFormula) -> Floats | Formula | Sparse:
        stored = self._stored(formula.node)
        if isinstance(stored, Sparse):
            return stored
        if stored is not None:
            return self._checked_values(stored, formula, True)
        if params := formula.learned:
            if self.options:
                hint = f"give it to the params instead, as in `param {min(params)} with l2 = 1, init = 0`"
                raise self.scope.source.error(self.statement.options[0], "a formula with params takes no options", hint)
            return self._lazy(formula, params)
        if (array := self._array(formula, False)) is not None:
            computed = isinstance(formula.node, Operation | Call) and not is_call(formula.node, "file")
            return self._checked_values(array, formula, not computed)
        if self._is_wide(formula):
            return self._lazy(formula, params)
        self._check_dense(distinct_tables(formula))
        scale, exponent = expanded(formula)
        values = scale if exponent is None else self._exponentiated(scale, exponent)
        if values is None:
            return self._lazy(formula, params)
        check_shared(formula, self.tables)
        return self._checked_values(values, formula, False)

    def _stored(self, node: Node) -> Floats | Sparse | None:
        if (path := archive_of(node, self.scope)) is None:
            return None
        with reading(path, node, self.scope):
            found = read_tables(path, self.tables.names, self.shape, self.part.children)
        if not isinstance(found, Sparse) and np.isnan(found).any():
            raise self.scope.source.error(node, f"{path} holds a NaN in {self.tables.names[0]}")
        return found

    def _array(self, formula: CellFormula, broadcast: bool) -> Floats | None:
        """None for a formula that gives one cell at a time."""
        if formula.is_cellwise:
            return None
        value = without_cells(formula)
        if not isinstance(value, Block):
            return None
        self._check_dense(distinct_tables(formula))
        check_shared(formula, self.tables)
        return fitted_to(value, formula, broadcast)

    def _checked_values(self, values: Floats, formula: CellFormula, written: bool) -> Floats:
        check_numbers(values, formula)
        return normalised(values, formula, self.tables.names[0], written) if self.part.children else values

    def _is_wide(self, formula: CellFormula) -> bool:
        parents = self.part.variables[: len(self.shape) - self.part.children]
        if formula.free or not (self.part.children or any(variable.role == "given" for variable in parents)):
            return False
        most = _EXPANDED_FOR_HIDDEN if any(variable.role == "hidden" for variable in parents) else _EXPANDED
        return distinct_tables(formula) * self.cells > most or len(self.shape) > MOST_AXES

    def _exponentiated(self, scale: Floats, exponent: Floats) -> Floats | None:
        """None if the cells are safe only as logs."""
        logs = np.where(scale == 0, -np.inf, log(scale) + exponent)
        if self.part.children:
            rows = logs.reshape(-1, math.prod(self.shape[-self.part.children :]))
            logs = (rows - np.nan_to_num(log_sum_exp(rows, 1), neginf=0)).reshape(logs.shape)
        return None if (np.isfinite(logs) & (np.abs(logs) > _SAFE_LOG)).any() else np.exp(logs)

    def _lazy(self, formula: CellFormula, params: frozenset[str]) -> Formula:
        if formula.free:
            raise self.scope.source.error(formula.node, "a value cannot have both ? and params to learn")
        children = self.part.children
        summed = self.part.variables[-children:] if children else [v for v in self.part.variables if v.role != "given"]
        cells = math.prod(len(self.scope.alphabets[variable.alphabet]) for variable in summed)
        check_dense(self.tables.names[0], cells, self.span)
        check_cells(formula)
        check_shared(formula, self.tables)
        return Formula(formula, params)

    def _option(self, key: str) -> tuple[Floats, CellFormula]:
        formula = self._formula(self.options[key], False)
        if formula.learned:
            raise self.scope.source.error(formula.node, f"{key} cannot use a param that is still to be learned")
        stored = self._stored(formula.node)
        if isinstance(stored, Sparse):
            raise self.scope.source.error(formula.node, f"{key} needs a dense table, and this one is stored sparsely")
        values = self._array(formula, True) if stored is None else stored
        if values is None:
            self._check_dense(distinct_tables(formula))
            scale, exponent = expanded(formula)
            check_shared(formula, self.tables)
            values = scale if exponent is None else np.where(scale == 0, 0, scale * np.exp(exponent))
        check_numbers(values, formula)
        return np.ascontiguousarray(values), formula

    def _init(self, values: Floats | None) -> Floats | None:
        if "init" not in self.options:
            return None
        self._check_dense(len(self.tables.rows))
        start, formula = self._option("init")
        return completed_start(start, values, formula)

    def _prior(self) -> Floats | float | None:
        if "prior" not in self.options:
            return None
        formula = self._formula(self.options["prior"], False)
        is_stored = archive_of(formula.node, self.scope)
        by_cell = is_stored or formula.has_variables or formula.varying or formula.learned
        if not by_cell and not isinstance(without_cells(formula), Block):
            return amount_option(formula.node, "prior", self.scope)
        return self._option("prior")[0]

    def _check_dense(self, count: int) -> None:
        if count * self.cells > _EXPANDED or len(self.shape) > MOST_AXES:
            name = self.tables.names[0] + f" and the {count - 1:,} tables like it" * (count > 1)
            check_dense(name, count * self.cells, self.span)
            check_limit(f"variables of {self.tables.names[0]}", len(self.shape), MOST_AXES, self.span)

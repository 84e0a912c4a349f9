"""A factor's formula, evaluated at any cells of its tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.compiler.evaluate import evaluate
from fgdsl.compiler.faults import listing
from fgdsl.compiler.instances import Part, terms_of
from fgdsl.compiler.loops import has_star
from fgdsl.compiler.operators import combine, number, numeric
from fgdsl.compiler.scope import Context, Scope, names_in
from fgdsl.compiler.sites import sites_of
from fgdsl.compiler.values import Affine, Batch, Block, Domain, Value
from fgdsl.errors import Error
from fgdsl.model.families import Linear
from fgdsl.syntax.tree import Braces, Call, Items, Name, Node, Numbers, Operation, is_call, is_mark, walk


@dataclass(frozen=True, eq=False)
class CellFormula:
    """The `Evaluator` of a `Formula`, and the way to expand any other value."""

    node: Node
    scope: Scope
    part: Part
    rows: Ints  # [table] -> instance of the part
    is_value: bool = True  # not `init` or `prior`, which have no `?` and may leave rows out

    def __call__(self, tables: Ints, codes: Sequence[Ints]) -> Linear:
        with np.errstate(all="ignore"):
            scale, exponent = self.factored(tables, codes)
            exponent = exponent or Affine(np.float64(0))
            base = np.atleast_2d(np.where(scale == 0, -np.inf, np.log(scale) + exponent.base))
            return Linear(base, [(self._weight(weight, base), np.atleast_2d(n)) for weight, n in exponent.terms])

    def factored(self, tables: Ints, codes: Sequence[Ints]) -> tuple[Batch, Affine | None]:
        """The cells as scale · exp(exponent)."""
        context = self.context(tables, codes)
        scale, exponent = (evaluate(self.node, context), None) if context.free else _factored(self.node, context)
        if isinstance(scale, Block):
            hint = "write either the whole table as a list, or a formula for one cell"
            raise context.error(self.node, "a formula in variables or params cannot also be a list", hint)
        scale = numeric(scale, self.node, context)
        if (bad := (scale < 0) | np.isinf(scale)).any():
            raise self._bad_cell(scale, bad, codes)
        if exponent and (bad := (exponent.base == np.inf) & (scale != 0)).any():
            raise self._bad_cell(exponent.base, bad, codes)
        return scale, exponent

    def context(self, tables: Ints, codes: Sequence[Ints] = ()) -> Context:
        rows = self.rows[tables if self.varying and len(self.rows) > 1 else [0], None]
        bound = {index: self.scope.indices[index].value(places[rows]) for index, places in self.part.codes.items()}
        optional = max(self.part.children, 1) if self.is_value else len(self.domains)
        read = partial(self._read, rows, codes)
        return Context(
            self.scope, bound, 2, len(rows), read=read, axes=self.domains, optional_axes=optional, free=self.free
        )

    @cached_property
    def domains(self) -> tuple[Domain, ...]:
        return tuple(self.scope.closed(variable.alphabet, self.node) for variable in self.part.variables)

    @cached_property
    def names(self) -> set[str]:
        return {name.name for name, _ in names_in(self.node)}

    @cached_property
    def learned(self) -> frozenset[str]:
        """The params in it that are still to be learned."""
        return frozenset(name for name in self.names if (param := self.scope.params.get(name)) and param.is_free)

    @cached_property
    def has_variables(self) -> bool:
        return any(name in self.scope.variables for name in self.names)

    @cached_property
    def is_cellwise(self) -> bool:
        """False if it may come to a whole table at once."""
        return self.has_variables or bool(self.learned) or not any(map(self._is_array, walk(self.node)))

    @cached_property
    def free(self) -> bool:
        return self.is_value and any(is_mark(node, "?") for node in walk(self.node))

    @cached_property
    def varying(self) -> list[str]:
        """The indices that the formula may depend on. `X[i] * X[i+1]` depends on none: it names the head's axes."""
        if not self.part.codes:
            return []
        names = list(names_in(self.node, skip=lambda name, bound: self._axis_in_head(name, bound) is not None))
        if any(name.name in self.scope.variables for name, _ in names):
            return list(self.part.codes)
        unbound = {name.name for name, bound in names if name.name not in bound}
        return [index for index in self.part.codes if index in unbound]

    def cell_text(self, codes: Sequence[int], table: int = 0) -> str:
        """`A = no, B = 2`, for the first axes."""
        names = (self.part.axis_name(self.rows[table], axis, self.scope) for axis in range(len(codes)))
        cell = zip(names, self.domains, codes, strict=False)
        return listing((f"{name} = {domain.labels[code]}" for name, domain, code in cell), len(codes), 8)

    @cached_property
    def _head(self) -> dict[Name, tuple[int, list[str]]]:
        """For each single variable of the head as written: its axis, and the indices in it."""
        found, axis = {}, 0
        for term, width in zip(terms_of(self.part.statement), self.part.widths, strict=True):
            if isinstance(term.variable, Name) and not has_star(term.variable):
                found[term.variable] = axis, self.scope.mentioned(term.variable)
            axis += width
        return found

    def _is_array(self, node: Node) -> bool:
        if isinstance(node, Name) and isinstance(constant := self.scope.constants.get(node.name), Block):
            return len(node.subscripts) < constant.depth
        return isinstance(node, Numbers | Items | Braces) or is_call(node, "file")

    def _axis_in_head(self, name: Name, rebound: frozenset[str]) -> int | None:
        axis, indices = self._head.get(name, (None, ()))
        return axis if rebound.isdisjoint(indices) else None

    def _read(self, rows: Ints, codes: Sequence[Ints], name: Name, context: Context) -> Value:
        if not codes:
            raise context.error(name, f"{name.name} is a variable, which cannot be used here")
        if (axis := self._axis_in_head(name, context.rebound)) is not None:
            return self.domains[axis].value(codes[axis])
        axes = self._find_axes(rows, name, context)
        used, places = np.unique(axes, return_inverse=True)
        domain = self.scope.closed(self.scope.variables[name.name].alphabet, name)
        if len(used) <= 1:
            return domain.value(codes[used[0]] if len(used) else np.int64(0))
        stacked = np.stack(np.broadcast_arrays(*(codes[axis] for axis in used)))
        if places.shape[-2:] == (1, 1):
            return domain.value(stacked[places[..., 0, 0]])
        return domain.value(stacked[places, np.arange(stacked.shape[1])[:, None], np.arange(stacked.shape[2])])

    def _find_axes(self, rows: Ints, name: Name, context: Context) -> Ints:
        """Which axis holds a variable that is not written as in the head."""
        sites = sites_of(name, context)
        own = [axis for axis, variable in enumerate(self.part.variables) if variable is sites.variable]
        times = [(time.offset, not time.absolute) if time else (0, False) for time in self.part.times]
        axes: Batch = np.int64(-1)
        for step, relative in dict.fromkeys(times[axis] for axis in own):
            if relative == sites.relative:
                columns = np.array([axis for axis in own if times[axis] == (step, relative)])
                found = _column_of(self.part.scopes, rows, columns, sites.instances)
                axes = np.where((found >= 0) & (sites.steps == step) & sites.inside, found, axes)
        if not own or context.any(axes < 0):
            hint = "a formula can use only the variables between the factor's parentheses"
            raise context.error(name, f"{context.quote(name)} is not a variable of this factor", hint)
        return np.where(axes < 0, own[0], axes)

    def _weight(self, weight: Batch, base: Batch) -> Batch:
        if not (finite := np.isfinite(weight)).all():
            if (~finite & (base > -np.inf)).any():
                raise self.scope.source.error(self.node, "a param is multiplied by an infinite number here")
            weight = np.where(finite, weight, 0)
        return np.atleast_2d(weight)

    def _bad_cell(self, values: Batch, bad: Batch, codes: Sequence[Ints]) -> Error:
        bad = np.broadcast_to(bad, np.broadcast_shapes(np.shape(bad), *{axis.shape for axis in codes}))
        first = tuple(np.argwhere(bad)[0])
        value, *cell = (np.broadcast_to(array, bad.shape)[first] for array in (values, *codes))
        message = f"this comes to {value:g} where {self.cell_text(cell)}, but a cell is a finite number from 0"
        return self.scope.source.error(self.node, message, "exp(...) makes any number positive" if value < 0 else None)


def _column_of(scopes: Ints, rows: Ints, columns: Ints, instances: Batch) -> Batch:
    """For each instance, which of these columns holds it in its row of `scopes`, or -1."""
    distinct, places = np.unique(rows, return_inverse=True)
    held = scopes[np.ix_(distinct, columns)]
    if (held == held[0]).all():
        held, places = held[:1], np.zeros((1, 1), np.int64)
    stride = int(max(held.max(), np.max(instances, initial=0))) + 1
    keys, wanted = (held + stride * np.arange(len(held))[:, None]).ravel(), instances + stride * places
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
    return np.where(keys[found] == wanted, columns[found % len(columns)], -1)


def _factored(node: Node, context: Context) -> tuple[Value, Affine | None]:
    """Keeps each outermost exp(...) of a product in logs."""
    if isinstance(node, Call) and is_call(node, "exp") and len(node.arguments) == 1:
        power = evaluate(node.arguments[0], context)
        return np.float64(1), power if isinstance(power, Affine) else Affine(number(power, node.arguments[0], context))
    if not isinstance(node, Operation) or not set(node.operators) <= {"*", "/"}:
        return numeric(evaluate(node, context), node, context), None
    scale, exponent = _factored(node.operands[0], context)
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        # What a mask has already made 0 may be undefined further right, as in (A > 0) * exp(w * log(A)).
        masked = isinstance(scale, np.ndarray) and is_call(operand, "exp")
        other, power = _factored(operand, context.only(scale != 0) if masked else context)
        nodes = (node.operands[0], operand)
        scale = combine(operator, scale, other, nodes, context)
        if power:
            added = combine("+" if operator == "*" else "-", exponent or Affine(np.float64(0)), power, nodes, context)
            assert isinstance(added, Affine)
            exponent = added
    return scale, exponent

"""From a variable as written, such as `G[i, j+1]` or `S[t-1]`, to the instances and steps that it means."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fgdsl.arrays import Ints
from fgdsl.compiler.evaluate import check_subscripts, evaluate_number, loop_over, subscript
from fgdsl.compiler.loops import axis_names, unravel
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.values import Batch
from fgdsl.errors import check_limit
from fgdsl.model import limits
from fgdsl.model.variables import Variable
from fgdsl.syntax.tree import Name, Node, Operation

BATCH = 2**20  # members evaluated at a time

Codes = Mapping[str, Ints]  # for each index, the places of its values in a batch of instances


class Sites(NamedTuple):
    variable: Variable
    instances: Batch
    steps: Batch  # a position, or if `relative` an offset from t; 0 for a variable without the sequence
    relative: bool
    inside: Batch  # every subscript is in its range


class Spread(NamedTuple):
    """The sites of one term of a head. Its arrays are [site, instance of the statement], or broadcast to that."""

    sites: Sites
    present: Batch
    context: Context

    @property
    def inside(self) -> Batch:
        return (self.sites.inside | ~self.present).all(0)


def sites_of(node: Name, context: Context) -> Sites:
    scope = context.scope
    variable = scope.variable(node)
    if not node.subscripts and not variable.indices and not variable.is_temporal:
        return Sites(variable, np.int64(variable.first), np.int64(0), False, np.True_)
    axes = axis_names(scope, node.name)
    check_subscripts(node, len(axes), context, f"it is declared as {node.name}[{', '.join(axes)}]" if axes else None)
    instances: Batch = np.int64(0)
    steps: Batch = np.int64(0)
    inside: Batch = np.True_
    relative = False
    for at, (part, axis) in enumerate(zip(node.subscripts, axes, strict=True)):
        if at == variable.time_axis:
            steps, relative, valid = _steps(part, context)
        else:
            domain = scope.indices[axis]
            places = domain.places(subscript(part, context, domain))
            instances, valid = instances * len(domain) + np.maximum(places, 0), places >= 0
        inside = inside & valid
    return Sites(variable, instances + variable.first, steps, relative, inside)


def spread(node: Node, context: Context) -> Spread:
    """A term in a batch of rank 1."""
    loop = loop_over(node, context)
    body, inner, present = loop or (node, context, np.ones((1, 1), np.bool_))
    assert isinstance(body, Name)
    return Spread(sites_of(body, inner), present, inner)


def candidates(indices: Sequence[str], scope: Scope, width: int, node: Node) -> Iterator[tuple[Codes, int]]:
    """Every combination of the indices' values, in batches, each with its size."""
    shape = [len(scope.indices[index]) for index in indices]
    total, span = math.prod(shape), scope.source.span(node)
    check_limit("instances of this statement", total, limits.INSTANCES, span)
    check_limit("instances of this statement times the values of its loop", total * width, limits.DENSE_CELLS, span)
    step = max(BATCH // width, 1)
    for first in range(0, total, step):
        places = np.arange(first, min(first + step, total))
        yield dict(zip(indices, unravel(places, shape), strict=True)), len(places)


def batch_context(scope: Scope, codes: Codes, size: int) -> Context:
    return Context(scope, {index: scope.indices[index].value(places) for index, places in codes.items()}, 1, size)


def kept(codes: Codes, size: int, keep: Batch) -> tuple[Codes, int]:
    if keep.all():
        return codes, size
    rows = np.flatnonzero(np.broadcast_to(keep, size))
    return {index: places[rows] for index, places in codes.items()}, len(rows)


def _steps(node: Node, context: Context) -> tuple[Batch, bool, Batch]:
    scope = context.scope
    sequence = str(scope.sequence)
    relative = sequence not in scope.indices and sequence in scope.mentioned(node)
    if relative:
        if not _is_shift(node, sequence, scope):
            hint = f"write {sequence}, {sequence}-1 or {sequence}+2; choose steps with `where`"
            raise context.error(node, f"a step must be {sequence} plus or minus a whole number, or a number", hint)
        context = replace(context, bound={**context.bound, sequence: np.float64(0)})
    steps = evaluate_number(node, context)
    last = len(scope.indices[sequence]) if sequence in scope.indices else np.inf
    valid = (steps == np.floor(steps)) & (relative | ((steps >= 1) & (steps <= last)))
    farthest = np.abs(np.where(valid & context.active, steps, 0)).max(initial=0)
    check_limit("steps along the sequence", min(farthest, 1e300), limits.INSTANCES, scope.source.span(node))
    return np.where(valid & context.active, steps, 0).astype(np.int64), relative, valid


def _is_shift(node: Node, sequence: str, scope: Scope) -> bool:
    if isinstance(node, Operation) and len(node.operands) > 1 and node.operators[0] in "+-":
        signed = zip(("+", *node.operators), node.operands, strict=True)
        moving = [(sign, operand) for sign, operand in signed if sequence in scope.mentioned(operand)]
        return len(moving) == 1 and moving[0][0] == "+" and _is_shift(moving[0][1], sequence, scope)
    return isinstance(node, Name) and node.name == sequence

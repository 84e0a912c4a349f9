"""`param` statements."""

import math
from collections.abc import Sequence

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.compiler.evaluate import evaluate
from fgdsl.compiler.faults import Faults, NeedsLabels, shape_text
from fgdsl.compiler.lists import MOST_AXES
from fgdsl.compiler.operators import numeric
from fgdsl.compiler.options import amount_option, options_of
from fgdsl.compiler.scope import Context, KnownParam, Scope
from fgdsl.compiler.stored import named_array
from fgdsl.compiler.values import Block, Domain
from fgdsl.errors import check_limit
from fgdsl.model.graph import Param
from fgdsl.model.limits import check_dense
from fgdsl.syntax.tree import Name, Node, Statement

PARAM_KEYS = ("init", "l2")


def declare_params(statements: Sequence[Statement], scope: Scope, faults: Faults, wait: bool) -> None:
    """Numbers them by name, whatever the order of the statements. If one may and must `wait` for labels, all do."""
    declared = [
        (name, statement) for statement in statements if statement.keyword == "param" for name in statement.names
    ]
    found: dict[str, KnownParam] = {}
    first, waiting = 0, False
    for name, statement in sorted(declared, key=lambda pair: pair[0].name):
        with faults:
            try:
                found[name.name] = _param(name, statement, first, scope)
                first += found[name.name].record.values.size
            except NeedsLabels:
                if not wait:
                    raise
                waiting = True
            continue
        del scope.params[name.name]
        scope.broken.add(name.name)
    if not waiting:
        scope.params = dict(found)


def _param(name: Name, statement: Statement, first: int, scope: Scope) -> KnownParam:
    options, span = options_of(statement, PARAM_KEYS, scope), scope.source.span(name)
    l2 = amount_option(options["l2"], "l2", scope) if "l2" in options else None
    axes = tuple(_axis(part, scope) for part in name.subscripts)
    shape = tuple(map(len, axes))
    check_dense(name.name, math.prod(shape), span)
    check_limit(f"subscripts of {name.name}", len(shape), MOST_AXES // 2, span)
    values = _numbers(statement.value, name, axes, scope, True) if statement.value else np.full(shape, np.nan)
    init = None
    if "init" in options:
        init = np.where(np.isnan(values), _numbers(options["init"], name, axes, scope, False), values)
    record = Param(name.name, first, tuple(axis.labels for axis in axes), values, init, l2, span)
    return KnownParam(record, axes, bool(np.isnan(values).any()))


def _axis(node: Node, scope: Scope) -> Domain:
    if not isinstance(node, Name) or (node.subscripts and node.name not in scope.variables):
        message = "a param's subscript is an index, an alphabet or a variable"
        raise scope.source.error(node, message, "for example: param h[i] = [0.1, ?, ?]")
    if node.name in scope.indices:
        return scope.indices[node.name]
    if node.name in scope.variables:
        return scope.closed(scope.variables[node.name].alphabet, node)
    if node.name in scope.alphabets:
        return scope.closed(node.name, node)
    raise scope.not_a("an index", node, {**scope.indices, **scope.alphabets, **scope.variables})


def _numbers(node: Node, name: Name, axes: tuple[Domain, ...], scope: Scope, free: bool) -> Floats:
    """A list, keyed or stored value, or a formula in the param's indices."""
    shape, bound = tuple(map(len, axes)), {}
    for at, (part, axis) in enumerate(zip(name.subscripts, axes, strict=True)):
        if isinstance(part, Name) and part.name in scope.mentioned(node):
            bound[part.name] = axis.value(np.arange(len(axis)).reshape(-1, *[1] * (len(axes) - at - 1)))
    context = Context(scope, bound, len(axes), math.prod(shape) if bound else 1, axes=axes, free=free)
    value = numeric(named_array(node, name.name, scope) or evaluate(node, context), node, context)
    if isinstance(value, Block) and (value.shape != shape or math.prod(value.batch) != 1):
        raise context.error(
            node, f"this value is {shape_text(value.values.shape)}, but {name.name} is {shape_text(shape)}"
        )
    numbers = np.array(value.values.reshape(shape) if isinstance(value, Block) else np.broadcast_to(value, shape))
    if np.isinf(numbers).any():
        raise context.error(node, f"the value of {name.name} is infinite")
    return numbers

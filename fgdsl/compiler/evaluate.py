"""Evaluates an expression for a whole batch at once. Callers silence NumPy's warnings, since results are checked."""

import math
from functools import reduce

import numpy as np

from fgdsl.compiler.faults import plural
from fgdsl.compiler.lists import keyed, listed
from fgdsl.compiler.loops import Loop, open_loop
from fgdsl.compiler.operators import combine, defined, number, numeric
from fgdsl.compiler.scope import Context, is_bare
from fgdsl.compiler.stored import stored_array
from fgdsl.compiler.values import Affine, Batch, Block, Domain, Labels, Value, label_at, label_value
from fgdsl.errors import Error, check_limit, did_you_mean
from fgdsl.syntax.spelling import FUNCTIONS, label_text
from fgdsl.syntax.tree import Atom, Braces, Call, Items, Name, Node, Numbers, Operation, Option, is_mark

_ELEMENTWISE = {"exp": np.exp, "log": np.log, "abs": np.abs}
_FOLDS = {"sum": (np.add, 0.0), "min": (np.minimum, np.inf), "max": (np.maximum, -np.inf)}
_MOST_TERMS = 10**6


def evaluate(node: Node, context: Context) -> Value:
    match node:
        case Atom():
            return label_value(node.value)
        case Name():
            return _name(node, context)
        case Operation():
            return _operation(node, context)
        case Numbers():
            return Block(np.array(node.values), 1)
        case Items():
            return listed(node, context, evaluate)
        case Braces():
            return keyed(node, context, evaluate)
        case Call():
            return _call(node, context)
    if is_mark(node, "?") and context.free:
        return np.float64(np.nan)
    if is_mark(node, "?"):
        raise context.error(node, "? marks a cell to learn, so it belongs only in the value of a factor or a param")
    raise context.error(
        node, f"{context.quote(node)} cannot stand here", "X[*] and `for` go in a head, sum, min or max"
    )


def evaluate_number(node: Node, context: Context) -> Batch:
    return number(evaluate(node, context), node, context)


def holds(node: Node, context: Context) -> Batch:
    return evaluate_number(node, context) != 0


def loop_over(node: Node, context: Context) -> Loop | None:
    return open_loop(node, context, holds)


def subscript(node: Node, context: Context, domain: Domain) -> Batch | Labels:
    """A bare name may be one of the domain's labels, unless it is an index or, in a formula, a variable."""
    scope = context.scope
    if isinstance(node, Name) and not node.subscripts and node.name not in context.bound:
        is_variable = context.read is not None and node.name in scope.variables
        if not is_variable and domain.place(node.name) >= 0:
            return Labels(np.int64(domain.place(node.name)), domain)
        if not domain.is_numeric and not scope.kind(node.name) and node.name not in scope.broken:
            raise context.error(node, f"{node.name} is not a label of {domain.title}", domain.hint(node.name))
    value = evaluate(node, context)
    return value if isinstance(value, Labels) else number(value, node, context)


def check_subscripts(node: Name, wanted: int, context: Context, hint: str | None = None) -> None:
    if len(node.subscripts) != wanted:
        raise context.error(node, f"{node.name} takes {plural(wanted, 'subscript')}, not {len(node.subscripts)}", hint)


def unknown_function(node: Call, context: Context) -> Error:
    name = node.function.name
    hint = "the natural logarithm is log" if name == "ln" else did_you_mean(name, FUNCTIONS)
    return context.error(node.function, f"unknown function {name}", hint or f"there are {', '.join(FUNCTIONS)}")


def _name(node: Name, context: Context) -> Value:
    scope, name = context.scope, node.name
    if name in context.bound:
        check_subscripts(node, 0, context)
        return context.bound[name]
    if name in scope.constants:
        return _element(node, scope.constants[name], context) if node.subscripts else scope.constants[name]
    if context.read and name in scope.variables:
        return context.read(node, context)
    if context.read and name in scope.params:
        return _param(node, context)
    if name == scope.sequence:
        hint = f"tables are shared along the sequence; to vary them, add statements with `as` and `where {name} ...`"
        raise context.error(node, f"{name} may stand only in a variable's subscript or in `where`", hint)
    if name in scope.indices:
        raise context.error(node, f"the index {name} has no value here", f"bind it, as in sum(... for {name})")
    if name in scope.variables or name in scope.params:
        raise context.error(node, f"{name} is {scope.kind(name)}, which can be used only in a factor's formula")
    raise scope.unknown(node)


def _element(node: Name, array: Value, context: Context) -> Value:
    depth = array.depth if isinstance(array, Block) else 0
    if len(node.subscripts) > depth:
        check_subscripts(node, depth, context)
    assert isinstance(array, Block)
    places = []
    for part, size in zip(node.subscripts, array.shape, strict=False):
        value = evaluate(part, context)
        if isinstance(value, Labels) and value.domain.name:
            value = value.codes + 1.0  # a text label stands for its place in its alphabet
        places.append(_places(node, part, number(value, part, context), Domain("", range(1, size + 1)), context))
    values = array.values[tuple(places)]
    if len(places) < depth:
        return Block(values, depth - len(places), array.domain)
    return Labels(values.astype(np.int64), array.domain) if array.domain else values


def _param(node: Name, context: Context) -> Value:
    param = context.scope.params[node.name]
    assert param
    check_subscripts(node, len(param.axes), context)
    flat: Batch = np.int64(0)
    for part, axis in zip(node.subscripts, param.axes, strict=True):
        flat = flat * len(axis) + _places(node, part, subscript(part, context, axis), axis, context)
    if not param.is_free:
        return param.record.values.ravel()[flat]
    return Affine(np.float64(0), ((np.float64(1), flat + param.record.first),))


def _places(node: Name, part: Node, value: Batch | Labels, domain: Domain, context: Context) -> Batch:
    places = domain.places(value)
    outside = places < 0
    if not len(domain) or context.any(outside):
        label = label_at(value, outside & context.active) if len(domain) else "anything"
        hint = "arrays count from 1" if label == 0 and not domain.name else None
        message = f"{node.name} has no entry at {label_text(label)}; this subscript runs over {domain.listed()}"
        raise context.error(part, message, hint)
    return np.maximum(places, 0)


def _operation(node: Operation, context: Context) -> Value:
    operator, first = node.operators[0], node.operands[0]
    if operator == "not":
        return (~holds(first, context)).astype(np.float64)
    if operator in ("and", "or"):
        undecided: Batch = np.True_
        for operand in node.operands:
            undecided = undecided & (holds(operand, context.only(undecided)) == (operator == "and"))
        return (undecided == (operator == "and")).astype(np.float64)
    value = evaluate(first, context)
    if len(node.operands) == 1:
        return combine(operator, np.float64(0), value, (node, first), context)
    end = first.end
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        value = combine(operator, value, evaluate(operand, context), (Node(first.start, end), operand), context)
        end = operand.end
    return value


def _call(node: Call, context: Context) -> Value:
    name = node.function.name
    if name not in FUNCTIONS:
        raise unknown_function(node, context)
    if name == "noisy_or":
        raise context.error(node, "noisy_or(...) must be the whole value of a conditional table")
    if any(isinstance(argument, Option) for argument in node.arguments):
        raise context.error(node, f"{name} takes no named arguments", "equality is ==")
    if name in _FOLDS:
        parts: list[Batch] = [_fold(name, argument, context) for argument in node.arguments]
        if name == "sum":
            return reduce(lambda a, b: combine("+", a, b, (node, node), context), parts)
        return reduce(_FOLDS[name][0], parts)
    if len(node.arguments) != 1:
        raise context.error(node, f"{name} takes one argument, not {len(node.arguments)}")
    if name == "file":
        return stored_array(node, context)
    if name == "len":
        return np.float64(0) + _length(node.arguments[0], context)
    value = evaluate(node.arguments[0], context)
    if isinstance(value, Block) and not value.domain:
        values = _ELEMENTWISE[name](number(value.values, node, context))
        return Block(defined(values, node, context, np.True_), value.depth)
    return defined(_ELEMENTWISE[name](number(value, node.arguments[0], context)), node, context, context.active)


def _length(node: Node, context: Context) -> Batch:
    scope = context.scope
    if isinstance(node, Name) and is_bare(node) and node.name not in scope.constants:
        if node.name in scope.indices:
            return len(scope.indices[node.name])
        if node.name in scope.alphabets:
            return len(scope.closed(node.name, node))
    if loop := loop_over(node, context):
        return loop.present.sum(0)
    value = evaluate(node, context)
    if not isinstance(value, Block):
        raise context.error(node, "len takes an array, an alphabet or an index")
    return value.shape[0]


def _fold(name: str, node: Node, context: Context) -> Value:
    function, neutral = _FOLDS[name]
    loop = loop_over(node, context)
    value = evaluate(loop.body, loop.context) if loop else evaluate(node, context)
    if isinstance(value, Affine) and name == "sum":
        return _summed(value, loop, node) if loop else value
    if isinstance(value, Block) and not loop:
        cells = number(numeric(value, node, context).values, node, context).reshape(
            *value.batch, math.prod(value.shape)
        )
        return defined(function.reduce(cells, -1, initial=neutral), node, context, context.active)
    value = number(value, loop.body if loop else node, context)
    if loop:
        value = function.reduce(np.where(loop.present, value, neutral), 0, initial=neutral)
    return defined(value, node, context, context.active)


def _summed(value: Affine, loop: Loop, node: Node) -> Affine:
    span = loop.context.scope.source.span(node)
    check_limit("params in one formula", len(loop.present) * len(value.terms), _MOST_TERMS, span)
    terms: list[tuple[Batch, Batch]] = []
    for weight, place in value.terms:
        weights = weight if loop.present.all() else np.where(loop.present, weight, 0)
        terms += zip(*(_along(loop, array) for array in (weights, place)), strict=True)
    return Affine(np.where(loop.present, value.base, 0).sum(0), tuple(terms))


def _along(loop: Loop, array: Batch) -> Batch:
    """The array with the loop's axis in full, and no other axis grown."""
    axis = (len(loop.present), *[1] * (loop.context.rank - 1))
    return np.broadcast_to(array, np.broadcast_shapes(axis, np.shape(array)))

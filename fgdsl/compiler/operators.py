"""Arithmetic and comparisons on values."""

import numpy as np

from fgdsl.compiler.faults import shape_text
from fgdsl.compiler.scope import Context
from fgdsl.compiler.values import EXACT, Affine, Batch, Block, Labels, Value, label_at
from fgdsl.errors import Error
from fgdsl.syntax.spelling import label_text
from fgdsl.syntax.tree import Node

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "**": np.power}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def number(value: Value, node: Node, context: Context) -> Batch:
    """One known number for each member of the batch."""
    if isinstance(value, Labels | Block | Affine):
        raise not_a_number(value, node, context)
    if context.free and np.isnan(value).any():
        raise _misplaced_free(node, context)
    return value


def numeric(value: Value, node: Node, context: Context) -> Batch:
    """A number or a Block of numbers."""
    if isinstance(value, Labels | Affine) or (isinstance(value, Block) and value.domain):
        raise not_a_number(value, node, context)
    return value


def not_a_number(value: Value, node: Node, context: Context) -> Error:
    if isinstance(value, Affine):
        return misplaced_param(node, context)
    if isinstance(value, Block) and value.domain is None:
        return context.error(node, f"{context.quote(node)} is an array, but one number is needed here")
    hint = 'compare it instead, as in (A == "yes"), which is 1 or 0'
    return context.error(node, f"arithmetic needs numbers, but {context.quote(node)} is text", hint)


def misplaced_param(node: Node, context: Context) -> Error:
    message = "a param to learn may appear only inside an outermost exp(...), and only linearly"
    return context.error(node, message, "write, for example, exp(J * A * B + h * A)")


def combine(operator: str, left: Value, right: Value, nodes: tuple[Node, Node], context: Context) -> Value:
    if isinstance(left, Affine) or isinstance(right, Affine):
        return _affine(operator, left, right, nodes, context)
    if operator in _COMPARISONS and (isinstance(left, Labels) or isinstance(right, Labels)):
        return _compare_labels(operator, left, right, nodes, context)
    left, right = numeric(left, nodes[0], context), numeric(right, nodes[1], context)
    whole = Node(nodes[0].start, nodes[1].end)
    if not isinstance(left, Block) and not isinstance(right, Block):
        return _numbers(operator, left, right, whole, context, context.active)
    shapes = [value.shape for value in (left, right) if isinstance(value, Block)]
    if shapes[0] != shapes[-1]:
        raise context.error(whole, f"these arrays differ in shape: {' and '.join(map(shape_text, shapes))}")
    spread = (..., *[None] * len(shapes[0]))
    a, b = (value.values if isinstance(value, Block) else np.asarray(value)[spread] for value in (left, right))
    return Block(_numbers(operator, a, b, whole, context, np.asarray(context.active)[spread]), len(shapes[0]))


def defined(result: Batch, node: Node, context: Context, active: Batch) -> Batch:
    """Refuses NaN, which would be taken for `?`."""
    undefined = np.isnan(result)
    if not undefined.any():
        return result
    if (undefined & active).any():
        hint = "look for 0 / 0, 0 * log(0), an overflow, or the log or root of a negative number"
        raise context.error(node, f"{context.quote(node)} is not a number for some of its values", hint)
    return np.where(undefined, 0.0, result)


def _numbers(operator: str, left: Batch, right: Batch, node: Node, context: Context, active: Batch) -> Batch:
    if context.free and (np.isnan(left).any() or np.isnan(right).any()):
        return _with_free(operator, left, right, node, context)
    if operator in _COMPARISONS:
        return _COMPARISONS[operator](left, right).astype(np.float64)
    if operator == "%" and (np.isfinite(left) & (np.abs(left) > EXACT) & active).any():
        hint = "take the remainder of each part before multiplying or adding them"
        raise context.error(
            node, "% needs every digit of the number on its left, but digits are lost above 2 ** 53", hint
        )
    return defined(_ARITHMETIC[operator](left, right), node, context, active)


def _with_free(operator: str, left: Batch, right: Batch, node: Node, context: Context) -> Batch:
    """`?` can be switched on and off, and put beside fixed cells."""
    free = np.isnan(left) | np.isnan(right)
    other: Batch = np.where(np.isnan(left), right, left)
    harmless = (other == 0) | ((other == 1) & (operator == "*"))
    if operator not in ("*", "+") or (free & ~harmless).any():
        raise _misplaced_free(node, context)
    return np.where(free & (other == 0) & (operator == "*"), 0.0, _ARITHMETIC[operator](left, right))


def _misplaced_free(node: Node, context: Context) -> Error:
    hint = "each ? is a cell of its own; to tie cells together, use a param inside exp(...)"
    return context.error(node, "? can only be multiplied by a condition, or added where the rest is 0", hint)


def _affine(operator: str, left: Value, right: Value, nodes: tuple[Node, Node], context: Context) -> Affine:
    a, b = (
        value if isinstance(value, Affine) else Affine(number(value, node, context))
        for value, node in zip((left, right), nodes, strict=True)
    )
    whole = Node(nodes[0].start, nodes[1].end)
    if operator in ("+", "-"):
        terms = a.terms + (b.terms if operator == "+" else tuple((-weight, place) for weight, place in b.terms))
    elif operator == "*" and not a.terms:
        terms = tuple((weight * a.base, place) for weight, place in b.terms)
    elif operator in ("*", "/") and not b.terms:
        terms = tuple((_ARITHMETIC[operator](weight, b.base), place) for weight, place in a.terms)
    else:
        raise misplaced_param(whole, context)
    return Affine(defined(_ARITHMETIC[operator](a.base, b.base), whole, context, context.active), terms)


def _compare_labels(operator: str, left: Value, right: Value, nodes: tuple[Node, Node], context: Context) -> Batch:
    """Text labels are ordered as their alphabet lists them."""
    pairs = [
        (v if isinstance(v, Labels) else number(v, n, context), n) for v, n in zip((left, right), nodes, strict=True)
    ]
    (own, own_node), (other, other_node) = sorted(
        pairs,
        key=lambda pair: (not isinstance(pair[0], Labels), not (isinstance(pair[0], Labels) and pair[0].domain.name)),
    )
    codes, whole = own.domain.places(other), Node(nodes[0].start, nodes[1].end)
    if own.domain.name and np.ndim(codes) == 0 and codes < 0:
        label = label_at(other, np.True_)
        message = f"{label_text(label)} is not a label of {context.quote(own_node)}"
        raise context.error(other_node, message, own.domain.hint(label))
    if not isinstance(other, Labels) and all(isinstance(label, str) for label in own.domain.labels):
        raise context.error(whole, "this compares text with a number", "a numeric label is written without quotes")
    if operator not in ("==", "!=") and (context.any(codes < 0) or _orders_differ(own, other)):
        raise context.error(whole, f"{operator} compares numbers, or labels of one alphabet by their order")
    ordered = (own.codes, codes) if own_node is nodes[0] else (codes, own.codes)
    return _COMPARISONS[operator](*ordered).astype(np.float64)


def _orders_differ(own: Labels, other: Batch | Labels) -> bool:
    """Then A < B and B > A would disagree."""
    if not isinstance(other, Labels) or not other.domain.name:
        return False
    places = own.domain.places(Labels(np.arange(len(other.domain)), other.domain))
    return bool((np.diff(places[places >= 0]) < 0).any())

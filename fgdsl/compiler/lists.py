"""Arrays written out: `[a, b]` and `{label: a}`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fgdsl.compiler.faults import plural, shape_text
from fgdsl.compiler.operators import numeric
from fgdsl.compiler.scope import Context
from fgdsl.compiler.values import Batch, Block, Domain, Labels, Value, as_label, constant_value
from fgdsl.errors import check_limit
from fgdsl.model.limits import check_dense
from fgdsl.model.variables import Label
from fgdsl.syntax.spelling import label_text
from fgdsl.syntax.tree import Atom, Braces, Items, Mark, Node, Numbers, is_mark

MOST_AXES = 40  # of one array; NumPy allows 64, and the batch needs some

Evaluate = Callable[[Node, Context], Value]


def listed(node: Items, context: Context, evaluate: Evaluate) -> Block:
    rows = [item.values for item in node.items if isinstance(item, Numbers)]
    if len(rows) == len(node.items) and len(set(map(len, rows))) <= 1:
        return Block(np.array(rows, np.float64), 2 if rows else 1)
    inner = replace(context, axes=context.axes[1:]) if context.axes else context
    values = [evaluate(item, inner) for item in node.items]
    written = [(value, item) for value, item in zip(values, node.items, strict=True) if not is_mark(item, "?")]
    shape = _shape(written[0][0]) if written else tuple(map(len, inner.axes or ()))
    for value, item in written:
        if _shape(value) != shape:
            message = f"this entry is {shape_text(_shape(value))}, but the first is {shape_text(shape)}"
            raise context.error(item, message)
    check_limit("axes of an array", len(shape) + 1, MOST_AXES, context.scope.source.span(node))
    if context.axes is None and any(map(_is_text, values)):
        return _texts(node, values, context)
    blocks = [_block(value, item, len(shape), context) for value, item in zip(values, node.items, strict=True)]
    batch = np.broadcast_shapes(*{block.batch for block in blocks})
    check_dense("this list", math.prod(batch + shape) * len(blocks), context.scope.source.span(node))
    result = np.empty((*batch, len(blocks), *shape))
    for place, block in enumerate(blocks):
        np.moveaxis(result, len(batch), 0)[place] = block.values
    return Block(result, len(shape) + 1)


def keyed(node: Braces, context: Context, evaluate: Evaluate) -> Block:
    axes = context.axes
    if not axes:
        hint = "a list is written [a, b]" if axes is None else "there are more keys than axes"
        raise context.error(node, "values with keys cannot stand here", hint)
    if node.labels or not node.entries:
        raise context.error(node.labels[-1] if node.labels else node, "a value is missing", "write `label: value`")
    shape = tuple(map(len, axes))
    entries = [_entry(keys, value, axes, context, evaluate) for keys, value in node.entries]
    batch = np.broadcast_shapes(*{block.batch for _, block in entries})
    check_dense("this table", math.prod(batch + shape), context.scope.source.span(node))
    result = np.zeros(batch + shape)
    matched = np.zeros(shape[: max(len(shape) - context.optional_axes, 0)], np.bool_)
    for where, block in reversed(entries):
        result[(..., *where)] = block.values
        matched[where[: matched.ndim]] = True
    if not matched.all():
        keys = ", ".join(label_text(a.labels[c]) for a, c in zip(axes, np.argwhere(~matched)[0], strict=False))
        hint = f"add `{keys}: [...]`, or `{', '.join('_' * matched.ndim)}: ?` to learn the other rows"
        raise context.error(node, f"no key matches the row for {keys}", hint)
    return Block(result, len(shape))


def row_node(node: Node, labels: Sequence[Label], codes: Sequence[int]) -> Node:
    """The smallest part of a written value that holds this row or cell."""
    if isinstance(node, Items) and codes and codes[0] < len(node.items):
        return row_node(node.items[codes[0]], labels[1:], codes[1:])
    for keys, value in node.entries if isinstance(node, Braces) else ():
        pairs = zip(keys, labels, strict=False)
        if len(keys) <= len(labels) and all(isinstance(key, Mark) or key.value == label for key, label in pairs):
            return row_node(value, labels[len(keys) :], codes[len(keys) :])
    return node


def _entry(
    keys: Sequence[Atom | Mark], value: Node, axes: tuple[Domain, ...], context: Context, evaluate: Evaluate
) -> tuple[tuple[slice, ...], Block]:
    """Where an entry goes, and its value with an axis for each of the table's."""
    all_keys = Node(keys[0].start, keys[-1].end)
    if len(keys) > len(axes):
        raise context.error(all_keys, f"these are {len(keys)} keys, but there is room for only {len(axes)}")
    where = [_slice(key, axis, context) for key, axis in zip(keys, axes, strict=False)]
    rest = axes[len(keys) :]
    found = evaluate(value, context if isinstance(value, Numbers | Atom) else replace(context, axes=rest))
    if isinstance(found, Block) and found.shape != (shape := tuple(map(len, rest))):
        hint = f"a row has {plural(len(axes) - 1, 'key')}" if len(keys) != len(axes) - 1 else None
        raise context.error(value, f"this is {shape_text(found.shape)}, but {shape_text(shape)} is needed", hint)
    block = _block(found, value, len(rest), context)
    values = block.values.reshape(*block.batch, *[1] * len(keys), *block.shape)
    return (*where, *[slice(None)] * len(rest)), Block(values, len(axes))


def _slice(key: Atom | Mark, axis: Domain, context: Context) -> slice:
    if isinstance(key, Mark):
        return slice(None)
    place = axis.place(key.value)
    if place < 0:
        message = f"{label_text(key.value)} is not a label of {axis.title}"
        raise context.error(key, message, axis.hint(key.value))
    return slice(place, place + 1)


def _block(value: Value, node: Node, depth: int, context: Context) -> Block:
    found = numeric(value, node, context)
    return found if isinstance(found, Block) else Block(found.reshape(found.shape + (1,) * depth), depth)


def _shape(value: Value) -> tuple[int, ...]:
    return value.shape if isinstance(value, Block) else ()


def _is_text(value: Value) -> bool:
    return isinstance(value, Labels) or (isinstance(value, Block) and value.domain is not None)


def _texts(node: Items, values: list[Value], context: Context) -> Block:
    if context.rank:
        raise context.error(node, "a list with text in it can only be a constant")
    found = constant_value(np.array([constant_of(value) for value in values], object))
    assert isinstance(found, Block)
    return found


def constant_of(value: Batch) -> Label | np.ndarray:
    """A value without a batch, in the form of `Schema.constants`."""
    if isinstance(value, Labels):
        return value.domain.labels[value.codes]
    if not isinstance(value, Block):
        return as_label(float(value))
    if value.domain:
        return np.array(value.domain.labels, object)[value.values.astype(np.int64)]
    whole = (np.abs(value.values) < 2**53).all() and (value.values == np.floor(value.values)).all()
    return value.values.astype(np.int64) if whole else value.values

"""`... for i where ...` and `X[*]`, as one more axis in front of the batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.values import Batch, Domain
from fgdsl.errors import check_limit
from fgdsl.model import limits
from fgdsl.syntax.tree import Each, Name, Node, is_mark, walk

_MOST_AXES = 20


class Loop(NamedTuple):
    body: Node
    context: Context
    present: Batch  # [value, *batch]; for each member of the batch, the values that pass `where` come first


def open_loop(node: Node, context: Context, holds: Callable[[Node, Context], Batch]) -> Loop | None:
    """None if the node is neither kind of loop."""
    body, loops = (node.body, node.loops) if isinstance(node, Each) else (node, ())
    body, stars = _without_stars(body, context.scope)
    if not loops and not stars:
        return None
    domains = {index.name: _index(index, context.scope) for index, _ in loops} | stars
    count, span = math.prod(map(len, domains.values())), context.scope.source.span(node)
    check_limit("values of this loop", count, limits.INSTANCES, span)
    check_limit("loops inside one another", context.rank + 1, _MOST_AXES, span)
    check_limit("steps of this loop, with all that is around it", count * context.size, limits.DENSE_CELLS, span)
    limits.check_memory("this loop", 32 * count * context.size, span)
    places = np.arange(count).reshape(count, *[1] * context.rank)
    present = np.ones(places.shape, np.bool_)
    inner = _bound(context, domains, places)
    for _, condition in loops:
        if condition:
            present = present & holds(condition, inner.only(present))
    if not present.all():
        places = np.argsort(~present, axis=0, kind="stable")[: present.sum(0).max()]
        present = np.take_along_axis(present, places, 0)
        inner = _bound(context, domains, places)
    return Loop(body, inner.only(present), present)


def loop_width(scope: Scope, *nodes: Node | None) -> int:
    """Roughly the most values that a loop in these nodes has, to size the batches by."""
    width = 1
    for node in walk(*nodes):
        if isinstance(node, Each):
            width = max(width, math.prod(len(scope.indices.get(index.name, " ")) for index, _ in node.loops))
        elif isinstance(node, Name) and node.name in scope.variables and has_star(node):
            width = max(width, scope.variables[node.name].count)
    return width


def has_star(node: Node) -> bool:
    return isinstance(node, Name) and any(is_mark(part, "*") for part in node.subscripts)


def unravel(places: Batch, shape: Sequence[int]) -> list[Batch]:
    """Unlike NumPy's, for any number of axes."""
    codes = []
    for size in reversed(shape[1:]):
        places, code = np.divmod(places, size)
        codes.append(code)
    return [places, *reversed(codes)] if shape else []


def axis_names(scope: Scope, variable: str) -> list[str]:
    """The index, or the sequence, of each subscript."""
    declared = scope.variables[variable]
    names = [index.name for index in declared.indices]
    if declared.time_axis is not None:
        names.insert(declared.time_axis, str(scope.sequence))
    return names


def _bound(context: Context, domains: dict[str, Domain], places: Batch) -> Context:
    codes = unravel(places, [len(domain) for domain in domains.values()])
    values = {name: domain.value(code) for (name, domain), code in zip(domains.items(), codes, strict=True)}
    return replace(
        context,
        bound={**context.bound, **values},
        rank=context.rank + 1,
        size=context.size * max(len(places), 1),
        rebound=context.rebound.union(domains),
    )


def _without_stars(node: Node, scope: Scope) -> tuple[Node, dict[str, Domain]]:
    """Each `*` becomes an index of its own, with a name that no one can write."""
    if not isinstance(node, Name) or not has_star(node) or node.name not in scope.variables:
        return node, {}
    subscripts, domains = list(node.subscripts), {}
    for at, (part, index) in enumerate(zip(node.subscripts, axis_names(scope, node.name), strict=False)):
        if is_mark(part, "*"):
            subscripts[at] = Name(part.start, part.end, f"\n{at}")
            domains[f"\n{at}"] = _index(Name(part.start, part.end, index), scope)
    return replace(node, subscripts=tuple(subscripts)), domains


def _index(name: Name, scope: Scope) -> Domain:
    if name.name == scope.sequence and name.name not in scope.indices:
        message = "a factor cannot span a whole sequence, whose length comes from the data"
        raise scope.source.error(name, message, f"name the steps, as in S[{name.name}-1], S[{name.name}]")
    return scope.index(name)

"""The terms of a query, such as `X[i]`, `Wet = yes` or `O = [x, ?, y]`, as sites and label numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from fgdsl.compiler.evaluate import evaluate
from fgdsl.compiler.faults import shape_text
from fgdsl.compiler.instances import out_of_range, variable_in
from fgdsl.compiler.lists import constant_of
from fgdsl.compiler.loops import axis_names, has_star
from fgdsl.compiler.operators import number
from fgdsl.compiler.scope import Context, Scope, is_bare, names_in
from fgdsl.compiler.sites import spread
from fgdsl.compiler.values import Batch, Block, Domain, Labels, as_label, label_at
from fgdsl.errors import Error
from fgdsl.model.query import Condition, Site
from fgdsl.model.variables import Label
from fgdsl.syntax.spelling import label_text
from fgdsl.syntax.tree import Atom, Items, Mark, Name, Node, Numbers, Term, is_mark

_UNSET, _UNOBSERVED = -1, -2


def name_of(term: Term) -> Name | None:
    """None for `*`."""
    return None if isinstance(term.variable, Mark) else variable_in(term)


def spelled_out(term: Term, scope: Scope) -> Term:
    """`O` means `O[*]`, and a bare label means that label in quotes."""
    if (name := name_of(term)) is None:
        return term
    variable = scope.variable(name)
    if term.variable is name and not name.subscripts and (axes := axis_names(scope, name.name)):
        term = replace(term, variable=replace(name, subscripts=(Mark(name.start, name.end, "*"),) * len(axes)))
    return replace(term, value=_quoted(term.value, scope.alphabets[variable.alphabet], scope)) if term.value else term


def list_of(term: Term, scope: Scope) -> Batch | None:
    """The label numbers of a list, with an axis for each `*`."""
    name, node = name_of(term), term.value
    is_array = isinstance(node, Name) and is_bare(node) and isinstance(scope.constants.get(node.name), Block)
    if name is None or node is None or not (is_array or isinstance(node, Items | Numbers)):
        return None
    if term.variable is not name or not has_star(name):
        hint = f"write {name.name} = [...]" if name.subscripts else "give one label"
        raise scope.source.error(
            node, f"{scope.source.quote(term.variable)} is one variable, so it takes no list", hint
        )
    try:
        return np.array(_codes(node, name, scope), np.int64)
    except ValueError:
        raise scope.source.error(node, "the rows of this list differ in length") from None


def starred_axes(name: Name, scope: Scope) -> list[str]:
    pairs = zip(name.subscripts, axis_names(scope, name.name), strict=False)
    return [axis for part, axis in pairs if is_mark(part, "*")]


def resolve(term: Term, listed: Batch | None, context: Context) -> list[list[Condition] | None]:
    """For each value of the free indices: the term's sites, or None if one is out of range."""
    scope, name = context.scope, name_of(term)
    assert name
    found = spread(term.variable, context)
    codes: Batch = np.int64(_UNSET)
    if listed is not None and term.value:
        shape = tuple(len(scope.indices[axis]) for axis in starred_axes(name, scope))
        if listed.shape != shape:
            raise context.error(
                term.value, f"this is {shape_text(listed.shape)}, but {name.name} needs {shape_text(shape)}"
            )
        codes = listed.reshape(-1, 1)
    elif term.value:
        codes = _computed(term.value, name, found.context)
    if not context.bound and not found.inside.all():
        raise out_of_range(name, scope)
    arrays = (found.sites.instances, found.sites.steps, codes, found.present)
    columns = [np.broadcast_to(array, (len(found.present), context.size)).T.tolist() for array in arrays]
    return [
        [
            Condition(Site(instance, step), None if code == _UNSET else code, term.do)
            for instance, step, code, present in zip(*row, strict=True)
            if present and code != _UNOBSERVED
        ]
        if inside
        else None
        for inside, *row in zip(np.broadcast_to(found.inside, context.size).tolist(), *columns, strict=True)
    ]


def _quoted(node: Node, domain: Domain, scope: Scope) -> Node:
    """A label wins over a constant or an index of the same name."""
    if isinstance(node, Items):
        return replace(node, items=tuple(_quoted(item, domain, scope) for item in node.items))
    if not isinstance(node, Name) or not is_bare(node):
        return node
    has_value = node.name in scope.constants or node.name in scope.indices or node.name == scope.sequence
    return node if has_value and domain.place(node.name) < 0 else Atom(node.start, node.end, node.name)


def _codes(node: Node, name: Name, scope: Scope) -> Any:
    """Nested lists of label numbers."""
    if isinstance(node, Items):
        return [_codes(item, name, scope) for item in node.items]
    if is_mark(node, "?"):
        return _UNOBSERVED
    if isinstance(node, Atom):
        return _code(node.value, node, name, scope)
    labels = np.array(constant_of(evaluate(node, Context(scope))), object)
    return np.reshape([_code(label, node, name, scope) for label in labels.flat], labels.shape).tolist()


def _code(label: Label, node: Node, name: Name, scope: Scope) -> int:
    """Other tools' files may hold the label 1 as text or as a number; either spelling finds it."""
    domain = scope.alphabets[scope.variables[name.name].alphabet]
    for spelling in (label, scope.source.quote(node), str(as_label(label))):
        if (place := domain.place(spelling)) >= 0:
            return place
    if isinstance(label, str) and label.removeprefix("-").replace(".", "", 1).isdecimal() and len(label) < 20:
        place = domain.place(float(label))
    if place < 0:
        raise _unknown_label(label, node, name, domain, scope)
    return place


def _computed(node: Node, name: Name, context: Context) -> Batch:
    scope = context.scope
    if isinstance(node, Atom | Mark):
        return np.int64(_codes(node, name, scope))
    domain = scope.alphabets[scope.variables[name.name].alphabet]
    if not any(map(scope.kind, (n.name for n, _ in names_in(node)))) and domain.place(text := context.quote(node)) >= 0:
        raise context.error(node, "a label that is not a name or a number goes in quotes", f"write {label_text(text)}")
    value = evaluate(node, context)
    value = value if isinstance(value, Labels) else number(value, node, context)
    places = domain.places(value)
    if context.any(places < 0):
        raise _unknown_label(label_at(value, (places < 0) & context.active), node, name, domain, scope)
    return places


def _unknown_label(label: Label, node: Node, name: Name, domain: Domain, scope: Scope) -> Error:
    label = as_label(label)
    return scope.source.error(node, f"{label_text(label)} is not a label of {name.name}", domain.hint(label))

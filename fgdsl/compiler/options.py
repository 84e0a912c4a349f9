"""`with key = value`, and the statements that are only settings: `model`, `data`, `test` and `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fgdsl.compiler.evaluate import evaluate, evaluate_number
from fgdsl.compiler.faults import Faults
from fgdsl.compiler.lists import constant_of
from fgdsl.compiler.scope import Context, Scope
from fgdsl.compiler.stored import beside_model
from fgdsl.compiler.values import as_label
from fgdsl.errors import did_you_mean
from fgdsl.model.options import CHOICES, KEYS, FitOptions
from fgdsl.model.schema import DataSource, InlineData, Reading, Schema
from fgdsl.model.variables import Label
from fgdsl.syntax.tree import Atom, Inline, Items, Name, Node, Numbers, Statement, is_mark

READING_KEYS = ("weight", "missing", "by", "tokens")


def options_of(statement: Statement, known: Sequence[str], scope: Scope) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for option in statement.options:
        key = option.key.name
        if key not in known:
            choices = f"the options here are {', '.join(known)}" if known else f"`{statement.keyword}` has no options"
            raise scope.source.error(option.key, f"unknown option {key}; {choices}", did_you_mean(key, known))
        if key in found:
            raise scope.source.error(option.key, f"{key} is given twice")
        found[key] = option.value
    return found


def label_option(node: Node, scope: Scope) -> Label:
    """A label or a column's name. A bare name stands for itself."""
    if isinstance(node, Atom):
        return as_label(node.value)
    if isinstance(node, Name) and not node.subscripts:
        return node.name
    if is_mark(node, "?"):
        return "?"
    raise scope.source.error(
        node, "expected a name, a number or quoted text", f'quote it: "{scope.source.quote(node)}"'
    )


def amount_option(node: Node, key: str, scope: Scope) -> float:
    amount = float(evaluate_number(node, Context(scope)))
    if not 0 <= amount < np.inf:
        raise scope.source.error(node, f"{key} must be a number from 0, not {as_label(amount)}")
    return amount


def whole_option(node: Node, key: str, scope: Scope) -> int:
    amount = float(evaluate_number(node, Context(scope)))
    if amount < 1 or not amount.is_integer():
        raise scope.source.error(node, f"{key} must be a whole number from 1, not {as_label(amount)}")
    return int(amount)


def with_settings(schema: Schema, statements: Sequence[Statement], scope: Scope, faults: Faults) -> Schema:
    only: dict[str, Statement] = {}
    for statement in statements:
        if statement.keyword in ("model", "data", "test", "fit"):
            earlier = only.setdefault(statement.keyword, statement)
            if earlier is not statement:
                message = (
                    f"there is already a `{statement.keyword}` statement, on line {scope.source.line_of(earlier.start)}"
                )
                faults.add(scope.source.error(statement, message))
    for keyword, settings in (("model", _title), ("fit", _fit), ("data", _data), ("test", _data)):
        if keyword in only:
            with faults:
                schema = replace(schema, **settings(only[keyword], schema, scope))
    return schema


def _title(statement: Statement, schema: Schema, scope: Scope) -> dict[str, Any]:
    options_of(statement, (), scope)
    assert isinstance(statement.value, Atom)
    return {"title": statement.value.value}


def _fit(statement: Statement, schema: Schema, scope: Scope) -> dict[str, Any]:
    options = FitOptions()
    for key, node in options_of(statement, KEYS, scope).items():
        is_word = key in CHOICES and not (isinstance(node, Name) and node.name in scope.constants)
        value = label_option(node, scope) if is_word else constant_of(evaluate(node, Context(scope)))
        written = scope.source.quote(node) if isinstance(value, np.ndarray) else value
        options = options.updated({key: written}, scope.source.span(node))
    return {"options": options}


def _data(statement: Statement, schema: Schema, scope: Scope) -> dict[str, Any]:
    source, content = scope.source, statement.value
    reading = _reading(statement, schema.reading, scope)
    found: DataSource | None = None
    if isinstance(content, Inline):
        rows = InlineData(content.text, source.file, source.line_of(content.start) + 1)
        found = DataSource(rows, reading, source.span(statement))
    elif isinstance(content, Atom):
        found = DataSource(beside_model(content, scope), reading, source.span(content))
    elif statement.keyword == "test" or not statement.options:
        hint = f'for example: {statement.keyword} "survey.csv"'
        raise source.error(statement, f"`{statement.keyword}` needs a path in quotes, or rows between braces", hint)
    return {"data": found, "reading": reading} if statement.keyword == "data" else {"test": found}


def _reading(statement: Statement, base: Reading, scope: Scope) -> Reading:
    axes = [*scope.indices, *([scope.sequence] if scope.sequence else []), *sorted(scope.broken)]
    changes: dict[str, Any] = {"positions": dict(base.positions), "span": scope.source.span(statement)}
    for key, node in options_of(statement, [*READING_KEYS, *axes], scope).items():
        if key == "missing":
            changes[key] = _labels(node, scope)
        elif key == "by":
            changes[key] = tuple(map(str, _labels(node, scope)))
        elif key in READING_KEYS:
            changes[key] = str(label_option(node, scope))
        else:
            changes["positions"][key] = str(label_option(node, scope))
        if key == "tokens" and changes[key] not in ("words", "chars"):
            raise scope.source.error(node, f"tokens must be words or chars, not {changes[key]}")
    return replace(base, **changes)


def _labels(node: Node, scope: Scope) -> tuple[Label, ...]:
    if isinstance(node, Numbers):
        return tuple(map(as_label, node.values))
    return tuple(label_option(item, scope) for item in (node.items if isinstance(node, Items) else (node,)))

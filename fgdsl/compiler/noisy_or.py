"""`noisy_or(strengths, leak = ...)`"""

from collections.abc import Mapping

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.compiler.cells import check_shared, without_cells
from fgdsl.compiler.faults import plural, shape_text
from fgdsl.compiler.formula import CellFormula
from fgdsl.compiler.options import amount_option
from fgdsl.compiler.scope import Scope
from fgdsl.compiler.sharing import Tables
from fgdsl.compiler.values import Block
from fgdsl.model.families import NoisyOr
from fgdsl.syntax.tree import Call, Items, Node, Option, is_mark


def noisy_or(call: Call, options: Mapping[str, Node], tables: Tables, scope: Scope) -> NoisyOr:
    _check_variables(call, tables, scope)
    first, *rest = call.arguments
    leak = rest[0].value if len(rest) == 1 and isinstance(rest[0], Option) and rest[0].key.name == "leak" else None
    if isinstance(first, Option) or (rest and leak is None):
        hint = "for example: noisy_or([0.9, ?], leak = 0.01)"
        raise scope.source.error(call, "noisy_or takes the strengths, and then optionally `leak = ...`", hint)
    parents = len(tables.owner.variables) - 1
    strengths = np.zeros((len(tables.rows), parents + 1))
    strengths[:, :-1] = _probabilities(first, (parents,), tables, scope, True)
    if leak:
        strengths[:, -1:] = _probabilities(leak, (), tables, scope, True)
    init = None
    if "init" in options:
        start = _probabilities(options["init"], (parents, parents + 1), tables, scope, False)
        if start.shape[1] == parents > 1:
            start = np.hstack([start, start.min(1, keepdims=True)])  # a start for the leak too
        init = np.where(np.isnan(strengths), start, strengths)
    return NoisyOr(strengths, init, amount_option(options["prior"], "prior", scope) if "prior" in options else None)


def _check_variables(call: Call, tables: Tables, scope: Scope) -> None:
    if tables.owner.children != 1:
        raise scope.source.error(call, "noisy_or is for a conditional table with one child, such as P(Y | A, B)")
    for variable in dict.fromkeys(tables.owner.variables):
        if (size := len(scope.alphabets[variable.alphabet])) != 2:
            found = f"has {plural(size, 'label')}" if size else "takes its labels from the data"
            message = f"noisy_or needs variables with two declared labels, but {variable.name} {found}"
            raise scope.source.error(call, message, "the second label means on, as in {no, yes}")


def _probabilities(node: Node, lengths: tuple[int, ...], tables: Tables, scope: Scope, is_value: bool) -> Floats:
    """[table or 1, length or 1]"""
    if isinstance(node, Items) and len(node.items) in lengths and all(is_mark(item, "?") for item in node.items):
        node = node.items[0]
    formula = CellFormula(node, scope, tables.owner, tables.rows, is_value)
    value = without_cells(formula)
    check_shared(formula, tables)
    if isinstance(value, Block) and (value.depth != 1 or value.shape[0] not in lengths):
        wanted = f"one number, or {shape_text(lengths[:1])}, one for each parent" if lengths else "one number"
        raise scope.source.error(node, f"this is {shape_text(value.shape)}, but noisy_or needs {wanted}")
    numbers = value.values.reshape(-1, value.shape[0]) if isinstance(value, Block) else np.reshape(value, (-1, 1))
    if (bad := (numbers < 0) | (numbers > 1)).any():
        raise scope.source.error(node, f"a strength or a leak is a probability, from 0 to 1, not {numbers[bad][0]:g}")
    return numbers

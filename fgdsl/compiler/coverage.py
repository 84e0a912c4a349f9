"""Finds variables that no factor models, and says which line to add."""

from collections.abc import Sequence

import numpy as np

from fgdsl.arrays import Bools
from fgdsl.compiler.unrolled import Factors, Nodes
from fgdsl.errors import Error
from fgdsl.model.variables import Variable
from fgdsl.syntax.source import MOST_ERRORS
from fgdsl.syntax.spelling import label_text, name_text


def uncovered(nodes: Nodes, all_factors: Sequence[Factors], length: int) -> list[Error]:
    """One error for each variable, among the first `length` steps."""
    schema = nodes.schema
    bare = (nodes.steps >= 0) & (nodes.steps <= length) & ~schema.has_role("given")[nodes.instances]
    for factors in all_factors:
        bare[factors.child_nodes if factors.children else factors.nodes] = False
    errors = []
    for owner in np.unique(schema.owners[nodes.instances[bare]])[:MOST_ERRORS]:
        variable = schema.variables[owner]
        steps = np.arange(1, length + 1) if variable.is_temporal else np.zeros(1, np.int64)
        instances = np.arange(variable.first, variable.first + variable.count)
        missing = bare[nodes.at(instances[None, :], steps[:, None])]
        errors.append(_no_factor(variable, missing, str(schema.sequence)))
    return errors


def _no_factor(variable: Variable, missing: Bools, sequence: str) -> Error:
    """`missing` is [step, instance]."""
    step, place = np.argwhere(missing)[0].tolist()
    name = variable.instance_name(variable.first + place, step + 1)
    if missing[step].all():
        subscripts = [name_text(index.name) for index in variable.indices]
    else:
        subscripts = [label_text(label) for label in variable.subscripts(variable.first + place)]
    if variable.time_axis is not None:
        subscripts.insert(variable.time_axis, name_text(sequence) if missing[:, place].all() else str(step + 1))
    written = name_text(variable.name) + (f"[{', '.join(subscripts)}]" if subscripts else "")
    hint = f"add the line `factor P({written})`"
    if missing.all() and variable.role == "observed":
        hint += ", or declare it `given`"
    if step >= len(missing) / 2 and missing[step:, place].all():
        name, hint = f"{variable.name} at the end of a sequence", "let each step depend on earlier ones, not later ones"
    message = f"{name} has no factor: it is not the child of a conditional table, and in no potential"
    return Error(message, variable.span, hint)

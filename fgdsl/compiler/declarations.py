"""Constants, alphabets, indices and variables."""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any, cast
from unicodedata import normalize

import numpy as np

from fgdsl.compiler.evaluate import evaluate, evaluate_number
from fgdsl.compiler.faults import Faults, listing
from fgdsl.compiler.lists import constant_of
from fgdsl.compiler.options import label_option, options_of, whole_option
from fgdsl.compiler.scope import Context, Scope, is_bare
from fgdsl.compiler.stored import named_array
from fgdsl.compiler.values import EXACT, IN_PLACE, Batch, Block, Domain, Labels, as_label, constant_value
from fgdsl.errors import Error, check_limit, did_you_mean
from fgdsl.model import limits
from fgdsl.model.variables import Alphabet, Index, Label, Role, Variable
from fgdsl.syntax.spelling import label_text
from fgdsl.syntax.tree import Atom, Braces, Mark, Name, Node, Operation, Statement, is_mark, walk

ROLES = ("observed", "hidden", "given")
_ALPHABET_KEYS = ("top", "other", "match")


class Declarations:
    """Fills a scope, and keeps the same things in the form that a schema has them."""

    def __init__(self, scope: Scope, overrides: Mapping[str, Any], faults: Faults) -> None:
        self.scope, self.source, self.faults = scope, scope.source, faults
        self.overrides = {normalize("NFC", name): value for name, value in overrides.items()}
        self.constants: dict[str, Any] = {}
        self.alphabets: dict[str, Alphabet] = {}
        self.indices: dict[str, Index] = {}
        self.instances = 0

    def declare(self, statements: Sequence[Statement]) -> None:
        declaring = [statement for statement in statements if statement.names]
        self._check_names(declaring)
        for statement in declaring:
            if statement.keyword == "sequence":
                self._attempt(statement)
            elif statement.keyword == "param":
                self.scope.params.update(dict.fromkeys(name.name for name in statement.names))
        for statement in self._ordered([s for s in declaring if s.keyword in ("const", "alphabet", "index")]):
            self._attempt(statement)
        for statement in declaring:
            if statement.keyword in ROLES:
                self._attempt(statement)
        self._check_sources()

    def _check_names(self, statements: list[Statement]) -> None:
        first: dict[tuple[bool, str], Name] = {}
        for statement in statements:
            for name in statement.names:
                earlier = first.setdefault((statement.keyword == "alphabet", name.name), name)
                if earlier is not name:
                    line = self.source.line_of(earlier.start)
                    self.faults.add(self.source.error(name, f"{name.name} is already declared, on line {line}"))
        self._check_overrides(statements)
        self.faults.raise_any()

    def _check_overrides(self, statements: list[Statement]) -> None:
        constants = [statement.names[0].name for statement in statements if statement.keyword == "const"]
        for name in self.overrides.keys() - set(constants):
            known = f"it has {listing(constants, len(constants))}" if constants else f"declare it: const {name} = ..."
            self.faults.add(
                Error(f"the model has no constant {name} to set", hint=did_you_mean(name, constants) or known)
            )

    def _ordered(self, statements: list[Statement]) -> list[Statement]:
        """Each after those that it uses."""
        places: dict[str, list[int]] = {}
        for place, statement in enumerate(statements):
            for name in statement.names:
                places.setdefault(name.name, []).append(place)
        needs = {}
        for place, statement in enumerate(statements):
            names = [node.name for node in walk(statement.value, *statement.options) if isinstance(node, Name)]
            # An alphabet may share its name with what it is made from.
            needs[place] = [n for name in names for n in places.get(name, ()) if n != place or len(places[name]) == 1]
        try:
            return [statements[place] for place in TopologicalSorter(needs).static_order()]
        except CycleError as cycle:
            loop = [statements[place].names[0] for place in reversed(cycle.args[1])]
            path = listing((name.name for name in loop), len(loop)).replace(", ", " → ")
            raise self.source.error(loop[0], f"{loop[0].name} is defined in terms of itself: {path}") from None

    def _attempt(self, statement: Statement) -> None:
        declare = {"const": self._const, "alphabet": self._alphabet, "index": self._index, "sequence": self._sequence}
        with self.faults:
            declare.get(statement.keyword, self._variables)(statement)
            return
        self.scope.broken.update(name.name for name in statement.names)

    def _sequence(self, statement: Statement) -> None:
        options_of(statement, (), self.scope)
        if self.scope.sequence:
            message = f"a model has at most one sequence, and this one has {self.scope.sequence}"
            raise self.source.error(statement, message, "a position of fixed length is an index: index i in 1..10")
        self.scope.sequence = statement.names[0].name

    def _const(self, statement: Statement) -> None:
        options_of(statement, (), self.scope)
        name, node = statement.names[0].name, cast(Node, statement.value)
        if name in self.overrides:
            constant = _override(name, self.overrides[name])
        else:
            constant = constant_of(named_array(node, name, self.scope) or evaluate(node, Context(self.scope)))
        value: Batch = constant_value(constant)
        if not isinstance(value, Labels) and np.isinf(value.values if isinstance(value, Block) else value).any():
            message = f"{name} is infinite, or over the limit of 1.8e308 for a number"
            raise self.source.error(node, message, "look for a division by zero or a huge power")
        self.constants[name], self.scope.constants[name] = constant, value

    def _index(self, statement: Statement) -> None:
        options_of(statement, (), self.scope)
        node = cast(Node, statement.value)
        if is_mark(node, "from data"):
            raise self.source.error(node, "an index cannot come from the data", "list its values, or use a sequence")
        labels = self._labels(node, "values of an index", limits.INSTANCES)
        for name in statement.names:
            if name.subscripts:
                raise self.source.error(name, "an index has no subscripts")
            self.indices[name.name], self.scope.indices[name.name] = Index(name.name, labels), Domain(name.name, labels)

    def _alphabet(self, statement: Statement) -> None:
        self._add_alphabet(statement.names[0].name, statement, options_of(statement, _ALPHABET_KEYS, self.scope))

    def _add_alphabet(self, name: str, statement: Statement, options: Mapping[str, Node]) -> None:
        node = cast(Node, statement.value)
        from_data = is_mark(node, "from data")
        domain = Domain(name, () if from_data else self._labels(node, "labels in an alphabet", limits.LABELS))
        other = label_option(options["other"], self.scope) if "other" in options else None
        top = whole_option(options["top"], "top", self.scope) if "top" in options else None
        if top and not (from_data and other is not None):
            hint = 'for example: from data with top = 1000, other = "<unk>"'
            raise self.source.error(options["top"], "top goes with `from data`, and with `other` for the rest", hint)
        check_limit("labels in an alphabet", top or 0, limits.LABELS, self.source.span(statement))
        if other is not None and not from_data and domain.place(other) < 0:
            message = f"{label_text(other)} is not among the labels"
            raise self.source.error(options["other"], message, "add it to them; `other` names the one for the rest")
        if "match" in options and label_option(options["match"], self.scope) != "exact":
            hint = "without it, a cell also matches a label by its number, or ignoring case"
            raise self.source.error(options["match"], "match can only be exact", hint)
        is_exact = from_data or "match" in options
        self.alphabets[name] = Alphabet(name, domain.labels, is_exact, top, other, self.source.span(statement))
        self.scope.alphabets[name] = domain

    def _labels(self, node: Node, what: str, most: int) -> Sequence[Label]:
        scope = self.scope
        if isinstance(node, Operation) and node.operators == ("..",):
            low, high = map(self._range_end, node.operands)
            if high < low:
                raise self.source.error(node, f"the range {low}..{high} is empty")
            check_limit(what, high - low + 1, most, self.source.span(node))
            if max(-low, high) >= EXACT:
                raise self.source.error(node, f"the ends of this range are over the limit of {EXACT:,}")
            return range(low, high + 1)
        if isinstance(node, Braces):
            return self._set(node)
        if isinstance(node, Name) and is_bare(node) and node.name not in scope.constants:
            if node.name not in scope.alphabets and node.name not in scope.indices:
                advice = f"declare it, as in `alphabet {node.name} = {{no, yes}}`"
                raise scope.not_a("an alphabet", node, scope.alphabets, advice)
            return (scope.closed(node.name, node) if node.name in scope.alphabets else scope.indices[node.name]).labels
        value = evaluate(node, Context(scope)) if isinstance(node, Name) else None
        if not isinstance(value, Block) or value.depth != 1:
            raise self.source.error(
                node, "these are not labels", "write {a, b, c}, a range such as 1..3, or `from data`"
            )
        labels = np.asarray(constant_of(value)).tolist()
        return self._set(Braces(node.start, node.end, (), tuple(Atom(node.start, node.end, x) for x in labels)))

    def _range_end(self, node: Node) -> int:
        end = float(evaluate_number(node, Context(self.scope)))
        if not end.is_integer():
            raise self.source.error(node, f"a range ends in whole numbers, not {end}")
        return int(end)

    def _set(self, node: Braces) -> tuple[Label, ...]:
        if node.entries or not node.labels:
            raise self.source.error(node, "labels are listed like this: {a, b, c}", "quote a label that has a colon")
        labels: dict[str, Label] = {}
        for item in node.labels:
            if isinstance(item, Mark) or item.value == "":
                raise self.source.error(item, f"{self.source.quote(item)} cannot be a label", 'an underscore is "_"')
            label = as_label(item.value)
            if str(label) in labels:
                raise self.source.error(item, f"the label {label} is listed twice")
            labels[str(label)] = label
        return tuple(labels.values())

    def _variables(self, statement: Statement) -> None:
        scope, node = self.scope, cast(Node, statement.value)
        named = node.name if isinstance(node, Name) and is_bare(node) and node.name in scope.alphabets else None
        options = options_of(statement, ("column",) if named else ("column", *_ALPHABET_KEYS), scope)
        for name in statement.names:
            alphabet = named or IN_PLACE + name.name
            if not named:
                self._add_alphabet(alphabet, statement, options)
            axes = self._axes(name)
            variable = Variable(
                name.name,
                cast(Role, statement.keyword),
                alphabet,
                self.instances,
                tuple(self.indices[axis] for axis in axes if axis != scope.sequence),
                axes.index(scope.sequence) if scope.sequence in axes else None,
                self._column(options["column"], statement, axes) if "column" in options else None,
                self.source.span(name),
            )
            check_limit(f"instances of {name.name}", variable.count, limits.INSTANCES, variable.span)
            limits.check_memory("the variables", 64 * (self.instances + variable.count), variable.span)
            scope.variables[name.name] = variable
            self.instances += variable.count

    def _axes(self, variable: Name) -> list[str]:
        axes: list[str] = []
        for part in variable.subscripts:
            if not isinstance(part, Name) or part.subscripts or part.name in axes:
                hint = f"for example: `index i, j in 1..10` and {variable.name}[i, j]"
                raise self.source.error(part, "each subscript in a declaration is a different index", hint)
            if part.name != self.scope.sequence:
                self.scope.index(part)
            axes.append(part.name)
        return axes

    def _column(self, node: Node, statement: Statement, axes: list[str]) -> str:
        column = str(label_option(node, self.scope))
        if statement.keyword == "hidden":
            raise self.source.error(node, "a hidden variable has no column", "declare it `observed`")
        if len(statement.names) > 1:
            raise self.source.error(node, "one column cannot hold several variables", "declare each on its own line")
        for name in re.findall(r"\{([^\W\d]\w*)\}", column):
            if axes and name not in axes:
                hint = f"its indices are {', '.join(axes)}"
                raise self.source.error(node, f"{{{name}}} is not an index of {statement.names[0].name}", hint)
        return column

    def _check_sources(self) -> None:
        variables = self.scope.variables.values()
        read = {variable.alphabet for variable in variables if variable.role != "hidden"}
        for variable in variables:
            if self.alphabets[variable.alphabet].is_open and variable.alphabet not in read and not self.scope.broken:
                message = f"{variable.name} is hidden, so no column can supply its labels"
                self.faults.add(Error(message, variable.span, "say how many there are, as in 1..3"))


def _override(name: str, given: Any) -> Any:
    if isinstance(given, str):
        return given
    try:
        array = np.asarray(given)
        if array.dtype.kind in "OU" and array.ndim and all(isinstance(item, str | Real) for item in array.flat):
            return np.array(given, object)
        if array.dtype.kind in "biuf" and np.isfinite(array).all():
            return constant_of(Block(array.astype(np.float64), array.ndim) if array.ndim else float(array))
    except ValueError:
        pass
    raise Error(f"{name} must be set to a finite number, text, or an array whose rows have one length")

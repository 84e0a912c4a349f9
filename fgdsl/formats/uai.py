"""The UAI competitions' format and its evidence files. In a table the last variable of the scope varies fastest."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.errors import Error, Span, amount
from fgdsl.formats.builder import AGRUM_WARNING, Builder, Node, from_agrum_order, shape_of
from fgdsl.formats.flat import Factor, factors_of, row_texts
from fgdsl.formats.source import Source, load_source
from fgdsl.model.archive import ROW_TOLERANCE
from fgdsl.model.graph import Graph
from fgdsl.model.limits import LABELS
from fgdsl.model.query import Condition, Site

_HEADING = re.compile(r"\s*+(BAYES|MARKOV)\b", re.IGNORECASE)
_AGRUM_SCOPE = re.compile(r"^[0-9][0-9 ]*[0-9]   # \S", re.MULTILINE)


class _Numbers:
    """A file's numbers, taken in order."""

    def __init__(self, source: Source, text: str, start: int = 0) -> None:
        self.source, self._text, self._start = source, text, start
        self.all = source.numbers(text[start:], start)
        self.taken = 0

    def error(self, message: str, number: int) -> Error:
        words = re.compile(r"[^\s,]+").finditer(self._text, self._start)
        word = next(itertools.islice(words, number, None), None)
        return self.source.error(message, word.start() if word else len(self._text))

    def take(self, count: int, what: str) -> Floats:
        if self.taken + count > len(self.all):
            raise self.error(f"the file ends before {what}", len(self.all))
        self.taken += count
        return self.all[self.taken - count : self.taken]

    def whole(self, what: str, below: float = math.inf) -> int:
        number = float(self.take(1, what)[0])
        if not number.is_integer() or number >= below:
            bound = f" below {amount(below)}" if below < math.inf else ""
            raise self.error(f"{what} must be a whole number{bound}, not {number:g}", self.taken - 1)
        return int(number)


def read(source: Source) -> Graph:
    text = source.without_comments("#[^\n]*+", "(?!)") if "#" in source.text else source.text
    heading = _HEADING.match(text)
    if not heading:
        raise source.error("not valid UAI: the file must start with MARKOV or BAYES", 0)
    numbers, builder = _Numbers(source, text, heading.end()), Builder(source)
    nodes = _variables(numbers, builder)
    scopes = [_scope(numbers, builder, nodes) for _ in range(numbers.whole("the number of tables"))]
    tables = [_table(numbers, number, scope) for number, scope in enumerate(scopes)]
    if numbers.taken < len(numbers.all):
        raise numbers.error(f"there are more numbers after the last of the {len(tables)} tables", numbers.taken)
    is_bayes, warnings = heading[1].upper() == "BAYES", tuple[str, ...]()
    if is_bayes and any(len(scope) > 2 for scope in scopes) and len(_AGRUM_SCOPE.findall(source.text)) == len(scopes):
        tables, warnings = [from_agrum_order(table, table.shape) for table in tables], (AGRUM_WARNING,)
    elif not is_bayes and "# nbr Nodes" in source.text and "# nbr Factors" in source.text:
        scopes, warnings = [sorted(scope, key=lambda node: -node.number) for scope in scopes], (AGRUM_WARNING,)
        tables = [table.reshape(shape_of(scope)) for scope, table in zip(scopes, tables, strict=True)]
    if is_bayes and all(map(_is_conditional, tables)):
        for scope, table in zip(scopes, tables, strict=True):
            builder.add_conditional(scope, table, heading.start(1))
    else:
        _add_potentials(builder, nodes, scopes, tables)
        warnings += ("some rows of this BAYES file do not sum to 1, so its tables are read as potentials",) * is_bayes
    return builder.graph(warnings)


def read_evidence(path: Path, graph: Graph) -> tuple[Condition, ...]:
    """A count, then that many pairs of variable and state. Older files start with the number of such cases."""
    if graph.schema.sequence:
        raise Error("an evidence file numbers its variables, so it cannot be used with a sequence", Span(str(path)))
    source, sizes = load_source(path), graph.schema.sizes
    numbers = _Numbers(source, source.without_comments("#[^\n]*+", "(?!)"))
    if not len(numbers.all):
        return ()
    count = numbers.whole("the number of observed variables")
    if len(numbers.all) != 1 + 2 * count:
        if count != 1 or len(numbers.all) < 2 or len(numbers.all) != 2 + 2 * float(numbers.all[1]):
            raise numbers.error("expected one case of evidence: a count, then that many pairs of variable and state", 0)
        count = numbers.whole("the number of observed variables")
    codes: dict[int, int] = {}
    for _ in range(count):
        variable = numbers.whole("a variable", len(sizes))
        code = numbers.whole(f"the state of variable {variable}", sizes[variable])
        if codes.setdefault(variable, code) != code:
            raise numbers.error(f"variable {variable} is set to two states", numbers.taken - 2)
    return tuple(Condition(Site(variable), code) for variable, code in codes.items())


def write(graph: Graph) -> Iterator[str]:
    factors, sizes = factors_of(graph, "UAI"), graph.schema.sizes.tolist()
    factors = factors if graph.is_directed else list(map(_falling, factors))
    yield f"{'BAYES' if graph.is_directed else 'MARKOV'}\n{len(sizes)}\n{' '.join(map(str, sizes))}\n{len(factors)}\n"
    for factor in factors:
        yield " ".join(map(str, [len(factor.scope), *factor.scope])) + "\n"
    for factor in factors:
        rows = "\n".join(row_texts(factor.values))
        if "e" in rows:  # pgmpy reads no exponents
            rows = re.sub(r"[0-9.]++e\S+", lambda found: np.format_float_positional(float(found[0]), trim="0"), rows)
        yield f"\n{factor.values.size}\n{rows}\n"


def _falling(factor: Factor) -> Factor:
    """aGrUM varies a potential's lowest variable fastest whatever its scope says, so that one goes last."""
    return Factor(sorted(factor.scope, reverse=True), factor.values.transpose(np.argsort(factor.scope)[::-1]))


def _variables(numbers: _Numbers, builder: Builder) -> list[Node]:
    nodes = []
    for number in range(numbers.whole("the number of variables")):
        size = numbers.whole(f"the number of states of X{number}")
        if size > LABELS:
            message = f"states of X{number}: {amount(size)} is over the limit of {amount(LABELS)}"
            raise numbers.error(message, numbers.taken - 1)
        nodes.append(builder.add_variable(f"X{number}", range(size), 0))
    return nodes


def _scope(numbers: _Numbers, builder: Builder, nodes: Sequence[Node]) -> list[Node]:
    first = numbers.taken
    count = numbers.whole("the number of a table's variables")
    names = [nodes[numbers.whole("a table's variable", len(nodes))].name for _ in range(count)]
    try:
        return builder.scope(names, 0)
    except Error as fault:  # finding a number's place takes a pass over the text, so it waits for a fault
        raise numbers.error(fault.diagnostics[0].message, first) from None


def _table(numbers: _Numbers, number: int, scope: Sequence[Node]) -> Floats:
    shape, size = shape_of(scope), numbers.whole(f"the size of table {number}")
    if size != math.prod(shape):
        message = f"table {number} needs {amount(math.prod(shape))} numbers, but says it has {amount(size)}"
        raise numbers.error(message, numbers.taken - 1)
    return numbers.take(size, f"the end of table {number}").reshape(shape)


def _is_conditional(table: Floats) -> bool:
    return bool(table.ndim and table.max() < 2 and abs(table.sum(-1) - 1).max() <= ROW_TOLERANCE)


def _add_potentials(builder: Builder, nodes: list[Node], scopes: list[list[Node]], tables: list[Floats]) -> None:
    """Every potential of a model has a variable, and every variable a potential."""
    for number, (scope, table) in enumerate(zip(scopes, tables, strict=True)):
        if scope or nodes:
            holder = scope or builder.scope([nodes[0].name], 0)
            builder.add_potential(f"f{number}", holder, table if scope else np.full(shape_of(holder), table))
    used = {node.number for scope in scopes for node in scope}
    for node in nodes:
        if node.number not in used:
            builder.add_potential(f"uniform{node.number}", builder.scope([node.name], 0), np.ones(len(node.states)))

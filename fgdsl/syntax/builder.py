"""Makes a node of the tree for each rule of the grammar, as the parser finishes it."""

import json
import math
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from unicodedata import normalize

from fgdsl.syntax.source import LINE_END
from fgdsl.syntax.tree import (
    Atom,
    Braces,
    Call,
    Clause,
    Each,
    Head,
    Inline,
    Items,
    Mark,
    Name,
    Node,
    Numbers,
    Operation,
    Option,
    Statement,
    Term,
)

_RUNS = {"or": 1, "and": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4}  # operators of equal rank form one flat run


class Token(NamedTuple):
    type: str
    value: str
    start: int
    end: int


class Malformed(Exception):
    """A syntax error whose line and column are not yet worked out."""

    def __init__(self, place: Node | Token, message: str, hint: str | None = None) -> None:
        self.place, self.message, self.hint = Node(place.start, place.end), message, hint


@dataclass(slots=True)
class _Run:
    """An operation that may still grow. Growing a tuple would make a long sum quadratic."""

    operators: list[str]
    operands: list[Node]


Parts = list[Any]
_Clause = tuple[Clause, Any] | None


class Builder:
    """Lark calls the method named after each rule with that rule's parts, tokens included."""

    def title(self, parts: Parts) -> Statement:
        return _statement(parts, value=self.text(parts[1:]))

    def const(self, parts: Parts) -> Statement:
        value = _done(parts[3])
        clause = (Clause(parts[2].start, value.end, "="), value)
        return _statement([*parts[:3], clause, parts[4]], names=(_name(parts[1]),))

    alphabet = const

    def variables(self, parts: Parts) -> Statement:
        value = _done(parts[-2])
        return _statement([*parts[:-2], value, parts[-1]], names=tuple(parts[1:-3:2]), value=value)

    index = variables

    def sequence(self, parts: Parts) -> Statement:
        return _statement(parts, names=(_name(parts[1]),))

    def params(self, parts: Parts) -> Statement:
        return _statement(parts, names=tuple(parts[1:-2:2]))

    def factor(self, parts: Parts) -> Statement:
        return _statement(parts, head=parts[1])

    def data(self, parts: Parts) -> Statement:
        return _statement(parts, value=parts[1])

    def fit(self, parts: Parts) -> Statement:
        return _statement(parts)

    def query(self, parts: Parts) -> Statement:
        return replace(parts[1], start=parts[0].start)

    def question(self, parts: Parts) -> Statement:
        mode, head = parts[:2]
        keyword = Token("", "query", (mode or head).start, head.end)
        return _statement([keyword, *parts[1:]], head=head, mode=mode and mode.value)

    def mode(self, parts: Parts) -> Token | None:
        return parts[0] if parts else None

    def content(self, parts: Parts) -> Node | None:
        if not parts or parts[0].type == "STRING":
            return self.text(parts) if parts else None
        rows = LINE_END.split(parts[0].value, maxsplit=1)[1]
        return Inline(parts[0].start, parts[0].end, rows[: max(rows.rfind("\n"), rows.rfind("\r")) + 1])

    def clause(self, parts: Parts) -> _Clause:
        if not parts:
            return None
        value = _done(parts[1])
        return Clause(parts[0].start, value.end, parts[0].value), value

    def options(self, parts: Parts) -> _Clause:
        return (Clause(parts[0].start, parts[-1].end, "with"), tuple(parts[1::2])) if parts else None

    def option(self, parts: Parts) -> Option:
        value = _done(parts[2])
        return Option(parts[0].start, value.end, _name(parts[0]), value)

    def range(self, parts: Parts) -> Operation:
        low, high = _done(parts[0]), _done(parts[2])
        return Operation(low.start, high.end, ("..",), (low, high))

    def from_data(self, parts: Parts) -> Mark:
        return Mark(parts[0].start, parts[0].end, "from data")

    def potential(self, parts: Parts) -> Head:
        return Head(parts[0].start, parts[-1].end, parts[0], _terms(parts[2:-1]))

    def conditional(self, parts: Parts) -> Head:
        bar = next((at for at in range(3, len(parts), 2) if parts[at].value == "|"), -1)
        conditions = _terms(parts[bar + 1 : -1]) if bar > 0 else ()
        return Head(parts[0].start, parts[-1].end, None, _terms(parts[2:bar]), conditions)

    def term(self, parts: Parts) -> list[Term]:
        variable, value = self.generator(parts[::2]), parts[1] and parts[1][1]
        return [Term(variable.start, max(variable.end, value.end if value else 0), variable, value)]

    def everything(self, parts: Parts) -> list[Term]:
        return [Term(parts[0].start, parts[0].end, self.star(parts))]

    def intervention(self, parts: Parts) -> list[Term]:
        return [replace(term, do=True) for term in _terms(parts[2:-1])]

    def loops(self, parts: Parts) -> list[tuple[Name, Node | None]]:
        if not parts:
            return []
        parts[0].append((_name(parts[2]), parts[3] and parts[3][1]))
        return parts[0]

    def generator(self, parts: Parts) -> Any:
        body, loops = _done(parts[0]), parts[1]
        return Each(body.start, (loops[-1][1] or loops[-1][0]).end, body, tuple(loops)) if loops else body

    def name(self, parts: Parts) -> Name:
        return Name(parts[0].start, parts[-1].end, _word(parts[0]), tuple(map(_done, parts[2:-1:2])))

    def star(self, parts: Parts) -> Mark:
        return Mark(parts[0].start, parts[0].end, "*")

    def free(self, parts: Parts) -> Mark:
        return Mark(parts[0].start, parts[0].end, "?")

    def binary(self, parts: Parts) -> _Run:
        left, operator, right = parts[0], parts[1].value, _done(parts[2])
        if isinstance(left, _Run) and _RUNS.get(left.operators[0], -1) == _RUNS.get(operator):
            left.operators.append(operator)
            left.operands.append(right)
            return left
        return _Run([operator], [_done(left), right])

    def unary(self, parts: Parts) -> Node:
        sign, operand = parts[0], _done(parts[1])
        if sign.value == "-" and isinstance(operand, Atom) and not isinstance(operand.value, str):
            return Atom(sign.start, operand.end, -operand.value)
        return Operation(sign.start, operand.end, (sign.value,), (operand,))

    def group(self, parts: Parts) -> Node:
        return replace(_done(parts[1]), start=parts[0].start, end=parts[2].end)

    def number(self, parts: Parts) -> Atom:
        token = parts[-1]
        if re.match(r"0\d", token.value):
            raise Malformed(token, "a number cannot start with 0", f'if it is a label, quote it: "{token.value}"')
        value = float(token.value)
        if math.isinf(value):
            raise Malformed(token, "this number is over the limit of 1.8e308")
        exact = int(token.value) if token.value.isdigit() else value
        return Atom(parts[0].start, token.end, -exact if parts[0].value == "-" else exact)

    def text(self, parts: Parts) -> Atom:
        token = parts[0]
        try:
            value: str = json.loads(f'"{token.value[1:-1]}"', strict=False)
            value.encode()
        except ValueError:
            hint = "write a backslash as \\\\, or use / in a path"
            raise Malformed(token, "this text has a backslash that starts no valid escape", hint) from None
        return Atom(token.start, token.end, value)

    def numbers(self, parts: Parts) -> Numbers:
        token = parts[0]
        return Numbers(token.start, token.end, tuple(map(float, token.value[1:-1].replace(",", " ").split())))

    def items(self, parts: Parts) -> Items:
        return Items(parts[0].start, parts[-1].end, tuple(map(_done, parts[1:-1:2])))

    def braces(self, parts: Parts) -> Braces:
        entries, keys = [], []
        for key, *value in parts[1:-1:2]:
            keys.append(key)
            if value:
                entries.append((tuple(keys), _done(value[1])))
                keys = []
        return Braces(parts[0].start, parts[-1].end, tuple(entries), tuple(keys))

    def entry(self, parts: Parts) -> Parts:
        return parts

    def key(self, parts: Parts) -> Atom | Mark:
        token = parts[-1]
        if token.type == "NAME":
            return Atom(token.start, token.end, _word(token))
        if token.value == "_":
            return Mark(token.start, token.end, "_")
        return self.text(parts) if token.type == "STRING" else self.number(parts)

    def call(self, parts: Parts) -> Call:
        return Call(parts[0].start, parts[-1].end, _name(parts[0]), tuple(parts[2:-1:2]))


def _statement(parts: Parts, **fields: Any) -> Statement:
    clauses = [part for part in parts if type(part) is tuple]
    for clause, value in clauses:
        fields[{"as": "alias", "=": "value", "where": "where", "with": "options"}[clause.keyword]] = value
    end = clauses[-1][0].end if clauses else next(part.end for part in reversed(parts) if part)
    return Statement(parts[0].start, end, parts[0].value, clauses=tuple(clause for clause, _ in clauses), **fields)


def _done(part: Node | _Run) -> Any:
    if isinstance(part, _Run):
        return Operation(part.operands[0].start, part.operands[-1].end, tuple(part.operators), tuple(part.operands))
    return part


def _terms(parts: Parts) -> tuple[Term, ...]:
    return tuple(term for terms in parts[::2] for term in terms)


def _name(token: Token) -> Name:
    return Name(token.start, token.end, _word(token))


def _word(token: Token) -> str:
    text = token.value
    return normalize("NFC", text[1:-1].replace("``", "`") if text[0] == "`" else text)

"""What can be typed at the cursor. The statement there is unfinished, so it is read as tokens, not as a tree."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from fgdsl.compiler.families import FACTOR_KEYS
from fgdsl.compiler.options import READING_KEYS
from fgdsl.compiler.params import PARAM_KEYS
from fgdsl.compiler.scope import Scope
from fgdsl.compiler.values import IN_PLACE
from fgdsl.model.options import CHOICES, KEYS
from fgdsl.syntax.builder import Token
from fgdsl.syntax.parser import tokens_of
from fgdsl.syntax.spelling import FUNCTIONS, STATEMENTS, label_text, name_text, quoted

_MOST_LABELS = 500
_STATEMENT = re.compile(rf"^[ \t]*(?:{'|'.join(STATEMENTS)})[ \t]", re.MULTILINE)
_VARIABLE_KEYS = ("column", "top", "other", "match")
_OPTIONS = {
    "factor": FACTOR_KEYS,
    "param": PARAM_KEYS,
    "fit": KEYS,
    "data": READING_KEYS,
    "test": READING_KEYS,
    "alphabet": _VARIABLE_KEYS[1:],
    "observed": _VARIABLE_KEYS,
    "given": _VARIABLE_KEYS,
}

Kind = Literal["Keyword", "Variable", "Constant", "Enum", "EnumMember", "Function", "Property"]


class Suggestion(NamedTuple):
    text: str
    kind: Kind


def suggestions(before: str, scope: Scope) -> list[Suggestion]:
    """`before` is the document up to the cursor."""
    start = max((match.start() for match in _STATEMENT.finditer(before)), default=0)
    tokens = list(tokens_of(before[start:]))
    if tokens and tokens[-1].end == len(before) - start:
        if tokens[-1].type == "COMMENT":
            return []
        tokens = tokens[:-1] if tokens[-1].value.isidentifier() else tokens  # the word being typed
    code = [token for token in tokens if token.type not in ("COMMENT", "NEWLINE")]
    brackets = _open_brackets(code)
    if not code or (tokens[-1].type == "NEWLINE" and not brackets and code[-1].value != ","):
        return _each(STATEMENTS, "Keyword")
    return _in_options(code, brackets) or _labels(code, brackets, scope) or _names(code, scope)


def _in_options(code: Sequence[Token], brackets: Sequence[int]) -> list[Suggestion]:
    words = [token.value for token in code]
    if brackets or "with" not in words:
        return []
    if words[-1] in ("with", ","):
        return _each(_OPTIONS.get(words[0], ()), "Property")
    choices = {**CHOICES, "tokens": ("words", "chars"), "match": ("exact",)}
    return _each(choices.get(words[-2], ()) if words[-1] == "=" else (), "EnumMember")


def _labels(code: Sequence[Token], brackets: Sequence[int], scope: Scope) -> list[Suggestion]:
    """After `Rain =` or `O = [` in a query, after `Rain ==` in a formula, and among the keys of a value."""
    inside = code[brackets[-1]].value if brackets else ""
    sign = brackets[-1] - 1 if inside == "[" and code[0].value == "query" else len(code) - 1
    in_formula = code[sign].value in ("==", "!=")
    if in_formula or (code[sign].value == "=" and code[0].value == "query"):
        names = [_name_before(code, sign)]
    elif inside == "{" and code[0].value == "factor":
        names = [token.value for token in code[: brackets[0]]]
    else:
        return []
    variables = [variable for name in names if (variable := scope.variables.get(name.strip("`")))]
    labels = (label for variable in variables for label in scope.alphabets[variable.alphabet].labels[:_MOST_LABELS])
    texts = (quoted(label) if in_formula and isinstance(label, str) else label_text(label) for label in labels)
    return _each(dict.fromkeys(texts), "EnumMember")


def _names(code: Sequence[Token], scope: Scope) -> list[Suggestion]:
    if code[-1].value in (":", "in"):
        return [*_each(map(name_text, _named_alphabets(scope)), "Enum"), Suggestion("from data", "Keyword")]
    fixed = [*scope.constants, *scope.indices, *([scope.sequence] if scope.sequence else [])]
    return [
        *_each(map(name_text, [*scope.variables, *scope.params]), "Variable"),
        *_each(map(name_text, fixed), "Constant"),
        *_each(FUNCTIONS if any(token.value in ("=", "where") for token in code) else (), "Function"),
    ]


def _named_alphabets(scope: Scope) -> list[str]:
    return [name for name in scope.alphabets if not name.startswith(IN_PLACE)]


def _name_before(code: Sequence[Token], sign: int) -> str:
    """The name in `X[i+1] =`."""
    at = _open_brackets(code[: sign - 1])[-1:] if code[sign - 1].value == "]" else []
    return code[(at or [sign])[0] - 1].value


def _open_brackets(code: Sequence[Token]) -> list[int]:
    places: list[int] = []
    for at, token in enumerate(code):
        if token.value in ("(", "[", "{"):
            places.append(at)
        elif token.value in (")", "]", "}"):
            del places[-1:]
    return places


def _each(texts: Iterable[str], kind: Kind) -> list[Suggestion]:
    return [Suggestion(text, kind) for text in texts]

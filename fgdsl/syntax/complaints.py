"""Syntax errors in users' words."""

import re
import unicodedata

from fgdsl.errors import did_you_mean
from fgdsl.syntax.builder import Malformed, Token
from fgdsl.syntax.source import Source
from fgdsl.syntax.spelling import RESERVED, STATEMENTS
from fgdsl.syntax.tree import Node

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_WORDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "quoted text",
    "INLINE": "rows between braces",
    "FROM_DATA": "`from data`",
    "$END": "the end of the line",
}
_STARTS_VALUE = {"NAME", "NUMBER", "STRING", "NUMBERS", "?", "(", "[", "{", "+", "-", "not"}
_OPERATORS = {"+", "-", "*", "**", "DIVISION", "COMPARISON", "and", "or"}
_FORMS = {
    "model": 'model "A title"',
    "const": "const K = 3",
    "alphabet": "alphabet Bool = {no, yes}",
    "observed": "observed Rain, Wet : {no, yes}",
    "hidden": "hidden Class : 1..3",
    "given": "given Age : {young, old}",
    "index": "index i in 1..10",
    "sequence": "sequence t",
    "param": "param h[i] with l2 = 0.1",
    "factor": "factor P(Wet | Rain) = [[0.9, 0.1], [0.2, 0.8]]",
    "data": 'data "survey.csv" with weight = n',
    "test": 'test "held_out.csv"',
    "fit": "fit with restarts = 20",
    "query": "query P(Rain | Wet = yes)",
}
_INSTEAD = {
    "^": "a power is written **",
    "&": "write `and`",
    "!": "write `not`, or != for unequal",
    ";": "each statement has a line of its own",
    "−–—": "write a plain minus sign, -",
    "×·": "a product is written *",
    "…": "a range is written 1..6",
    "'‘’": 'text goes in double quotes: "like this"',
}


def stray_character(token: Token) -> Malformed:
    at = next((n for n, c in enumerate(token.value) if not (("a" if n else "") + c).isidentifier()), 0)
    character, place = token.value[at], Node(token.start + at, token.start + at + 1)
    if character in '"“”„`':
        what = "name in backticks" if character == "`" else "quoted text"
        return Malformed(place, f"this {what} is not closed on its line")
    name = "" if character.isascii() else f" ({unicodedata.name(character, 'unnamed').lower()})"
    hint = next((hint for signs, hint in _INSTEAD.items() if character in signs), None)
    return Malformed(
        place, f"unexpected character {character}{name}", hint or 'put an odd label in "quotes", a name in `backticks`'
    )


def unexpected(source: Source, token: Token, seen: list[Token], brackets: list[Token], expected: set[str]) -> Malformed:
    """`seen` holds the statement's tokens so far, and `brackets` those still open."""
    if "factor" in expected:
        hint = did_you_mean(token.value, STATEMENTS) or f"a statement starts with one of: {', '.join(STATEMENTS)}"
        if token.value == "P":
            hint = "write `factor P(...)` or `query P(...)`"
        return Malformed(token, f"a statement cannot start with {_found(source, token)}", hint)
    if brackets and (token.type == "$END" or _starts_statement(source, token, brackets[-1])):
        bracket = brackets[-1]
        return Malformed(bracket, f"this {bracket.value} is never closed", f"add {_CLOSING[bracket.value]}")
    if token.value == "{" and "INLINE" in expected:
        return Malformed(token, "inline data starts on the line after { and ends at a line that starts with }")
    place = Node(seen[-1].end, seen[-1].end) if token.type == "$END" and seen else token
    message = f"expected {_choices(expected, brackets)}, but found {_found(source, token)}"
    return Malformed(place, message, _hint(source, token, seen, brackets, expected))


def _starts_statement(source: Source, token: Token, bracket: Token) -> bool:
    line = source.line_of(token.start)
    words = source.lines[line - 1].split()
    return line > source.line_of(bracket.start) and len(words) > 1 and words[0] in STATEMENTS


def _found(source: Source, token: Token) -> str:
    if token.type == "$END" or token.value.isspace():
        return "the end of the line"
    return f"`{source.quote(Node(token.start, token.end), 30)}`"


def _choices(expected: set[str], brackets: list[Token]) -> str:
    words = []
    if "?" in expected:
        words, expected = ["labels" if "FROM_DATA" in expected else "a value"], expected - _STARTS_VALUE
    elif "_" in expected:
        words, expected = ["a label"], expected - _STARTS_VALUE - {"_"}
    elif expected & {"+", "or"}:
        expected = expected - _OPERATORS - {"(", "["}
    if brackets:
        expected = expected - {"$END", "with", "as"}
    words += sorted((_WORDS.get(item, f"`{item}`") for item in expected), key=lambda word: (word[:3] == "the", word))
    return " or ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words or ["an operator"])


def _hint(source: Source, token: Token, seen: list[Token], brackets: list[Token], expected: set[str]) -> str | None:
    keyword = seen[0].value if seen and seen[0].value in _FORMS else "query"
    inside = brackets[-1].value if brackets else ""
    if token.value in RESERVED and "NAME" in expected:
        return f'{token.value} is reserved; as a name write `{token.value}` in backticks, as a label "{token.value}"'
    if token.type == "COMPARISON" and "==" in token.value and "=" in expected:
        return "write one ="
    if token.type == "COMPARISON" and "+" in expected and "and" in expected:
        return "comparisons do not chain: write a < b and b < c"
    if token.value in ("as", "=", "where", "with") and keyword == "factor" and not inside:
        return "the order is: head, as, =, where, with; equality is =="
    if token.value == "=" and "COMPARISON" in expected:
        return "equality is =="
    if token.value == ".." and inside:
        return "a range stands by itself, as in `index i in 1..10`"
    if token.value in _CLOSING.values() and inside and token.value != _CLOSING[inside]:
        return f"the {inside} on line {source.line_of(brackets[-1].start)} is still open"
    if inside and seen[-1].end == token.start and (inside == "{" or keyword == "query") and token.value not in ",)]}":
        rest = re.split(r"[\s,:)\]}|]", source.text[token.start : token.start + 40])[0]
        label = (seen[-1].value if seen[-1].type in ("NAME", "NUMBER") else "") + rest
        return f'a label that is not a name or a number goes in quotes: "{label}"'
    if token.value == "-" and ":" in expected and not inside:
        return "a name with odd characters goes in backticks: `light-on`"
    if inside and token.type in ("NAME", "NUMBER", "NUMBERS", "STRING") and "," in expected:
        return "is a comma missing? A label with spaces goes in quotes, and a product needs *"
    near = token.type == "NAME" and did_you_mean(token.value, (word for word in expected if word.islower()))
    return near or f"for example: {_FORMS[keyword]}"

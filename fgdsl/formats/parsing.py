"""Runs the grammars of BIF and NET."""

from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from fgdsl.formats.source import Source, shortened


def parse(grammar: str, source: Source, text: str) -> list[Any]:
    """The top-level blocks of `text`, which is the source without its comments."""
    parser = _parser(grammar)
    try:
        return parser.parse(text).children
    except UnexpectedCharacters as fault:
        at, expected = fault.pos_in_stream or 0, fault.allowed
    except UnexpectedToken as fault:
        at, expected = len(text) if fault.token.type == "$END" else place(fault.token), fault.expected
    found = text[at:].split(None, 1)[:1]
    choices = " or ".join(sorted(_described(parser, name) for name in expected if name.isidentifier()))
    message = f"expected {choices or 'nothing more'}, found {shortened(found[0]) if found else 'the end of the file'}"
    raise source.error(f"not valid {grammar.upper()}: {message}", at)


def place(token: Token) -> int:
    return token.start_pos or 0


@cache
def _parser(grammar: str) -> Lark:
    return Lark(Path(__file__).with_name(f"{grammar}.lark").read_text("utf-8"), parser="lalr")


def _described(parser: Lark, terminal: str) -> str:
    pattern = parser.get_terminal(terminal).pattern
    return f"'{pattern.value}'" if pattern.type == "str" else terminal.lower().replace("_", " ").strip()

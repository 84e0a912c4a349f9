"""Text to tree. Each statement is parsed by itself, so that one run reports the faults of many."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, UnexpectedToken

from fgdsl.errors import Diagnostic, Error
from fgdsl.syntax.builder import Builder, Malformed, Token
from fgdsl.syntax.complaints import stray_character, unexpected
from fgdsl.syntax.source import MOST_ERRORS, Source
from fgdsl.syntax.spelling import RESERVED, STATEMENTS
from fgdsl.syntax.tree import Module, Node, Statement

_NESTING = 100
_LONGER = {"[": "NUMBERS", "{": "INLINE", "from": "FROM_DATA"}  # terminals that begin like a shorter one
_BLANK = re.compile(r"(?:[\s\ufeff\u200b]++|#[^\r\n]*+)*+")
_NEXT_STATEMENT = re.compile(rf"(?<=[\r\n])[ \t]*+(?:{'|'.join(STATEMENTS)})[ \t]++(?![,:=])")


def parse_model(text: str, file: str) -> Module:
    module, faults = parse_leniently(Source(text, file))
    if faults:
        raise Error.of(faults)
    return module


def parse_query(text: str) -> Statement:
    """A query by itself, with or without the word `query`."""
    source = Source(text, "query")
    start = _skip_blank(text, 0)
    try:
        rule = "statement" if re.match(r"query\s", text[start:]) else "question"
        statement = _Reader(source).read(start, rule, [])
        if (rest := _skip_blank(text, statement.end)) < len(text):
            raise Malformed(Node(rest, len(text)), "a query is one line", "give each query by itself")
    except Malformed as fault:
        raise source.error(fault.place, fault.message, fault.hint) from None
    return statement


def parse_leniently(source: Source, tokens: list[list[Token]] | None = None) -> tuple[Module, list[Diagnostic]]:
    """The statements that parse, and the faults of the others. `tokens` gets each statement's, comments included."""
    text, statements, faults = source.text, list[Statement](), list[Diagnostic]()
    at = _skip_blank(text, 0)
    if re.compile(r"[0-9]+\s*(?:[\r\n#]|$)").match(text, at):
        message = "this file starts with a number, as libDAI's .fg files do; fgdsl does not read that format"
        hint = "a model here is made of statements such as `observed A : {no, yes}` and `factor P(A)`"
        return Module(()), [Diagnostic(message, source.span(Node(at, at + 1)), hint)]
    reader = _Reader(source)
    while at < len(text) and len(faults) < MOST_ERRORS:
        seen: list[Token] = []
        try:
            statements.append(reader.read(at, "statement", seen))
            at = _skip_blank(text, statements[-1].end if seen[-1].type != "COMMENT" else seen[-1].end)
        except Malformed as fault:
            faults.append(Diagnostic(fault.message, source.span(fault.place), fault.hint))
            line_start = source.line_starts[source.line_of(fault.place.start) - 1]
            following = _NEXT_STATEMENT.search(text, max(at + 1, line_start))
            at = _skip_blank(text, following.start()) if following else len(text)
        if tokens is not None:
            tokens.append(seen)
    return Module(tuple(statements)), faults


def tokens_of(text: str) -> Iterator[Token]:
    """The tokens of a part of a statement. Without the parser's help, only reserved words are keywords."""
    language = _language()
    for match in language.token.finditer(text):
        kind = str(match.lastgroup)
        value = match[kind]
        if value:
            fixed = language.fixed[value] if kind == "SIGN" or value in RESERVED else kind
            yield Token(fixed, value, match.start(kind), match.end())


class _Language:
    """The grammar's parser, and its terminals arranged for scanning."""

    def __init__(self) -> None:
        grammar = files("fgdsl.grammar").joinpath("fg.lark").read_text(encoding="utf-8")
        self.lark = Lark(
            grammar,
            parser="lalr",
            lexer="basic",
            start=["statement", "question"],
            keep_all_tokens=True,
            maybe_placeholders=False,
            transformer=Builder(),
        )
        patterns = {terminal.name: terminal.pattern for terminal in self.lark.terminals}
        self.fixed = {pattern.value: name for name, pattern in patterns.items() if pattern.type == "str"}
        self.longer = {name: re.compile(patterns[name].value) for name in _LONGER.values()}
        signs = sorted((text for text in self.fixed if not text.isidentifier()), key=len, reverse=True)
        kinds = ("NEWLINE", "COMMENT", "STRING", "NAME", "NUMBER", "COMPARISON", "DIVISION")
        choices = [*(f"(?P<{kind}>{patterns[kind].value})" for kind in kinds), r"(?P<END>\Z)"]
        choices += [f"(?P<SIGN>{'|'.join(map(re.escape, signs))})", "(?P<STRAY>.)"]
        self.token = re.compile(f"(?:{patterns['SPACE'].value})?+(?:{'|'.join(choices)})")


_language = cache(_Language)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.language = source, _language()

    def read(self, start: int, rule: str, seen: list[Token]) -> Statement:
        parser = self.language.lark.parse_interactive("", start=rule)
        feed: Any = parser.parser_state.feed_token
        brackets: list[Token] = []
        last = Token("", "", start, start)
        tokens = self._scan(start, parser)
        while True:
            token = next(tokens)
            if token.type == "COMMENT":
                seen.append(token)
                continue
            if token.type == "NEWLINE":
                inside = brackets[-1].value if brackets else ""
                if inside in ("(", "[") or last.value in (",", "{") or (inside and last.value == ":"):
                    seen.append(token)
                    continue
            ends = token.type == "END" or (token.type == "NEWLINE" and not brackets)
            fed = Token("$END", "", last.end, last.end) if ends else token
            if fed.type == "NEWLINE":
                fed = Token("COMMA", ",", token.start, token.start)
            try:
                statement: Statement = feed(fed, ends)
            except UnexpectedToken:
                raise self._complaint(token._replace(type=fed.type), seen, brackets, parser) from None
            if ends:
                return _shallow(statement) if len(seen) > _NESTING else statement
            seen.append(token)
            last = fed
            _track(brackets, fed)

    def _scan(self, at: int, parser: Any) -> Iterator[Token]:
        text, language, state = self.source.text, self.language, parser.parser_state
        actions, stack = state.parse_conf.states, state.state_stack
        while match := language.token.match(text, at):
            kind = str(match.lastgroup)
            value, start, at = match[kind], match.start(kind), match.end()
            wide = _LONGER.get(value)
            if wide and wide in actions[stack[-1]] and (longer := language.longer[wide].match(text, start)):
                kind, value, at = wide, longer[0], longer.end()
            elif (fixed := language.fixed.get(value)) and (
                kind == "SIGN" or value in RESERVED or fixed in actions[stack[-1]]
            ):
                kind = fixed
            elif kind == "STRAY" or (kind == "NAME" and value[0] != "`" and not value.isidentifier()):
                raise stray_character(Token(kind, value, start, at))
            yield Token(kind, value, start, at)

    def _complaint(self, token: Token, seen: list[Token], brackets: list[Token], parser: Any) -> Malformed:
        spelled = {name: text for text, name in self.language.fixed.items()}
        expected = {spelled.get(name, name) for name in parser.accepts()}
        return unexpected(self.source, token, seen, brackets, expected)


def _skip_blank(text: str, at: int) -> int:
    match = _BLANK.match(text, at)
    return match.end() if match else at


def _track(brackets: list[Token], token: Token) -> None:
    if token.value in ("(", "[", "{"):
        brackets.append(token)
        if len(brackets) > _NESTING:
            raise Malformed(token, f"brackets nested {len(brackets)} deep are over the limit of {_NESTING}")
    elif token.value in (")", "]", "}"):
        brackets.pop()


def _shallow(statement: Statement) -> Statement:
    """Operators nest without brackets too, as in `2 ** 2 ** 2`."""
    level, depth = list(statement.parts()), 0
    while level := [part for node in level for part in node.parts()]:
        depth += 1
    if depth > _NESTING:
        raise Malformed(statement, f"operations nested {depth:,} deep are over the limit of {_NESTING}")
    return statement

"""The canonical spaces between tokens."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fgdsl.syntax.builder import Token
from fgdsl.syntax.parser import tokens_of

_VALUES = {"NAME", "NUMBER", "STRING", "NUMBERS", "P", "DO"}
_CLOSING = {")", "]", "}"}


def one_line(text: str, tight: bool = False) -> str:
    """A part of a statement without its comments and line ends. If `tight`, with no space after a subscript's comma."""
    tokens = [token for token in tokens_of(text) if token.type not in ("COMMENT", "NEWLINE")]
    return "".join(space + token.value for space, token in zip(spaces(tokens, tight), tokens, strict=True))


def spaces(tokens: Sequence[Token], tight: bool = False) -> list[str]:
    """What goes before each of these tokens, which include no comment or line end."""
    found: list[str] = []
    subscripts: list[bool] = []  # for each open bracket
    glued = True  # the previous token holds on to the next
    for before, token, has_product in zip([None, *tokens], tokens, _beside_products(tokens), strict=False):
        text = token.value
        after_value = before is not None and (before.type in _VALUES or before.value in (*_CLOSING, "?"))
        applied = text in ("(", "[") and before is not None and before.type in ("NAME", "P", "DO")
        applied = applied or (text == "(" and before is not None and before.value == "]")
        in_subscript = any(subscripts[-1:])
        joins = text == ".." or (text in ("+", "-") and in_subscript and after_value and not has_product)
        attaches = text in (",", *_CLOSING) or (text == ":" and bool(subscripts))
        found.append("" if glued or applied or joins or attaches else " ")
        is_sign = text in ("+", "-") and not after_value
        glued = text in ("(", "[", "{") or joins or is_sign or (tight and in_subscript and text == ",")
        if text in ("(", "[", "{"):
            subscripts.append((applied and text == "[") or (in_subscript and text == "("))
        elif text in _CLOSING and subscripts:
            subscripts.pop()
    return found


def _beside_products(tokens: Sequence[Token]) -> Iterator[bool]:
    """For each token, whether its subscript also multiplies or divides: `i % 3+1` would misread."""
    for _, run in groupby((token.value for token in tokens), lambda text: text in ("[", "]", ",")):
        texts = list(run)
        yield from [not {"*", "/", "%", "**"}.isdisjoint(texts)] * len(texts)

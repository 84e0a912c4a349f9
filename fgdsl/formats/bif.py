"""The Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
from lark import Token, Tree

from fgdsl.arrays import Floats, Ints
from fgdsl.errors import did_you_mean
from fgdsl.formats.builder import Builder, Node, conditional_name, row_text, shape_of
from fgdsl.formats.flat import identifier, network_of, row_texts
from fgdsl.formats.parsing import parse, place
from fgdsl.formats.source import QUOTED, QUOTED_OR_OPEN, Source, shortened
from fgdsl.model.graph import Graph

_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_NO_COMMENT = rf'{QUOTED_OR_OPEN}|property\b[^\n;"]{{0,999}}+;'  # an address in a property has slashes
_ROW = re.compile(rf'\(((?:{QUOTED}|[^;")]++|\)(?=[^;)]*+\)))*+)\)?([^;]*+);')  # a state may hold parentheses
_WORD = re.compile(rf'{QUOTED}|[^\s,"]++')
_BARE = re.compile(r"[A-Za-z_][\w.-]*|[0-9]\w*|-?[0-9]+(\.[0-9]+)?", re.ASCII)  # aGrUM reads no quotes
_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "table", "default"}


def read(source: Source) -> Graph:
    has_comments = "//" in source.text or "/*" in source.text
    blocks = parse("bif", source, source.without_comments(_COMMENT, _NO_COMMENT) if has_comments else source.text)
    builder = Builder(source)
    for block in blocks:
        if block.data == "network":
            title = _unquoted((block.children[0] or "").strip())
            builder.title = None if title in ("", "unknown") else title  # as bnlearn names every network
        elif block.data == "variable":
            _add_variable(builder, *block.children)
    for block in blocks:
        if block.data == "probability":
            _add_table(builder, *block.children)
    return builder.graph()


def write(graph: Graph) -> Iterator[str]:
    spellable = r'[^"\\\x00-\x1f]+'
    network = network_of(graph, "BIF", spellable, spellable)
    names = list(map(_spelled, network.names))
    states = [list(map(_spelled, own)) for own in network.states]
    # pgmpy takes these two words for the start of a block, even inside the network's name.
    title = identifier(network.title).replace("variable", "Variable").replace("probability", "Probability")
    yield f"network {_spelled(title)} {{\n}}\n"
    for name, own in zip(names, states, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}\n"
    for name, factor in zip(names, network.factors, strict=True):
        parents = factor.scope[:-1]
        given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        keys = map(", ".join, itertools.product(*(states[parent] for parent in parents)))
        row = "  ({0}) {1};\n" if parents else "  table {1};\n"
        yield f"probability ( {name}{given} ) {{\n{''.join(map(row.format, keys, row_texts(factor.values, ', ')))}}}\n"


def _spelled(text: str) -> str:
    return text if _BARE.fullmatch(text) and text not in _KEYWORDS else f'"{text}"'


def _unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if word.startswith('"') else word


def _words(text: str, count: int) -> list[str]:
    """Commas are optional. Some tools leave names with spaces unquoted, which shows in the count."""
    if '"' in text:
        return list(map(_unquoted, _WORD.findall(text)))
    words = text.replace(",", " ").split()
    return words if len(words) == count or text.count(",") != count - 1 else list(map(str.strip, text.split(",")))


def _add_variable(builder: Builder, token: Token, *types: Tree[Token]) -> None:
    name, at = _unquoted(token.strip()), place(token)
    if len(types) != 1:
        raise builder.source.error(f"{name} needs one line such as: type discrete [ 2 ] {{ yes, no }};", at)
    kind, size, listed = (str(child or "") for child in types[0].children)
    if kind != "discrete":
        raise builder.unsupported(name, f"a {kind} variable", at)
    count = int(size[1:-1].strip()) if size else listed.count(",") + 1
    states = _words(listed[1:-1], count)
    if size and len(states) != count:
        raise builder.source.error(f"{name} is declared with {count} states, but lists {len(states)}", at)
    builder.add_variable(name, states, at)


def _head(builder: Builder, head: Token) -> list[Node]:
    """`( child | parent, ... )`, or in JavaBayes `( child parent ... )`. The child comes last in the result."""
    sides = re.findall(rf'(?:{QUOTED}|[^|"]++)++', head[1:-1])
    names = [word for side in sides for word in _words(side, -1)]
    if not all(map(builder.is_declared, names)):
        spaced = [word for side in sides for word in _words(side, side.count(",") + 1)]
        names = spaced if all(map(builder.is_declared, spaced)) else names
    if not names or len(sides) > 2:
        raise builder.source.error("expected ( child | parent, ... )", place(head))
    if len(sides) == 2 and names[:1] != _words(sides[0], 1):
        raise builder.source.error("a BIF table has exactly one variable before the bar", place(head))
    return builder.scope([*names[1:], names[0]], place(head))


def _add_table(builder: Builder, head: Token, *entries: Token) -> None:
    scope, source = _head(builder, head), builder.source
    shape = shape_of(scope)
    values = np.full((math.prod(shape[:-1]), shape[-1]), np.nan)
    default = None
    for entry in entries:
        at = place(entry)
        if entry.type == "A_DEFAULT":
            default = source.numbers(entry[len("default") : -1], at)
            builder.check_count("the default row", len(default), shape[-1], at)
            continue
        if entry.type == "A_TABLE":
            numbers = source.numbers(entry[len("table") : -1], at)
            builder.check_count(conditional_name(scope), len(numbers), values.size, at)
            rows, cells = np.arange(len(values)), numbers.reshape(shape[-1], -1).T  # the child varies slowest
        else:
            rows, cells = _rows(builder, scope, entry)
        given = np.bincount(rows, minlength=len(values)) + ~np.isnan(values[:, 0])
        if given.max() > 1:
            raise source.error(f"{_row_name(scope, int(given.argmax()))} is given twice", at)
        values[rows] = cells
    if (missing := np.isnan(values[:, 0])).any():
        if default is None:
            raise source.error(f"{_row_name(scope, int(missing.argmax()))} has no numbers", place(head))
        values[missing] = default
    builder.add_conditional(scope, values, place(head))


def _row_name(scope: Sequence[Node], row: int) -> str:
    name = conditional_name(scope)
    return f"the row of {name} for {row_text(scope[:-1], row)}" if len(scope) > 1 else name


def _rows(builder: Builder, scope: Sequence[Node], entry: Token) -> tuple[Ints, Floats]:
    """The places and cells of a run of rows. All are split at once, with a mark after each to keep them honest."""
    keys, cells = zip(*_ROW.findall(entry), strict=True)
    parents, step = scope[:-1], len(scope)
    words = _words(",;,".join(keys) + ",;", len(keys) * step)
    rows: Ints = np.zeros(len(keys), np.int64)
    try:
        if len(words) != len(keys) * step or words[step - 1 :: step] != [";"] * len(keys):
            raise ValueError
        for axis, parent in enumerate(parents):
            rows = rows * len(parent.states) + np.fromiter(map(parent.codes.__getitem__, words[axis::step]), np.int64)
        numbers = np.array(" inf ".join([*cells, ""]).replace(",", " ").split(), np.float64)
        numbers = numbers.reshape(len(keys), len(scope[-1].states) + 1)[:, :-1]
        if not 0 <= numbers.min() <= numbers.max() < np.inf:
            raise ValueError
    except (ValueError, KeyError):
        for row in _ROW.finditer(entry):
            _check_row(builder, scope, row[1], row[2], place(entry) + row.start())
        raise builder.source.error("these rows mix ways of listing states", place(entry)) from None
    return rows, numbers


def _check_row(builder: Builder, scope: Sequence[Node], key: str, cells: str, at: int) -> None:
    words, parents = _words(key, len(scope) - 1), scope[:-1]
    if len(words) != len(parents):
        message = f"a row of {conditional_name(scope)} names one state of each parent, then its numbers and a ';'"
        raise builder.source.error(message, at)
    for word, parent in zip(words, parents, strict=True):
        if word not in parent.codes:
            hint = did_you_mean(word, parent.codes)
            raise builder.source.error(f'{parent.name} has no state "{shortened(word)}"', at, hint)
    builder.check_count("this row", len(builder.source.numbers(cells, at)), len(scope[-1].states), at)

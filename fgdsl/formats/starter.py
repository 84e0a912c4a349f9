"""A first model for a data file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap
from unicodedata import normalize

from fgdsl.data.spelling import counted, listed
from fgdsl.data.survey import ColumnSurvey, Survey, survey
from fgdsl.errors import Error, Span, printable
from fgdsl.model.variables import Label
from fgdsl.syntax.formatter import format_source
from fgdsl.syntax.spelling import FUNCTIONS, RESERVED, label_text, name_text, quoted

MOST_LABELS = 60
MOST_WHOLE_NUMBERS = 20
MOST_FRACTIONS = 10

_COUNT_NAMES = ("n", "count", "counts", "freq", "frequency")
_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?id|index|row|name)|.*[a-z]I[dD]")
_FEW_ROWS = 8  # in which all cells may differ by chance
_LONGEST_NAME = 20
_LINE = 100


def starter_model(path: Path) -> str:
    """A latent class model of the columns that hold categories, or, with fewer than three, their joint table."""
    found = survey(path)
    weight = _weight(found)
    uses = Counter(column.name for column in found.columns)
    reasons = {
        place: reason
        for place, column in enumerate(found.columns)
        if column is not weight and (reason := _why_left_out(column, found.rows, uses[column.name], bool(weight)))
    }
    kept = [column for place, column in enumerate(found.columns) if place not in reasons and column is not weight]
    left_out = [f"{found.columns[place].name or f'column {place + 1}'}: {reason}" for place, reason in reasons.items()]
    if not kept:
        hint = "each column needs a few labels that repeat; cut measurements into ranges first"
        raise Error(f"no column holds categories ({'; '.join(left_out[:5])})", Span(str(path)), hint)
    *names, hidden, classes = _names([*(column.name for column in kept), "Class", "K"])
    sections = [
        [_comment(f"A first model of {path.name}, with its {counted(found.rows, 'row')}. Fit it with `fgdsl run`.")],
        [f"model {quoted(path.name.partition('.')[0] or path.name)}"],
        _declarations(names, kept),
        ["# Left out:", *(_comment(f"  {line}") for line in left_out)] if left_out else [],
        _latent_classes(names, hidden, classes) if len(names) >= 3 else _joint(names, hidden),
        _data(path, weight),
    ]
    return format_source("\n\n".join("\n".join(lines) for lines in sections if lines), str(path))


def _weight(found: Survey) -> ColumnSurvey | None:
    """A column of counts, if its name and its cells both say so."""
    named = [column for column in found.columns if column.name.casefold() in _COUNT_NAMES]
    if len(named) != 1 or len(found.columns) < 2 or named[0].missing or named[0].has_more:
        return None
    numbers = [label for label in named[0].labels if not isinstance(label, str) and 0 <= label < 1e15]
    combinations = 1
    for column in found.columns:
        combinations *= 1 if column is named[0] else len(column.labels) + bool(column.missing)
    return named[0] if len(numbers) == len(named[0].labels) and any(numbers) and found.rows <= combinations else None


def _why_left_out(column: ColumnSurvey, rows: int, namesakes: int, is_counted: bool) -> str | None:
    count = len(column.labels)
    if not column.name or namesakes > 1:
        return "two columns have this name" if column.name else "it has no name"
    if count < 2 and not column.has_more:
        return f"every row has {listed(column.labels)}" if count else "it holds no labels"
    if column.is_numeric and count > MOST_FRACTIONS and any(isinstance(label, float) for label in column.labels):
        return "it holds measurements; cut them into ranges to use it"
    if count == rows and (_IDENTIFIER.fullmatch(column.name) or (rows > _FEW_ROWS and not is_counted)):
        return "every row differs, as in an identifier"
    if count == rows - column.missing > _FEW_ROWS and not is_counted:
        return "no value occurs twice, as in free text"
    if column.has_more or count > (MOST_WHOLE_NUMBERS if column.is_numeric else MOST_LABELS):
        return f"it has {'over 1,000' if column.has_more else count} different values; group them to use it"
    return "it looks like an identifier" if column.name.casefold() == "id" else None


def _names(columns: Sequence[str]) -> list[str]:
    """A column's own name if it can be typed, else one made from it."""
    own = [name if name.isidentifier() and name not in (*RESERVED, *FUNCTIONS) else None for name in columns]
    names: dict[str, None] = {}
    taken = set(own)
    for column, name in zip(columns, own, strict=True):
        if re.search(r"\{.*\}", column) and column.isprintable():  # `with column` would take the braces for an index
            name = column
        elif name is None or name in names:
            letters = "".join(character if f"a{character}".isidentifier() else " " for character in column)
            stem = normalize("NFC", "_".join([*wrap(letters, _LONGEST_NAME), ""][0].split())).strip("_")
            name = stem = stem if stem.isidentifier() and stem not in (*RESERVED, *FUNCTIONS) else f"X{stem}"
            number = 1
            while name in taken:
                name = f"{stem}_{(number := number + 1)}"
        names[name] = None
        taken.add(name)
    return list(names)


def _declarations(names: Sequence[str], columns: Sequence[ColumnSurvey]) -> list[str]:
    lines = ["# Reports list the labels in this order; change it as you like."]
    if missing := sum(column.missing for column in columns):
        lines.append(f"# These columns have {counted(missing, 'missing cell')}. No row is dropped.")
    return lines + [line for name, column in zip(names, columns, strict=True) for line in _declaration(name, column)]


def _declaration(name: str, column: ColumnSurvey) -> Iterator[str]:
    head, source = (
        f"observed {name_text(name)} : ",
        "" if name == column.name else f" with column = {quoted(column.name)}",
    )
    labels = [label_text(label) for label in column.labels]
    alphabet = _range(column.labels) or f"{{{', '.join(labels)}}}"
    if len(alphabet) <= _LINE - len(head) or not alphabet.startswith("{"):
        yield head + alphabet + source
    else:
        yield from (head + "{", *(f"  {label}" for label in labels), "}" + source)


def _range(labels: Sequence[Label]) -> str | None:
    first, last = labels[0], labels[-1]
    is_run = isinstance(first, int) and list(labels) == list(range(first, first + len(labels)))
    return f"{first}..{last}" if is_run else None


def _latent_classes(names: Sequence[str], hidden: str, classes: str) -> list[str]:
    return [
        f"# Each row belongs to one of {classes} hidden classes, and within a class the columns are independent.",
        f"# To compare numbers of classes, run with --set {classes}=1..5.",
        f"const {classes} = 2",
        f"hidden {hidden} : 1..{classes}",
        "",
        f"factor P({hidden})",
        *(f"factor P({name_text(name)} | {hidden})" for name in names),
    ]


def _joint(names: Sequence[str], hidden: str) -> list[str]:
    first, *rest = map(name_text, names)
    return [
        "# With three columns or more, you could look for latent classes: declare a hidden variable,",
        f"# `hidden {hidden} : 1..2`, add `factor P({hidden})`, and give each column `factor P(... | {hidden})`.",
        f"factor P({first})",
        *(f"factor P({name} | {first})" for name in rest),
    ]


def _data(path: Path, weight: ColumnSurvey | None) -> list[str]:
    lines = ["# The path is relative to this file."] if not path.is_absolute() else []
    if weight is None:
        return [*lines, f"data {quoted(path.as_posix())}"]
    note = f"# Column {weight.name} says how many cases a row stands for. If it does not, remove the weight."
    return [*lines, note, f"data {quoted(path.as_posix())} with weight = {weight.name}"]


def _comment(text: str) -> str:
    return f"# {printable(text)}"

"""Filling `from data` alphabets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, repeat

import numpy as np

from fgdsl.arrays import Floats, Ints, code_type
from fgdsl.data.cells import Numbering
from fgdsl.data.spelling import differing_in_case, listed, quoted
from fgdsl.errors import Error, Span, check_limit
from fgdsl.model.dataset import MISSING
from fgdsl.model.limits import LABELS
from fgdsl.model.numerals import number_of
from fgdsl.model.schema import Schema
from fgdsl.model.variables import Alphabet, Label

FEW_LABELS = 50


@dataclass(frozen=True)
class ColumnTexts:
    """The texts of a column, as long as they are few, and where each was first met."""

    variable: str
    texts: dict[str, Span]


@dataclass(frozen=True, eq=False)
class LabelCounts:
    """What some data holds for one open alphabet. The counts of several shards add up."""

    texts: Sequence[str]
    weights: Floats
    columns: Mapping[str, ColumnTexts]
    are_tokens: bool = False
    decimal_comma: bool = False


@dataclass(eq=False)
class Tally:
    """Gives the texts of an open alphabet provisional numbers, and weighs them."""

    alphabet: Alphabet
    are_tokens: bool = False
    decimal_comma: bool = False
    _numbering: Numbering = field(default_factory=Numbering)
    _weights: Floats = field(default_factory=lambda: np.zeros(0))
    _columns: dict[str, ColumnTexts] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._numbering)

    def add(self, texts: Iterable[str], weights: Floats) -> Ints:
        numbers = self._numbering.numbers(texts)
        check_limit(f"distinct values for {self.alphabet.name}", len(self), LABELS, self.alphabet.span)
        if len(self) > len(self._weights):
            self._weights = np.concatenate([self._weights, np.zeros(len(self))])
        np.add.at(self._weights, numbers, weights)
        return numbers

    def texts_of(self, column: str, variable: str) -> dict[str, Span]:
        return self._columns.setdefault(column, ColumnTexts(variable, {})).texts

    def counts(self) -> LabelCounts:
        weights = self._weights[: len(self)]
        return LabelCounts(self._numbering.texts, weights, self._columns, self.are_tokens, self.decimal_comma)


@dataclass(frozen=True, eq=False)
class Filled:
    schema: Schema
    codes: Mapping[str, Ints]  # for each alphabet: provisional number -> label number, and MISSING last
    warnings: tuple[str, ...]


def merge_counts(schema: Schema, shards: Sequence[Mapping[str, LabelCounts]]) -> Filled:
    """The schema with its open alphabets filled from the counts of all shards, in the order of the shards."""
    alphabets, codes, warnings = dict(schema.alphabets), {}, []
    for name in shards[0]:
        counts = shards[0][name] if len(shards) == 1 else _added(alphabets[name], [shard[name] for shard in shards])
        alphabets[name], codes[name] = _filled(alphabets[name], counts)
        if isinstance(alphabets[name].labels[0], str):
            _check_letter_case(counts)
        warnings += _unlike_columns(counts)
    for variable in schema.variables:
        if (alphabet := alphabets[variable.alphabet]).is_open:
            message = f"{variable.name} has its labels from data, but no column of the data has those labels"
            raise Error(message, alphabet.span or variable.span, "declare the labels, as in {a, b} or 1..3")
    return Filled(replace(schema, alphabets=alphabets) if codes else schema, codes, tuple(warnings))


def _added(alphabet: Alphabet, parts: Sequence[LabelCounts]) -> LabelCounts:
    tally = Tally(alphabet, parts[0].are_tokens, any(part.decimal_comma for part in parts))
    for part in parts:
        tally.add(part.texts, part.weights)
        for name, column in part.columns.items():
            known = tally.texts_of(name, column.variable)
            known.update(column.texts | known)
    return tally.counts()


def _filled(alphabet: Alphabet, counts: LabelCounts) -> tuple[Alphabet, Ints]:
    other = alphabet.other
    values = _values(counts, other)
    labels = sorted(set(values) - {other})
    numbers = dict(zip(labels, count()))
    places = np.fromiter(map(numbers.get, values, repeat(len(labels))), np.int64, len(values))
    weights = np.bincount(places, counts.weights, len(labels) + 1)[:-1]
    kept = np.sort(np.argsort(-weights, kind="stable")[: alphabet.top])
    if other is None and len(kept) < len(labels):
        message = f"{alphabet.name} has {len(labels):,} labels in the data, and top = {alphabet.top} keeps fewer"
        raise Error(message, alphabet.span, 'name a label for the rest: other = "<unk>"')
    final = list(map(labels.__getitem__, kept.tolist())) + ([] if other is None else [other])
    if not final:
        message = f"the labels come from data, but every cell of {listed(list(counts.columns))} is missing"
        raise Error(message, alphabet.span, "declare the labels, as in {a, b} or 1..3")
    renumbered = np.full(len(labels) + 1, len(kept))
    renumbered[kept] = np.arange(len(kept))
    codes = np.append(renumbered[places], MISSING).astype(code_type(len(final)))
    return replace(alphabet, labels=tuple(final)), codes


def _values(counts: LabelCounts, other: Label | None) -> Sequence[Label]:
    """Each text's label: a number if they all are."""
    if not counts.are_tokens:
        numbers: list[Label] = []
        for text in counts.texts:
            if (number := other if text == other else number_of(text, counts.decimal_comma)) is None:
                break
            numbers.append(number)
        else:
            return numbers
    if other is None or isinstance(other, str):
        return counts.texts
    return [other if text == str(other) else text for text in counts.texts]


def _check_letter_case(counts: LabelCounts) -> None:
    for name, column in counts.columns.items():
        if len(column.texts) <= FEW_LABELS and (pair := differing_in_case(column.texts)):
            raise Error(
                f"column {name} has both {quoted(pair[0])} and {quoted(pair[1])}, which differ only in case",
                column.texts[pair[1]],
                f"declare the alphabet of {column.variable} in place of `from data`: with one spelling they are"
                " one label, with both they are two",
            )


def _unlike_columns(counts: LabelCounts) -> list[str]:
    """Warns of instances of one variable that look like different questions."""
    variables: dict[str, dict[str, set[Label]]] = {}
    for name, column in counts.columns.items():
        if 0 < len(column.texts) <= FEW_LABELS:
            labels = {text if (number := number_of(text)) is None else number for text in column.texts}
            variables.setdefault(column.variable, {})[name] = labels
    warnings = []
    for variable, columns in variables.items():
        widest = max(columns, key=lambda name: len(columns[name]))
        if apart := [name for name, labels in columns.items() if labels.isdisjoint(columns[widest])]:
            warnings.append(
                f"columns {widest} and {apart[0]} have no label in common, yet every instance of {variable} has the"
                " labels of all its columns; if they are different questions, declare a variable for each"
            )
    return warnings

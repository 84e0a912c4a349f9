"""Turns the cells of a batch into label numbers, weights and keys."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fgdsl.arrays import Floats, Ints, code_type
from fgdsl.data.alphabets import FEW_LABELS, Tally
from fgdsl.data.cells import Cells, Numbering, Table, in_use, recoded
from fgdsl.data.labels import SPREADSHEET_ERRORS, UNCALCULATED, UNKNOWN, Matcher, Missing
from fgdsl.data.places import Stretch
from fgdsl.data.spelling import all_cleaned, cleaned, listed, quoted
from fgdsl.errors import Error, Span, did_you_mean
from fgdsl.model.dataset import MISSING
from fgdsl.model.numerals import Unreadable, numbers_of
from fgdsl.model.variables import Alphabet, Variable

HEAVIEST = 1e100  # so that sums of weights, and their squares, stay finite


@dataclass(frozen=True, eq=False)
class Columns:
    """Some columns of a batch, with what it takes to point at a cell of theirs."""

    table: Table
    places: Sequence[int]
    cells: Cells
    lines: Ints | Stretch

    def name(self, column: int = 0) -> str:
        return cleaned(self.table.header[self.places[column]])

    def in_use(self) -> tuple[Ints, Floats]:
        return in_use(self.cells.ids, len(self.cells.texts))

    def texts(self, ids: Ints) -> list[str]:
        return list(map(self.cells.texts.__getitem__, ids.tolist()))

    def numbers(self) -> Floats:
        """[row], of a lone column. NaN stands for what is no number."""
        used, _ = self.in_use()
        try:
            numbers = numbers_of(self.texts(used), self.table.origin.separator)
        except Unreadable as fault:
            raise self.fault(used[[fault.number]], fault.problem, fault.hint) from None
        return numbers[recoded(self.cells.ids[0], used, np.arange(len(used)))]

    def fault(self, ids: Ints, problem: str, hint: str | None = None) -> Error:
        """About the first cell that holds any of these texts."""
        row, column = np.argwhere(np.isin(self.cells.ids, ids).T)[0]
        text = self.cells.texts[self.cells.ids[column, row]].strip()
        where = f" in column {self.name(column)}" if self.table.header_line or not self.table.origin.text else ""
        span = self.table.origin.shown(self.lines[row], self.places[column])
        return Error(f"{quoted(text) if text else 'an empty cell'}{where} {problem}", span, hint)


class Coder:
    """Keeps what must be the same from batch to batch and from shard to shard."""

    def __init__(self, missing: Missing | None, alphabets: Iterable[Alphabet]) -> None:
        self.missing = missing  # None for tokens
        self.tallies = {each.name: Tally(each, are_tokens=missing is None) for each in alphabets if each.is_open}
        self.read_as_missing: Counter[str] = Counter()
        self._matchers: dict[tuple[Alphabet, bool], Matcher] = {}

    def labels(self, columns: Columns, variable: Variable, alphabet: Alphabet, weights: Floats | None) -> Ints:
        """[column, row]. The numbers of an open alphabet are provisional."""
        if not alphabet.is_open or not columns.places:
            return self._matched(columns, alphabet, f"is not a label of {variable.name}", may_be_missing=True)
        tally = self.tallies[alphabet.name]
        tally.decimal_comma |= _has_decimal_commas(columns)
        codes = [self._tallied(columns, column, variable, tally, weights) for column in range(len(columns.places))]
        return np.stack(codes) if len(codes) > 1 else codes[0][None]

    def positions(self, columns: Columns, index: Alphabet) -> Ints:
        return self._matched(columns, index, f"is not a value of the index {index.name}", may_be_missing=False)[0]

    def weights(self, columns: Columns) -> Floats:
        numbers = columns.numbers()
        if (bad := ~((numbers >= 0) & (numbers <= HEAVIEST))).any():
            hint = f"a weight is a number from 0 to {HEAVIEST:g}"
            raise columns.fault(columns.cells.ids[0, bad], "is not a weight", hint)
        return numbers

    def keys(self, columns: Columns, numbering: Numbering, purpose: str) -> Ints:
        used, _ = columns.in_use()
        texts = all_cleaned(columns.texts(used))
        _refuse_spreadsheet_errors(columns, used, texts)
        nameless = {"", *(self.missing.usual if self.missing else ())}  # but 99 is a key, even with missing = 99
        if not nameless.isdisjoint(texts):
            lacking = [number for number, text in enumerate(texts) if text in nameless]
            hint = "if that text is a name, add: missing = []" if all(texts) else "fill it in on every row"
            raise columns.fault(used[lacking], f"does not say {purpose}", hint)
        return recoded(columns.cells.ids[0], used, numbering.numbers(texts))

    def _matched(self, columns: Columns, alphabet: Alphabet, problem: str, may_be_missing: bool) -> Ints:
        key = alphabet, _has_decimal_commas(columns)
        if key not in self._matchers:
            self._matchers[key] = Matcher(alphabet, self.missing if may_be_missing else Missing(()), key[1])
        used, counts = columns.in_use()
        texts = columns.texts(used)
        codes = np.fromiter(map(self._matchers[key].code, texts), code_type(len(alphabet.labels)), len(texts))
        if (bad := codes == UNKNOWN if may_be_missing else codes < 0).any():
            _refuse_spreadsheet_errors(columns, used[bad], all_cleaned(columns.texts(used[bad])))
            raise _unknown(columns, used[bad], alphabet, problem, may_be_missing)
        for number in np.flatnonzero(codes == MISSING).tolist():
            self.read_as_missing[texts[number].strip()] += int(counts[number])
        return recoded(columns.cells.ids, used, codes)

    def _tallied(self, columns: Columns, column: int, variable: Variable, tally: Tally, weights: Floats | None) -> Ints:
        ids, bound = columns.cells.ids[column], len(columns.cells.texts)
        used, counts = in_use(ids, bound)
        totals = counts if weights is None or tally.alphabet.top is None else in_use(ids, bound, weights)[1]
        texts, is_label = columns.texts(used), np.ones(len(used), np.bool_)
        if self.missing is not None:
            texts = all_cleaned(texts)
            is_label = np.array([text not in self.missing for text in texts], np.bool_)
            for number in np.flatnonzero(~is_label).tolist():
                self.read_as_missing[texts[number]] += int(counts[number])
            texts = [texts[number] for number in np.flatnonzero(is_label).tolist()]
            _refuse_spreadsheet_errors(columns, used[is_label], texts)
            _note_texts(columns, column, used[is_label], texts, tally.texts_of(columns.name(column), variable.name))
        numbers = tally.add(texts, totals[is_label])
        codes = np.full(len(used), MISSING, code_type(len(tally)))
        codes[is_label] = numbers
        return recoded(ids, used, codes)


def _note_texts(columns: Columns, column: int, used: Ints, texts: Sequence[str], known: dict[str, Span]) -> None:
    """Keeps one more than FEW_LABELS at most, which is enough to tell that there are many."""
    firsts: dict[str, int] = {}
    for text_id, text in zip(used.tolist(), texts, strict=True):
        if len(known) + len(firsts) > FEW_LABELS:
            break
        if text not in known:
            row = int(np.argmax(columns.cells.ids[column] == text_id))
            firsts[text] = min(row, firsts.get(text, row))
    for text in sorted(firsts, key=firsts.__getitem__):
        known[text] = columns.table.origin.span(columns.lines[firsts[text]])


def _refuse_spreadsheet_errors(columns: Columns, ids: Ints, texts: Sequence[str]) -> None:
    for text in sorted(SPREADSHEET_ERRORS.intersection(texts)):
        if text == UNCALCULATED:
            problem, hint = "is a formula without its result", "open the workbook in a spreadsheet, and save it"
        else:
            problem = "is a spreadsheet's error value"
            hint = f"fix its formula; or, if it stands for no value, read the data with missing = {quoted(text)}"
        raise columns.fault(ids[[texts.index(text)]], problem, hint)


def _has_decimal_commas(columns: Columns) -> bool:
    return columns.table.origin.separator == ";"


def _unknown(columns: Columns, ids: Ints, alphabet: Alphabet, problem: str, may_be_missing: bool) -> Error:
    labels = alphabet.labels
    flat = columns.cells.ids.T.ravel()
    first = flat[np.argmax(np.isin(flat, ids))]
    text = cleaned(columns.cells.texts[first])
    hint = did_you_mean(text, [label for label in labels[:1000] if isinstance(label, str)])
    if alphabet.from_data:
        hint = 'it is not in the training data; to allow new labels, fit with: from data with other = "<unk>"'
    elif hint is None and may_be_missing:
        hint = f"add it to the labels; or, if it stands for no value, read the data with missing = {quoted(text)}"
    shown = f"{labels[0]}..{labels[-1]}" if isinstance(labels, range) else listed(labels)
    return columns.fault(first, f"{problem}, which has {shown}", hint)

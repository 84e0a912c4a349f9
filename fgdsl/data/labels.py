"""Which label a cell means."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from fgdsl.data.spelling import cleaned
from fgdsl.model.dataset import MISSING
from fgdsl.model.numerals import number_of
from fgdsl.model.variables import Alphabet, Label

UNKNOWN = -2
UNCALCULATED = "#UNCALCULATED"  # stands for a workbook's formula that was saved without its result
SPREADSHEET_ERRORS = frozenset(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", UNCALCULATED}
)

_USUAL_MISSING = frozenset({"NA", "N/A", "NaN", "null", "?", ".", "n/a", "nan", "NULL"})
_USUAL_MISSING_FOLDED = frozenset(word.casefold() for word in _USUAL_MISSING)
_TRUTH = {"false": 0, "true": 1}


class Missing:
    """The texts that stand for no value."""

    def __init__(self, values: Sequence[Label] | None) -> None:
        has_usual = values is None or len(values) > 0
        self.usual = _USUAL_MISSING if has_usual else frozenset()
        self._texts = {str(value) for value in values or ()}
        self._folded = {text.casefold() for text in self._texts} | (_USUAL_MISSING_FOLDED if has_usual else set())
        self._numbers = {number for text in self._texts if (number := number_of(text)) is not None}

    def is_stated(self, text: str) -> bool:
        """Empty, or a value of `missing`: no label can have it."""
        return not text or text in self._texts or (bool(self._numbers) and number_of(text, True) in self._numbers)

    def resembles(self, text: str) -> bool:
        return text.casefold() in self._folded

    def __contains__(self, text: str) -> bool:
        return self.is_stated(text) or text in self.usual


class Matcher:
    """Gives the text of a cell its label's number, MISSING or UNKNOWN. Tokens have no `missing`."""

    def __init__(self, alphabet: Alphabet, missing: Missing | None, decimal_comma: bool = False) -> None:
        self.alphabet = alphabet
        self._missing, self._decimal_comma = missing, decimal_comma
        self._other = UNKNOWN if alphabet.other is None else self._exact(str(alphabet.other))
        self._known: dict[str, int] = {}

    def code(self, text: str) -> int:
        if (code := self._known.get(text)) is None:
            code = self._exact(text) if self._missing is None else self._cell(text, self._missing)
            is_fault = self._missing is not None and text.strip() in SPREADSHEET_ERRORS
            code = self._known[text] = self._other if code == UNKNOWN and not is_fault else code
        return code

    def _cell(self, written: str, missing: Missing) -> int:
        text = cleaned(written)
        if missing.is_stated(text):
            return self._exact(written) if not text and written and self._exact(written) >= 0 else MISSING
        for spelling in (written, written.strip(), text):
            if (code := self._exact(spelling)) >= 0:
                return code
        if (code := self._loose(text)) >= 0:
            return code
        return MISSING if text in missing or (missing.resembles(text) and not self.alphabet.from_data) else UNKNOWN

    def _exact(self, text: str) -> int:
        if isinstance(self.alphabet.labels, range):
            number = number_of(text)
            return self._by_number(number) if str(number) == text else UNKNOWN
        return self._by_text.get(text, UNKNOWN)

    def _loose(self, text: str) -> int:
        if (code := self._by_number(number_of(text, self._decimal_comma))) >= 0:
            return code
        if text.lower() in _TRUTH and len(self.alphabet.labels) == 2 and set(self.alphabet.labels) == {0, 1}:
            return self._by_number(_TRUTH[text.lower()])
        if self.alphabet.from_data or isinstance(self.alphabet.labels, range):
            return UNKNOWN
        return self._by_folded.get(text.casefold(), UNKNOWN)

    def _by_number(self, number: float | None) -> int:
        labels = self.alphabet.labels
        if isinstance(labels, range):
            return labels.index(number) if isinstance(number, int) and number in labels else UNKNOWN
        return UNKNOWN if number is None else self._by_value.get(number, UNKNOWN)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(label): code for code, label in enumerate(self.alphabet.labels)}

    @cached_property
    def _by_value(self) -> dict[Hashable, int]:
        by_text = self.alphabet.from_data
        return self._keyed(lambda label: label if not isinstance(label, str) else None if by_text else number_of(label))

    @cached_property
    def _by_folded(self) -> dict[Hashable, int]:
        return self._keyed(lambda label: cleaned(str(label)).casefold())

    def _keyed(self, key_of: Callable[[Label], Hashable]) -> dict[Hashable, int]:
        """A key that two labels share means neither."""
        found: dict[Hashable, int] = {}
        for code, key in enumerate(map(key_of, self.alphabet.labels)):
            found[key] = UNKNOWN if key in found else code
        return found

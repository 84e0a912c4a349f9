"""The column that says which step of its sequence a row is."""

import numpy as np

from fgdsl.arrays import Floats
from fgdsl.data.cells import Numbering
from fgdsl.data.coding import Coder, Columns
from fgdsl.data.dates import date_seconds
from fgdsl.data.places import Places
from fgdsl.data.spelling import cleaned, quoted
from fgdsl.errors import Error
from fgdsl.model.numerals import Unreadable, number_of

_PURPOSE = "which step its row is"


class Times:
    """The first cell decides between numbers and dates."""

    def __init__(self, coder: Coder) -> None:
        self._coder, self._dates, self._column = coder, Numbering(), ""
        self.are_dates: bool | None = None

    def read(self, columns: Columns) -> Floats:
        """Numbers, or the provisional numbers of dates."""
        ids = columns.cells.ids[0]
        if self.are_dates is None and len(ids):
            self.are_dates = number_of(cleaned(columns.cells.texts[ids[0]]), decimal_comma=True) is None
            self._column = columns.name()
        if self.are_dates:
            return self._coder.keys(columns, self._dates, _PURPOSE).astype(float)
        numbers = columns.numbers()
        if (bad := np.isnan(numbers)).any():
            raise columns.fault(ids[bad], f"does not say {_PURPOSE}", "every row needs a number, like the first")
        return numbers

    def seconds(self, dates: Floats, places: Places) -> Floats:
        """From the provisional numbers of all rows."""
        numbers, texts = dates.astype(np.int64), self._dates.texts
        first_rows = np.sort(np.unique(numbers, return_index=True)[1])
        in_file_order = [texts[number] for number in numbers[first_rows].tolist()]
        seconds = np.empty(len(texts))
        try:
            seconds[numbers[first_rows]] = date_seconds(in_file_order)
        except Unreadable as fault:
            message = f"{quoted(in_file_order[fault.number])} in column {self._column} {fault.problem}"
            raise Error(message, places.shown(first_rows[fault.number]), fault.hint) from None
        return seconds[numbers]

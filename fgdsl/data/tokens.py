"""Plain text as a table of one column, with a row for each token."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.arrays import Ints, number_keys
from fgdsl.data.cells import Batch, Cells, Groups, cells_of
from fgdsl.data.decoding import LINE
from fgdsl.data.delimited import SMALL_TEXT
from fgdsl.data.places import Origin
from fgdsl.errors import check_limit

if TYPE_CHECKING:
    import polars as pl

_LINE_END = ord("\n")
_ASCII_SPACES = b" \t\v\f\x1c\x1d\x1e\x1f"
_TO_LINE_ENDS = bytes.maketrans(_ASCII_SPACES, b"\n" * len(_ASCII_SPACES))
_OTHER_SPACES = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_CHARACTERS_AT_A_TIME = 2**22


@dataclass(frozen=True, eq=False)
class Tokens:
    origin: Origin
    header: Sequence[str]  # a name for the line, and one for the token
    kind: str
    header_line: int = 0

    def batches(self, groups: Groups) -> Iterator[Batch]:
        line = self.origin.first_line
        for cells, lines, passed in self._words() if self.kind == "words" else self._characters():
            if len(lines):
                yield Batch([cells], line + lines, np.zeros(len(lines), np.bool_))
            line += passed

    def frames(self) -> "Iterator[pl.DataFrame]":
        import polars as pl

        from fgdsl.data.frames import frame_of

        for batch in self.batches([]):
            yield frame_of(batch.groups[0]).insert_column(0, pl.Series("line", batch.lines))

    def _words(self) -> Iterator[tuple[Cells, Ints, int]]:
        """Blocks end between words, not lines: a corpus may be one line."""
        rest = b""
        for block in self.origin.blocks():
            block = rest + (block if block.isascii() else _OTHER_SPACES.sub(" ", block.decode()).encode())
            broken = block.translate(_TO_LINE_ENDS)
            end = broken.rfind(b"\n") + 1
            rest = block[end:]
            check_limit("bytes in a word", len(rest), LINE, self.origin.span(0))
            yield _split(block, broken[:end])
        yield _split(rest + b" ", rest + b"\n")

    def _characters(self) -> Iterator[tuple[Cells, Ints, int]]:
        for text in map(bytes.decode, self.origin.blocks()):
            for first in range(0, len(text), _CHARACTERS_AT_A_TIME):
                points = np.frombuffer(text[first : first + _CHARACTERS_AT_A_TIME].encode("utf-32-le"), np.int32)
                ends = points == _LINE_END
                distinct, ids = number_keys(points[~ends], int(points.max()) + 1)
                lines = np.cumsum(ends)
                yield Cells(list(map(chr, distinct.tolist())), ids[None]), lines[~ends], int(lines[-1])


def _split(block: bytes, broken: bytes) -> tuple[Cells, Ints, int]:
    """The words of `broken`, which is `block` with a line end for every space; their lines; and the lines passed."""
    ends = np.flatnonzero(np.frombuffer(broken, np.uint8) == _LINE_END)
    closes_line = np.frombuffer(block, np.uint8)[ends] == _LINE_END
    is_word = np.diff(ends, prepend=-1) > 1
    lines = (np.cumsum(closes_line) - closes_line)[is_word]
    if len(broken) <= SMALL_TEXT:
        cells = cells_of(filter(None, broken.decode().split("\n")), 1, len(lines))
    else:
        import polars as pl

        from fgdsl.data.bulk import read_cells
        from fgdsl.data.frames import frame_cells

        cells = frame_cells(read_cells(broken, [pl.Categorical(pl.Categories.random())], " ", None).drop_nulls(), [0])
    return cells, lines, int(np.count_nonzero(closes_line))

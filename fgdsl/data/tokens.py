"""Plain text as a table of one column, with a row for each token."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.arrays import number_keys
from fgdsl.compute.jit import is_loaded
from fgdsl.compute.threads import in_parallel
from fgdsl.data.cells import Batch, Cells, Groups
from fgdsl.data.decoding import LINE
from fgdsl.data.places import Origin, Stretch
from fgdsl.data.words import PADDING, SPACES, Words, few_words, many_words
from fgdsl.errors import check_limit

if TYPE_CHECKING:
    import polars as pl

_LINE_END = ord("\n")
_CHARACTERS_AT_A_TIME = 2**22
_SHORT_TEXT = 2**22  # bytes that Python splits in less time than Numba takes to load
_TINY_TEXT = 2**17  # and than a kernel does, once it has
_BLOCKS_AT_ONCE = 2  # whoever takes the words cannot keep up with more


@dataclass(frozen=True, eq=False)
class Tokens:
    origin: Origin
    header: Sequence[str]  # a name for the line, and one for the token
    kind: str
    header_line: int = 0

    def batches(self, groups: Groups) -> Iterator[Batch]:
        line = self.origin.first_line
        for cells, line_ends in self._words() if self.kind == "words" else self._characters():
            if count := cells.ids.shape[1]:
                yield Batch([cells], Stretch.of_tokens(self.origin, count, line, line_ends), np.zeros(count, np.bool_))
            line += len(line_ends)

    def frames(self) -> "Iterator[pl.DataFrame]":
        import polars as pl

        from fgdsl.data.frames import frame_of

        for batch in self.batches([]):
            yield frame_of(batch.groups[0]).insert_column(
                0, pl.Series("line", batch.lines[np.arange(len(batch.lines))])
            )

    def _words(self) -> Iterator[Words]:
        blocks = self._whole_words()
        first = next(blocks)
        if len(first) <= _SHORT_TEXT and not (is_loaded() and len(first) > _TINY_TEXT):
            return map(few_words, chain([first], blocks))
        return in_parallel(many_words, chain([first], blocks), _BLOCKS_AT_ONCE)

    def _whole_words(self) -> Iterator[bytes]:
        """Blocks end between words, not lines: a corpus may be one line."""
        rest = b""
        for block in self.origin.blocks():
            if end := max(map(block.rfind, SPACES)) + 1:
                yield b"".join([rest, memoryview(block)[:end], PADDING])
                rest = b""
            rest += block[end:]
            check_limit("bytes in a word", len(rest), LINE, self.origin.span(0))
        yield rest + PADDING

    def _characters(self) -> Iterator[Words]:
        for text in map(bytes.decode, self.origin.blocks()):
            for first in range(0, len(text), _CHARACTERS_AT_A_TIME):
                points = np.frombuffer(text[first : first + _CHARACTERS_AT_A_TIME].encode("utf-32-le"), np.int32)
                ends = points == _LINE_END
                distinct, ids = number_keys(points[~ends], int(points.max()) + 1)
                places = np.flatnonzero(ends)
                yield Words(Cells(list(map(chr, distinct.tolist())), ids[None]), places - np.arange(len(places)))

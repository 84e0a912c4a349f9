"""Splits text at its spaces, and numbers the distinct words."""

import os
import re
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fgdsl.arrays import Ints
from fgdsl.compute.jit import Kernel, helper, unsigned
from fgdsl.data.cells import Cells, cells_of

SPACES = bytes(code for code in range(128) if chr(code).isspace())
_PIECE = 8  # bytes compared at once
PADDING = b" " * _PIECE

_OTHER_SPACES = re.compile(r"[^\S\0-\x7f]")
_IS_SPACE = np.isin(np.arange(256), list(SPACES))
_LINE_END = ord("\n")
_STRETCH = 2**12  # bytes whose spaces are listed at once
_FIRST_BYTES = (np.tri(_PIECE + 1, _PIECE, -1, np.uint8) * np.uint8(255)).view(np.uint64).ravel()  # [n] masks n
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_FIRST_SLOTS, _GROWTH = 2**17, 4
_FULL = -1

Bytes = NDArray[np.uint8]
Pieces = NDArray[np.uint64]


class Words(NamedTuple):
    cells: Cells
    line_ends: Ints  # for each, how many words come before it


class _Text(NamedTuple):
    data: Bytes
    pieces: Pieces  # [byte] the piece that begins there


class _Vocabulary(NamedTuple):
    """A hash table, with room for half as many words as it has slots."""

    slots: Ints  # -> word + 1, or 0
    spelling: _Text  # each word and a space
    starts: Ints  # [word + 1] -> byte of `spelling`


def few_words(text: bytes) -> Words:
    lines = list(map(str.split, text.decode().split("\n")))
    lengths = list(map(len, lines))
    return Words(cells_of(chain.from_iterable(lines), 1, sum(lengths)), np.cumsum(lengths)[:-1])


def many_words(text: bytes) -> Words:
    """The same from kernels, for text that ends in PADDING."""
    source = _text_of(np.frombuffer(text, np.uint8))
    ids, line_ends, spaces = (np.empty(size, np.int32) for size in (len(text) // 2, len(text), _STRETCH))
    salt = np.frombuffer(os.urandom(_PIECE), np.uint64)[0]  # so that no file can be written to make its words collide
    spelling, slots, distinct = _text_of(np.empty_like(source.data)), _FIRST_SLOTS, _FULL
    while distinct == _FULL:
        known = _Vocabulary(np.zeros(slots, np.int32), spelling, np.zeros(slots // 2 + 1, np.int32))
        distinct, count, lines = _number_words.sized(len(text))(source, spaces, salt, known, ids, line_ends)
        slots *= _GROWTH
    spelled = spelling.data[: known.starts[distinct]].tobytes().decode()
    if others := set(_OTHER_SPACES.findall(spelled)):  # far less to search than the text
        for other in others:
            text = text.replace(other.encode(), b" ")
        return many_words(text)
    return Words(Cells(spelled.split(), ids[None, :count]), line_ends[:lines].copy())


def _text_of(data: Bytes) -> _Text:
    return _Text(data, np.ndarray(len(data) - _PIECE + 1, np.uint64, data, strides=(1,)))


@helper
def _find_spaces(data: Bytes, places: Ints) -> int:
    """Has no branch, since where a word ends cannot be guessed."""
    count = 0
    for place in range(len(data)):
        places[unsigned(count)] = place
        count += _IS_SPACE[data[place]]
    return count


@helper
def _piece(text: _Text, start: int, end: int) -> np.uint64:
    return text.pieces[unsigned(start)] & _FIRST_BYTES[unsigned(min(end - start, _PIECE))]


@helper
def _hash(text: _Text, start: int, end: int, salt: np.uint64) -> np.uint64:
    mixed = (salt ^ _piece(text, start, end)) * _MIXER
    at = start + _PIECE
    while at < end:
        mixed = (mixed ^ mixed >> _HALF ^ _piece(text, at, end)) * _MIXER
        at += _PIECE
    return (mixed ^ mixed >> _HALF) * _MIXER >> _HALF


@helper
def _is_word(text: _Text, start: int, end: int, known: _Vocabulary, word: int) -> bool:
    other, other_end = known.starts[unsigned(word)], known.starts[unsigned(word + 1)] - 1
    if other_end - other != end - start:
        return False
    while _piece(text, start, end) == _piece(known.spelling, other, other_end):
        start, other = start + _PIECE, other + _PIECE
        if start >= end:
            return True
    return False


@helper
def _slot(text: _Text, start: int, end: int, salt: np.uint64, known: _Vocabulary) -> np.uint64:
    """The word's own, or else a free one."""
    last = unsigned(len(known.slots) - 1)
    slot = _hash(text, start, end, salt) & last
    while known.slots[slot] and not _is_word(text, start, end, known, known.slots[slot] - 1):
        slot = (slot + unsigned(1)) & last
    return slot


@Kernel
def _number_words(
    text: _Text, spaces: Ints, salt: np.uint64, known: _Vocabulary, ids: Ints, line_ends: Ints
) -> tuple[int, int, int]:
    """How many distinct words there are, or _FULL; how many words; and how many line ends."""
    distinct = count = line = start = 0
    for first in range(0, len(text.pieces), len(spaces)):
        for space in range(_find_spaces(text.data[first : first + len(spaces)], spaces)):
            end = first + spaces[space]
            if end > start:
                slot = _slot(text, start, end, salt, known)
                if not known.slots[slot]:
                    if distinct + 1 == len(known.starts):
                        return _FULL, count, line
                    for place in range(end + 1 - start):
                        known.spelling.data[known.starts[distinct] + place] = text.data[start + place]
                    known.starts[distinct + 1] = known.starts[distinct] + end + 1 - start
                    distinct += 1
                    known.slots[slot] = distinct
                ids[unsigned(count)] = known.slots[slot] - 1
                count += 1
            line_ends[unsigned(line)] = count
            line += text.data[unsigned(end)] == _LINE_END
            start = end + 1
    return distinct, count, line

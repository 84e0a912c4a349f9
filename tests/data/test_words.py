"""The kernel that numbers words, against `str.split`."""

import math
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fgdsl.data import words
from fgdsl.data.words import PADDING, SPACES, few_words, many_words

# Words that agree in their first 8 or 16 bytes, or differ only in length, are the ones a hash table confuses.
PARTS = [
    "a",
    "b",
    "\0",
    "é",
    "語",
    "’",
    "\xa0",
    "\x85",
    "\u2028",
    "\u3000",
    "abcdefg",
    "abcdefgh",
    "\n",
    "\n",
    *SPACES.decode(),
]


def lines_of(found):
    texts = [found.cells.texts[number] for number in found.cells.ids[0]]
    bounds = [0, *found.line_ends, len(texts)]
    assert len(set(found.cells.texts)) == len(found.cells.texts)
    return [texts[bounds[line] : bounds[line + 1]] for line in range(len(bounds) - 1)]


@pytest.mark.parametrize("compiled", [False, True])
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(text=st.lists(st.sampled_from(PARTS), min_size=5, max_size=120).map("".join), stretch=st.integers(1, 40))
def test_words_and_lines_are_those_of_split(compiled, text, stretch):
    kernel = words._number_words
    run = kernel.sized(math.inf) if compiled else kernel._interpret
    with patch.multiple(words, _FIRST_SLOTS=2, _STRETCH=stretch), patch.object(kernel, "sized", lambda _: run):
        found = many_words(text.encode() + PADDING)
    expected = [line.split() for line in text.split("\n")]
    assert lines_of(found) == lines_of(few_words(text.encode() + PADDING)) == expected


def test_more_distinct_words_than_the_first_table_holds():
    numbers = np.random.default_rng(0).integers(300_000, size=(40_000, 10))
    expected = [[f"a_long_common_start_{number}" for number in line] for line in numbers.tolist()]
    assert lines_of(many_words("\n".join(map(" ".join, expected)).encode() + PADDING)) == expected

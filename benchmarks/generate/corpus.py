"""Text whose words follow Zipf's law and fall into classes. A word's class depends on the class before it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.generate.draws import draw, markov_states, random_table

_BLOCK = 2_000_000  # tokens held at a time
_LINE = 25  # words, on average


def write_corpus(file: Path, words: int, tokens: int, classes: int = 32) -> int:
    """Returns how many different words the text holds. Word r, by falling frequency, is in class r mod `classes`."""
    rng, ranks = np.random.default_rng(0), np.arange(words + -words % classes)
    weights = np.where(ranks < words, 1 / (ranks + 3), 0).reshape(-1, classes).T
    shares = weights.sum(1)
    moves = random_table(rng, classes, classes, concentration=0.3) * shares
    spellings, seen = _spellings(len(ranks)), np.zeros(len(ranks), bool)
    with file.open("wb") as out:
        for first in range(0, tokens, _BLOCK):
            kinds = markov_states(rng, moves / moves.sum(1, keepdims=True), min(_BLOCK, tokens - first))
            block = draw(rng, weights / shares[:, None], kinds) * classes + kinds
            ends_line = rng.random(len(block)) < 1 / _LINE
            ends_line[-1] = seen[block] = True
            padded = spellings[ends_line.astype(int), block].view(np.uint8)
            out.write(padded[padded > 0].tobytes())
    return int(seen.sum())


def _spellings(words: int) -> NDArray[np.bytes_]:
    """Each word before a space and before a line end. Frequent words are short."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    spelled = list(syllables)
    for stem in range(words // len(syllables)):
        spelled += [spelled[stem] + syllable for syllable in syllables]
    return np.array([[word + end for word in spelled[:words]] for end in " \n"], "S")

"""Lets a kernel be compiled for a small size, so that its short loops vanish.

A tuple's length is part of its type. So a size that is passed as a tuple's length is a constant to the compiler.
"""

from typing import NamedTuple

from fgdsl.compute.jit import helper
from fgdsl.compute.lanes import REGISTER_CELLS, WIDTH

Hint = tuple[tuple[int, ...], tuple[int, ...]]
_STEP = 4  # states
_MOST_STEPS, _MOST_TERMS = REGISTER_CELLS // _STEP, 2  # a longer hint stands for any size


class Size(NamedTuple):
    states: int  # perhaps with some of the padding
    width: int  # with all of it
    terms: int
    is_small: bool


def hint_for(states: int, terms: int, dense: bool = True) -> Hint:
    """A chain is small only if it is dense too, so that its kernel has no sparse branch."""
    return (0,) * (min(-(-states // _STEP), _MOST_STEPS + 1) if dense else _MOST_STEPS + 1), (0,) * min(
        terms, _MOST_TERMS + 1
    )


@helper
def hinted(hint: Hint, states: int, terms: int) -> Size:
    is_small = len(hint[0]) <= _MOST_STEPS
    states = _STEP * len(hint[0]) if is_small else states
    return Size(states, -(-states // WIDTH) * WIDTH, len(hint[1]) if len(hint[1]) <= _MOST_TERMS else terms, is_small)

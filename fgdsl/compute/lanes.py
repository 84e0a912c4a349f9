"""Arithmetic on eight numbers at once.

LLVM leaves loops as short as a row of hidden states unvectorised, so kernels name the vectors themselves.
This is what each operation means; `lanes_native` gives Numba the same operations as machine vectors.
"""

import math

import numpy as np

from fgdsl.arrays import Floats

WIDTH = 8
REGISTER_CELLS = 4 * WIDTH


def padded(size: int) -> int:
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> Floats:
    """Starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + WIDTH)
    skip = -spare.__array_interface__["data"][0] // 8 % WIDTH
    return spare[skip : skip + size].reshape(shape)


def load(array: Floats, at: int) -> Floats:
    """`at` counts from the start of a contiguous array, whatever its shape."""
    return array.reshape(-1)[at : at + WIDTH].copy()


def store(array: Floats, at: int, lanes: Floats) -> None:
    array.reshape(-1)[at : at + WIDTH] = lanes


def splat(value: float) -> Floats:
    return np.full(WIDTH, value)


def larger(left: Floats, right: Floats) -> Floats:
    return np.maximum(left, right)


def where_positive(test: Floats, lanes: Floats) -> Floats:
    return np.where(test > 0, lanes, 0.0)


def total(lanes: Floats) -> float:
    half = lanes[:4] + lanes[4:]
    return (half[0] + half[2]) + (half[1] + half[3])


def greatest(lanes: Floats) -> float:
    return float(lanes.max())


def any_below(lanes: Floats, bounds: Floats) -> bool:
    return bool((lanes < bounds).any())


def prefetch(array: Floats, at: int) -> None:
    """Only a hint that these will be read soon."""


def in_registers(scratch: Floats, fits: bool) -> Floats:
    """If `scratch` fits in REGISTER_CELLS, space that nothing else points to, so the compiler may keep it in registers.

    Its content is unknown at first. `fits` should be a constant to the compiler.
    """
    return scratch

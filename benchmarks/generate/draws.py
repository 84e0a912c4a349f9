"""Random tables, and draws from them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def random_table(rng: np.random.Generator, *shape: int, concentration: float = 1.0) -> Floats:
    """The last axis sums to 1."""
    return rng.dirichlet(np.full(shape[-1], concentration), shape[:-1])


def draw(rng: np.random.Generator, table: Floats, rows: Ints) -> Ints:
    """One label from each of these rows of a conditional table."""
    width = table.shape[-1]
    edges = np.cumsum(table)  # row r covers r to r + 1
    return np.clip(np.searchsorted(edges, rows + rng.random(rows.shape)) - rows * width, 0, width - 1)


def markov_states(rng: np.random.Generator, moves: Floats, steps: int) -> Ints:
    """Many short chains, drawn side by side and laid end to end."""
    length = min(steps, 1000)
    states = np.empty((length, -(-steps // length)), np.int64)
    states[0] = rng.integers(len(moves), size=states.shape[1])
    for step in range(1, length):
        states[step] = draw(rng, moves, states[step - 1])
    return states.T.ravel()[:steps]


def sequence_numbers(rng: np.random.Generator, steps: int, shortest: int, longest: int) -> Ints:
    """For each step, the sequence that it is in."""
    lengths = rng.integers(shortest, longest + 1, steps // shortest + 1)
    return np.searchsorted(np.cumsum(lengths), np.arange(steps), side="right")

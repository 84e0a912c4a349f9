"""dynamax. Its `fit_em` compiles again at every call, so the same two steps are compiled here once."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import numpy as np
import polars as pl
from dynamax.hidden_markov_model import CategoricalHMM

from benchmarks.worker import Answer

jax.config.update("jax_enable_x64", True)

_FLAT = 1 + 1e-12  # the M-step takes a Dirichlet's mode, which needs a concentration above 1


def fit() -> Answer:
    start, frame = dict(np.load("start.npz")), pl.read_csv("data.csv")
    symbols = jax.numpy.asarray(frame["O"].to_numpy().reshape(frame["run"][-1] + 1, -1, 1))
    model, step = _compiled(*start["emissions"].shape)
    tables, _ = model.initialize(
        initial_probs=start["first"], transition_matrix=start["moves"], emission_probs=start["emissions"][:, None]
    )
    for _ in range(start["iterations"]):
        tables = step(tables, symbols)
    return {
        "first": np.asarray(tables.initial.probs),
        "moves": np.asarray(tables.transitions.transition_matrix),
        "emissions": np.asarray(tables.emissions.probs)[:, 0],
    }


@cache
def _compiled(states: int, symbols: int) -> tuple[CategoricalHMM, Callable[[Any, Any], Any]]:
    model = CategoricalHMM(
        states,
        1,
        symbols,
        initial_probs_concentration=_FLAT,
        transition_matrix_concentration=_FLAT,
        emission_prior_concentration=_FLAT,
    )
    anywhere, properties = model.initialize()
    state = model.initialize_m_step_state(anywhere, properties)

    def step(tables: Any, batch: Any) -> Any:
        counts, _ = jax.vmap(partial(model.e_step, tables))(batch)
        return model.m_step(tables, properties, counts, state)[0]

    return model, jax.jit(step)

"""PGMax."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)

from pgmax import fgraph, fgroup, infer, vgroup  # noqa: E402

from benchmarks.worker import Answer  # noqa: E402


def marginals() -> Answer:
    rounds, read = _build()
    return {"marginals": read(rounds())}


def rounds_alone() -> Answer:
    rounds, read = _build_once()
    began = time.perf_counter()
    messages = jax.block_until_ready(rounds())
    return {"seconds": time.perf_counter() - began, "corner": read(messages)[0]}


def _build() -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    """A function that passes the messages, and one that turns them into marginals."""
    field, job = np.load("field.npy"), dict(np.load("job.npz"))
    side, _, states = field.shape
    grid = vgroup.NDVarArray(num_states=states, shape=(side, side))
    sites = [grid[i, :] for i in range(side)]
    pairs = [[sites[i][j], sites[i][j + 1]] for i in range(side) for j in range(side - 1)]
    pairs += [[sites[i][j], sites[i + 1][j]] for i in range(side - 1) for j in range(side)]
    couplings = np.concatenate([np.load("across.npy")[:, :-1].ravel(), np.load("down.npy")[:-1].ravel()])
    graph = fgraph.FactorGraph(variable_groups=grid)
    graph.add_factors(fgroup.PairwiseFactorGroup(pairs, couplings[:, None, None] * np.eye(states)))
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    start = bp.init(evidence_updates={grid: field})
    run = jax.jit(lambda at: bp.run(at, num_iters=int(job["rounds"]), damping=float(job["damping"]), temperature=1.0))

    def read(messages: Any) -> Any:
        return np.asarray(infer.get_marginals(bp.get_beliefs(messages))[grid]).reshape(-1, states)

    return lambda: run(start), read


_build_once = cache(_build)

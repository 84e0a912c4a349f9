"""Reading a network and answering a query."""

import json
import re
from functools import partial
from pathlib import Path

import fgdsl
from benchmarks.generate.network import Network, bif_text, random_network, read_text
from benchmarks.inputs import scaled
from benchmarks.row import Peer, Row
from benchmarks.worker import Answer

LARGE = "a BIF file of 1,041 variables"


def large_network(scale: float) -> Network:
    """About the size of MUNIN: 1,041 variables, 1,400 arcs and 100,000 numbers."""
    sizes = (2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 9, 12)
    return random_network(scaled(1041, scale, 20), sizes, (0, 1, 1, 1, 2, 2, 2, 2), window=12)


def dense(folder: Path, scale: float) -> None:
    """Evidence on the last variables, so that nearly every other one bears on it."""
    network = random_network(scaled(400, scale, 20), (4,), (3,), window=9)
    evidence = {node.name: node.labels[0] for node in network[-5:]}
    _write(folder, bif_text(network), "*", evidence)


def large(folder: Path, scale: float, everything: bool, file: Path | None = None) -> None:
    text = read_text(file) if file else bif_text(large_network(scale))
    _write(folder, text, "*" if everything else re.findall(r"variable\s+(\w+)", text)[-1], {})


def _write(folder: Path, text: str, target: str, evidence: dict[str, str]) -> None:
    (folder / "network.bif").write_text(text)
    (folder / "job.json").write_text(json.dumps({"target": target, "evidence": evidence}))


def _query(folder: Path) -> str:
    job = json.loads((folder / "job.json").read_text())
    evidence = ", ".join(f"{name} = {label}" for name, label in job["evidence"].items())
    return f"P({job['target']} | {evidence})" if evidence else f"P({job['target']})"


def answer() -> Answer:
    return {found.variables[0]: found.values for found in fgdsl.load("network.bif").query(_query(Path())).answers}


_row = partial(
    Row,
    task=answer,
    peers=(Peer("pyAgrum", "agrum:marginals"),),
    warm_goal=1,
    whole_goal=1,
    command=lambda folder: ("query", "network.bif", _query(folder)),
    tolerance=1e-5,  # pyAgrum reads BIF numbers as float32, and does not rescale rounded rows
)
BIF_ROWS = (
    _row("bif", f"read {LARGE}, answer one marginal", partial(large, everything=False)),
    _row("bif-all", f"read {LARGE}, answer all marginals", partial(large, everything=True)),
)
ROWS = (
    _row("marginals", "all marginals: 400 variables, largest clique 10⁶", dense, warm_goal=3, tolerance=1e-8),
    *BIF_ROWS,
)

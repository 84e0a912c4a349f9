"""pyAgrum."""

import json
import os
from pathlib import Path
from typing import Any

import pyagrum as gum

from benchmarks.worker import Answer

gum.setNumberOfThreads(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())


def count() -> Answer:
    network = gum.loadBN("network.bif")
    return _tables(_learner(network, 1e-10).learnParameters(network.dag(), False))


def em() -> Answer:
    network, job = gum.loadBN("network.bif"), _job()
    learner = _learner(network, job["prior"])
    learner.useEM(1e-300, 0.0)
    learner.EMsetMaxIter(job["iterations"])
    return _tables(learner.learnParameters(network, False))


def sample() -> Answer:
    network = gum.loadBN("network.bif")
    generator = gum.BNDatabaseGenerator(network)
    generator.drawSamples(_job()["rows"])
    generator.toCSV("sample.csv")
    return {}


def marginals() -> Answer:
    network, job = gum.loadBN("network.bif"), _job()
    engine = gum.LazyPropagation(network)
    engine.setEvidence(job["evidence"])
    targets = network.names() - job["evidence"].keys() if job["target"] == "*" else {job["target"]}
    engine.setTargets(targets)
    engine.makeInference()
    return {name: engine.posterior(name).toarray() for name in targets}


def _job() -> Any:
    return json.loads(Path("job.json").read_text())


def _learner(network: gum.BayesNet, prior: float) -> gum.BNLearner:
    """Without a prior, pyAgrum refuses a row of a table that has no count."""
    learner = gum.BNLearner("data.csv", network, ["?"])
    learner.setNumberOfThreads(gum.getNumberOfThreads())
    learner.useSmoothingPrior(prior)
    return learner


def _tables(network: gum.BayesNet) -> Answer:
    """Parents are numbered below their child, so sorting gives fgdsl's axes. `toarray` reverses them."""
    tables = {name: network.cpt(name) for name in network.names()}
    return {
        name: table.reorganize(sorted(table.names, key=lambda axis: -int(axis[1:]))).toarray()
        for name, table in tables.items()
    }

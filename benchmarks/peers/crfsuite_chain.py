"""CRFsuite, with a weight for every pair as in fgdsl's tables."""

import numpy as np
import polars as pl
import pycrfsuite

from benchmarks.worker import Answer


def fit() -> Answer:
    job, trainer = np.load("job.npz"), pycrfsuite.Trainer("lbfgs", verbose=False)
    sentences = pl.read_csv("data.csv").group_by("sentence", maintain_order=True).agg("Word", "Tag")
    for _, words, tags in sentences.iter_rows():
        trainer.append([[word] for word in words], tags)
    trainer.set_params({"c2": float(job["l2"]) / 2, "max_iterations": int(job["iterations"]), "epsilon": 0, "delta": 0})
    trainer.set_params({"feature.possible_states": True, "feature.possible_transitions": True})
    trainer.train("")
    return {"objective": -trainer.logparser.last_iteration["loss"]}

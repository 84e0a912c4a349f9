"""StepMix, on one-hot input so that it does not encode the data again at each step."""

from typing import Any

import numpy as np
import polars as pl
from stepmix.stepmix import StepMix

from benchmarks.worker import Answer


def fit() -> Answer:
    start, codes = dict(np.load("start.npz")), pl.read_csv("data.csv").to_numpy(order="c")
    items, classes, labels = start["items"].shape

    class FromStart(StepMix):
        def _initialize_parameters(self, rows: Any, random_state: Any) -> None:
            self._initialize_parameters_measurement(rows, random_state, init_emission=False)
            self.weights_ = start["shares"]
            self._mm.parameters["pis"] = start["items"].transpose(1, 0, 2).reshape(classes, -1)

    model = FromStart(
        n_components=classes,
        measurement="categorical",
        measurement_params={"integer_codes": False, "max_n_outcomes": labels, "total_outcomes": items * labels},
        max_iter=int(start["iterations"]),
        abs_tol=0.0,
        rel_tol=0.0,
        progress_bar=0,
    )
    found = model.fit(np.eye(labels)[codes].reshape(len(codes), -1)).get_parameters()
    tables = found["measurement"]["pis"].reshape(classes, items, labels)
    return {"shares": found["weights"], "items": tables.transpose(1, 0, 2)}

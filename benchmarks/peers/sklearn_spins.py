"""scikit-learn: a logistic regression of each spin on the others, with the two estimates of a coupling averaged."""

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from benchmarks.worker import Answer


def fit() -> Answer:
    spins = pl.read_csv("data.csv").to_numpy(order="c").astype(np.float64)
    count = spins.shape[1]
    slopes = np.zeros((count, count))
    for spin in range(count):
        others = np.arange(count) != spin
        slopes[spin, others] = LogisticRegression(C=np.inf).fit(np.delete(spins, spin, 1), spins[:, spin]).coef_[0]
    return {"couplings": (slopes + slopes.T)[np.triu_indices(count, 1)] / 4}

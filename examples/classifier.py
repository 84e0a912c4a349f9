"""Logistic regression with standard errors, tested on new rows and saved for someone else.

Run it from anywhere: python examples/classifier.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fgdsl

model = fgdsl.parse("""
index s in {cough, fever, rash}
given    Has[s] : 0..1 with column = "{s}"
observed Ill    : 0..1
param base, weight[s]
factor P(Ill | Has[*]) = exp(Ill * (base + sum(weight[s] * Has[s] for s)))
""")


def patients(count, seed):
    """Generated rows, as a dict of arrays. A rash says nothing about this illness."""
    random = np.random.default_rng(seed)
    cough, fever, rash = random.integers(2, size=(3, count))
    ill = random.logistic(size=count) < -2 + 1.2 * cough + 2.5 * fever
    return {"cough": cough, "fever": fever, "rash": rash, "Ill": ill.astype(int)}


fit = model.fit(patients(2000, seed=1))
weights = fit.params["weight"]
for symptom, value, error in zip(weights.labels[0], weights.values, weights.errors, strict=True):
    print(f"{symptom}: log odds ratio {value:+.2f} ± {1.96 * error:.2f}")
print(f"G² = {fit.g2:.1f} on {fit.df} degrees of freedom, against a free table for the eight kinds of patient")

# The saved file is a model like any other, with every value written in.
with TemporaryDirectory() as folder:
    fit.model.save(Path(folder, "fitted.fg"))
    saved = fgdsl.load(Path(folder, "fitted.fg"))

prediction = saved.prediction(patients(1000, seed=2), target="Ill")
print(f"accuracy on new patients: {prediction.accuracy:.3f}")
print(prediction.frame.head(3))

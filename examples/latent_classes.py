"""How many kinds of people answered a survey, and which kind is each?

Run it from anywhere: python examples/latent_classes.py
"""

from pathlib import Path

import polars as pl

import fgdsl

MODELS = Path(__file__).parent.parent / "models"

# Fit one model for each number of kinds. The fit that comes back is the one of lowest BIC.
fit = fgdsl.compare(MODELS / "mixture.fg", {"K": range(1, 5)}, restarts=5)
for candidate in fit.comparison:
    print(f"K = {candidate.constants['K']}: BIC {candidate.training.bic:.1f}")

# Before reading the tables, ask whether they can be trusted.
print(f"{fit.restarts_at_best} of {fit.restarts} starts reached this optimum; identifiable: {fit.identifiable}")
shares = fit.tables["P(Kind)"]
for kind, share, error in zip(shares.labels[0], shares.values, shares.errors, strict=True):
    print(f"kind {kind}: {share:.2f} ± {1.96 * error:.2f}")

# Each row comes back with its most probable kind, and with a guess for every blank answer.
people = fit.model.predict(pl.read_csv(MODELS / "mixture.csv"))
profiles = people.group_by("best(Kind)").agg(pl.len(), (pl.col("hiking", "museums", "games") == "yes").mean())
print(profiles.sort("best(Kind)"))

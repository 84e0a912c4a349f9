"""Three spins on a cycle, fitted by every method for undirected models, side by side.

The data is generated: exact counts for correlations of 0.6, 0.2 and 0.4.
Run it from anywhere: python examples/every_method.py
"""

from importlib.resources import files

import fgdsl

model = fgdsl.load(str(files("fgdsl.models") / "ising_cycle.fg"))

WAYS = {
    "gradient, exact moments": {},
    "the same by plain steps": {"step": 0.5},
    "gradient, loopy BP": {"inference": "loopy"},
    "gradient, Gibbs sampling": {"inference": "gibbs"},
    "pseudo-likelihood": {"method": "pseudolikelihood"},
    "CD-1": {"method": "cd"},
    "CD-10": {"method": "cd", "sweeps": 10},
    "PCD": {"method": "pcd"},
}
fits = {way: model.fit(**options) for way, options in WAYS.items()}

# The model is small, so every fit is scored by its exact likelihood, however it was found.
print(f"{'':26}{'J12':>7}{'J23':>8}{'J31':>8}{'log-likelihood':>16}{'iterations':>12}")
for way, fit in fits.items():
    couplings = "".join(f"{value:+8.3f}" for value in fit.params["J"].values)
    print(f"{way:25}{couplings}{fit.log_likelihood:16.3f}{fit.iterations:12}")

print("\nLoopy BP fits each edge as if it stood alone, and so gets the sign of J23 wrong.")

"""Small jobs of every family and method, with their data in shards."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pytest

import fgdsl
from fgdsl.report.as_json import outcome_json

ROWS = 240


def bits(seed, names, rows=ROWS):
    """Columns of 0 and 1 that share a hidden cause."""
    random = np.random.default_rng(seed)
    cause = random.random(rows) < 0.35
    return pl.DataFrame({name: (cause ^ (random.random(rows) < 0.22)).astype(int) for name in names})


def numbered(count):
    return [f"X{number}" for number in range(1, count + 1)]


def with_gaps(frame, names, rows):
    """Only the last shard has them."""
    return frame.with_columns(pl.when(~pl.int_range(pl.len()).is_in(rows)).then(pl.col(name)) for name in names)


def words(seed, count, rows=ROWS):
    """Later rows have words that earlier ones lack."""
    random = np.random.default_rng(seed)
    return [f"w{number}" for number in random.integers(2 + np.arange(rows) * count // rows)]


def walks(seed):
    steps = np.random.default_rng(seed).random(ROWS)
    return pl.DataFrame({"dog": np.arange(ROWS) // 8, "O": (steps * 2 + np.arange(ROWS) // 4 % 2).astype(int)})


def causes(seed, count):
    random = np.random.default_rng(seed)
    on = random.random((ROWS, count)) < 1.5 / count
    fired = (on & (random.random(on.shape) < 0.6)).any(1) | (random.random(ROWS) < 0.15)
    return pl.DataFrame(on.astype(int), schema=numbered(count)).with_columns(Y=fired.astype(int))


def noise(seed, count):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(random.integers(2, size=(ROWS, count + 1)), schema=[*numbered(count), "Y"])
    return frame.with_columns(X2=pl.col("X1"))  # so that k is one short of the params


@dataclass
class Job:
    text: str
    frame: pl.DataFrame
    method: str
    options: dict = field(default_factory=dict)

    def save(self, folder):
        for number, shard in enumerate(self.frame.iter_slices(ROWS // 3)):
            shard.write_csv(folder / f"part{number}.csv")
        self.frame.clear().write_csv(folder / "part1b.csv")
        return folder / "part*.csv"

    def fit(self, pattern, **more):
        return fgdsl.parse(self.text).fit(pattern, **self.options | more)


CHAIN = "observed A, B, C : 0..1\nfactor P(A)\nfactor P(B | A)\nfactor P(C | B)\n"
LOOP = "observed A, B, C : 0..1\nfactor f(A, B)\nfactor g(B, C)\nfactor h(C, A)\n"
TREE = "observed A, B, C : 0..1\nfactor f(A, B)\nfactor g(B, C)\n"
CLASSES = "index i in 1..4\nhidden Z : {a, b}\nobserved X[i] : 0..1\nfactor P(Z)\nfactor P(X[i] | Z)\n"
WORDS = """alphabet W = from data\nobserved A, B : W\nfactor P(A) with prior = 0.5\nfactor P(B | A)
query argmax P(B | A)\ndata with weight = n\n"""
TRIPLES = """alphabet W = from data\nobserved A, B, C : W
factor P(A)\nfactor P(B)\nfactor P(C | A, B) with prior = 0.01\n"""
HMM = """sequence t\nhidden S[t] : 1..2\nobserved O[t] : from data
factor P(S[1])\nfactor P(S[t] | S[t-1])\nfactor P(O[t] | S[t])\ndata with by = dog\n"""
MARKOV = "sequence t\nobserved O[t] : from data\nfactor P(O[1])\nfactor P(O[t] | O[t-1])\ndata with by = dog\n"
FIELD = "sequence t\nobserved O[t] : 0..2\nfactor pair(O[t], O[t+1])\ndata with by = dog\n"
INPUTS = "index i in 1..{}\ngiven X[i] : 0..1\nobserved Y : 0..1\n"
LOGISTIC = INPUTS.format(17) + "param w[i], b\nfactor P(Y | X[*]) = exp(Y * (b + sum(w[i] * X[i] for i)))\n"
WIDE_POTENTIAL = INPUTS.format(17) + "param w[i]\nfactor f(Y, X[*]) = exp(Y * sum(w[i] * X[i] for i))\n"
HIDDEN_LOGISTIC = """index i in 1..17\ngiven X[i] : 0..1\nhidden Z : 0..1\nobserved Y : 0..1\nparam w[i] with l2 = 1
factor P(Z | X[*]) = exp(3 * Z * sum(w[i] * X[i] for i))\nfactor P(Y | Z)\n"""
NOISY_OR = INPUTS.format(6) + "factor P(Y | X[*]) = noisy_or(?, leak = ?)\n"
UNSURE_OR = NOISY_OR.replace("given", "observed") + "factor P(X[i])\n"
FIXED = "observed A, B : 0..1\nfactor P(A) = [0.3, 0.7]\nfactor P(B | A) = [[0.5, 0.5], [0.1, 0.9]]\n"

SPREAD = {name: [f"w{n}" for n in np.random.default_rng(ord(name)).integers(110, size=ROWS)] for name in "ABC"}
FEW_STEPS = {"restarts": 2, "max_iter": 6}

JOBS = {
    "count": Job(CHAIN, bits(1, "ABC"), "count"),
    "weighted words": Job(
        WORDS, pl.DataFrame({"A": words(1, 20), "B": words(2, 9), "n": np.arange(ROWS) % 4}), "count"
    ),
    "sparse table": Job(TRIPLES, pl.DataFrame(SPREAD), "count"),
    "counted potentials": Job(TREE, bits(2, "ABC"), "count"),
    "markov chain": Job(MARKOV, walks(1), "count"),
    "loop": Job(LOOP, bits(3, "ABC"), "gradient"),
    "loopy": Job(LOOP, bits(3, "ABC"), "gradient", {"inference": "loopy", "max_iter": 5}),
    "pcd": Job(LOOP, bits(3, "ABC"), "pcd", {"method": "pcd", "max_iter": 3, "step": 0.5}),
    "pseudolikelihood": Job(LOOP, bits(3, "ABC"), "pseudolikelihood", {"method": "pseudolikelihood"}),
    "field on a sequence": Job(FIELD, walks(2), "gradient", {"max_iter": 6}),
    "logistic": Job(LOGISTIC, noise(1, 17), "gradient"),
    "wide potential": Job(WIDE_POTENTIAL, noise(2, 17), "gradient", {"max_iter": 5}),
    "latent classes": Job(CLASSES, bits(4, numbered(4)), "em", {"restarts": 2, "tol": 1e-6}),
    "late gaps": Job(CHAIN, with_gaps(bits(5, "ABC"), "B", [200, 230, 239]), "em", {"restarts": 2}),
    "loop with gaps": Job(LOOP, with_gaps(bits(5, "ABC"), "AB", [200, 230]), "em", FEW_STEPS),
    "hidden markov": Job(HMM, walks(3), "em", FEW_STEPS),
    "noisy-or": Job(NOISY_OR, causes(1, 6), "em"),
    "noisy-or with gaps": Job(UNSURE_OR, with_gaps(causes(2, 6), numbered(5), [170, 231]), "em", FEW_STEPS),
    "plain em on params": Job(HIDDEN_LOGISTIC, noise(3, 17), "em", {"restarts": 1, "max_iter": 1, "tol": 0}),
    "nothing to learn": Job(FIXED, bits(6, "AB"), "none"),
}


def assert_same(found, expected, where=""):
    """Two JSON values, with their numbers equal to 1e-9."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected.keys() - {"seconds"}:
            assert_same(found[key], expected[key], f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, where)
    elif isinstance(expected, float):
        # Standard errors are differences of gradients, which magnifies rounding.
        assert found == pytest.approx(expected, rel=1e-6 if "errors" in where else 1e-9, abs=1e-9), where
    else:
        assert found == expected, where


def reported(fit):
    """The JSON report, less the plan's cost: a row that is in two shards is worked on twice."""
    found = outcome_json(fit.outcome)
    found["plan"] = {key: found["plan"][key] for key in ("method", "inference", "reason", "refined_by")}
    return found

"""Every shipped model runs, and recovers what its data was generated from."""

import io
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import fgdsl
from fgdsl.report import document, terminal
from fgdsl.syntax.formatter import format_source

ROOT = Path(__file__).parent.parent
MODELS = ROOT / "models"
GENERATOR = runpy.run_path(str(ROOT / "examples" / "make_model_data.py"))


def close(found, wanted, tolerance):
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)


def mixture(outcome):
    close(outcome.tables["P(Kind)"].values, [0.5, 0.3, 0.2], 0.05)
    close(outcome.tables["P(Likes[hiking] | Kind)"].values[:, 1], [0.15, 0.9, 0.3], 0.1)  # 3 standard errors


def network(outcome):
    close(outcome.tables["P(SlowBus | Rain)"].values[:, 1], [0.2, 0.7], 0.04)
    late, explained, seen, forced = (result.values[1] for result in outcome.queries)
    assert explained < late
    close([seen, forced], [0.6, 0.3], 0.04)


def tree(outcome):
    assert outcome.plan.method == "count"
    close(outcome.queries[0].values.diagonal(), [0.8 * 0.9 + 0.2 * 0.1] * 2, 0.04)


def ising_cycle(outcome):
    agreeing = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    close(outcome.params["J"].values, np.log(1 + agreeing @ [0.6, 0.2, 0.4]) @ agreeing / 4, 1e-4)


def hidden_middle(outcome):
    close(outcome.queries[0].values[:, 0], 0.5 - 0.48 * np.array([0.4, 0.1, 0.6, 0.9]), 0.04)
    assert outcome.statistics.identifiable is False


def puppy(outcome):
    close(outcome.tables["P(State[t] | State[t-1])"].values.diagonal(), [0.7, 0.6, 0.5, 0.45], 0.12)
    assert outcome.queries[1].best["State[6]"] == "bursting"


def robot(outcome):
    close(outcome.params["trust"].values, math.log(45), 0.4)
    path = [[outcome.queries[1].best[f"{axis}[{step}]"] for step in range(1, 9)] for axis in ("Row", "Col")]
    assert path == [[1, 2, 3, 3, 3, 3, 3, 2], [1, 1, 1, 2, 3, 4, 5, 5]]


def noisy_channel(outcome):
    assert "".join(outcome.queries[0].best.values()) == "the-ship-is-in-the-port"


def ngrams(outcome):
    (answer,) = outcome.queries[0].answers
    chances = dict(zip(answer.labels[0], answer.values, strict=True))
    assert chances["chases"] + chances["watches"] > 0.95
    assert outcome.test.perplexity < 3


def word_clusters(outcome):
    clusters = {}
    for answer in outcome.queries[0].answers:
        clusters.setdefault(answer.best["Z[t]"], set()).add(answer.when["W[t]"])
    parts = GENERATOR["PARTS_OF_SPEECH"]
    assert all(any(set(parts[part].split()) <= words for words in clusters.values()) for part in ("adj", "noun"))
    assert set(parts["noun"].split()) in clusters.values()


def markov_mixture(outcome):
    close(outcome.tables["P(Kind)"].values, [0.7, 0.3], 0.08)
    close(outcome.tables["P(Page[t] | Kind, Page[t-1])"].values[:, 2, 3], [0.05, 0.7], 0.08)


def raters(outcome):
    skills = [outcome.tables[f"P(Says[{rater}] | Truth)"].values.diagonal().mean() for rater in "abcde"]
    close(skills, [0.9, 0.9, 0.7, 0.45, 0.45], 0.06)
    assert outcome.queries[0].values.argmax() == 2


def denoising(outcome):
    ring = GENERATOR["ring"]()
    cleaned = np.reshape(list(outcome.queries[0].best.values()), ring.shape) == "#"
    assert not outcome.queries[0].exact
    assert (cleaned != ring).mean() < 0.03


def boltzmann(outcome):
    weights = np.abs(outcome.params["W"].values)
    close(weights[:, np.argsort(-weights[0])], [[1, 0]] * 3 + [[0, 1]] * 3, 0.15)


def parity_check(outcome):
    close(outcome.params["clarity"].values, math.log(0.92 / 0.08), 0.2)
    assert list(outcome.queries[0].best.values()) == [1, 1, 0, 1, 1, 0, 0, 0, 0]


def tagger(outcome):
    assert list(outcome.queries[0].best.values()) == ["det", "noun", "verb", "det", "adj", "noun"]


def diagnosis(outcome):
    cough = outcome.tables["P(Cough | Flu, Cold, Allergy)"]
    close([*cough.strengths, cough.leak], [0.6, 0.5, 0.15, 0.04], 0.06)


CHECKS = {maker.__name__: globals()[maker.__name__] for maker in GENERATOR["MAKERS"]}


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.fg")), ids=lambda path: path.stem)
def test_model_recovers_its_generator(path):
    outcome = fgdsl.load(path).fit().outcome
    assert outcome.training is None or outcome.training.converged
    CHECKS[path.stem](outcome)
    report = terminal.render(document.of_run(outcome, terminal.ROOM), Console(file=io.StringIO(), width=80))
    assert max(map(len, report.splitlines())) <= 80


def test_shipped_models_are_in_the_standard_layout():
    texts = {path.name: path.read_text(encoding="utf-8") for path in MODELS.glob("*.fg")}
    assert {name: format_source(text, name) for name, text in texts.items()} == texts


def test_shipped_data_is_what_the_generator_writes(tmp_path):
    GENERATOR["write_all"](tmp_path)
    shipped = {path.name: path.read_text() for path in MODELS.iterdir() if path.suffix in (".csv", ".txt")}
    assert shipped == {path.name: path.read_text() for path in tmp_path.iterdir()}

"""Generates all the data in models/, from known distributions and with NumPy alone.

python examples/make_model_data.py [FOLDER]
"""

import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Files = dict[str, str]  # what follows the model's name in a file's name -> its text
BOOL = np.array(["no", "yes"])

PARTS_OF_SPEECH = {
    "det": "the a every this that",
    "adj": "old small quiet green tall heavy",
    "noun": "dog gate river child boat garden teacher window",
    "verb": "sees finds follows paints likes opens",
    "prep": "near behind under beside",
}
NEXT_PART = {
    "det": {"adj": 0.5, "noun": 0.5},
    "adj": {"noun": 1.0},
    "noun": {"verb": 0.6, "prep": 0.4},
    "verb": {"det": 0.55, "prep": 0.45},
    "prep": {"det": 1.0},
}


def draw(rng: Generator, rows: ArrayLike) -> NDArray[np.int64]:
    """One label number from each row of probabilities."""
    cumulative = np.cumsum(rows, axis=-1)
    return (rng.random(cumulative.shape[:-1])[..., None] > cumulative[..., :-1]).sum(-1)


def coin(rng: Generator, chances: ArrayLike) -> NDArray[np.int64]:
    return (rng.random(np.shape(chances)) < chances).astype(np.int64)


def chain(rng: Generator, first: int, moves: NDArray[np.float64], length: int) -> list[int]:
    states = [first]
    while len(states) < length:
        states.append(int(draw(rng, moves[states[-1]])))
    return states


def blanked(rng: Generator, cells: NDArray[np.str_], share: float) -> NDArray[np.str_]:
    return np.where(rng.random(cells.shape) < share, "", cells)


def csv(header: str, rows: Iterable[Iterable[object]]) -> str:
    return lines([header.split(), *rows] if header else rows, ",")


def lines(rows: Iterable[Iterable[object]], separator: str = " ") -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def counted(header: str, columns: Iterable[ArrayLike]) -> Files:
    """Each distinct row once, with its count in the last column."""
    counts = Counter(zip(*columns, strict=True))
    return {".csv": csv(header, ([*row, number] for row, number in sorted(counts.items())))}


def mixture(rng: Generator) -> Files:
    likes = np.array([[15, 20, 10, 10, 85, 90], [90, 85, 25, 10, 15, 35], [30, 15, 90, 85, 10, 70]]) / 100
    answers = BOOL[coin(rng, likes[rng.choice(3, 1000, p=[0.5, 0.3, 0.2])])]
    return {".csv": csv("hiking cycling museums theatre games films", blanked(rng, answers, 0.02))}


def network(rng: Generator) -> Files:
    rain, overslept = coin(rng, np.full(2000, 0.3)), coin(rng, np.full(2000, 0.15))
    slow = coin(rng, np.array([0.2, 0.7])[rain])
    late = coin(rng, np.array([[0.05, 0.7], [0.6, 0.9]])[slow, overslept])
    return counted("Rain SlowBus Overslept Late days", BOOL[[rain, slow, overslept, late]])


def tree(rng: Generator) -> Files:
    ann = coin(rng, np.full(1500, 0.6))
    bo = ann ^ coin(rng, np.full(1500, 0.2))
    cy, di = bo ^ coin(rng, np.full(1500, 0.1)), bo ^ coin(rng, np.full(1500, 0.7))
    return counted("Ann Bo Cy Di visits", np.array(["tea", "coffee"])[[ann, bo, cy, di]])


def ising_cycle(_: Generator) -> Files:
    spins = product((-1, 1), repeat=3)
    rows = ([a, b, c, round(125 * (1 + 0.6 * a * b + 0.2 * b * c + 0.4 * c * a))] for a, b, c in spins)
    return {".csv": csv("X1 X2 X3 n", rows)}


def hidden_middle(rng: Generator) -> Files:
    season = rng.integers(4, size=4000)
    wet = coin(rng, np.array([0.4, 0.1, 0.6, 0.9])[season])
    outing = draw(rng, np.array([[0.5, 0.35, 0.05, 0.1], [0.02, 0.08, 0.4, 0.5]])[wet])
    seasons, outings = np.array(["spring", "summer", "autumn", "winter"]), np.array(["beach", "park", "cinema", "home"])
    return counted("Season Outing days", [seasons[season], outings[outing]])


def puppy(rng: Generator) -> Files:
    moves = np.array([[70, 20, 5, 5], [10, 60, 25, 5], [5, 5, 50, 40], [40, 10, 5, 45]]) / 100
    signs, doings = np.full((4, 4), 0.05) + 0.8 * np.eye(4), ["sleeping", "chewing", "begging", "whining"]
    days = [draw(rng, signs[chain(rng, int(rng.random() < 0.2), moves, 16)]) for _ in range(60)]
    return {".csv": csv("day Seen", ([day, doings[doing]] for day, seen in enumerate(days, 1) for doing in seen))}


def robot(rng: Generator) -> Files:
    floor = np.array([[1, 1, 2, 3, 3], [1, 4, 2, 2, 3], [5, 4, 4, 6, 6], [5, 5, 1, 6, 2]])
    places = np.argwhere(floor)
    adjacent = np.abs(places[:, None] - places).sum(-1) == 1
    moves, sensor = adjacent / adjacent.sum(1, keepdims=True), np.full((6, 6), 0.02) + 0.88 * np.eye(6)
    runs = [draw(rng, sensor[floor.flat[chain(rng, rng.integers(20), moves, 50)] - 1]) + 1 for _ in range(20)]
    return {".csv": csv("run Colour", ([run, colour] for run, seen in enumerate(runs, 1) for colour in seen))}


def noisy_channel(rng: Generator) -> Files:
    words = "the the the ship is in port wind will turn north at dawn hold this line"
    texts = ["-".join(rng.choice(words.split(), 6)) for _ in range(80)]
    letters = sorted(set("".join(texts)))
    rows = [
        [line, meant, rng.choice([other for other in letters if other != meant]) if rng.random() < 0.1 else meant]
        for line, text in enumerate(texts, 1)
        for meant in text
    ]
    return {".csv": csv("line Meant Typed", rows)}


def ngrams(rng: Generator) -> Files:
    animals = ["the a", "cat dog goat", "chases watches", "the a", "mouse bird butterfly", "today again quietly"]
    people = ["the a", "farmer baker child", "buys carries", "the some", "bread apples milk", "today again home"]

    def sentences(number: int) -> str:
        patterns = (animals if rng.random() < 0.5 else people for _ in range(number))
        return lines([zipf(rng, slot.split()) for slot in pattern] for pattern in patterns)

    return {".txt": sentences(120), "_test.txt": sentences(60)}


def zipf(rng: Generator, words: Sequence[str]) -> str:
    weights = 1 / np.arange(1, len(words) + 1)
    return str(rng.choice(words, p=weights / weights.sum()))


def tagged_sentence(rng: Generator, lexicon: dict[str, str]) -> list[tuple[str, str]]:
    parts = ["det"]
    while parts[-1] != "noun" or len(parts) < 5 or rng.random() < 0.3:
        following = NEXT_PART[parts[-1]]
        parts.append(str(rng.choice(list(following), p=list(following.values()))))
    return [(zipf(rng, lexicon[part].split()), part) for part in parts]


def word_clusters(rng: Generator) -> Files:
    return {".txt": lines([word for word, _ in tagged_sentence(rng, PARTS_OF_SPEECH)] for _ in range(600))}


def tagger(rng: Generator) -> Files:
    lexicon = PARTS_OF_SPEECH | {part: f"watch guards {PARTS_OF_SPEECH[part]}" for part in ("noun", "verb")}

    def sentences(number: int) -> str:
        rows = ([place + 1, *pair] for place in range(number) for pair in tagged_sentence(rng, lexicon))
        return csv("sentence Word Tag", rows)

    return {".csv": sentences(150), "_test.csv": sentences(40)}


def markov_mixture(rng: Generator) -> Files:
    browser = [[10, 60, 28, 2], [10, 30, 58, 2], [15, 45, 35, 5], [50, 30, 15, 5]]
    buyer = [[5, 75, 15, 5], [3, 7, 85, 5], [5, 15, 10, 70], [10, 55, 15, 20]]
    moves, pages = np.array([browser, buyer]) / 100, ["home", "search", "item", "basket"]
    kinds = coin(rng, np.full(250, 0.3))
    visits = [chain(rng, int(rng.random() < 0.3), moves[kind], rng.integers(6, 15)) for kind in kinds]
    return {".csv": csv("visit Page", ([visit, pages[page]] for visit, path in enumerate(visits, 1) for page in path))}


def raters(rng: Generator) -> Files:
    truth, animals = rng.choice(3, 600, p=[0.45, 0.35, 0.2]), np.array(["cat", "dog", "fox"])
    confusions = [np.where(np.eye(3), skill, (1 - skill) / 2) for skill in (0.9, 0.9, 0.7, 0.45, 0.45)]
    said = np.array([animals[draw(rng, confusion[truth])] for confusion in confusions]).T
    rows = ([photo, *row] for photo, row in enumerate(blanked(rng, said, 0.1), 1))
    return {".csv": csv("photo a b c d e", rows)}


def ring() -> NDArray[np.bool_]:
    rows, columns = np.indices((28, 30))
    return np.abs(np.hypot(rows - 13.5, columns - 14.5) - 9) < 3


def denoising(rng: Generator) -> Files:
    return {".csv": csv("", ring() ^ coin(rng, np.full(ring().shape, 0.1)))}


def boltzmann(rng: Generator) -> Files:
    hidden = np.repeat(rng.choice([-1, 1], (2, 3000)), 3, axis=0)
    return counted("V1 V2 V3 V4 V5 V6 n", 2 * coin(rng, 1 / (1 + np.exp(-2 * hidden))) - 1)


def parity_check(rng: Generator) -> Files:
    squares = rng.integers(2, size=(500, 2, 2))
    for axis in (1, 2):
        squares = np.concatenate([squares, squares.sum(axis, keepdims=True) % 2], axis)
    received = squares.reshape(-1, 9) ^ coin(rng, np.full((500, 9), 0.08))
    return counted(" ".join(f"Got{bit}" for bit in range(1, 10)) + " n", received.T)


def diagnosis(rng: Generator) -> Files:
    ill = coin(rng, np.tile([0.15, 0.3, 0.2], (3000, 1)))
    strengths = np.array([[0.85, 0.2, 0], [0.6, 0.5, 0.15], [0, 0.7, 0.8], [0, 0, 0.65]])
    symptoms = coin(rng, 1 - 0.96 * np.prod(1 - strengths * ill[:, None], axis=-1))
    columns = [*blanked(rng, BOOL[ill], 0.2).T, *BOOL[symptoms].T]
    return counted("Flu Cold Allergy Fever Cough Sneezing ItchyEyes patients", columns)


MAKERS: list[Callable[[Generator], Files]] = [
    *(mixture, network, tree, ising_cycle, hidden_middle),
    *(puppy, robot, noisy_channel, ngrams, word_clusters, markov_mixture, raters),
    *(denoising, boltzmann, parity_check, tagger, diagnosis),
]


def write_all(folder: Path) -> None:
    for maker in MAKERS:
        # Seeded by name, so that changing one model's data leaves the others alone.
        for ending, text in maker(np.random.default_rng(zlib.crc32(maker.__name__.encode()))).items():
            (folder / f"{maker.__name__}{ending}").write_bytes(text.encode())


if __name__ == "__main__":
    write_all(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent / "models")

"""Word clusters at full scale: 60,000 words, 80M tokens, 32 clusters, 30 iterations, from text file to report."""

import argparse
import sys
from pathlib import Path

from benchmarks.generate.corpus import write_corpus
from benchmarks.inputs import cached, scaled
from benchmarks.processes import FGDSL, Failure, compile_bytecode, run

_MODEL = """\
alphabet Word = from data
sequence t
observed W[t] : Word
hidden   Z[t] : 1..32

factor P(W[1])
factor P(Z[t] | W[t])
factor P(W[t] | Z[t-1])

data "corpus.txt" with tokens = words
fit with restarts = 1, tol = 0, max_iter = 30
query argmax P(Z[t] | W[t])
"""


def generate(folder: Path, words: int, tokens: int) -> None:
    write_corpus(folder / "corpus.txt", words, tokens)
    (folder / "model.fg").write_text(_MODEL)


def _inputs(scale: float) -> Path:
    return cached(f"lecture-{scale:g}", generate, scaled(60_000, scale, 100), scaled(80_000_000, scale))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lecture", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the words and the tokens")
    parser.add_argument("--generate", action="store_true", help="only write the inputs")
    arguments = parser.parse_args()
    folder, command = _inputs(arguments.scale), [FGDSL, "run", "model.fg"]
    if arguments.generate:
        return
    compile_bytecode()
    try:
        run(command, _inputs(0.005))  # caches the kernels
        usage = run(command, folder, limit=1800)
    except Failure as failure:
        sys.exit(str(failure))
    print(f"{(folder / 'corpus.txt').stat().st_size / 1e6:.0f} MB of text; the report is in {folder / 'output.txt'}")
    print(f"{usage.seconds:.1f} s and {usage.peak / 1e9:.2f} GB; the goal at full scale is about 120 s and under 4 GB")


if __name__ == "__main__":
    main()

"""Runs fgdsl beside its peers on the same generated files, and prints a Markdown table."""

import argparse
import contextlib
import cProfile
import pstats
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import table
from benchmarks.inputs import cached
from benchmarks.measure import measure
from benchmarks.processes import Failure, compile_bytecode
from benchmarks.row import Row
from benchmarks.workloads import ROWS, marginals


def main() -> int:
    arguments = _arguments()
    rows = [ROWS[name] for name in ([arguments.profile] if arguments.profile else arguments.rows or ROWS)]
    if arguments.network:
        rows = [_on_network(row, arguments.network.resolve()) for row in rows]
    folders = [cached(f"{row.name}-{arguments.scale:g}", row.generate, arguments.scale) for row in rows]
    if arguments.profile:
        _profile(rows[0], folders[0])
    if arguments.profile or arguments.generate:
        return 0
    compile_bytecode()
    if arguments.scale != 1:
        print(f"Inputs are {arguments.scale:g} times the sizes named; the goals are for full size.\n")
    if arguments.only_fgdsl:
        print("The peers' figures are from their last run on these files, where there was one.\n")
    table.header(*table.COLUMNS)
    passed = [_report(row, folder, arguments) for row, folder in zip(rows, folders, strict=True)]
    return int(not all(passed))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of the inputs")
    parser.add_argument("--repeats", type=int, default=3, help="take the best of this many, or fewer if they are slow")
    parser.add_argument("--rounds", type=int, default=1, help="let the sides take this many turns, and keep the best")
    parser.add_argument("--only-fgdsl", action="store_true", help="take the peers' figures from their last run")
    parser.add_argument("--profile", choices=ROWS, metavar="ROW", help="print a profile of fgdsl's warm call")
    parser.add_argument("--network", type=Path, metavar="FILE", help="a .bif or .bif.gz file for the bif rows")
    parser.add_argument("--generate", action="store_true", help="only write the inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}; the rows are {', '.join(ROWS)}")
    if min(arguments.repeats, arguments.rounds, arguments.scale) <= 0:
        parser.error("--repeats, --rounds and --scale must be above 0")
    if arguments.network and not arguments.network.is_file():
        parser.error(f"there is no file {arguments.network}")
    return arguments


def _on_network(row: Row, file: Path) -> Row:
    if row not in marginals.BIF_ROWS:
        return row
    title = row.title.replace(marginals.LARGE, file.name)
    return replace(row, title=title, generate=partial(row.generate, file=file))


def _report(row: Row, folder: Path, arguments: argparse.Namespace) -> bool:
    """Whether the row ran and its answers agree."""
    try:
        result = measure(row, folder, arguments.rounds, arguments.repeats, arguments.only_fgdsl)
    except Failure as failure:
        table.line(row.name, row.title, *[""] * (len(table.COLUMNS) - 3), f"no: {failure}")
        return False
    table.line(*table.result_cells(result))
    return result.agrees


def _profile(row: Row, folder: Path) -> None:
    with contextlib.chdir(folder):
        row.task()
        with cProfile.Profile() as profile:
            row.task()
    statistics = pstats.Stats(profile).strip_dirs()
    statistics.sort_stats("cumulative").print_stats(40)
    statistics.sort_stats("tottime").print_stats(15)


if __name__ == "__main__":
    sys.exit(main())

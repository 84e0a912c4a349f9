"""Times fgdsl's commands and Python calls at a small size, a usual size and ten times that."""

import argparse
import sys
from pathlib import Path

from benchmarks import table
from benchmarks.measure import call_api
from benchmarks.processes import FGDSL, Failure, Usage, compile_bytecode, run
from benchmarks.wide import cold, factors, networks, sequences
from benchmarks.wide.actions import Action
from benchmarks.wide.shape import SIZES, Shape

_COLD = "first-compile"


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.networks and not arguments.networks.is_dir():
        parser.error(f"there is no folder {arguments.networks}")
    found = networks.shapes(arguments.networks and arguments.networks.resolve())
    shapes = {shape.name: shape for shape in (*found, *sequences.SHAPES, *factors.SHAPES)}
    names = arguments.names or [*shapes, _COLD]
    if unknown := set(names) - {*shapes, _COLD}:
        parser.error(f"there is no shape {unknown.pop()}; the shapes are {', '.join([*shapes, _COLD])}")
    compile_bytecode()
    passed = []
    if chosen := [shapes[name] for name in names if name != _COLD]:
        table.header("shape", "size", "action", "warm call s", "MB", "command s", "MB")
        passed += [_at_each_size(shape, action, arguments) for shape in chosen for action in shape.actions]
        print()
    if _COLD in names:
        passed.append(cold.report(arguments.limit))
    return int(not all(passed))


def _parser() -> argparse.ArgumentParser:
    names = [shape.name for shape in (*networks.shapes(None), *sequences.SHAPES, *factors.SHAPES)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wide", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join([*names, _COLD])}")
    parser.add_argument("--size", action="append", choices=SIZES, help="only this size; may be repeated")
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS", help="stop a run after this long")
    parser.add_argument("--no-api", action="store_true", help="time only the commands")
    parser.add_argument(
        "--networks",
        type=Path,
        metavar="DIR",
        help="a folder of .bif(.gz) files that holds alarm, hepar2 and andes; its three largest become tools-files",
    )
    return parser


def _at_each_size(shape: Shape, action: Action, arguments: argparse.Namespace) -> bool:
    """A failure ends the series, since a larger size would only fail more slowly."""
    for which in arguments.size or SIZES:
        size, folder = shape.size(which), shape.folder(which)
        cells = [shape.name, size.name if isinstance(size, Path) else f"{size:,} {shape.unit}", action.name]
        try:
            call = None if arguments.no_api else action.call
            cells += _cells(call_api(call, folder, 1, 2 * arguments.limit)) if call else ["", ""]
            cells += _cells(run([FGDSL, *action.command], folder, arguments.limit))
        except Failure as failure:
            table.line(*[*cells, str(failure), "", "", ""][:7])
            return False
        table.line(*cells)
    return True


def _cells(usage: Usage) -> list[str]:
    return [f"{usage.seconds:.3g}", table.megabytes(usage.peak)]


if __name__ == "__main__":
    sys.exit(main())

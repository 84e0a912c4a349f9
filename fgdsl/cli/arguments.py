"""The commands and their flags."""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

# The keys of the `fit` statement: type and help. Their values are checked by the model layer.
FIT_FLAGS: dict[str, tuple[type, str]] = {
    "method": (str, "count, gradient, em, pseudolikelihood, cd or pcd (default: the plan's)"),
    "inference": (str, "exact, loopy or gibbs (default: the plan's)"),
    "prior": (float, "pseudo-count on each free cell of conditional tables"),
    "l2": (float, "penalty on params and on the logs of free potential cells"),
    "restarts": (int, "starts to try where there can be local optima"),
    "seed": (int, "seed of the random starts and of sampling (default: 0)"),
    "max_iter": (int, "most iterations"),
    "tol": (float, "stop when the objective per row gains less; 0 runs exactly --max-iter plain iterations"),
    "step": (float, "plain gradient ascent with this step, in place of L-BFGS"),
    "sweeps": (int, "Gibbs sweeps for each update"),
    "damping": (float, "damping of loopy BP, from 0 to below 1"),
    "bp_iter": (int, "most rounds of loopy BP"),
}
_PLACEHOLDERS = {str: "NAME", int: "N", float: "X"}
_FORMATS = ".fg, .bif, .xmlbif, .xml, .net, .xdsl or .uai"


class Setting(NamedTuple):
    """One `--set`."""

    name: str
    values: Sequence[Any]
    compared: bool


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"fgdsl {version('fgdsl')}")
        parser.exit()


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """`command` names the handler, and `wrong_call(message)` exits with the command's usage."""
    parser = argparse.ArgumentParser(
        prog="fgdsl",
        description="Write the factors of a discrete probabilistic model; get the fit.",
        epilog="To begin: fgdsl new --example mixture && fgdsl run mixture.fg",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, add_arguments) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(wrong_call=command.error)
        add_arguments(command)
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        arguments.wrong_call(f"unrecognized arguments: {' '.join(unknown)}")
    return arguments


def setting(text: str) -> Setting:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"{text} should be NAME=VALUE, such as K=3, K=2..6 or K=2,3,5")
    if ends := re.fullmatch(r"(-?\d+)\s*\.\.\s*(-?\d+)", value):
        if not (values := range(int(ends[1]), int(ends[2]) + 1)):
            raise argparse.ArgumentTypeError(f"the range {value} is empty")
        return Setting(name, values, True)
    parts = [value] if value[0] in '["' else value.split(",")
    return Setting(name, [_constant(part.strip()) for part in parts], len(parts) > 1)


def _constant(text: str) -> Any:
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(text)
    return json.loads(text) if text.startswith(("[", '"')) else text


def _model(command: argparse.ArgumentParser, more: str = "") -> None:
    command.add_argument("model", type=Path, metavar="MODEL", help=f"a {_FORMATS} file, gzipped or not")
    command.add_argument(
        "--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help=f"override a const{more}"
    )


def _fit_flags(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("fitting (each overrides the file's `fit` statement)")
    for key, (kind, summary) in FIT_FLAGS.items():
        group.add_argument(f"--{key.replace('_', '-')}", type=kind, metavar=_PLACEHOLDERS[kind], help=summary)


def _output(command: argparse.ArgumentParser, name: str, summary: str) -> None:
    command.add_argument("-o", "--output", type=Path, metavar=name, help=summary)


def _check(command: argparse.ArgumentParser, about_set: str = "") -> None:
    _model(command, about_set)
    command.add_argument("--data", type=Path, metavar="FILE", help="data in place of the file's, read with its options")
    command.add_argument("--relearn", action="store_true", help="forget the file's values and learn every table")
    command.add_argument("--json", action="store_true", help="print one JSON object in place of the report")
    _fit_flags(command)


def _run(command: argparse.ArgumentParser) -> None:
    _check(command, "; K=2..6 or K=2,3,5 fits each and compares")
    command.add_argument("--test", type=Path, metavar="FILE", help="held-out data to score")
    command.add_argument("--init", type=Path, metavar="FITTED.fg", help="start from the values of a fitted model")
    command.add_argument("--evidence", type=Path, metavar="FILE", help="a UAI .evid file, added to every query")
    command.add_argument(
        "--statistics", action="store_true", help="compute standard errors, G2 and identifiability however slow"
    )
    _output(command, "FITTED.fg", "write the fitted model")
    command.add_argument("--report", type=Path, metavar="REPORT.html", help="write the report as one web page")
    command.add_argument("--cluster", metavar="ADDRESS", help="fit on this Dask scheduler; `local` starts one")
    command.set_defaults(queries=None)


def _query(command: argparse.ArgumentParser) -> None:
    _run(command)
    command.add_argument("queries", nargs="+", metavar="QUERY", help='such as "P(Rain | Wet = yes)"')


def _predict(command: argparse.ArgumentParser) -> None:
    _model(command)
    command.add_argument("data", type=Path, metavar="DATA", help="the rows to predict for")
    _output(command, "OUT.csv", "where to write (default: standard output)")
    command.add_argument("--best", action="store_true", help="only the best values, without probabilities")
    command.add_argument("--filter", action="store_true", help="along a sequence, use no later step")
    command.add_argument("--target", metavar="COLUMN", help="hide this column, predict it and print the accuracy")
    _fit_flags(command)


def _sample(command: argparse.ArgumentParser) -> None:
    _model(command)
    command.add_argument("-n", type=int, help="how many rows or sequences (default: as many as --data has)")
    _output(command, "OUT.csv", "where to write (default: standard output)")
    command.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed draws the same rows")
    command.add_argument("--length", type=int, metavar="T", help="steps in each sequence")
    command.add_argument("--data", type=Path, metavar="FILE", help="supplies the `given` columns")


def _convert(command: argparse.ArgumentParser) -> None:
    _model(command)
    command.add_argument("output", type=Path, metavar="OUT", help="its extension picks the format")


def _draw(command: argparse.ArgumentParser) -> None:
    _model(command)
    _output(command, "OUT.svg", "an .svg, .png or .dot file (default: DOT on standard output)")


def _new(command: argparse.ArgumentParser) -> None:
    source = command.add_mutually_exclusive_group()
    source.add_argument("data", type=Path, nargs="?", metavar="DATA", help="print a first model for this data file")
    source.add_argument("--example", nargs="?", metavar="NAME", help="copy a shipped model here; no name lists them")


def _fmt(command: argparse.ArgumentParser) -> None:
    command.add_argument("files", type=Path, nargs="+", metavar="FILE")
    command.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file would change")


def _lsp(command: argparse.ArgumentParser) -> None:
    command.add_argument("--stdio", action="store_true", help="accepted because some editors pass it")


_COMMANDS: dict[str, tuple[str, Any]] = {
    "run": ("compile a model, fit it, answer its queries and report", _run),
    "check": ("show errors, the graph's shape, shared tables and the plan; fit nothing", _check),
    "query": ("run, with these queries in place of the file's", _query),
    "predict": ("write the data back with posteriors and best values", _predict),
    "sample": ("draw data from a model", _sample),
    "convert": (f"convert between {_FORMATS}", _convert),
    "draw": ("draw the factor graph", _draw),
    "new": ("print a first model for a data file, or copy a shipped model", _new),
    "fmt": ("lay out model files in the standard way", _fmt),
    "lsp": ("serve an editor over standard input and output", _lsp),
}

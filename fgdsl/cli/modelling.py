"""The commands that load a model: thin callers of the Python API."""

import sys
import warnings
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fgdsl
from fgdsl.cli.arguments import FIT_FLAGS
from fgdsl.cli.outputs import check_model_name, check_outputs, csv_destination
from fgdsl.cli.progress_bar import showing_progress
from fgdsl.errors import Error, printable
from fgdsl.files import replacing

if TYPE_CHECKING:
    from fgdsl.results import Outcome

_INPUT_FLAGS = ("model", "data", "test", "init", "evidence")
_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_RUN_FLAGS = ("test", "queries", "evidence", "init", "relearn", "statistics", "cluster")


def run(arguments: Namespace) -> None:
    if arguments.report:  # first, so that a missing extra does not waste a fit
        from fgdsl.report.page import outcome_page
    if arguments.output:
        check_model_name(arguments.output)
    options = {key: getattr(arguments, key) for key in _RUN_FLAGS} | _fit_options(arguments)
    with showing_progress():
        model = _load(arguments, may_compare=True)
        if any(setting.compared for setting in arguments.set):
            constants = {setting.name: setting.values for setting in arguments.set}
            fit = fgdsl.compare(arguments.model, constants, arguments.data, **options)
        else:
            fit = model.fit(arguments.data, **options)
        if arguments.output and not fit.interrupted:
            fit.model.save(arguments.output)
        outcome = fit.outcome
        if arguments.report and not fit.interrupted:
            with replacing(arguments.report) as draft:
                draft.write_text(outcome_page(outcome), encoding="utf-8")
    _show(outcome, arguments)
    if fit.interrupted:
        sys.stdout.flush()
        raise KeyboardInterrupt


def check(arguments: Namespace) -> None:
    with showing_progress():
        outcome = _load(arguments).check(arguments.data, relearn=arguments.relearn, **_fit_options(arguments))
    _show(outcome, arguments)


def predict(arguments: Namespace) -> None:
    options = {key: getattr(arguments, key) for key in ("best", "filter", "target")} | _fit_options(arguments)
    with csv_destination(arguments.output) as out, showing_progress():
        prediction = _load(arguments).prediction(arguments.data, out=out, **options)
    for warning in prediction.warnings:
        warnings.warn(warning, fgdsl.Caveat, stacklevel=1)
    if prediction.accuracy is not None:
        from fgdsl.report.wording import approximate, count

        right = count(round(prediction.accuracy * prediction.scored, 6))
        line = f"accuracy on {arguments.target}: {prediction.accuracy:.4f} ({right} of {count(prediction.scored)})"
        print(printable(approximate(line, prediction.exact)), file=sys.stdout if arguments.output else sys.stderr)


def sample(arguments: Namespace) -> None:
    if arguments.n is None and not arguments.data:
        arguments.wrong_call("give -n, or --data to draw once for each of its rows")
    if any(number is not None and number < 1 for number in (arguments.n, arguments.length)):
        arguments.wrong_call("-n and --length must be at least 1")
    with csv_destination(arguments.output) as out, showing_progress():
        _load(arguments).sample(arguments.n, seed=arguments.seed, length=arguments.length, data=arguments.data, out=out)


def convert(arguments: Namespace) -> None:
    check_model_name(arguments.output)
    with showing_progress():
        _load(arguments).save(arguments.output)


def draw(arguments: Namespace) -> None:
    from fgdsl.report.drawing import FORMATS, picture

    kind = arguments.output.suffix[1:].lower() if arguments.output else "dot"
    if kind not in FORMATS:
        arguments.wrong_call(f"the output must end in one of {', '.join('.' + known for known in FORMATS)}")
    with showing_progress():
        drawn = picture(_load(arguments).graph(), kind)
    if not arguments.output:
        sys.stdout.buffer.write(drawn)
        return
    with replacing(arguments.output) as draft:
        draft.write_bytes(drawn)


def _load(arguments: Namespace, may_compare: bool = False) -> "fgdsl.Model":
    """The model, once it is known that the command's outputs can be written and would destroy nothing."""
    if not may_compare and any(setting.compared for setting in arguments.set):
        arguments.wrong_call("--set takes one value here; `fgdsl run` compares several")
    if arguments.model.suffix.lower() in _DATA_SUFFIXES:
        raise Error(f"{arguments.model} is data, not a model", hint="`fgdsl new DATA > model.fg` writes a first model")
    model = fgdsl.load(arguments.model, **{setting.name: setting.values[0] for setting in arguments.set})
    check_outputs(_paths(arguments, ("output", "report")), [*model.inputs, *_paths(arguments, _INPUT_FLAGS)])
    return model


def _paths(arguments: Namespace, flags: tuple[str, ...]) -> list[Path]:
    return [path for flag in flags if (path := getattr(arguments, flag, None))]


def _fit_options(arguments: Namespace) -> dict[str, Any]:
    from fgdsl.model.options import FitOptions

    options = {key: getattr(arguments, key) for key in FIT_FLAGS}
    try:
        FitOptions().updated(options)
    except Error as error:
        arguments.wrong_call(printable(error.diagnostics[0].message))
    return options


def _show(outcome: "Outcome", arguments: Namespace) -> None:
    if arguments.json:
        import json

        from fgdsl.report.as_json import outcome_json

        print(json.dumps(outcome_json(outcome), allow_nan=False))
        return
    from rich.console import Console

    from fgdsl.report import document, terminal

    layout = {"run": document.of_run, "query": document.of_query, "check": document.of_check}[arguments.command]
    sys.stdout.write(terminal.render(layout(outcome, terminal.ROOM), Console()))


HANDLERS = {
    "run": run,
    "query": run,
    "check": check,
    "predict": predict,
    "sample": sample,
    "convert": convert,
    "draw": draw,
}

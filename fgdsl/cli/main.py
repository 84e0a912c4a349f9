"""Runs one command, and turns whatever stops it into a message and an exit status."""

import errno
import gc
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from fgdsl.cli.arguments import parse
from fgdsl.cli.progress_bar import mentioning_compiles
from fgdsl.errors import Error, printable

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
FAULT = 1
INTERRUPTED = 130

_EXTRAS = {"jinja2": "report", "pygraphviz": "report", "pygls": "lsp", "lsprotocol": "lsp"}
_EXTRAS |= {"dask": "cluster", "distributed": "cluster"}


def command() -> int:
    """`main` as a process of its own, which is short and makes few cycles: collecting them would be a fifth of it."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with mentioning_compiles():
            status = main()
    finally:
        gc.freeze()
    if status == INTERRUPTED:
        _abandon_output()
        os._exit(status)  # an ordinary exit would wait for the kernels that other threads are still running
    return status


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _dispatch(parse(argv))
        sys.stdout.flush()
    except Error as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except MemoryError:
        _fail("out of memory; `fgdsl check` shows what the plan needs")
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        _fail(f'this needs the {extra} extra: in fgdsl\'s folder, run pip install ".[{extra}]"')
    except OSError as error:
        _abandon_output()
        _fail(_system_fault(error))
    else:
        return 0
    return FAULT


def _dispatch(arguments: Namespace) -> None:
    from fgdsl.cli import authoring, modelling
    from fgdsl.cli.interrupts import reliable_interrupts

    handlers = modelling.HANDLERS | authoring.HANDLERS
    with warnings.catch_warnings(), reliable_interrupts():
        warnings.showwarning = lambda message, *_: print(f"warning: {printable(str(message))}", file=sys.stderr)
        handlers[arguments.command](arguments)


def _system_fault(error: OSError) -> str:
    if isinstance(error, BrokenPipeError):
        return "the output was closed before all of it was written"
    reason = error.strerror or str(error)
    if error.filename:
        return f"{error.filename}: {reason}"
    return f"cannot write the output: {reason}" if error.errno == errno.ENOSPC else reason


def _abandon_output() -> None:
    """Python would flush a failed standard output again as it exits, and complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> None:
    print(Error(message), file=sys.stderr)

"""Where a command writes. It is checked first, so that no fit is wasted."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fgdsl.errors import Error
from fgdsl.files import refuse_overwrite, replacing


class _Rehearsal(Exception):
    """Abandons a write before it changes anything."""


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise Error(f"-o and --report both name {outputs[0]}")
    for output in outputs:
        refuse_overwrite(output, inputs)
        with suppress(_Rehearsal), replacing(output):
            raise _Rehearsal


def check_model_name(output: Path) -> None:
    """`-o fit.html` is a slip, and must not put .fg text under that name."""
    from fgdsl.formats.convert import is_network

    if not is_network(output) and Path(output.name.lower().removesuffix(".gz")).suffix not in ("", ".fg"):
        hint = "end the name in .fg, .bif, .xmlbif, .net, .xdsl or .uai; for a web page, use --report"
        raise Error(f"cannot write a model to {output}", hint=hint)


@contextmanager
def csv_destination(output: Path | None) -> Iterator[Path]:
    """The file that was asked for, or a temporary one that is copied to standard output."""
    if output:
        yield output
        return
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        yield (path := Path(folder, "out.csv"))
        with path.open("rb") as written:
            shutil.copyfileobj(written, sys.stdout.buffer)

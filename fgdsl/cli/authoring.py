"""The commands that help to write a model."""

import sys
from argparse import Namespace
from pathlib import Path

from fgdsl.errors import Diagnostic, Error, Span, did_you_mean, printable
from fgdsl.files import replacing


def new(arguments: Namespace) -> None:
    if arguments.data:
        from fgdsl.formats.starter import starter_model

        # The output is a model file, so its encoding must not depend on the terminal's.
        sys.stdout.buffer.write(starter_model(arguments.data).encode())
    elif arguments.example:
        _copy_example(arguments.example.removesuffix(".fg"))
    else:
        _list_examples()


def fmt(arguments: Namespace) -> None:
    faults: list[Diagnostic] = []
    for path in arguments.files:
        try:
            _format_file(path, arguments.check)
        except Error as error:
            faults += error.diagnostics
    if faults:
        raise Error.of(faults)


def lsp(_: Namespace) -> None:
    from fgdsl.lsp.server import serve

    serve()


def _format_file(path: Path, only_check: bool) -> None:
    from fgdsl.data.decoding import read_text
    from fgdsl.syntax.formatter import format_source

    formatted = format_source(read_text(path), str(path)).encode()
    if path.suffix == ".gz":
        raise Error("a compressed file cannot be formatted in place", Span(str(path)), "unpack it first")
    if formatted == path.read_bytes():
        return
    if only_check:
        raise Error("not in the standard layout", Span(str(path)), "run fgdsl fmt on it")
    with replacing(path) as draft:
        draft.write_bytes(formatted)
    print(f"formatted {printable(str(path))}")


def _examples() -> dict[str, Path]:
    from importlib.resources import files

    return {path.stem: path for path in sorted(Path(str(files("fgdsl.models"))).glob("*.fg"))}


def _list_examples() -> None:
    import re

    examples = _examples()
    width = max(map(len, examples))
    for name, path in examples.items():
        title = re.findall(r'^model "(.*)"', path.read_text(encoding="utf-8"), re.MULTILINE)
        print(f"{name:<{width}}  {''.join(title)}")
    print("\nCopy one here with: fgdsl new --example NAME")


def _copy_example(name: str) -> None:
    import fgdsl

    examples = _examples()
    if name not in examples:
        hint = did_you_mean(name, examples) or f"the examples are {', '.join(examples)}"
        raise Error(f"there is no example called {name}", hint=hint)
    copies = {Path(source.name): source for source in (examples[name], *fgdsl.load(examples[name]).inputs)}
    if taken := [str(copy) for copy in copies if copy.exists() or copy.is_symlink()]:
        raise Error(f"{', '.join(taken)} would be overwritten", hint="copy the example in another folder")
    for copy, source in copies.items():
        with replacing(copy) as draft:
            draft.write_bytes(source.read_bytes())
    print(f"wrote {', '.join(map(str, copies))}\nnext: fgdsl run {name}.fg")


HANDLERS = {"new": new, "fmt": fmt, "lsp": lsp}

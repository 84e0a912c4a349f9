"""wrong/*.fg hold wrong programs between `# ---` lines, each followed by its messages on `#!` lines.

To rewrite the messages after a change, run `python -m tests.compiler.test_wrong` and read the diff.
"""

import ast
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import fgdsl.compiler
from fgdsl.errors import Error
from tests.compiler.helpers import built, program_of

FILES = sorted(Path(__file__).with_name("wrong").glob("*.fg"))
SEPARATOR = "\n# ---\n"


def cases(path):
    for case in path.read_text(encoding="utf-8").split(SEPARATOR):
        lines = case.splitlines()
        yield "\n".join(x for x in lines if not x.startswith("#!")).rstrip(), [x for x in lines if x.startswith("#!")]


def write_files(folder):
    texts = {"ragged": "1,2\n3\n", "word": "1,2\n3,x\n", "header": "a,b\n", "commas": "w\n0,5\n", "long": "1" * 200_000}
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    np.save(folder / "nan.npy", [1, np.nan])
    np.save(folder / "text.npy", ["a"])
    (folder / "broken.npy").write_text("1,2")
    counted = {"shape": [2, 2], "rows": [[0]], "rest": [0.0], "cells": [[0], [0]], "values": [1.0]}
    np.savez(folder / "tables.npz", f=[1, 2], g=[[1, 1], [1, np.nan]], **{f"counted#{k}": v for k, v in counted.items()})
    return folder


def messages(text, folder):
    with pytest.raises(Error) as caught:
        program = program_of(text, folder)
        program.queries(built(program))
    lines = []
    for fault in caught.value.diagnostics:
        lines.append(f"#! {str(fault.span).removeprefix('model.fg:')}: {fault.message}")
        lines += [f"#!   hint: {fault.hint}"] if fault.hint else []
    return [line.replace(f"{folder}/", "") for line in lines]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("beside"))


@pytest.mark.parametrize(
    ("text", "expected"), [pytest.param(*case, id=f"{p.stem}-{n}") for p in FILES for n, case in enumerate(cases(p), 1)]
)
def test_message(text, expected, folder):
    assert messages(text, folder) == expected


def test_every_raise_in_the_compiler_has_a_wrong_program(folder):
    package, reached = Path(fgdsl.compiler.__file__).parent, set()

    def trace(frame, event, _):
        if frame.f_code.co_filename.startswith(str(package)):
            reached.add((Path(frame.f_code.co_filename).name, frame.f_lineno))
            return trace
        return None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        for text, _ in (case for path in FILES for case in cases(path)):
            messages(text, folder)
        with pytest.raises(Error):
            program_of("const K = 1", K=None)
    finally:
        sys.settrace(previous)
    nodes = ((path.name, node) for path in package.glob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    assert {(name, node.lineno) for name, node in nodes if isinstance(node, ast.Raise)} - reached == set()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        beside = write_files(Path(name))
        for path in FILES:
            found = ["\n".join([text, *messages(text, beside), ""]) for text, _ in cases(path)]
            path.write_text("\n# ---\n".join(found), encoding="utf-8")

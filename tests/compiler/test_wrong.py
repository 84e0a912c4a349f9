"""wrong/*.fg hold wrong programs between `# ---` lines, each followed by its messages on `#!` lines.

To rewrite the messages after a change, run `python -m tests.compiler.test_wrong` and read the diff.
"""

import ast
import csv
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import fgdsl
from fgdsl.errors import Error
from fgdsl.syntax.parser import parse_query
from tests.compiler.helpers import built, program_of

FILES = sorted(Path(__file__).with_name("wrong").glob("*.fg"))
SEPARATOR = "\n# ---\n"


def cases(path):
    for case in path.read_text(encoding="utf-8").split(SEPARATOR):
        lines = case.splitlines()
        yield "\n".join(x for x in lines if not x.startswith("#!")).rstrip(), [x for x in lines if x.startswith("#!")]


def write_files(folder):
    texts = {"ragged": "1,2\n3\n", "word": "1,2\n3,x\n", "header": "a,b\n", "commas": "w\n0,5\n", "long": "1" * 200_000}
    for name, text in {**texts, "thousands": "1\t1,250\n", "large": " " * 3_000_000}.items():
        (folder / f"{name}.csv").write_text(text)
    np.lib.format.open_memmap(folder / "large.npy", "w+", np.bool_, (10**7,))
    np.save(folder / "long.npy", np.zeros(10**6, np.bool_))
    np.save(folder / "nan.npy", [1, np.nan])
    np.save(folder / "text.npy", ["a"])
    (folder / "broken.npy").write_text("1,2")
    counted = {"shape": [2, 2], "rows": [[0]], "rest": [0.0], "cells": [[0], [0]], "values": [1.0]}
    np.savez(
        folder / "tables.npz", f=[1, 2], g=[[1, 1], [1, np.nan]], **{f"counted#{k}": v for k, v in counted.items()}
    )
    return folder


def messages(text, folder):
    csv.field_size_limit(2**17)  # reading data raises it for the whole process
    with patch("fgdsl.model.limits.memory", lambda: 2**28), pytest.raises(Error) as caught:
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


def sites(path):
    """(lines, event) for each place that makes an error. A check of a limit counts only when it raises."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Raise) or called in ("Error", "error", "Malformed", "Diagnostic"):
            yield range(node.lineno, node.end_lineno + 1), "line"
        elif called in ("check_limit", "check_memory", "check_dense"):
            yield range(node.lineno, node.end_lineno + 1), "exception"


def test_every_error_of_the_compiler_has_a_wrong_program(folder):
    package, reached = Path(fgdsl.__file__).parent, set()
    paths = [*package.glob("compiler/*.py"), *(package / f"syntax/{n}.py" for n in ("parser", "builder", "complaints"))]
    files = set(map(str, paths))

    def trace(frame, event, _):
        if frame.f_code.co_filename in files:
            reached.add((frame.f_code.co_filename, frame.f_lineno, event))
            return trace
        return None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        for text, _ in (case for path in FILES for case in cases(path)):
            messages(text, folder)
        for overrides, message in ({"K": None}, "K must be set"), ({"L": 1}, "no constant L"):  # not in any file
            with pytest.raises(Error, match=message):
                program_of("const K = 1", **overrides)
        for query, message in ("P(A)\nP(B)", "one line"), ("P(", "never closed"):
            with pytest.raises(Error, match=message):
                parse_query(query)
    finally:
        sys.settrace(previous)
    missed = [
        f"{path.name}:{lines[0]}"
        for path in paths
        for lines, event in sites(path)
        if not any((str(path), line, event) in reached for line in lines)
    ]
    assert " ".join(sorted(set(missed))) == ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        beside = write_files(Path(name))
        for path in FILES:
            found = ["\n".join([text, *messages(text, beside), ""]) for text, _ in cases(path)]
            path.write_text("\n# ---\n".join(found), encoding="utf-8")

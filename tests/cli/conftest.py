import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from fgdsl.cli.main import main

COINS = """\
const K = 2
observed A, B : {no, yes}
factor P(A)
factor P(B | A)
data "coins.csv" with weight = n
query P(A | B = yes)
"""
COUNTS = "A,B,n\nno,no,30\nno,yes,10\nyes,no,15\nyes,yes,45\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test starts in a folder that holds a small model and its data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    Path("coins.fg").write_text(COINS)
    Path("coins.csv").write_text(COUNTS)
    return tmp_path


@pytest.fixture
def cli(capsys):
    def call(*words):
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        parsed = json.loads(out, parse_constant=pytest.fail) if "--json" in words and not status else None
        return SimpleNamespace(status=status, out=out, err=err, json=parsed)

    return call

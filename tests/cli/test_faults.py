"""Whatever stops a command is one clear message, and costs the user no file."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fgdsl
from fgdsl import progress

PROGRAM = [sys.executable, "-m", "fgdsl"]


def test_a_fault_names_its_place(cli):
    Path("bad.fg").write_text("observed A : {x, y}\nfactor P(Aa)\n")
    done = cli("run", "bad.fg", "--json")
    assert (done.status, done.out) == (1, "")
    assert "bad.fg:2:10" in done.err


@pytest.mark.parametrize(
    "words",
    [
        ("run", "coins.fg", "-o", "coins.fg"),
        ("run", "coins.fg", "--report", "./coins.csv"),
        ("run", "coins.fg", "--test", "other.csv", "--report", "other.csv"),
        ("run", "coins.fg", "-o", "same.fg", "--report", "same.fg"),
        ("run", "coins.fg", "-o", "fitted.fg", "--report", "nowhere/report.html"),
        ("run", "coins.fg", "-o", "fit.html"),
        ("run", "coins.fg", "--report", "coins.csv/report.html"),
        ("run", "coins.fg", "--report", "."),
        ("convert", "coins.fg", "coins.png"),
        ("predict", "coins.fg", "other.csv", "-o", "other.csv"),
        ("sample", "coins.fg", "-n", "1", "-o", "coins.csv"),
        ("convert", "coins.fg", "coins.fg"),
    ],
)
def test_a_bad_output_is_refused_and_nothing_changes(cli, folder, monkeypatch, words):
    monkeypatch.setattr(fgdsl.Model, "fit", lambda *_, **__: pytest.fail("fitted before checking the output"))
    Path("other.csv").write_text("A,B,n\nno,,1\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli(*words).status == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_data_in_place_of_a_model_points_to_new(cli):
    assert "fgdsl new" in cli("run", "coins.csv").err


def test_a_missing_extra_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.delitem(sys.modules, "fgdsl.report.page", raising=False)
    for words in (("draw", "coins.fg", "-o", "g.svg"), ("run", "coins.fg", "--report", "r.html")):
        done = cli(*words)
        assert (done.status, done.err.count("\n"), '".[report]"' in done.err) == (1, 1, True)
    assert cli("draw", "coins.fg").out.startswith("digraph")


@pytest.mark.parametrize(
    ("fault", "status", "said"), [(MemoryError, 1, "memory"), (KeyboardInterrupt, 130, "interrupt")]
)
def test_being_stopped_is_one_line(cli, monkeypatch, fault, status, said):
    def stop(*_, **__):
        raise fault

    monkeypatch.setattr(fgdsl, "load", stop)
    done = cli("run", "coins.fg")
    assert (done.status, done.err.count("\n"), said in done.err) == (status, 1, True)


def test_ctrl_c_while_fitting_reports_the_fit_and_writes_nothing(cli):
    def interrupt(doing, _):
        if "iteration" in doing:
            raise KeyboardInterrupt

    cli("new", "--example", "mixture")
    with progress.listening(interrupt):
        done = cli("run", "mixture.fg", "--max-iter", "2000", "--tol", "0", "-o", "fitted.fg", "--report", "r.html")
    assert (done.status, "NOT converged" in done.out) == (130, True)
    assert not Path("fitted.fg").exists() and not Path("r.html").exists()


def test_ctrl_c_is_not_lost_in_a_callback_from_llvm(cli, monkeypatch):
    llvm = {"__name__": "llvmlite.binding.executionengine", "signal": signal}
    exec("def notify(): signal.raise_signal(signal.SIGINT)", llvm)

    def compile_for_long(*_, **__):
        ctypes.CFUNCTYPE(None)(llvm["notify"])()
        for _ in range(1000):
            time.sleep(0.01)
        pytest.fail("the interrupt was lost")

    monkeypatch.setattr(fgdsl, "load", compile_for_long)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        done = cli("run", "coins.fg")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (done.status, done.err) == (130, "interrupted\n")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_one_line(flags):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, "run", "coins.fg", *flags], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "error: the output was closed before all of it was written\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*PROGRAM, "run", "coins.fg"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot write the output: No space left on device\n")


def test_an_ascii_terminal_gets_the_whole_report():
    Path("tea.fg").write_text("hidden V : {茶, é}\nfactor P(V) = [0.25, 0.75]\nquery P(V)\n", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*PROGRAM, "run", "tea.fg"], capture_output=True, check=True, env=environment)
    assert b"\\u8336  0.2500  ######\n" in done.stdout


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"numpy", "rich", "lark"}),
        (["run", "coins.fg", "--json"], {"rich", "numba", "jinja2"}),
        (["check", "coins.fg"], {"numba"}),
    ],
)
def test_small_jobs_import_little(words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "fgdsl", *words]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not unwanted & {line.rpartition("|")[2].strip() for line in imported.splitlines()}


@pytest.mark.parametrize("flags", [["-n", "0"], ["-n", "2", "--length", "-1"]])
def test_sampling_less_than_one_is_a_wrong_call(cli, flags):
    done = cli("sample", "coins.fg", *flags)
    assert (done.status, "at least 1" in done.err) == (2, True)

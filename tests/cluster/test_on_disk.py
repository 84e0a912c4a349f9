"""Data past the size that is held in memory, with that size turned down."""

import tempfile
import tracemalloc

import numpy as np
import polars as pl
import pytest

import fgdsl
from fgdsl.cli.main import main
from fgdsl.model.digest import Digest
from tests.cluster.jobs import CHAIN, JOBS, MARKOV, assert_same, reported, walks


@pytest.fixture
def spilling(monkeypatch):
    def start(held=1, chunk=1, block=300):
        monkeypatch.setattr("fgdsl.data.reader.HELD", held)
        monkeypatch.setattr("fgdsl.data.spill.CHUNK", chunk)
        monkeypatch.setattr("fgdsl.data.decoding.BLOCK", block)
        monkeypatch.setattr("fgdsl.data.delimited._CELLS_AT_A_TIME", 2 * block)

    return start


@pytest.mark.parametrize("name", JOBS)
def test_data_larger_than_memory_gives_the_same_fit(name, tmp_path, spilling, monkeypatch):
    job = JOBS[name]
    pattern = job.save(tmp_path)
    expected = reported(job.fit(pattern))
    spilling(block=600)
    monkeypatch.setattr("fgdsl.shards.sources.fits_memory", lambda size: False)
    fit = job.fit(pattern)
    assert isinstance(fit.outcome.data, Digest) and fit.plan.method == job.method
    assert_same(reported(fit), expected)


def test_a_late_empty_cell_brings_the_data_into_memory(tmp_path, spilling):
    job = JOBS["late gaps"]
    pattern = job.save(tmp_path)
    expected = job.fit(pattern)
    spilling()
    fit = job.fit(pattern)
    assert not isinstance(fit.outcome.data, Digest)
    assert (fit.plan, fit.trace, fit.outcome.data.missing) == (expected.plan, expected.trace, {"": 3})


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("name", ["weighted words", "sparse table", "markov chain"])
def test_the_printed_report_is_the_same(name, command, tmp_path, spilling, capsys):
    def printed():
        assert main([command, str(tmp_path / "model.fg"), "--data", str(tmp_path / "all.csv")]) == 0
        return [line for line in capsys.readouterr().out.splitlines() if "Time" not in line]

    (tmp_path / "model.fg").write_text(JOBS[name].text)
    JOBS[name].frame.write_csv(tmp_path / "all.csv")
    expected = printed()
    spilling()
    assert printed() == expected


def test_lines_of_text_are_not_cut(tmp_path, spilling):
    random, corpus = np.random.default_rng(0), tmp_path / "corpus.txt"
    corpus.write_text("".join(" ".join(random.choice([*"abcd"], length)) + "\n" for length in [5, 400, 0, *[9] * 40]))
    model = fgdsl.parse(MARKOV.replace("by = dog", "tokens = words"))
    expected = reported(model.fit(corpus))
    spilling(block=100)
    fit = model.fit(corpus)
    assert isinstance(fit.outcome.data, Digest) and fit.outcome.data.cases == 42
    assert_same(reported(fit), expected)


def test_sequences_whose_rows_are_scattered_stay_whole(tmp_path, spilling):
    walks(1).with_columns(dog=pl.int_range(pl.len()) % 7).write_csv(tmp_path / "walks.csv")
    expected = reported(fgdsl.parse(MARKOV).fit(tmp_path / "walks.csv"))
    spilling()
    assert_same(reported(fgdsl.parse(MARKOV).fit(tmp_path / "walks.csv")), expected)


@pytest.mark.parametrize(
    ("text", "last_rows", "message"),
    [
        (CHAIN.replace("P(A)", "P(A) = [1, 0]"), "1,0,0\n0,0,0\n1,1,1\n", r"csv:302: .* zero .*so do 1 more"),
        (CHAIN.replace("observed A, B", "given A : 0..1\nobserved B").replace("factor P(A)", ""), ",0,0\n", "csv:302"),
    ],
)
def test_a_fault_in_a_late_row_names_its_line(text, last_rows, message, tmp_path, spilling):
    (tmp_path / "rows.csv").write_text("A,B,C\n" + "0,1,0\n" * 300 + last_rows)
    spilling()
    with pytest.raises(fgdsl.Error, match=message):
        fgdsl.parse(text).fit(tmp_path / "rows.csv")


def test_scoring_counts_impossible_rows(tmp_path, spilling):
    (tmp_path / "rows.csv").write_text("A\n" + "0\n0\n1\n" * 200)
    spilling()
    even, sure = (fgdsl.parse(f"observed A : 0..1\nfactor P(A) = {row}") for row in ([0.5, 0.5], [1, 0]))
    assert even.score(tmp_path / "rows.csv").log_likelihood == pytest.approx(600 * np.log(0.5))
    assert sure.score(tmp_path / "rows.csv").impossible_rows == 200


def test_no_room_for_the_codes(tmp_path, spilling, monkeypatch):
    pattern = JOBS["count"].save(tmp_path)
    spilling()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(fgdsl.Error, match="TMPDIR"):
        JOBS["count"].fit(pattern)


def test_memory_does_not_grow_with_the_rows(tmp_path, spilling, monkeypatch):
    names = [f"X{number}" for number in range(1, 31)]
    model = fgdsl.parse("index i in 1..30\nobserved X[i] : from data\nfactor P(X[1])\nfactor P(X[i] | X[i-1])")
    shard = pl.DataFrame(np.random.default_rng(0).integers(5, size=(25_000, 30)), schema=names)
    spilling(held=2**20, chunk=2**19, block=2**21)
    monkeypatch.setattr("fgdsl.shards.conclusion.SAMPLE", 1000)

    def peak(shards):
        for number in range(shards):
            shard.write_csv(tmp_path / f"part{number}.csv")
        tracemalloc.start()
        rows = model.fit(tmp_path / "part*.csv").outcome.training.score.rows
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert rows == shards * shard.height
        return found

    peak(2)  # imports
    assert -peak(4) + peak(20) < 16 * 25_000 * 30 / 4  # a quarter of the added codes

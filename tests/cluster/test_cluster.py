"""Fits on a real Dask scheduler with two workers."""

import pickle
import socket
import sys
from dataclasses import replace
from functools import partial

import distributed
import numpy as np
import psutil
import pytest

import fgdsl
from fgdsl.cli.main import main
from fgdsl.progress import listening
from fgdsl.shards.pool import Lazy
from tests.cluster.jobs import CHAIN, CLASSES, JOBS, LOOP, MARKOV, assert_same, bits, numbered, reported

MIXTURE = replace(JOBS["latent classes"], options={"restarts": 2, "max_iter": 5})


def at_iteration(number, action):
    """Does this once, in the middle of a fit."""
    waiting = [action]
    return listening(lambda doing, _: f"iteration {number}" in doing and waiting and waiting.pop()())


def files(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    return folder / "*.csv"


@pytest.mark.parametrize("name", JOBS)
def test_the_same_fit_as_on_one_machine(name, cluster, tmp_path):
    job = JOBS[name]
    pattern = job.save(tmp_path)
    found, expected = (
        reported(job.fit(pattern, cluster=address, statistics=True)) for address in (cluster.address, None)
    )
    if name in ("sparse table", "logistic", "wide potential", "plain em on params"):
        # Their table of all the variables would be the rows themselves
        expected["fit"] |= {"g2": None, "df": None}
    assert found["plan"]["method"] == job.method
    assert_same(found, expected)


@pytest.mark.parametrize("name", ["weighted words", "markov chain"])
def test_the_same_printed_report(name, cluster, tmp_path, capsys, monkeypatch):
    def printed(*flags):
        assert main(["run", "model.fg", "--data", "part*.csv", *flags]) == 0
        return [line for line in capsys.readouterr().out.splitlines() if "Time" not in line]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.fg").write_text(JOBS[name].text)
    JOBS[name].save(tmp_path)
    assert printed("--cluster", cluster.address) == printed()


def test_a_worker_killed_mid_fit_changes_nothing(cluster, tmp_path):
    pattern, victim = MIXTURE.save(tmp_path), cluster.workers[0]
    expected = MIXTURE.fit(pattern, cluster=cluster.address)
    with at_iteration(3, victim.kill):
        found = MIXTURE.fit(pattern, cluster=cluster.address)
    assert victim.wait(10) != 0
    assert found.trace == expected.trace
    assert np.array_equal(found.tables["P(Z)"].values, expected.tables["P(Z)"].values)


def test_workers_keep_their_shards(cluster, tmp_path):
    pattern = MIXTURE.save(tmp_path)
    expected = MIXTURE.fit(pattern)
    with at_iteration(1, lambda: [path.unlink() for path in tmp_path.glob("*.csv")]):
        assert MIXTURE.fit(pattern, cluster=cluster.address).trace == pytest.approx(expected.trace, rel=1e-9)
    assert not list(tmp_path.glob("*.csv"))


@pytest.mark.parametrize("name", ["latent classes", "logistic"])
def test_what_travels_does_not_grow_with_the_rows(name, cluster, tmp_path, monkeypatch):
    def largest_answer(rows):
        sizes.clear()
        for number in range(2):
            bits(number, [*numbered(17), "Y"], rows).write_csv(tmp_path / f"{number}.csv")
        JOBS[name].fit(tmp_path / "*.csv", cluster=cluster.address, max_iter=2)
        return max(sizes)

    def gather(client, futures):
        found = plain_gather(client, futures)
        sizes.append(len(pickle.dumps(found)))
        return found

    sizes, plain_gather = [], distributed.Client.gather
    monkeypatch.setattr(distributed.Client, "gather", gather)
    assert largest_answer(4000) < 1.1 * largest_answer(400)


def test_a_shard_is_pickled_without_its_rows():
    shard = Lazy(partial(np.arange, 10**5), keep=True).then(np.negative)
    assert shard() is shard()
    assert len(pickle.dumps(shard)) < 1000 and pickle.loads(pickle.dumps(shard))()[7] == -7


@pytest.mark.parametrize(
    ("text", "shards", "message"),
    [
        (CHAIN, {"a": "A,B,C\n0,0,0\n", "b": "A,B,C\n0,0,0\n1,7,0\n"}, r"b\.csv:3:3: error: .*7"),
        (CHAIN, {"a": "A,B,C\n", "b": "A,B,C\n"}, "no rows"),
        (MARKOV, {"a": "dog,O\n", "b": "dog,O\n"}, "no rows"),
        (CHAIN, {}, "on the workers, no file matches"),
        (CHAIN + "data with weight = n", {"a": "A,B,C,n\n0,0,0,0\n"}, "every weight"),
        (MARKOV, {"a": "dog,O\nrex,x\nbo,x\n", "b": "dog,O\nrex,y\n"}, r"rex is split over two shards.*a\.csv.*b\.csv"),
        (MARKOV[:-1] + ", t = T", {"a": "dog,O,T\nbo,x,1\n", "b": "dog,O,T\nrex,y,1.5\n"}, "whole numbers"),
        (
            CHAIN.replace("P(A)", "P(A) = [1, 0]"),
            {"a": "A,B,C\n0,0,0\n", "b": "A,B,C\n0,0,0\n1,0,0\n", "c": "A,B,C\n1,1,1\n"},
            r"b\.csv:3: error: this row has probability zero whatever is learned \(and so do 1 more",
        ),
        (LOOP + "fit with method = cd", {"a": "A,B,C\n0,0,0\n"}, "cd .* cannot run on a cluster"),
        (LOOP + "fit with method = pcd", {"a": "A,B,C\n0,0,\n"}, "Gibbs sampling, which on a cluster needs complete"),
        (LOOP + "fit with method = pseudolikelihood", {"a": "A,B,C\n0,0,0\n", "b": "A,B,C\n0,0,\n"}, "every row"),
    ],
)
def test_faults_come_back_as_errors(text, shards, message, cluster, tmp_path):
    with pytest.raises(fgdsl.Error, match=message):
        fgdsl.parse(text).fit(files(tmp_path, **shards), cluster=cluster.address)


def test_a_shard_with_no_weight(cluster, tmp_path):
    pattern = files(tmp_path, a="A,n\n0,0\n", b="A,n\n0,1\n1,3\n")
    fit = fgdsl.parse("observed A : 0..1\nfactor P(A)\ndata with weight = n").fit(pattern, cluster=cluster.address)
    assert fit.tables["P(A)"].values.tolist() == [0.25, 0.75] and fit.outcome.data.records == 3


def test_data_in_memory_is_refused(cluster):
    with pytest.raises(fgdsl.Error, match="workers read their own shards"):
        fgdsl.parse(CLASSES).fit(MIXTURE.frame, cluster=cluster.address)


def test_an_unreachable_scheduler(tmp_path, monkeypatch):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
    monkeypatch.setattr("fgdsl.shards.cluster.CONNECT_SECONDS", 0.5)
    with pytest.raises(fgdsl.Error, match=f"cannot reach a Dask scheduler at {address}"):
        MIXTURE.fit(MIXTURE.save(tmp_path), cluster=address)


def test_no_workers_and_then_no_scheduler(bare_scheduler, tmp_path, monkeypatch):
    pattern = MIXTURE.save(tmp_path)
    monkeypatch.setattr("fgdsl.shards.cluster.WORKER_SECONDS", 0.5)
    monkeypatch.setattr("fgdsl.shards.cluster.CONNECT_SECONDS", 2)
    with pytest.raises(fgdsl.Error, match="has no workers"):
        MIXTURE.fit(pattern, cluster=bare_scheduler.address)
    bare_scheduler.have_workers(1)
    with at_iteration(2, bare_scheduler.scheduler.kill), pytest.raises(fgdsl.Error, match="lost the connection"):
        MIXTURE.fit(pattern, cluster=bare_scheduler.address)


def test_a_local_cluster_listens_on_loopback_and_leaves_nothing_behind(tmp_path, monkeypatch):
    def look():
        started.extend(set(psutil.Process().children()) - before)
        sockets = [found for process in (psutil.Process(), *started) for found in process.net_connections()]
        hosts.update(found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN)

    monkeypatch.setenv("FGDSL_THREADS", "2")
    before, started, hosts, pattern = set(psutil.Process().children()), [], set(), MIXTURE.save(tmp_path)
    with at_iteration(1, look):
        fit = MIXTURE.fit(pattern, cluster="local", max_iter=3)
    assert fit.trace == pytest.approx(MIXTURE.fit(pattern, max_iter=3).trace, rel=1e-9)
    assert hosts == {"127.0.0.1"} and len(started) >= 2
    assert not any(process.is_running() for process in started)


def test_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "fgdsl.shards.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fgdsl.Error, match=r'^error: .*pip install "\.\[cluster\]"$'):
        MIXTURE.fit(MIXTURE.save(tmp_path), cluster="local")

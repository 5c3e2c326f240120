"""Sweeps on a real Dask cluster, with worker processes on loopback."""

import os
import shlex
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

from biht_repro import links, run_sweep, sweep
from biht_repro.experiments.store import Store

pytestmark = pytest.mark.compiled

GRID = {"n": [5000, 10_000], "d": 500, "k": 3, "beta": [1, 4], "trials": 100, "progress": False}


@pytest.fixture(scope="module")
def client():
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def table(folder):
    return (folder / "results.csv").read_bytes()


def test_the_command_gives_the_same_numbers_as_threads(client, tmp_path):
    grid = shlex.split("--n 200 --d 50 2000 --k 3 --method biht lasso --trials 6 --out")
    sweep.main([*grid, str(tmp_path / "threads")])
    sweep.main([*grid, str(tmp_path / "dask"), "--scheduler", client.scheduler.address])
    assert table(tmp_path / "dask") == table(tmp_path / "threads")


def test_a_worker_killed_midway_changes_nothing(client, tmp_path, monkeypatch):
    run_sweep(tmp_path / "threads", **GRID)
    victims, add = list(client.run(os.getpid).values())[:1], Store.add

    def add_and_kill(*arguments):
        add(*arguments)
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(Store, "add", add_and_kill)
    run_sweep(tmp_path / "dask", **GRID, scheduler=client)
    assert not victims
    assert table(tmp_path / "dask") == table(tmp_path / "threads")


def test_a_task_that_always_fails_is_reported_and_the_rest_are_kept(client, tmp_path, monkeypatch):
    here = os.getpid()

    def only_here(z):
        if os.getpid() != here:
            raise RuntimeError("no licence on this node")
        return np.where(z > 0, 0.9, 0.1)

    grid = {"n": 50, "d": 20, "k": 2, "trials": 4, "progress": False}
    with pytest.raises(ValueError, match=r"tasks failed .*only_here.*no licence on this node"):
        run_sweep(tmp_path, **grid, link=[links.Custom(only_here), "probit"], scheduler=client)
    monkeypatch.setattr(Store, "add", lambda *arguments: pytest.fail("a kept trial ran again"))
    assert run_sweep(tmp_path, **grid, link="probit")[0]["trials"] == 4

import os
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from pydevmap import PydevmapError, read_table, tasks
from pydevmap.cli.main import main
from pydevmap.evaluation.loop import cross_validate
from pydevmap.evaluation.scores import score
from pydevmap.evaluation.splits import make_folds
from pydevmap.kernels.bundled import KERNELS
from pydevmap.methods.registry import make_method
from pydevmap.tasks import Runner


def scores_with(runner, table, progress=None):
    estimator = make_method("size-tree", table, guarded=True)
    folds = make_folds(table, "program", repeats=2, seed=3)
    return score(table, cross_validate(estimator, table, folds, runner, progress=progress))


@pytest.fixture(scope="module")
def unruly(write_lawful_table):
    """A table whose scores change with the folds."""
    path = write_lawful_table(
        "unruly.csv", lambda work, size: {"runtime_a": 1 + work * size % 7, "runtime_b": 4.5}
    )
    table = read_table(path)
    return table, scores_with(Runner(), table)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler, and two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as scheduler:
        address = scheduler.scheduler_address
        options = ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
        workers = [
            subprocess.Popen(
                [*command, "--dashboard-address=127.0.0.1:0"],
                cwd=tmp_path_factory.mktemp("worker"),
                stderr=subprocess.DEVNULL,
            )
            for _ in range(2)
        ]
        try:
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(address=address, workers=workers)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_processes_give_the_same_scores(unruly):
    table, expected = unruly
    assert expected["calibration_error"]["std"] > 0
    assert scores_with(Runner(jobs=2), table) == expected


def test_a_cluster_gives_the_same_scores(unruly, cluster):
    table, expected = unruly
    assert scores_with(Runner(scheduler=cluster.address), table) == expected


def test_a_cluster_passes_items_as_they_are_and_raises_their_errors(cluster):
    runner = Runner(scheduler=cluster.address)
    items = [(len, "not a task"), ["a", {"b": 1}], None]
    assert runner.map(lambda first, item: (first, item), items, [7]) == [(7, i) for i in items]

    def refuse(item):
        raise PydevmapError(f"{item}: no good")

    with pytest.raises(PydevmapError, match="x: no good"):
        runner.map(refuse, ["x"])


def test_a_cluster_labels_as_this_process_does(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(KERNELS / "kernel.h", ".")
    Path("own").mkdir()
    shutil.copy(KERNELS / "polybench/gemm.c", "own")
    command = ["label", "own/gemm.c", "--bytes=512,1024", "-o"]
    assert main([*command, "here.csv", "--jobs=1"]) == 0
    assert main([*command, "there.csv", "--scheduler", cluster.address]) == 0
    assert Path("there.csv").read_text() == Path("here.csv").read_text()
    assert read_table("there.csv").costs.shape == (2, 8)


def test_losing_a_worker_midway_loses_no_fold(unruly, cluster):
    table, expected = unruly

    def kill_one(worker, done, total):
        if done == 2:
            worker.kill()

    progress = partial(kill_one, cluster.workers[0])
    assert scores_with(Runner(scheduler=cluster.address), table, progress) == expected
    assert cluster.workers[0].wait(10) < 0


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_binding_meant_for_openmp_programs_leaves_workers_all_cores():
    script = """
import os, sklearn.ensemble
from pydevmap.tasks import Runner
def cores(_):
    import sklearn.ensemble
    return len(os.sched_getaffinity(0))
print(*Runner(jobs=2).map(cores, [0, 1]), os.environ["OMP_PROC_BIND"])
"""
    bound = os.environ | {"OMP_PROC_BIND": "true"}
    output = subprocess.check_output([sys.executable, "-c", script], env=bound, text=True)
    assert output.split() == [str(len(os.sched_getaffinity(0)))] * 2 + ["true"]


def test_a_dead_process_is_an_error():
    with pytest.raises(PydevmapError, match="worker process died"):
        Runner(jobs=2).map(os._exit, [1, 1])


def test_an_address_with_no_scheduler_is_an_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(tasks, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(PydevmapError, match="no Dask scheduler answers"):
            Runner(scheduler=address).map(abs, [1])

"""Clusters that have no worker yet, or not this streamlearn."""

import contextlib
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

import streamlearn as sl
from streamlearn._cli.main import main
from streamlearn._runs.cluster import clients
from tests.dask_cluster import in_process_client

pytestmark = pytest.mark.slow

SCHEDULER_WITHOUT_STREAMLEARN = """
import sys
from distributed import LocalCluster
sys.modules["streamlearn"] = None
cluster = LocalCluster(
    n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0",
    scheduler_kwargs={"dashboard": False},
)
print(cluster.scheduler_address, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def files(tmp_path):
    for name in "a.csv", "b.csv":
        (tmp_path / name).write_text("x,y\n" + "1,no\n2,yes\n" * 50)
    return str(tmp_path / "*.csv")


def last_line(files, address, capsys):
    assert main(["train", files, "--model", "linear", "--scheduler", address]) == 1
    return capsys.readouterr().err.splitlines()[-1]


def test_an_adaptive_cluster_is_given_work_before_it_has_workers(files):
    cluster = LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        host="127.0.0.1",
        protocol="tcp://",
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=2, interval="50ms")
        assert sl.train_on_cluster(client, sl.LinearClassifier(), files).n_learned == 200


def test_a_scheduler_without_streamlearn_is_named(files, capsys):
    command, pipe = [sys.executable, "-c", SCHEDULER_WITHOUT_STREAMLEARN], subprocess.PIPE
    with contextlib.ExitStack() as stack:
        scheduler = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
        stack.callback(scheduler.kill)
        line = last_line(files, scheduler.stdout.readline().decode().strip(), capsys)
    assert line.startswith("streamlearn: the scheduler cannot import streamlearn")


def test_a_worker_without_streamlearn_is_named(client, files, capsys):
    client.run(exec, "import sys, streamlearn; sys.hidden = streamlearn", {})
    client.run(exec, "import sys; sys.modules['streamlearn'] = None", {})
    try:
        line = last_line(files, client.scheduler.address, capsys)
    finally:
        client.run(exec, "import sys; sys.modules['streamlearn'] = sys.hidden", {})
    assert line.startswith("streamlearn: a worker cannot import streamlearn")


def test_another_version_is_named(files, capsys, monkeypatch):
    monkeypatch.setattr(clients, "__version__", "99")
    with in_process_client() as client:
        line = last_line(files, client.scheduler.address, capsys)
    assert f"has streamlearn {sl.__version__}; install streamlearn 99" in line

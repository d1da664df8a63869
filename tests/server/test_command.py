"""`streamlearn serve` and `train --metrics-port`, as real processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import streamlearn as sl

from ..cli.conftest import ROOT
from ..test_manual import blocks, run_page
from .support import orders

NEW = "serve --task classification --model linear --port 0"


def start_post(port, length):
    """A request whose body is yet to be sent."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    head = "POST /learn HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {length}\r\n\r\n".encode())
    return connection


def test_a_life_with_a_kill_and_a_stop(launch, refused):
    client, rows = launch(f"{NEW} --checkpoint c"), orders(20)
    client.teach(rows)
    client.post("/predict", [{"id": id, "features": rows[id][0]} for id in (1, 2)])
    assert client.learn("ok", id=1) == "learned"
    assert "c is in use" in refused(f"{NEW} --checkpoint c")
    assert "Address already in use" in refused(f"{NEW} --port {client.port}")
    assert client.http.get("/status", headers={"Host": "page.test"}).status_code == 403
    assert client.http.get("/health", headers={"Host": "[::1]:80"}).status_code == 200
    with start_post(client.port, 10**9) as connection:
        assert connection.recv(999).startswith(b"HTTP/1.1 413")
    client.server.kill()
    client.server.wait()

    client = launch("serve --port 0 --checkpoint c")
    assert "Resuming after 21 rows learned" in client.said
    assert client.learn("ok", id=1) == "duplicate"
    with start_post(client.port, len(body := b'{"id": 2, "label": "ok"}')) as connection:
        assert connection.recv(999).startswith(b"HTTP/1.1 100")
        client.server.send_signal(signal.SIGTERM)
        assert b"Finishing the requests" in client.server.stderr.readline()
        time.sleep(0.3)
        connection.sendall(body)
        assert connection.recv(999).startswith(b"HTTP/1.1 200")
    assert client.server.wait() == 0
    assert ([path.name for path in Path().iterdir()], sl.load("c").n_learned) == (["c"], 22)


@pytest.mark.slow
@pytest.mark.parametrize("by_file", [False, True])
def test_the_token_guards_the_server_and_reaches_no_log(launch, monkeypatch, by_file):
    Path("token").write_text("s3cret\r\n", "utf-8-sig")
    monkeypatch.setenv("STREAMLEARN_TOKEN", "other" if by_file else "s3cret")
    client = launch(NEW + " --token-file token" * by_file)
    assert client.http.get("/status?token=s3cret").status_code == 401
    headers = {"Authorization": "Bearer s3cret", "Host": "models.test"}
    assert client.http.get("/status", headers=headers).status_code == 200
    assert client.http.post("/learn", json=[1], headers=headers).status_code == 400
    client.server.send_signal(signal.SIGINT)
    assert "s3cret" not in client.said + repr(client.server.communicate())
    assert client.server.returncode == 0


@pytest.mark.slow
def test_the_flags_of_train_mean_the_same(launch):
    flags = "--label-wait 2 --default-label false --cost true=9 --kind zip=category --half-life 500"
    client = launch(f"{NEW} {flags}")
    client.post("/predict", [{"id": id, "features": {"zip": id}} for id in range(5)])
    status = client.status()
    assert (status["classes"], status["late_labels"]["defaulted"]) == ([False], 2)
    assert (status["features"], status["metrics"]["costs"]) == ({"zip": "category"}, {"true": 9})


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("serve", "give a MODEL, or for a new one --task"),
        ("serve --task regression --host 0.0.0.0", "give a bearer token"),
        ("serve --task regression --token-file s3cret", "cannot read the --token-file: No such"),
        ("serve --task regression --token-file rows.csv", "the --token-file must hold one word"),
        ("serve --task regression --read-only", "--read-only needs a MODEL"),
        ("serve --task regression --default-label 0", "--default-label needs --label-wait"),
        (
            "serve --task regression --label-wait 1.5",
            "a whole number of rows, unless it has a unit",
        ),
        ("serve --task regression --cost a=2", "--cost is for classification"),
        ("serve --task regression --kind a=colour", "the kind of 'a' must be one of"),
        ("serve --task regression --checkpoint no/c", "there is no folder"),
        ("serve --task classification --interval 0.9", "--interval needs --task regression"),
        ("serve m --task regression", "m has --task classification"),
        ("serve m --model kernel", "m has --model linear"),
        ("serve m --checkpoint m", "m is a model, not a checkpoint; give it as MODEL"),
        ("serve --checkpoint run", "run is the checkpoint of a training run; give it as MODEL"),
        ("serve --checkpoint served --label-wait 2h", "served has another --label-wait"),
        ("train rows.csv --checkpoint served", "served is a server's checkpoint; --from goes on"),
        ("train rows.csv --metrics-host localhost", "--metrics-host needs --metrics-port"),
        ("train rows.csv --metrics-port 0 --metrics-host 0.0.0.0", "give a bearer token"),
        ("train rows.csv --metrics-port 0 --workers 2", "--metrics-port does not work with"),
    ],
)
def test_a_mistake_is_refused_in_one_line_and_changes_no_file(refused, monkeypatch, command, words):
    monkeypatch.delenv("STREAMLEARN_TOKEN", raising=False)
    Path("rows.csv").write_text("a,y\n1.5,no\n2.5,yes\n")
    sl.train("rows.csv", model="linear", save="m", checkpoint="run")
    sl.Server(sl.LinearClassifier(), checkpoint="served").close()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refused(command + " --port 0" * command.startswith("serve"))
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_without_the_extra_there_is_a_hint():
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["starlette", "uvicorn", "prometheus_client", "msgspec"]))
        from streamlearn import LinearClassifier, Server
        from streamlearn._cli.main import main

        assert main(["serve"]) == main(["train", "river:Phishing", "--metrics-port", "0"]) == 1
        try:
            Server(LinearClassifier())
        except ImportError as error:
            sys.exit(f"streamlearn: {error}")
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (
        done.stderr == "streamlearn: serving needs an extra: pip install 'streamlearn[serve]'\n" * 3
    )


def test_a_training_run_that_waits_for_rows_can_be_monitored(launch):
    client = launch("train - --format jsonl --model linear --target y --id id --metrics-port 0")
    records = [
        x | {"id": id, "y": y if id % 10 else None} for id, (x, y) in enumerate(orders(1200))
    ]
    client.server.stdin.write("".join(json.dumps(record) + "\n" for record in records).encode())
    client.server.stdin.flush()
    for _ in range(3000):
        if (metrics := client.metrics()).get("rows_predicted_total") == 1200:
            break
        time.sleep(0.1)
    assert (metrics["rows_learned_total"], metrics["rows_waiting"]) == (1080, 120)
    assert 0 < metrics["risk_gap"] < metrics["risk_bound"]
    assert 0 < metrics["recent_loss"] < 0.5 < metrics["latency_seconds_count batch ok"]
    client.server.stdin.close()
    assert client.server.wait() == 0


@pytest.mark.slow
def test_no_request_waits_for_the_compiler(tmp_path):
    script = """if True:
        import streamlearn as sl
        from starlette.testclient import TestClient
        from streamlearn._jit.compiler import on_compile
        from tests.server.support import Client, orders

        client = Client(TestClient(sl.Server(sl.AutoClassifier())), None)
        on_compile(lambda: print("compiling"))
        client.teach(orders(1000))
        client.predict({"amount": 3, "at": "2024-01-01", "note": "a b c d e"}, id=1, explain=2)
        client.learn("third", id=1)
        client.predict({"amount": 3}, explain=2)
        print(client.metrics()["rows_learned_total"])
    """
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=env, capture_output=True)
    assert done.stdout == b"1001.0\n", done.stderr


@pytest.mark.slow
def test_a_short_soak_loses_no_label():
    command = [sys.executable, "-m", "benchmarks.serving.soak", "--minutes", "0.4"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, "kills" in done.stdout) == (0, True), done.stderr


@pytest.mark.slow
def test_the_manual(launch, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command, calls = (block.code for block in blocks("docs/serving.md") if block.language == "sh")
    client = launch(f"{command.removeprefix('streamlearn ')} --port 0")
    calls = calls.replace("localhost:8000", f"127.0.0.1:{client.port}")
    subprocess.run(["bash", "-ec", calls], check=True)
    assert client.status()["classes"] == ["fraud"]
    run_page("docs/serving.md")
    assert sl.load("fraud.checkpoint").n_learned == 0

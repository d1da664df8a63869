"""Here the mock cluster has a process of its own, so that it can be frozen."""

import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

import streamlearn as sl
from streamlearn._cli.main import main
from streamlearn._runs.outputs.topic import PredictionsTopic
from tests.cli import data

from .conftest import Topic, kafka

pytestmark = pytest.mark.slow

SERVE = """
import sys, confluent_kafka
producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
print(*(broker.port for broker in producer.list_topics("events", 20).brokers.values()), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def broker():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVE], **pipes) as process:
        port = int(process.stdout.readline())
        producer = kafka.Producer({"bootstrap.servers": f"127.0.0.1:{port}", "log_level": 0})
        process.topic = Topic(SimpleNamespace(producer=producer, port=port), "events")
        yield process
        process.kill()


def test_a_short_outage_is_ridden_out(broker):
    rows = sl.read(broker.topic.send([{"a": 1.5, "y": "ham"}]).url)
    next(rows)
    broker.send_signal(signal.SIGSTOP)

    def recover():
        broker.send_signal(signal.SIGCONT)
        broker.topic.send([{"a": 2.5, "y": "spam"}])

    timer = threading.Timer(1, recover)
    timer.start()
    assert next(rows) == ({"a": 2.5}, "spam")
    timer.join()


def test_a_quiet_topic_is_no_outage_but_a_dead_broker_is(broker):
    rows = sl.read(broker.topic.send([{"a": 1.5, "y": "ham"}]).url, kafka_timeout=1.5)
    next(rows)
    timer = threading.Timer(2, broker.topic.send, [[{"a": 2.5, "y": "spam"}]])
    timer.start()
    assert next(rows) == ({"a": 2.5}, "spam")
    timer.join()
    broker.kill()
    with pytest.raises(ValueError, match=r"did not answer in 1\.5 seconds"):
        next(rows)


def test_no_checkpoint_passes_an_undelivered_prediction(broker, monkeypatch, capfd, tmp_path):
    write = PredictionsTopic.write

    def write_to_a_dead_broker(*args):
        broker.kill()
        broker.wait()
        write(*args)

    monkeypatch.setattr(PredictionsTopic, "write", write_to_a_dead_broker)
    data.write("rows.csv", data.rows(20))
    command = "train rows.csv --model linear --checkpoint run --kafka-timeout 1 --predictions"
    assert main([*command.split(), broker.topic.url]) == 1
    assert broker.topic.url in capfd.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run").exists()

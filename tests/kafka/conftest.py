"""librdkafka's mock cluster, on loopback, and the command-line tests' fixtures."""

import itertools
import json

import pytest

from tests.cli.conftest import _in_empty_folder, cli, refused, spawn, train  # noqa: F401

kafka = pytest.importorskip("confluent_kafka")

PARTITIONS = 4  # of each of the mock cluster's topics


class Cluster:
    def __init__(self):
        self.producer = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics(timeout=20).brokers.values()
        assert broker.host == "127.0.0.1"
        self.port, self._numbers = broker.port, itertools.count()

    def topic(self):
        name = f"topic{next(self._numbers)}"
        self.producer.list_topics(name, timeout=20)  # which makes it
        return Topic(self, name)


class Topic:
    def __init__(self, cluster, name):
        self._producer, self.name = cluster.producer, name
        self._clock = itertools.count(1_700_000_000_000)
        self._server = f"127.0.0.1:{cluster.port}"
        self.url = f"kafka://{self._server}/{name}"

    def send(self, messages, *, partition=None, key=lambda message: None):
        """Dicts or bytes, dealt to the partitions in turn unless one is named."""
        for i, message in enumerate(messages):
            value = json.dumps(message) if isinstance(message, dict) else message
            where = i % PARTITIONS if partition is None else partition
            self._producer.produce(
                self.name, value, key(message), where, timestamp=next(self._clock)
            )
        assert self._producer.flush(20) == 0
        return self

    def received(self):
        """Each message's key and JSON value."""
        settings = {"group.id": "test", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = kafka.Consumer(settings | {"bootstrap.servers": self._server})
        consumer.assign([kafka.TopicPartition(self.name, p, 0) for p in range(PARTITIONS)])
        found, ended = [], set()
        while len(ended) < PARTITIONS:
            message = consumer.poll(20)
            if message.error():
                ended.add(message.partition())
            else:
                found.append((message.key(), json.loads(message.value())))
        consumer.close()
        return found


@pytest.fixture(scope="session")
def cluster():
    return Cluster()


@pytest.fixture
def topic(cluster):
    return cluster.topic()

"""Here the mock cluster is told to fail, through the C functions that librdkafka has for that."""

import ctypes
import json
import re
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import streamlearn as sl
from streamlearn._sources import Options, Reader
from tests.cli import data

from .conftest import Topic, kafka
from .test_topics import offsets

pytestmark = pytest.mark.slow

FETCH, FIND_COORDINATOR = 1, 10  # the protocol's numbers for these requests
CODES = kafka.KafkaError
HAM, SPAM = {"a": 1.5, "y": "ham"}, {"a": 2.5, "y": "spam"}


class FaultyCluster:
    """Two brokers, and the topic `events`, with one partition on each."""

    def __init__(self):
        maps = Path("/proc/self/maps")
        found = re.search(r"/\S*librdkafka\S*", maps.read_text()) if maps.exists() else None
        if not found:
            pytest.skip("librdkafka is not a shared library that can be found")
        self._c = c = ctypes.CDLL(found[0])
        c.rd_kafka_new.restype = c.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        c.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self._owner = ctypes.c_void_p(c.rd_kafka_new(0, None, None, ctypes.c_size_t(0)))
        self._handle = ctypes.c_void_p(c.rd_kafka_mock_cluster_new(self._owner, 2))
        self.call("topic_create", b"events", 2, 2)
        for partition in (0, 1):
            self.call("partition_set_leader", b"events", partition, partition + 1)
        self.server = self.call("cluster_bootstraps").decode().split(",")[0]
        producer = kafka.Producer({"bootstrap.servers": self.server, "log_level": 0})
        port = int(self.server.removeprefix("127.0.0.1:"))
        self.topic = Topic(SimpleNamespace(producer=producer, port=port), "events")

    def call(self, function, *arguments):
        if not hasattr(self._c, name := f"rd_kafka_mock_{function}"):
            pytest.skip(f"this librdkafka has no {name}")
        return getattr(self._c, name)(self._handle, *arguments)

    def answer(self, request, code, times=1):
        codes = (ctypes.c_int * times)(*[code] * times)
        self.call("push_request_errors_array", request, ctypes.c_size_t(times), codes)

    def commit(self, rows):
        producer = kafka.Producer({"bootstrap.servers": self.server, "transactional.id": "test"})
        producer.init_transactions(20)
        producer.begin_transaction()
        for row in rows:
            producer.produce("events", json.dumps(row), partition=0)
        producer.commit_transaction(20)

    def expire(self, offset):
        self.call("partition_delete_records", b"events", 0, ctypes.c_int64(offset), None)

    def close(self):
        self.call("cluster_destroy")
        self._c.rd_kafka_destroy(self._owner)


@pytest.fixture
def faulty():
    cluster = FaultyCluster()
    yield cluster
    cluster.close()


def following(faulty, **options):
    rows = sl.read(faulty.topic.send([HAM, HAM]).url, **options)
    assert [next(rows)[1], next(rows)[1]] == ["ham", "ham"]
    return rows


def test_an_expired_marker_of_a_transaction_is_no_loss(faulty, train):
    command = f"{faulty.topic.url} --until-caught-up --checkpoint run"
    faulty.commit(data.rows(30))
    train(command)
    assert offsets("run") == {"0": 31, "1": 0}
    faulty.expire(31)
    faulty.commit(data.rows(5))
    assert train(command)["rows"] == 35


def test_the_position_moves_past_tombstones_alone(topic):
    options = Options(until_caught_up=True)
    reader = Reader(topic.send([HAM, SPAM], partition=0).url, options)
    *_, last = reader.batches()
    topic.send([None] * 3, partition=0)
    *_, last = Reader(topic.url, options, schema=reader.schema, position=last.position).batches()
    assert (last.position["rows"], last.position["sources"][topic.url]["offsets"]["0"]) == (2, 5)


@pytest.mark.parametrize("code", ["REQUEST_TIMED_OUT", "NETWORK_EXCEPTION", "UNKNOWN"])
def test_a_failed_fetch_is_ridden_out(faulty, code):
    faulty.topic.send([HAM, SPAM])
    faulty.answer(FETCH, getattr(CODES, code), times=3)
    assert [y for _, y in sl.read(faulty.topic.url, until_caught_up=True)] == ["ham", "spam"]


def test_fetches_that_keep_failing_are_an_error(faulty):
    rows = following(faulty, kafka_timeout=1)
    faulty.answer(FETCH, CODES.REQUEST_TIMED_OUT, times=1000)
    with pytest.raises(ValueError, match=r"did not answer in 1 second.*timed out"):
        next(rows)


def test_a_topic_may_be_unknown_for_a_while(faulty):
    def forget():
        faulty.call("topic_set_error", b"events", CODES.UNKNOWN_TOPIC_OR_PART)

    def recover():
        faulty.call("topic_set_error", b"events", 0)
        faulty.topic.send([SPAM], partition=0)

    faulty.topic.send([HAM])
    forget()
    (timer := threading.Timer(0.3, recover)).start()
    rows = sl.read(faulty.topic.url, kafka_timeout=2)
    assert [next(rows)[1], next(rows)[1]] == ["ham", "spam"]
    timer.join()
    forget()
    (timer := threading.Timer(0.8, recover)).start()
    assert next(rows)[1] == "spam"
    timer.join()
    forget()
    with pytest.raises(ValueError, match=r"did not answer in 2 seconds.*Unknown topic"):
        next(rows)


@pytest.mark.parametrize("others_flow", [False, True])
def test_a_drained_partition_whose_leader_stays_down_is_an_error(faulty, others_flow):
    rows = following(faulty, kafka_timeout=1)
    faulty.call("broker_set_down", 2)

    def read_on():
        for _ in range(1000):
            faulty.topic.send([SPAM] * others_flow, partition=0)
            next(rows)

    with pytest.raises(ValueError, match="did not answer in 1 second"):
        read_on()


def test_no_rights_on_the_group_are_needed(faulty):
    faulty.answer(FIND_COORDINATOR, CODES.GROUP_AUTHORIZATION_FAILED, times=1000)
    rows = following(faulty)
    (timer := threading.Timer(0.5, faulty.topic.send, [[SPAM]])).start()
    assert next(rows)[1] == "spam"
    timer.join()


def test_no_rights_on_the_topic_is_an_error_at_once(faulty):
    rows = following(faulty)
    faulty.answer(FETCH, CODES.TOPIC_AUTHORIZATION_FAILED, times=1000)
    with pytest.raises(ValueError, match="authorization failed"):
        next(rows)


def test_schema_registry_s_prefix_is_passed_over(topic):
    prefixes = [b"\0" + number.to_bytes(4) for number in (1, 10, 200)]  # a line end, and no UTF-8
    topic.send([prefix + json.dumps(HAM).encode() for prefix in prefixes], partition=0)
    topic.send([prefixes[0] + b"\x06ham"], partition=0)
    rows = sl.read(topic.url, until_caught_up=True)
    assert [next(rows) for _ in prefixes] == [({"a": 1.5}, "ham")] * 3
    with pytest.raises(ValueError, match=r"offset 3: .*Avro"):
        next(rows)

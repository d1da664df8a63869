import json
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

import streamlearn as sl
from streamlearn._sources import interleaving
from streamlearn._storage.models import load_with_extras
from tests.cli import data

from .conftest import kafka

pytestmark = pytest.mark.slow


def offsets(checkpoint):
    (mark,) = load_with_extras(checkpoint)[1]["run"]["position"]["sources"].values()
    return mark["offsets"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_topic_teaches_what_a_file_does(topic, train):
    topic.send(data.write("rows.csv", data.rows(1500)))
    data.assert_same_results(train(f"{topic.url} --until-caught-up"), train("rows.csv"))


def test_scripts_read_every_partition(topic):
    rows = data.rows(200)
    topic.send([*rows, None, json.dumps(rows[0], indent=2)])  # a tombstone, and several lines
    found = [x | {"y": y} for x, y in sl.read(topic.url, until_caught_up=True)]
    assert found == [*rows, rows[0]]


def test_any_number_of_tombstones_may_come_first(topic):
    topic.send([*[None] * 1200, {"a": 1.5, "y": "ham"}])
    assert list(sl.read(topic.url, until_caught_up=True)) == [({"a": 1.5}, "ham")]


def test_a_followed_topic_that_is_not_json_is_refused(topic, refused):
    assert "partition 0, offset 0: bad JSON" in refused(f"train {topic.send([b'avro']).url}")


def test_a_backlog_of_many_fetches_comes_in_time_order(topic):
    for start in range(0, 600, 100):  # the mock cluster serves one such send at a time
        topic.send({"n": n, "y": "ham"} for n in range(start, start + 60))
        topic.send(({"n": n, "y": "ham"} for n in range(start + 60, start + 100)), partition=1)
    rows = sl.read(topic.url, until_caught_up=True, kafka_config={"client.id": "a script"})
    assert [x["n"] for x, _ in rows] == list(range(600))


def test_a_silent_partition_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(interleaving, "MOST_BYTES", 1000)
    message, merged = kafka.Message(partition=0, value=b"x" * 300), interleaving.Interleaver()
    merged.add(message)
    assert merged.take(10, awaited={0, 1}) == []
    merged.add(message)
    assert len(merged.take(10, awaited={0, 1})) == 2


def test_a_followed_topic_gives_messages_as_they_come(topic):
    rows = sl.read(topic.send([{"a": 1.5, "y": "ham"}]).url)
    assert next(rows) == ({"a": 1.5}, "ham")
    topic.send([{"a": 2.5, "y": "spam"}], partition=3)
    assert next(rows) == ({"a": 2.5}, "spam")


def test_each_message_is_learned_once_across_a_kill(cluster, topic, spawn, train):
    rows = [{"id": str(i), "w": i + 1} | row for i, row in enumerate(data.rows(3000))]
    answers = cluster.topic()
    flags = f"--id id --weight w --checkpoint run --predictions {answers.url}"
    topic.send(rows[:1900], key=lambda row: f"key {row['id']}")
    process = spawn(f"train {topic.url} --model linear {flags} --checkpoint-every 1000")
    wait_until(lambda: process.poll() is not None or len(answers.received()) == 1900)
    process.send_signal(signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    assert sum(offsets("run").values()) == 1000

    topic.send(rows[1900:], key=lambda row: f"key {row['id']}")
    assert train(f"{topic.url} {flags} --until-caught-up")["rows"] == 3000
    model, extras = load_with_extras("run")
    assert model.n_learned == 3000
    sent = answers.received()
    (unscored,) = (value["id"] for _, value in sent if value["prediction"] is None)  # the first
    assert extras["run"]["metrics"]["weight"] == sum(r["w"] for r in rows if r["id"] != unscored)
    assert len(sent) == 3900  # at least once: those after the checkpoint repeat
    assert {(key.decode(), value["id"]) for key, value in sent} == {
        (f"key {i}", str(i)) for i in range(3000)
    }


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        (b"{oops", ": bad JSON"),
        (b'{"a": "\xff"}', ": it is not UTF-8"),
        ({"a": "12o.5", "y": "ham"}, ", column 'a': '12o.5' is not a number"),
    ],
)
def test_a_malformed_message_is_named(topic, train, refused, message, fault):
    rows = data.rows(60)
    topic.send([*rows[:40], message, *rows[40:]], partition=1)
    command = f"{topic.url} --until-caught-up --checkpoint run"
    assert f"partition 1, offset 40{fault}" in refused(f"train --model linear {command}")
    assert offsets("run") == {"0": 0, "1": 40, "2": 0, "3": 0}
    result = train(f"{command} --on-error skip")
    assert (result["rows"], result["skipped"]) == (60, 1)
    assert f"partition 1, offset 40{fault}" in result["skipped_rows"][0]


def test_offsets_lost_to_retention_are_an_error(topic, train, refused):
    command = f"{topic.send(data.rows(40)).url} --until-caught-up"
    train(f"{command} --checkpoint run")
    before = Path("run").read_bytes()
    for _ in range(8):  # the mock cluster keeps about 5 MB
        topic.send([json.dumps(data.rows(1)[0]) + " " * 900_000], partition=3)
    assert "partition 3: offsets 10 to " in refused(f"train {command} --checkpoint run")
    assert Path("run").read_bytes() == before
    assert 30 < train(f"{command} --from run --checkpoint anew")["rows"] < 38


def test_a_missing_or_empty_topic(topic, refused):
    assert "there is no topic" in refused(f"train {topic.url}-absent --kafka-timeout 1")
    assert "there are no rows" in refused(f"train {topic.url} --until-caught-up")


def test_an_unreachable_broker(refused):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"kafka://127.0.0.1:{deaf.getsockname()[1]}/events"
        assert "did not answer in 0.3 seconds" in refused(f"train {url} --kafka-timeout 0.3")


def test_predict_writes_under_each_key(cluster, topic, train, cli):
    rows = data.write("rows.csv", data.rows(50, regression=True))
    train("rows.csv --save model")
    topic.send(map(data.features, rows), key=lambda row: json.dumps(row))
    answers = cluster.topic()
    assert cli(f"predict model {topic.url} --until-caught-up --output {answers.url}").status == 0
    model, sent = sl.load("model"), answers.received()
    assert len(sent) == 50
    for key, value in sent:
        assert value["prediction"] == pytest.approx(model.predict_one(json.loads(key)))


def test_late_labels_wait_across_runs(topic, train):
    rows = data.rows(80)
    command = f"{topic.url} --until-caught-up --id id --target y --task classification"
    topic.send({"id": i} | data.features(row) for i, row in enumerate(rows))
    assert train(f"{command} --checkpoint run")["late_labels"]["waiting"] == 80
    topic.send({"id": i, "y": row["y"]} for i, row in enumerate(rows))
    assert train(f"{command} --checkpoint run")["rows"] == 80


def test_settings_reach_the_client_and_secrets_go_nowhere(topic, cli):
    topic.send(data.rows(40))
    command = f"train {topic.url} --model linear --until-caught-up --kafka-config client.properties"
    settings = Path("client.properties")
    settings.write_text("# ours\nsasl.username = someone\nsasl.password=hunter2\ndebug=all\n")
    outcome = cli(f"{command} --checkpoint run --save model --report page.html")
    assert outcome.status == 0
    assert "hunter2" not in outcome.out + outcome.err
    assert not any(b"hunter2" in Path(name).read_bytes() for name in ("run", "model", "page.html"))

    sasl = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism"
    jwt = "enable.sasl.oauthbearer.unsecure.jwt=true\nsasl.oauthbearer.config"
    for text, fault in [
        ("sasl.password=hunter2\nsecurity.protocol=hunter2", "security.protocol"),
        ("sasl.password=\nhunter2==", "line 2"),
        ("sasl.pasword=hunter2", "sasl.pasword"),
        (f"{sasl}=PLAIN\nsasl.username=a\nsasl.password=hunter2", "the login failed: sasl_plain"),
        (f"{sasl}=OAUTHBEARER\n{jwt}=principal=me secret=hunter2", "sasl.oauthbearer.config"),
    ]:
        settings.write_text(text)
        outcome = cli(command)
        assert outcome.status == 1
        assert fault in outcome.err
        assert "hunter2" not in outcome.err


def test_mistakes_in_the_command(topic, refused, monkeypatch):
    line = refused("train", topic.url.replace("//", "//someone:hunter2@"))
    assert "--kafka-config" in line
    assert "hunter2" not in line
    assert "hunter2" not in refused(f"train {topic.url} --kafka-config sasl.password=hunter2")
    assert "which is an input" in refused(f"train {topic.url} --predictions {topic.url}")
    alias = topic.url.replace("127.0.0.1", "localhost")
    assert "which is an input" in refused(f"train {topic.url} --predictions {alias}")
    assert "not a topic" in refused(f"train river:Phishing --save {topic.url}")
    assert "never ends" in refused(f"train {topic.url} river:Phishing")
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    assert "pip install 'streamlearn[kafka]'" in refused(f"train {topic.url}")


def test_messages_have_the_ends_of_intervals(topic, train):
    data.write("d.csv", data.rows(60, regression=True))
    train("d.csv --interval 0.9 --predictions p.csv")
    train(f"d.csv --interval 0.9 --predictions {topic.url}")
    found = sorted((message for _, message in topic.received()), key=lambda message: message["row"])
    assert found[0] == {"row": 1, "prediction": 0, "lower": None, "upper": None}
    assert found[-1] == {name: float(cell) for name, cell in data.read("p.csv")[-1].items()}


def test_a_row_without_a_prediction_has_nulls(topic, train):
    data.write("d.csv", [{"id": i} | x for i, x in enumerate(data.rows(60, regression=True))])
    train(f"d.csv --id id --label-wait 5 --interval 0.9 --predictions {topic.url}")
    first = dict(topic.received())[b"0"]
    assert first == {"id": "0", "prediction": None, "lower": None, "upper": None}

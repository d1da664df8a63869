"""What is on disk at any moment gives the run that the server had."""

import os
import resource
import shutil
import sqlite3
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamlearn as sl
from streamlearn._runs.live import service, store

from .support import as_after_a_kill, orders

ROWS = orders(12)
IDS = st.integers(0, 5)
STEPS = st.lists(
    st.tuples(st.sampled_from(["predict", "label", "row", "save"]), IDS, st.sampled_from(ROWS)),
    max_size=25,
)


def play(client, steps):
    replies = []
    for action, id, (x, y) in steps:
        if action == "save":
            client.server._service._save()
        elif action == "predict":
            replies.append(client.predict(x, id=id))
        else:
            replies.append(client.learn(y, x if action == "row" else None, id=id))
    status = client.status()
    return replies, status["late_labels"], status["rows"], round(status["error"] or 0, 9)


@pytest.fixture(autouse=True)
def _without_upkeep(monkeypatch):
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 3600)


@settings(max_examples=15)
@given(STEPS, STEPS, st.sampled_from([{}, {"wait_rows": 2, "default_label": "ok"}]))
def test_after_a_kill_it_goes_on_as_if_there_had_been_none(serve, before, after, rules):
    for path in Path().iterdir():
        path.unlink()
    client = serve(checkpoint="c", max_waiting=4, **rules)
    play(client, before)
    revived = serve(checkpoint=as_after_a_kill(client, "c", "d"), max_waiting=4, **rules)
    with client.server, revived.server:
        assert play(revived, after) == play(client, after)


def test_waits_end_at_the_same_places_when_the_journal_is_replayed(serve, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: now)
    now, options = 0.0, {"wait_seconds": 10, "default_label": 1.0}
    model = sl.ConformalRegressor(sl.LinearRegressor(), level=0.5)
    client = serve(model, checkpoint="c", **options)
    for id, (x, y) in enumerate(orders(40, quantity=True)):
        client.predict(x, id=id)
        now += 3
        client.server._service._end_waits() if id % 3 else client.learn(y, id=id)
    client.server._service._end_waits()
    revived = serve(model, checkpoint=as_after_a_kill(client, "c", "d"), **options)
    assert revived.status() == client.status()
    assert revived.predict(x) == client.predict(x)


def test_upkeep_saves_and_empties_the_journal(serve, monkeypatch):
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.01)
    monkeypatch.setattr(store, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(store, "MOST_TIME_PAUSED", 1)
    client = serve(checkpoint="c")
    client.teach(ROWS)
    for _ in range(3000):
        as_after_a_kill(client, "c", "d")
        journal = sqlite3.connect("d.journal")
        (n_entries,) = journal.execute("SELECT count(*) FROM entries").fetchone()
        journal.close()
        if not n_entries:
            break
        time.sleep(0.01)
    assert (n_entries, sl.load("c").n_learned) == (0, len(ROWS))


def test_a_clean_stop_leaves_one_file(serve):
    client = serve(checkpoint="c")
    client.predict(ROWS[0][0], id=1)
    client.server.close()
    assert [path.name for path in Path().iterdir()] == ["c"]
    assert client.http.post("/learn", json={"id": 1, "label": "ok"}).status_code == 503
    assert serve(checkpoint="c").learn("ok", id=1) == "learned"


def test_one_checkpoint_admits_one_run(serve, refused):
    serve(checkpoint="c")
    Path("link").symlink_to("c")
    with pytest.raises(ValueError, match="link is in use"):
        serve(checkpoint="link")
    with pytest.raises(ValueError, match="c is in use"):
        sl.train(ROWS, checkpoint="c")
    assert "c is in use" in refused("train river:Phishing --checkpoint c")


def test_a_full_disk_acknowledges_nothing_and_changes_nothing(serve):
    client = serve(checkpoint="c")
    client.teach(ROWS)
    before, limits = client.status(), resource.getrlimit(resource.RLIMIT_FSIZE)
    item = {"id": 1, "features": {"new": "x" * 50_000}, "label": "other"}
    resource.setrlimit(resource.RLIMIT_FSIZE, (Path("c.journal-wal").stat().st_size, limits[1]))
    try:
        response = client.http.post("/learn", json=item)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (response.status_code, client.status()) == (503, before)
    assert client.http.get("/health").status_code == 503
    assert client.post("/learn", item)["status"] == "learned"
    assert serve(checkpoint=as_after_a_kill(client, "c", "d")).status() == client.status()


def test_a_save_that_fails_loses_nothing(serve, monkeypatch):
    client = serve(checkpoint="c")
    client.teach(ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: os.close(-1))
        with pytest.raises(OSError, match="'c'"):
            client.server.close()
    assert serve(checkpoint="c").status()["n_learned"] == len(ROWS)


def test_upkeep_outlives_a_fault_which_shows_in_its_health(serve, monkeypatch, caplog):
    def health_becomes(status):
        return any(
            time.sleep(0.01) or client.http.get("/health").status_code == status
            for _ in range(3000)
        )

    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.01)
    client = serve(checkpoint="c")
    with monkeypatch.context() as patch:
        patch.setattr(store.Journal, "sync", lambda _: 1 / 0)
        assert health_becomes(503)
    assert health_becomes(200)
    assert caplog.messages == ["Cannot keep the run: division by zero"]


def test_read_only_serves_the_journal_too_and_changes_no_checkpoint(serve):
    client = serve(checkpoint="c")
    client.teach(ROWS)
    before = Path(as_after_a_kill(client, "c", "d")).read_bytes()
    reader = serve(sl.LinearClassifier(costs={"ok": 9}), checkpoint="d", read_only=True)
    assert reader.status()["n_learned"] == len(ROWS)
    reader.server.close()
    serve(checkpoint="absent", read_only=True).server.close()
    assert (Path("d").read_bytes(), list(Path().glob("absent*"))) == (before, [])
    assert serve(checkpoint="d").status()["n_learned"] == len(ROWS)


def test_a_journal_that_is_not_the_checkpoints_is_refused(serve):
    client, other = serve(checkpoint="c"), serve(checkpoint="other")
    shutil.copy("c", "older")
    client.teach(ROWS)
    client.server._service._save()
    client.teach(ROWS)
    other.teach(ROWS)
    for wrong in "other", "older":
        shutil.copy(wrong, as_after_a_kill(client, "c", "d"))
        with pytest.raises(ValueError, match=r"d\.journal does not go on from the checkpoint"):
            serve(checkpoint="d")
    shutil.copy("c", "d")
    assert serve(checkpoint="d").status()["n_learned"] == 2 * len(ROWS)


def test_a_garbled_journal_is_named(serve):
    serve(checkpoint="c").server.close()
    Path("c.journal").write_bytes(b"?" * 5000)
    with pytest.raises(OSError, match=r"not a database.*c\.journal"):
        serve(checkpoint="c")


def test_deleting_the_checkpoint_starts_again(serve):
    client = serve(checkpoint="c")
    client.teach(ROWS)
    Path(as_after_a_kill(client, "c", "d")).unlink()
    assert serve(checkpoint="d").status()["n_learned"] == 0


def test_it_resumes_under_other_costs_but_no_other_model_or_wait(serve):
    client = serve(checkpoint="c")
    client.teach(orders(50))
    assert client.predict({"amount": 99})["prediction"] == "ok"
    client.server.close()
    with pytest.raises(ValueError, match="another model, with radius=None"):
        serve(sl.LinearClassifier(radius=1), checkpoint="c")
    with pytest.raises(ValueError, match="another wait"):
        serve(checkpoint="c", wait_rows=3)
    wary = serve(sl.LinearClassifier(costs={"fraud": 1000}), checkpoint="c")
    assert wary.predict({"amount": 99})["prediction"] == "fraud"


def test_a_forked_copy_takes_no_request(serve, monkeypatch):
    client = serve()
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: -1)
        assert "fork" in client.http.post("/predict", json={"features": {}}).json()["error"]


@pytest.mark.parametrize(
    "value",
    ["-" + "9" * 4300, "1e999", "NaN", '"\\u0000\t"', '"\\ud83d\\ude00"', "[" * 30 + "]" * 30],
    ids=range(6),
)
def test_whatever_was_taken_can_be_held_learned_saved_and_replayed(serve, value):
    client = serve(checkpoint="c", kinds={"odd": "ignore"})
    for id in 1, 2:
        body = f'{{"id": {id}, "features": {{"a": NaN, "odd": {value}}}}}'
        client.http.post("/predict", content=body, headers={"Content-Type": "application/json"})
    assert client.learn("ok", id=1) == "learned"
    revived = serve(checkpoint=as_after_a_kill(client, "c", "d"))
    assert revived.server._service.for_report().learned == 1
    revived.server.close()
    assert serve(checkpoint="d").learn("ok", id=2) == "learned"

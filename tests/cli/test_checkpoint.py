import errno
import os
from pathlib import Path

import pytest

import streamlearn as sl

from . import data
from .data import assert_same_results

KEEP = "--checkpoint c --predictions p.csv"


@pytest.mark.parametrize("family", ["auto", "linear"])
@pytest.mark.parametrize("regression", [False, True])
def test_mending_a_bad_row_and_resuming_is_as_if_it_had_been_sound(
    train, refused, family, regression
):
    rows = data.rows(1400, regression=regression, third_class_from=1100)
    data.write("d.csv", [*rows[:1237], rows[1237] | {"a": "12o.5"}, *rows[1238:]])
    assert "line 1239" in refused(f"train d.csv --model {family} {KEEP}")
    assert sl.load("c").n_learned == len(data.read("p.csv")) == 1237
    data.write("d.csv", rows)
    resumed = train(f"d.csv --model {family} {KEEP}")
    assert_same_results(resumed, train(f"d.csv --model {family} --predictions straight.csv"))
    assert data.read("p.csv") == data.read("straight.csv")


def test_a_finished_run_learns_only_what_is_appended(train):
    rows = data.rows(300)
    data.write("d.csv", rows[:200])
    first = train(f"d.csv {KEEP} --save c")
    with Path("p.csv").open("a") as file:
        file.write("201,ham,0.5,0.5\n202,h")  # written after the checkpoint, then cut short
    Path(".c.0123abcd.tmp").write_text("half a save")
    assert train(f"d.csv {KEEP}") == first
    assert sorted(os.listdir()) == ["c", "d.csv", "p.csv"]  # noqa: PTH208
    data.write("d.csv", rows)
    assert_same_results(train(f"d.csv {KEEP}"), train("d.csv --predictions straight.csv"))
    assert data.read("p.csv") == data.read("straight.csv")


def test_from_counts_only_until_there_is_a_checkpoint(train):
    data.write("d.csv", data.rows(100))
    train("d.csv --save m")
    for _ in range(2):
        train("d.csv --from m --save m --checkpoint c")
        assert sl.load("m").n_learned == 200


def test_what_has_changed_is_refused(train, refused):
    rows = data.write("d.csv", data.rows(100))
    train(f"d.csv {KEEP}")
    kept = Path("c").read_bytes()
    assert "c has l2=0.0" in refused(f"train d.csv {KEEP} --l2 1")
    assert "not started with --positive" in refused(f"train d.csv {KEEP} --positive ham")
    assert "does not hold the 100 predictions" in refused(
        "train d.csv --checkpoint c --predictions new.csv"
    )
    data.write("e.csv", rows)
    assert "which is not a source now" in refused(f"train e.csv {KEEP}")
    data.write("d.csv", [rows[0] | {"a": 9}, *rows[1:]])
    assert "is not the input that the checkpoint was reading" in refused(f"train d.csv {KEEP}")
    data.write("p.csv", [line | {"prediction": "other"} for line in data.read("p.csv")])
    assert "does not hold" in refused(f"train d.csv {KEEP}")
    assert Path("c").read_bytes() == kept


@pytest.mark.parametrize("good_writes", [6, 7])  # the predictions fail, or the checkpoint
def test_a_full_disk_leaves_the_last_good_checkpoint(train, refused, monkeypatch, good_writes):
    data.write("d.csv", data.rows(500))
    room = iter(range(good_writes))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        line = refused(f"train d.csv --model linear {KEEP} --checkpoint-every 100")
    assert line == f"streamlearn: {'p.csv' if good_writes == 6 else 'c'}: No space left on device"
    assert sl.load("c").n_learned == 200
    assert_same_results(train(f"d.csv {KEEP}"), train("d.csv --predictions straight.csv"))
    assert data.read("p.csv") == data.read("straight.csv")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("flag", ["--predictions", "--save", "--report"])
def test_a_full_device_is_named(refused, flag):
    data.write("d.csv", data.rows(30))
    line = refused(f"train d.csv --model linear {flag} /dev/full")
    assert line == "streamlearn: /dev/full: No space left on device"

"""The final model is tried on rows from all over the input, and a run says if it is much worse."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import streamlearn as sl
from streamlearn._runs import sample
from streamlearn._runs.checkpoint import Checkpoint
from streamlearn._sources import stream
from tests.dask_cluster import in_process_client

from . import data


def blobs(sizes, distance=4.0):
    """Rows sorted by class, about the corners of a triangle."""
    rng, corners = np.random.default_rng(0), distance * np.array([[0, 0], [1, 0], [0.5, 0.9]])
    return [
        {"a": a, "b": b, "y": f"c{k}"}
        for k, n in enumerate(sizes)
        for a, b in (corners[k] + rng.normal(size=(n, 2))).round(3).tolist()
    ]


def error_of(name, rows):
    said = sl.load(name).predict_many([{"a": row["a"], "b": row["b"]} for row in rows])
    return np.mean(said != [row["y"] for row in rows])


def flipping(n):
    """The classes are mixed throughout, and trade places halfway."""
    a = np.random.default_rng(0).normal(size=n).round(3).tolist()
    return [{"a": a[i], "y": "yes" if (a[i] > 0) == (i < n / 2) else "no"} for i in range(n)]


@pytest.mark.parametrize("family", ["auto", "linear"])
def test_a_file_sorted_by_class_is_called_so_once_and_a_shuffle_mends_it(cli, train, family):
    iris = zip(*load_iris(return_X_y=True), strict=True)
    rows = data.write("d.csv", [{"a": x[2], "b": x[3], "y": f"c{k}"} for x, k in iris])
    status, out, err = cli(f"train d.csv --model {family} --save m")
    assert (status, (out + err).count("sorted by class"), "use --shuffle" in out) == (0, 1, True)
    assert f"error rate is {error_of('m', rows):.2%} on 150 rows" in out
    result = train(f"d.csv --model {family} --shuffle --save m")
    assert (result["final_check"]["cause"], result["warning"]) == (None, None)
    assert error_of("m", rows) < 0.1


def test_the_json_and_the_report_say_it_too(cli):
    data.write("d.csv", blobs([300, 300], distance=1))
    _, out, err = cli("train d.csv --model linear --json --report r.html")
    result = json.loads(out)
    assert (result["final_check"]["cause"], result["final_check"]["rows"]) == ("sorted", 600)
    assert (err.count("sorted by class"), result["warning"] in err) == (1, True)
    assert result["warning"] in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("sizes", [(60, 12_000), (12_000, 600)])
def test_a_rare_class_is_noticed_at_either_end(train, sizes):
    data.write("d.csv", blobs(sizes, distance=1))
    assert train("d.csv")["final_check"]["cause"] == "sorted"


@pytest.mark.parametrize(("reverse", "offset"), [(False, 0), (True, 0), (False, 1e4)])
def test_a_file_sorted_by_its_target(train, reverse, offset):
    rows = [row | {"y": row["y"] + offset} for row in data.rows(1500, regression=True)]
    data.write("d.csv", sorted(rows, key=lambda row: row["y"], reverse=reverse))
    assert "sorted by target" in train("d.csv")["warning"]
    assert train("d.csv --shuffle")["warning"] is None


def test_drift_is_not_called_sorted(train):
    data.write("d.csv", flipping(4000))
    result = train("d.csv --half-life 100")
    assert (result["final_check"]["cause"], "sorted" in result["warning"]) == ("drift", False)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("n", [3, 12, 100, 3000])
def test_steady_streams_pass(train, regression, n):
    for seed in range(4):
        rows = data.rows(n, regression=regression, seed=seed)
        if regression:
            rows[n // 2]["y"] = 1e6
        data.write("d.csv", rows)
        assert train("d.csv")["warning"] is None


def test_rows_count_by_their_weights(train):
    rows = [row | {"w": 1e-6 if i < 2000 else 1} for i, row in enumerate(flipping(4000))]
    data.write("d.csv", rows)
    assert train("d.csv --target y --weight w")["final_check"]["error"] < 0.1


def test_late_labels_are_checked(train):
    data.write("d.csv", [{"id": i} | row for i, row in enumerate(blobs([400, 400], distance=1))])
    assert train("d.csv --id id --label-wait 20")["final_check"]["cause"] == "sorted"


@pytest.mark.parametrize("most_bytes", [sample.MOST_BYTES, 20_000])
def test_the_sample_is_bounded_even_and_the_same_however_the_rows_come(
    train, monkeypatch, most_bytes
):
    def sampled(name):
        return sorted(sample.row_numbers(Checkpoint(name).load().sample.tables()[1]).tolist())

    monkeypatch.setattr(sample, "MOST_BYTES", most_bytes)
    rows = [row | {"city": row["city"] * (1 + i // 500)} for i, row in enumerate(data.rows(5000))]
    data.write("d.csv", rows)
    whole = train("d.csv --checkpoint whole")["final_check"]
    train("d.csv --checkpoint shuffled --shuffle")
    monkeypatch.setattr(stream, "BLOCK_BYTES", 30_000)
    for n in 1234, 5000:
        data.write("d.csv", rows[:n])
        resumed = train("d.csv --checkpoint resumed")["final_check"]
    assert resumed == whole
    assert sampled("whole") == sampled("resumed") == sampled("shuffled")
    assert whole["rows"] == 2000 if most_bytes > 20_000 else 400 < whole["rows"] < 450
    assert np.diff([0, *sampled("whole"), 5000]).max() < 3 * 5000 / whole["rows"]


def test_a_cluster_is_checked_on_rows_of_every_shard(cli):
    for name in "a.csv", "b.csv":
        data.write(name, blobs([5000, 5000], distance=1))
    with in_process_client() as client:
        flags = f"--model linear --json --scheduler {client.scheduler.address}"
        result = json.loads(cli(f"train *.csv {flags} --checkpoint c").out)
        with pytest.warns(RuntimeWarning) as caught:
            sl.train_on_cluster(client, sl.LinearClassifier(), "*.csv")
    assert any("much worse than it seemed" in str(warning.message) for warning in caught)
    assert "--shuffle in a single process" in result["warning"]
    numbers = sample.row_numbers(Checkpoint("c").load().sample.tables()[1])
    assert (result["final_check"]["cause"], len(numbers)) == ("sorted", 2000)
    assert np.mean(numbers <= 10_000) == pytest.approx(0.5, abs=0.01)

"""`train --shuffle`: one random order of the whole input, whatever its size."""

import errno
import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import streamlearn as sl
from streamlearn._runs import external_sort, shuffle
from streamlearn._runs.checkpoint import Checkpoint
from streamlearn._sources import stream

from . import data
from .data import assert_same_results

KEEP = "--shuffle --checkpoint c --checkpoint-every 100 --predictions p.csv"


def by_class(n):
    return sorted(data.rows(n, third_class_from=0), key=lambda row: row["y"])


def order(name="p.csv"):
    return [int(line["row"]) for line in data.read(name)]


def state(name):
    model = sl.load(name)
    return model.n_learned, model.risk, model.predict_proba_one({"a": 1, "b": 1, "city": "Oslo"})


@pytest.fixture
def little_memory(monkeypatch):
    """Few enough bytes that the buckets overflow too."""

    def limit():
        monkeypatch.setattr(external_sort, "MOST_BYTES", 4000)
        monkeypatch.setattr(external_sort, "BUCKET_BITS", 2)
        monkeypatch.setattr(stream, "BLOCK_BYTES", 3000)

    return limit


@pytest.fixture
def killed(cli, monkeypatch):
    """Runs a command that dies after it has written predictions past its fourth checkpoint."""

    def run(command):
        save, saves = Checkpoint.save, iter(range(4))

        def save_or_die(self, run):
            if next(saves, None) is None:
                raise KeyboardInterrupt
            save(self, run)

        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "save", save_or_die)
            assert cli(f"train --model linear {command}").status == 130

    return run


def test_the_model_is_that_of_the_rows_in_the_order_of_the_predictions(train):
    rows = [row | {"w": 1 + i % 3} for i, row in enumerate(by_class(600))]
    data.write("a.csv", rows[:250])
    data.write("b.csv", rows[250:])
    train("a.csv b.csv --target y --weight w --shuffle --predictions p.csv --save m")
    assert sorted(order()) == list(range(1, 601)) != order()
    model = sl.LinearClassifier()
    said = data.loop(model, [rows[number - 1] for number in order()])
    assert [line["prediction"] or None for line in data.read("p.csv")] == said
    assert sl.load("m").risk.online_risk == pytest.approx(model.risk.online_risk)


def test_the_order_does_not_depend_on_memory_or_on_how_the_rows_come(train, little_memory):
    rows = [{"late": "red" if i > 1100 else None} | row for i, row in enumerate(by_class(1500))]
    data.write("d.csv", rows)
    expected = train("d.csv --shuffle --predictions whole.csv --save whole")
    little_memory()
    data.write("a.csv", rows[:1050])
    data.write("b.csv", rows[1050:])
    Path("b.csv").write_text(Path("b.csv").read_text().rstrip())
    assert_same_results(train(f"a.csv b.csv {KEEP}"), expected)
    assert (order(), state("c")) == (order("whole.csv"), state("whole"))
    assert np.histogram(order()[:90], bins=3, range=(1, 1500))[0].min() > 15


def test_standard_output_has_a_column_for_every_class(cli):
    data.write("d.csv", [{"a": i % 5, "y": i // 1100} for i in range(2300)])
    out = cli("train d.csv --model linear --shuffle --predictions -").out
    assert out.startswith("row,prediction,p_0,p_1,p_2\n")


def test_words_and_sparse_features_go_with_their_rows(train, little_memory):
    lines = [f"{i % 2} {1 + i % 2}:1 {3 + i % 7}:0.5" for i in range(400)]
    Path("d.svm").write_text("\n".join(lines) + "\n")
    data.write(
        "d.csv", [{"note": f"w{i % 2} v{i % 7}" * (i % 9 > 0), "y": i % 2} for i in range(400)]
    )
    little_memory()
    assert train("d.svm --shuffle")["error"] < 0.05
    assert train("d.csv --kind note=text --shuffle")["error"] < 0.15


def test_the_sort_holds_a_bounded_part_of_the_rows(monkeypatch):
    monkeypatch.setattr(external_sort, "MOST_BYTES", 2**16)
    monkeypatch.setattr(external_sort, "BUCKET_BITS", 3)
    sort, before, most, found = external_sort.ExternalSort("lot"), pa.total_allocated_bytes(), 0, []
    for rows in np.arange(2**17).reshape(128, -1):
        sort.add(pa.table({"lot": shuffle.lots(rows, 0), "row": rows}))
    for table in sort:
        most = max(most, pa.total_allocated_bytes() - before, table.nbytes)
        found += table["row"].to_pylist()
    assert found == np.argsort(shuffle.lots(np.arange(2**17), 0)).tolist()
    assert most < 2**18  # of 2**21


def test_every_order_is_as_likely():
    orders = [tuple(np.argsort(shuffle.lots(np.arange(1, 5), seed))) for seed in range(2400)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("family", ["auto", "linear", "kernel", "neural"])
def test_the_seed_sets_the_order_for_new_and_saved_models(train, family):
    data.write("d.csv", by_class(60))
    orders = []
    for flags in "--seed 0 --save m", "", "--seed 7", "--seed 7 --from m":
        train(f"d.csv --model {family} --shuffle --predictions p.csv {flags}")
        orders.append(order())
    assert orders[0] == orders[1] != orders[2] == orders[3]


@pytest.mark.parametrize("family", ["auto", "linear"])
def test_it_resumes_to_the_same_model(train, killed, little_memory, family):
    rows = by_class(700)
    data.write("d.csv", [*rows[:50], rows[0] | {"a": "12o.5"}, *rows[50:]])
    flags = f"d.csv --model {family} --on-error skip --seed 3"
    expected = train(f"{flags} --shuffle --predictions whole.csv --save whole")
    killed(f"{flags} {KEEP}")
    assert sl.load("c").n_learned == 399
    little_memory()
    for _ in range(2):
        assert_same_results(train(f"{flags} {KEEP}"), expected)
    assert (data.read("p.csv"), state("c")) == (data.read("whole.csv"), state("whole"))
    assert 51 not in order()


@pytest.mark.parametrize("was_finished", [False, True])
def test_added_rows_get_a_shuffle_of_their_own(train, killed, was_finished):
    rows = data.rows(800)
    data.write("d.csv", rows[:600])
    (train if was_finished else killed)(f"d.csv {KEEP}")
    data.write("d.csv", rows)
    assert train(f"d.csv {KEEP}")["rows"] == 800
    spans = np.arange(1, 601), np.arange(601, 801)
    assert order() == [row for span in spans for row in span[np.argsort(shuffle.lots(span, 0))]]


def test_a_checkpoint_refuses_other_rows_or_another_order(train, killed, refused):
    rows = data.write("d.csv", data.rows(600))
    killed(f"d.csv {KEEP} --seed 3")
    kept = Path("c").read_bytes()
    for flags in "", "--shuffle", "--shuffle --seed 4":
        assert "made with --shuffle --seed 3" in refused(f"train d.csv --checkpoint c {flags}")
    for changed in rows[:-1], [*rows[:-1], rows[-1] | {"a": 9}]:
        data.write("d.csv", changed)
        assert "d.csv is not the input" in refused(f"train d.csv {KEEP} --seed 3")
    assert Path("c").read_bytes() == kept
    train("d.csv --checkpoint plain")
    assert "made without --shuffle" in refused("train d.csv --checkpoint plain --shuffle")


def test_a_bad_row_is_named_before_anything_is_learned(refused):
    rows = data.rows(300)
    data.write("d.csv", [*rows, rows[0] | {"a": "12o.5"}])
    assert "d.csv, line 302, column 'a'" in refused(f"train d.csv --model linear {KEEP}")
    assert not Path("c").exists()
    data.write("d.csv", [*rows[:200], rows[0] | {"a": 1e305}, *rows[200:]])
    assert "row 201: " in refused("train d.csv --model linear --shuffle")


def test_ids_name_the_rows_but_late_labels_are_refused(train, refused):
    rows = [{"id": f"k{i}"} | row for i, row in enumerate(data.rows(40))]
    rows[3]["y"] = None
    data.write("d.csv", rows)
    assert train("d.csv --id id --shuffle --predictions p.csv")["predicted_only"] == 1
    assert sorted(line["id"] for line in data.read("p.csv")) == sorted(row["id"] for row in rows)
    data.write("d.csv", [*rows, {"id": "k3", "y": "ham"}])
    assert "row 41 is a late label" in refused("train d.csv --id id --shuffle")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("d.csv --workers 2", "needs a single process"),
        ("d.csv --id a --label-wait 5", "must keep their order"),
        ("kafka://127.0.0.1:1/rows", "a topic never ends"),
        ("kafka://127.0.0.1:1/rows --until-caught-up --checkpoint c", "cannot be resumed"),
        ("d.csv --seed -1", "seed must be"),
    ],
)
def test_what_cannot_be_shuffled_is_refused_at_once(cli, flags, reason):
    data.write("d.csv", data.rows(30))
    status, _, err = cli(f"train --shuffle {flags}")
    assert (status, len(err.splitlines()), reason in err) == (1, 1, True)


def test_no_file_is_left_and_a_full_disk_is_named(train, refused, little_memory, monkeypatch):
    data.write("d.csv", data.rows(300))
    little_memory()
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    train("d.csv --shuffle")
    assert os.listdir() == ["d.csv"]  # noqa: PTH208

    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert refused("train d.csv --shuffle").endswith("(TMPDIR moves them): No space left on device")

import json
import os
import signal
import socket
import sys

import dask
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import WorkerPlugin

import streamlearn as sl
from streamlearn._cli.main import main
from streamlearn._runs.checkpoint import Checkpoint
from streamlearn._runs.cluster import clients

from ..engine.support import learner_of

pytestmark = pytest.mark.slow


def plane(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8)).cumsum(axis=1)
    return table(X), (X[:, 7] - X[:, 6] + X[:, 0] + rng.logistic(size=n) > 0).astype(int)


def ripple(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return table(X), np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.7 * rng.normal(size=n)


def table(X):
    return pa.table({f"x{j}": column for j, column in enumerate(X.T)})


def write(folder, X, y, n_files):
    whole = X.append_column("y", pa.array(y))
    for k, span in enumerate(np.array_split(np.arange(len(y)), n_files)):
        pq.write_table(whole.take(span), folder / f"part{k}.parquet")
    return str(folder / "part*.parquet")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return write(tmp_path_factory.mktemp("logs"), *plane(20_000, 0), 4)


@pytest.fixture(scope="module")
def undisturbed(client, logs):
    return sl.train_on_cluster(client, sl.LinearClassifier(), logs)


def assert_same(model, other):
    assert (model.n_learned, model.risk, model.weights) == (20_000, other.risk, other.weights)


def train(capsys, *words):
    status = main(["train", *map(str, words)])
    return status, *capsys.readouterr()


@pytest.mark.parametrize(
    ("cls", "make", "n", "shards"),
    [
        (sl.LinearClassifier, plane, 30_000, 2),
        (sl.LinearClassifier, plane, 40_000, 8),
        (sl.LinearClassifier, plane, 40_000, 32),
        (sl.AutoRegressor, ripple, 30_000, 2),
        (sl.AutoRegressor, ripple, 20_000, 8),
    ],
)
def test_shards_do_as_well_as_one_pass(client, tmp_path, cls, make, n, shards):
    (X, y), (X_new, y_new), single, blank = make(n, 0), make(20_000, 1), cls(), cls()
    single.learn_many(X, y)
    merged = sl.train_on_cluster(client, blank, write(tmp_path, X, y, shards), shards=shards)
    ours, theirs = (np.mean((m.predict_many(X_new) - y_new) ** 2) for m in (merged, single))
    assert ours / theirs < (1.03 if make is plane else 1.03**2)  # an error rate, or RMSE squared
    assert (merged.n_learned, merged.risk.n, blank.n_learned) == (n, n, 0)
    assert merged.risk.lower_bound <= merged.risk.online_risk


def test_the_risk_history_goes_through_the_rounds(undisturbed):
    history = undisturbed.risk_history
    rows = [report.n for report in history]
    assert len(rows) > 5
    assert rows == sorted(set(rows))
    assert history[0].gap > 2 * history[-1].gap > 0
    assert history[-1].served_risk == pytest.approx(history[-1].progressive_loss)


def test_one_shard_is_one_pass(client, logs):
    single = sl.LinearClassifier()
    single.learn_many(*plane(20_000, 0))
    assert_same(sl.train_on_cluster(client, single.clone(), logs, shards=1), single)


def test_files_without_labels_leave_the_steps_as_they_would_be(client, tmp_path):
    (X, y), single = plane(30_000, 0), sl.LinearClassifier()
    files = write(tmp_path, X, y, 1)
    for k in 1, 2, 3:
        pq.write_table(
            X.append_column("y", pa.nulls(len(y), pa.int64())), files.replace("*", str(k))
        )
    merged = sl.train_on_cluster(client, single, files, shards=4)
    single.learn_many(X, y)
    ours, theirs = (learner_of(own).sgd.rule.count for own in (merged, single))
    assert ours == pytest.approx(theirs, rel=0.01)
    assert merged.weights == pytest.approx(single.weights, abs=0.003)


@pytest.mark.filterwarnings("error")
def test_a_large_model_is_sent_without_a_warning(client, logs):
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "5 kB"}):
        assert sl.train_on_cluster(client, sl.LinearClassifier(), logs).n_learned == 20_000


def test_random_features_fold_on_the_way(client, tmp_path):
    model = sl.KernelRegressor(compression=sl.RandomFeatures(256, after=9000))
    merged = sl.train_on_cluster(client, model, write(tmp_path, *ripple(20_000, 0), 2))
    model.learn_many(*ripple(20_000, 0))
    X, y = ripple(2000, 1)
    assert (merged.n_learned, len(merged.expansion)) == (20_000, 0)
    assert np.std(merged.predict_many(X) - y) < 1.05 * np.std(model.predict_many(X) - y)


class DiesOnce(WorkerPlugin):
    """Kills a worker that has learned its rows in a later round, and has not yet said so."""

    def __init__(self, note):
        self.note, self.n_finished = note, 0

    def transition(self, key, start, finish, **_):
        self.n_finished += (start, finish) == ("executing", "memory")
        if self.n_finished == 2 and not self.note.exists():
            self.note.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_changes_nothing(client, logs, undisturbed, tmp_path):
    pids = client.run(os.getpid).values()
    client.register_plugin(DiesOnce(tmp_path / "died"), name="dies")
    survivor = sl.train_on_cluster(client, sl.LinearClassifier(), logs, shards=2)
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("dies")
    assert int((tmp_path / "died").read_text()) in set(pids) - set(client.run(os.getpid).values())
    assert_same(survivor, undisturbed)


@pytest.mark.parametrize("n_rounds", [1, 2])
def test_a_run_resumes_from_its_last_round(client, logs, undisturbed, tmp_path, n_rounds):
    def save_then_fail(self, run):
        save(self, run)
        saves.append(run.learned)
        if len(saves) == n_rounds:
            raise KeyboardInterrupt

    save, saves, path = Checkpoint.save, [], tmp_path / "checkpoint"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_then_fail)
        with pytest.raises(KeyboardInterrupt):
            sl.train_on_cluster(client, sl.LinearClassifier(), logs, checkpoint=path)
    assert sl.load(path).n_learned == saves[-1] < 20_000
    for _ in range(2):
        resumed = sl.train_on_cluster(client, sl.LinearClassifier(), logs, checkpoint=path)
        assert_same(resumed, undisturbed)
    with pytest.raises(ValueError, match="l2 is"):
        sl.train_on_cluster(client, sl.LinearClassifier(l2=1), logs, checkpoint=path)


def test_shards_agree_on_spellings_that_they_meet_at_once(client, tmp_path):
    rows = "1,no\n2,yes\n" * 4200
    (tmp_path / "a.csv").write_text("x,y\n" + rows * 2)
    (tmp_path / "b.csv").write_text("x,y\n9,MAYBE\n" + rows)
    (tmp_path / "c.csv").write_text("x,y\n9,maybe\n" + rows)
    model = sl.train_on_cluster(client, sl.LinearClassifier(), tmp_path / "*.csv", shards=3)
    assert (model.classes, model.n_learned) == (["MAYBE", "no", "yes"], 4 * 8400 + 2)


def test_shards_share_the_limit_on_guessed_classes(client, tmp_path, capsys):
    for name, before in (("a", "1,no\n2,yes\n" * 4200), ("b", "")):
        rows = "".join(f"3,{name}{i}\n" for i in range(60))
        (tmp_path / f"{name}.csv").write_text("x,y\n" + before + rows)
    words = [tmp_path / "*.csv", "--scheduler", client.scheduler.address, "--model", "linear"]
    status, _, err = train(capsys, *words)
    assert (status, "makes over 100 classes" in err) == (1, True)


def test_late_labels_are_not_learned_as_rows(client, tmp_path):
    (tmp_path / "a.csv").write_text("id,x,y\nA,1,\nB,2,\nA,,no\nB,,yes\n")
    with pytest.raises(ValueError, match="need a single process"):
        sl.train_on_cluster(client, sl.LinearClassifier(), tmp_path / "a.csv", id="id")


def test_the_command_joins_a_scheduler(client, logs, undisturbed, tmp_path, capsys):
    flags = "--model", "linear", "--checkpoint", tmp_path / "run", "--json"
    status, out, _ = train(capsys, logs, "--scheduler", client.scheduler.address, *flags)
    results = json.loads(out)
    assert (status, results["rows"], results["risk"]["n"]) == (0, 20_000, 20_000)
    assert 0.2 < results["error"] < 0.3
    assert_same(sl.load(tmp_path / "run"), undisturbed)
    assert "was made with --workers or --scheduler" in train(capsys, logs, *flags)[2]


def test_the_command_starts_workers(logs, undisturbed, tmp_path, capsys):
    flags = "--workers", 2, "--model", "linear", "--save", tmp_path / "model"
    status, out, err = train(capsys, logs, *flags)
    assert (status, "learned 20,000 rows" in out, "4 files as 2 shards" in err) == (0, True, True)
    assert_same(sl.load(tmp_path / "model"), undisturbed)


def test_a_bad_row_is_named_and_then_skipped_once(client, tmp_path, capsys):
    rows = "1,no\n2,yes\n" * 4200
    (tmp_path / "a.csv").write_text("x,y\n" + rows)
    (tmp_path / "b.csv").write_text("x,y\n" + rows + "12o.5,no\n3,\n")
    words = [tmp_path / "*.csv", "--scheduler", client.scheduler.address, "--model", "linear"]
    words += ["--checkpoint", tmp_path / "run", "--json"]
    status, _, err = train(capsys, *words)
    assert (status, "b.csv, line 8402, column 'x'" in err) == (1, True)
    (tmp_path / "c.csv").write_text("x,y\n1,no\n")
    _, out, err = train(capsys, *words, "--on-error", "skip")
    results = json.loads(out)
    assert (results["rows"], results["skipped"], results["predicted_only"]) == (16_801, 1, 1)
    assert err.count("line 8402") == 1


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [s for p in processes for s in p.net_connections() if s.status == psutil.CONN_LISTEN]
    assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}


def test_a_silent_scheduler_is_an_error(logs, capsys, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        status, _, err = train(capsys, logs, "--scheduler", address)
    assert (status, f"cannot join the scheduler at {address}" in err) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["river:Bananas", "--id", "1"], "--id does not work with --workers"),
        (["-"], "standard input is not one"),
        (["river:Bananas", "--predictions", "-"], "--predictions does not work with --workers"),
        (["river:Bananas", "--model", "kernel", "--compression", "nystrom"], "cannot be merged"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused(words, message, capsys):
    status, _, err = train(capsys, *words, "--workers", 2)
    assert (status, message in err) == (1, True)


def test_without_dask_there_is_a_hint(logs, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    hint = "streamlearn: clusters need Dask: pip install 'streamlearn[dask]'\n"
    assert train(capsys, logs, "--workers", 2) == (1, "", hint)

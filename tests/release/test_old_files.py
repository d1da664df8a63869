"""Files saved by earlier releases still open, whole. Never regenerate or remove one."""

import contextlib
import io

import pytest

import streamlearn as sl
from tests.dask_cluster import in_process_client
from tests.kafka.conftest import cluster, topic  # noqa: F401

from . import learning_on, records, saved_models, saved_runs

FOLDER = records.FIXTURES / "format-1"
RECORD = records.read(FOLDER / "expected.json")
FORMATS = sorted(records.FIXTURES.glob("format-*"))
LOCAL_RUNS = saved_runs.FILE_RUNS | saved_runs.SERVER_RUNS

every_format = pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)


@pytest.mark.parametrize("name", RECORD["models"])
def test_it_predicts_as_it_did_and_learns_on(name):
    model, expected = sl.load(FOLDER / f"{name}.sl"), RECORD["models"][name]
    predict = getattr(model, "predict_proba_one", model.predict_one)
    assert type(model).__name__ == expected["class"]
    for x, before in zip(RECORD["rows"], expected["predictions"], strict=True):
        assert predict(x) == pytest.approx(before, abs=1e-4)
    assert model.risk.online_risk == pytest.approx(expected["online_risk"])
    model.learn_one(RECORD["rows"][0], expected["outcome"])
    assert model.n_learned == expected["n_learned"] + 1
    assert predict(RECORD["rows"][1]) == pytest.approx(expected["prediction_after"], abs=1e-4)


@pytest.mark.parametrize(
    ("path", "recorded"),
    [
        pytest.param(folder / f"{name}.sl", recorded, id=f"{folder.name}-{name}")
        for folder in FORMATS
        for name, recorded in records.read(folder / "models.json").items()
    ],
)
def test_it_reports_what_it_did_and_learns_on(path, recorded):
    found = saved_models.history(path.stem, sl.load(path))
    renewed = learning_on.renewed(path.parent, path.stem)
    records.assert_matches(found, recorded, saved_models.RECIPES[path.stem].tolerance, renewed)


@pytest.fixture
def assert_resumes(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(name, run):
        with contextlib.redirect_stderr(io.StringIO()) as notes:
            found = saved_runs.resume(folder, name, run)
        # Starting afresh would give the same results.
        assert ("Resuming after row" in notes.getvalue()) == name.startswith("checkpoint")
        recorded = records.read(folder / "runs.json")[name]
        records.assert_matches(found, recorded, run.tolerance, learning_on.renewed(folder, name))

    return check


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        pytest.param(folder, name, id=f"{folder.name}-{name}")
        for folder in FORMATS
        for name in records.read(folder / "runs.json")
        if name in LOCAL_RUNS
    ],
)
def test_a_run_on_a_file_or_a_server_goes_on(assert_resumes, name):
    assert_resumes(name, LOCAL_RUNS[name])


@every_format
def test_a_run_on_a_topic_goes_on(assert_resumes, topic):  # noqa: F811
    assert_resumes("checkpoint-topic", saved_runs.TopicRun(topic))


@every_format
def test_a_run_on_a_cluster_goes_on(assert_resumes):
    with in_process_client() as client:
        assert_resumes("checkpoint-cluster", saved_runs.ClusterRun(client))

"""Runs as library code: what they tell a caller that is not the command."""

import pickle
from threading import Event

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._cli import advice, flags
from streamlearn._encoding.row_errors import renumbering_rows
from streamlearn._runs import errors
from streamlearn._runs.families import FAMILIES
from streamlearn._runs.listener import Listener
from streamlearn._runs.training import Settings, Training
from streamlearn._sources import Options
from tests.cli import data
from tests.dask_cluster import in_process_client


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows_and_a_bad_one():
    rows = data.rows(30)
    data.write("d.csv", [*rows, rows[0] | {"a": "12o.5"}])


class Recorder(Listener):
    def __init__(self):
        self.problems, self.rows = [], []

    def skipped(self, problem):
        self.problems.append(problem)

    def progress(self, rows, share_done, metrics=None):
        self.rows.append(rows)


@pytest.mark.usefixtures("rows_and_a_bad_one")
def test_a_training_tells_only_its_listener(capfd):
    settings, heard = Settings(sources=["d.csv"], reading=Options(on_error="skip")), Recorder()
    with Training(sl.LinearClassifier(), settings, heard, Event()) as training:
        training.learn()
    assert (training.run.learned, heard.rows[-1], len(heard.problems)) == (30, 31, 1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.usefixtures("rows_and_a_bad_one")
def test_a_script_on_a_cluster_gets_warnings_and_no_flags(capfd):
    with in_process_client() as client:
        with pytest.warns(UserWarning, match=r"skipped .*d\.csv, line 32") as caught:
            model = sl.train_on_cluster(client, sl.LinearClassifier(), "d.csv", on_error="skip")
        assert (caught[0].filename, capfd.readouterr()) == (__file__, ("", ""))
        model.save("model")
        with pytest.raises(ValueError, match=r"^model is a model, not a checkpoint$"):
            sl.train_on_cluster(client, sl.LinearClassifier(), "d.csv", checkpoint="model")


def test_the_command_offers_every_family_and_words_every_refusal():
    assert tuple(FAMILIES) == flags.MODELS
    assert set(errors.SettingError.__subclasses__()) == advice._WORDINGS.keys()


@pytest.mark.parametrize(("cell", "kind"), [(np.inf, ValueError), ([], TypeError)])
def test_an_error_carries_its_row_and_can_be_renumbered(cell, kind):
    with pytest.raises(kind, match=r"^row 70: [^:]*'a'") as caught, renumbering_rows([60, 70]):
        sl.LinearRegressor().learn_many([{"a": 1.0}, {"a": cell}], [1.0, 2.0])
    from_a_worker = pickle.loads(pickle.dumps(caught.value))
    assert (type(from_a_worker), from_a_worker.row) == (kind, 70)


def test_an_error_that_only_looks_as_if_it_named_a_row_is_left_alone():
    with pytest.raises(ValueError, match=r"^row 0 of seats$"), renumbering_rows([60]):
        raise ValueError("row 0 of seats")

"""The model file, pickles and copies."""

import copy
import errno
import json
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy

import streamlearn as sl
from streamlearn._storage import container

from .support import every_family, every_task, loop, make, messy_stream, state


@pytest.fixture
def saved(tmp_path):
    model = sl.LinearClassifier()
    model.learn_many(*messy_stream(30, "Classifier"))
    model.save(tmp_path / "model.sl")
    return tmp_path / "model.sl"


@every_family
@every_task
@pytest.mark.parametrize("stop", [0, 20, 150])
def test_learning_on_after_a_load_is_as_if_it_never_stopped(family, task, stop, tmp_path):
    rows, y = messy_stream(250, task)
    model, unbroken = make(family, task, half_life=500), make(family, task, half_life=500)
    expected = loop(unbroken, rows, y)[stop:]
    loop(model, rows[:stop], y[:stop])
    model.save(tmp_path / "model.sl")
    twins = [
        sl.load(tmp_path / "model.sl"),
        pickle.loads(pickle.dumps(model)),
        copy.copy(model),
    ]
    for twin in [*twins, model]:
        assert repr(twin) == repr(unbroken)
        assert loop(twin, rows[stop:], y[stop:]) == expected
        assert state(twin) == state(unbroken)


def test_names_labels_and_options_keep_their_types(tmp_path):
    keys = [True, 2, 2.5, "2", ("a", (1, False)), "\udc80 ☃", 10**30]
    kernel = sl.kernels.Matern(2.5, np.float32(2))
    model = sl.KernelClassifier(kernel=kernel, categorical=[("c", 1)], radius=np.int64(3))
    rows = [{key: 1.0, ("c", 1): 7} for key in keys]
    loop(model, rows * 5, keys * 5)
    model.save(tmp_path / "model.sl")
    loaded = sl.load(tmp_path / "model.sl")
    assert repr(loaded.classes) == repr(keys)
    assert repr(loaded.expansion.points) == repr(model.expansion.points)
    assert loaded._get_params() == model._get_params()


def test_no_damaged_file_loads_as_something_else(saved):
    content, expected = saved.read_bytes(), state(sl.load(saved))
    for position in range(0, len(content), 37):
        flipped = content[:position] + bytes([content[position] ^ 4]) + content[position + 1 :]
        for damaged in (content[:position], flipped):
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|not a streamlearn model"):
                sl.load(saved)
    saved.write_bytes(content)
    assert state(sl.load(saved)) == expected


@pytest.mark.parametrize(
    "content",
    [b"a,b\n1,2\n", pickle.dumps([1, 2, 3]), safetensors.numpy.save({"w": np.ones(2)}, {"a": "b"})],
)
def test_a_foreign_file_is_refused(saved, content):
    saved.write_bytes(content)
    with pytest.raises(ValueError, match="not a streamlearn model file"):
        sl.load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    tree = container.read(saved)
    tree["model"]["class"] = "load"  # public, but no model
    container.write(saved, tree)
    with pytest.raises(ValueError, match="needs a newer streamlearn"):
        sl.load(saved)
    saved.write_bytes(safetensors.numpy.save({}, {"streamlearn": json.dumps({"format": 99})}))
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        sl.load(saved)


def test_a_full_disk_leaves_the_last_good_file(saved, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model\.sl"):
        sl.LinearRegressor().save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_saving_keeps_permissions_and_links(saved):
    link = saved.with_name("link")
    link.symlink_to(saved)
    saved.chmod(0o640)
    sl.LinearRegressor().save(link)
    assert (link.is_symlink(), saved.stat().st_mode & 0o777) == (True, 0o640)
    assert isinstance(sl.load(saved), sl.LinearRegressor)


def test_a_fold_may_follow_a_save_that_followed_unknown_features():
    model = sl.KernelRegressor(
        kernel=sl.kernels.Abel(1.0), compression=sl.RandomFeatures(16, after=2), standardize=False
    )
    model.learn_one({"a": 1.0}, 1.0)
    model.predict_one({"a": 1.0, "stray": 1.0})
    copy.deepcopy(model)
    model.learn_one({"a": 2.0}, 1.0)
    assert (model.n_learned, len(model.expansion)) == (2, 0)

import pickle

import numpy as np
import pytest

import streamlearn as sl


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        model.save(tmp_path / "model.slm")
        return sl.load(tmp_path / "model.slm")

    return reload


def weights_of(model, d):
    weights = model.weights
    return np.array([weights.get(j, 0.0) for j in range(d)])


def raw_rows(rng, n):
    """Rows with an offset, gaps, a category and a late feature, and a quantity to predict."""
    rows, values = [], []
    for i in range(n):
        a, b, late = rng.normal(size=3).tolist()
        colour = ["red", "green", "blue"][rng.integers(3)]
        row = {"a": 1e6 + 50 * a, "b": b if rng.random() < 0.8 else None, "colour": colour}
        rows.append(row | ({"late": late} if i > n // 2 else {}))
        values.append(2 * a + (colour == "red") + 0.1 * rng.normal())
    return rows, np.array(values)


def assert_refused(model, error, message, call):
    before = pickle.dumps(model)
    with pytest.raises(error, match=message):
        call()
    assert pickle.dumps(model) == before

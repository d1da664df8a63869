"""What holds on every sequence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamlearn import testing

from .support import every_family, every_task, loop, make, state

raw_samples = testing.streams(
    testing.rows(numbers=["a", "b", 3], categories=[("c", 1)])
    | testing.rows(numbers=[3, ("c", 1)], categories=["a", "b"]),
    st.integers(0, 3),
    max_size=90,
)
few = settings(max_examples=8)


@every_family
@every_task
@few
@given(raw_samples, st.lists(st.integers(0, 90), max_size=3))
def test_batches_equal_the_loop_however_they_are_split(family, task, samples, cuts):
    rows, y = map(list, zip(*samples, strict=True))
    w = [(1.0, 1.0, 0.0, 2.0)[(i + label) % 4] for i, label in enumerate(y)]
    one, many = make(family, task), make(family, task)
    expected = loop(one, rows, y, w)
    edges = [0, *sorted(cuts), 90]
    spans = map(slice, edges, edges[1:])
    served = np.concatenate([many.test_then_train(rows[s], y[s], w[s]) for s in spans])
    tolerance = 1e-9 if family == "linear" else 1e-4
    assert served.tolist() == pytest.approx(expected, abs=tolerance)
    assert many.risk.lower_bound == pytest.approx(one.risk.lower_bound, abs=tolerance, nan_ok=True)


@every_family
@few
@given(raw_samples)
def test_predicting_changes_nothing(family, samples):
    asked, left_alone = make(family), make(family)
    for i, (x, y) in enumerate(samples):
        asked.predict_one({f"unknown {i}": 1.0, "a": f"unknown {i}"})
        asked.predict_proba_one(x if i % 2 else samples[0][0])
        if i % 8 == 1:
            asked._state()  # as saving does, between predicting a row and learning it
        asked.learn_one(x, y)
        left_alone.learn_one(x, y)
    asked.predict_many([{f"unknown {i}": 2.0} for i in range(200)])
    assert state(asked) == state(left_alone)


@every_family
@few
@given(raw_samples)
def test_key_order_does_not_matter(family, samples):
    rows, y = zip(*samples, strict=True)
    forwards = loop(make(family, "Regressor"), rows, y)
    backwards = loop(make(family, "Regressor"), [dict(reversed(x.items())) for x in rows], y)
    assert backwards == pytest.approx(forwards, rel=1e-7, abs=1e-9)


@pytest.mark.twin
@every_family
@few
@given(raw_samples)
def test_the_compiled_dict_reader_agrees_with_the_plain_one(family, samples):
    class Plain(dict):
        """The compiled reader declines anything but an exact dict."""

    rows, y = zip(*samples, strict=True)
    fast, plain = make(family, categorical=["b"]), make(family, categorical=["b"])
    expected = loop(plain, map(Plain, rows), y, proba=True)
    # Skipping an unknown feature's zero term regroups a vectorised sum.
    assert loop(fast, rows, y, proba=True) == [pytest.approx(p, abs=1e-14) for p in expected]
    assert state(fast) == state(plain)


@pytest.mark.parametrize("family", ["linear", "kernel"])
def test_the_average_never_changes_the_iterates(family):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = (X[:, 0] > 0) ^ (np.arange(3000) > 2000)
    models = [make(family, average=average) for average in ("auto", "last", "uniform")]
    for model in models:
        model.learn_many(X, y)
    risks = [model.risk.online_risk for model in models]
    assert risks == pytest.approx([risks[0]] * 3, rel=1e-5)

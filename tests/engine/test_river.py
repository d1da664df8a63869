"""Working inside River."""

import pandas as pd
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

import streamlearn as sl

from .support import every_family, every_task, make, messy_stream, state


@pytest.mark.slow
@every_family
@every_task
def test_rivers_own_checks_pass(family, task):
    checks.check_estimator(make(family, task))


def test_a_pipeline_learns_rows_and_frames():
    pipeline = preprocessing.StandardScaler() | sl.LinearClassifier()
    accuracy = evaluate.progressive_val_score(datasets.Phishing(), pipeline, metrics.Accuracy())
    assert accuracy.get() > 0.88
    rows, y = zip(*datasets.Phishing(), strict=True)
    fresh = pipeline.clone()
    fresh.learn_many(pd.DataFrame(rows), pd.Series(y))
    assert (fresh.predict_many(pd.DataFrame(rows)) == list(y)).mean() > 0.88


@every_family
def test_a_clone_can_take_the_state_along(family):
    model = make(family)
    model.learn_many(*messy_stream(100, "Classifier"))
    assert model.clone().n_learned == 0
    assert state(model.clone(include_attributes=True)) == state(model)


def test_options_cannot_be_changed_behind_the_models_back():
    with pytest.raises(AttributeError, match="clone"):
        sl.LinearClassifier().radius = 3.0

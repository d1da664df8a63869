"""Compiles or loads all the code that a model's requests need, so that none of them waits."""

import contextlib
import copy
import warnings

from ..families import Predictor, classes_of
from ..listener import Listener
from ..vitals import vitals
from .requests import Item, Record, Refusal, Request
from .run import LiveRun


def rehearse(predictor: Predictor) -> None:
    """A copy has the parts that it has now, and a new model can meet a date and a second class."""
    with warnings.catch_warnings(action="ignore"):
        _use(copy.deepcopy(predictor), {})
        with contextlib.suppress(Refusal):  # a periodic kernel takes only one feature
            _use(predictor.clone(), {"x": 1.0, "at": "2024-03-01T09:30:00"})


def _use(predictor: Predictor, features: Record) -> None:
    """Take it through a request of each kind."""
    live = LiveRun.begin(predictor, Listener())
    labels = (classes_of(live.run.model) or ["0", "1"])[:2]
    live.take(Request("learn", [Item(features, label=label) for label in labels]), 0.0)
    live.take(Request("predict", [Item(features, "id", n_reasons=1)]), 0.0)
    live.take(Request("learn", [Item(None, "id", labels[0])]), 0.0)
    vitals(live.run)

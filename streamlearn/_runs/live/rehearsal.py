"""Compiles or loads all the code that a model's requests need, so that none of them waits."""

import copy
import warnings

from ..families import Predictor, classes_of
from ..listener import Listener
from ..vitals import vitals
from .requests import Item, Request
from .run import LiveRun


def rehearse(predictor: Predictor) -> None:
    """Take a copy of it through a request of each kind."""
    with warnings.catch_warnings(action="ignore"):
        live = LiveRun.begin(copy.deepcopy(predictor), Listener())
        label = next(iter(classes_of(live.run.model) or ()), "1")
        features = dict.fromkeys(live.run.schema.features()[:1] or ["x"])
        live.take(Request("learn", [Item(features, label=label)]), 0.0)
        live.take(Request("predict", [Item(features, "id", n_reasons=1)]), 0.0)
        live.take(Request("learn", [Item(None, "id", label)]), 0.0)
        vitals(live.run)

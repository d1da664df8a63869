"""All that runs need of a model's private state. No other module here reaches into a model."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from .._encoding.features import Feature
from .._encoding.meanings import Meanings
from .._estimators.conformal import ConformalRegressor, Interval, Late
from .._estimators.engine import Row
from .._jit.arrays import F64, F64x2
from .._storage.models import load_with_extras
from .._storage.trees import Tree
from .families import Model, Predictor, find_family, model_of


def load(path: str) -> tuple[Predictor, Tree]:
    """A saved model of one of the families, with any intervals, and what was saved beside it."""
    predictor, extras = load_with_extras(path)
    if find_family(model := model_of(predictor)) is None:
        raise ValueError(f"{path} holds a {type(model).__name__}, which only Python can use")
    return predictor, extras


def predict_intervals(model: ConformalRegressor, X: Any) -> tuple[F64, F64x2]:
    """The rows' predictions, and their intervals."""
    return model._predict_many(X)


def test_then_train_intervals(
    model: ConformalRegressor, X: Any, y: Any, w: Any, late: Late
) -> tuple[F64, F64x2]:
    """The same, from just before each row is learned."""
    return model._learn_many(X, y, w, late)


def learn_served(
    model: ConformalRegressor, x: Row, y: float, w: float, prediction: float, interval: Interval
) -> None:
    """Learn a row, and calibrate on what it was served. A prediction of NaN stands for none."""
    model._learn_served(x, y, w, None if math.isnan(prediction) else prediction, interval)


def check_label(model: Model, y: Any) -> None:
    """Raise what `learn_one` would raise for this label."""
    model._engine.codec.read_one(y)


def options(model: Model) -> dict[str, Any]:
    """A copy of the arguments that the model was made with."""
    return dict(model._options())


def attachments(model: Model) -> Tree:
    """What is saved with the model: the "schema" of its input, and its last run's "scores"."""
    return model._engine.attachments


def adopt_schema(model: Model, schema: Tree) -> None:
    """Make the model take raw records as the reader does, and keep the schema with it."""
    with model._engine.lock:
        model._engine.adopt(schema)


def note_late_labels(model: Model) -> None:
    model._note_late_labels()


def meanings(model: Model) -> Meanings:
    return model._engine.vocabulary.meanings


def classes_by_arrival(model: Model) -> Sequence[Any]:
    """The labels in the order in which they were first learned. A regressor has none."""
    return model._engine.codec.names


def features(model: Model) -> Sequence[Feature]:
    with model._engine.lock:
        return tuple(model._engine.vocabulary.features)


def numeric_names(model: Model) -> Collection[Any]:
    """The names that it has learned as numbers."""
    return model._engine.vocabulary.numbers


def n_drifts(model: Model) -> int:
    """The most times that any one of its predictors was reversed or dropped for drift."""
    with model._engine.lock:
        learners = (own.learner for own in model._engine.assembly.learner.predictors())
        return max(max(own.sgd.drift.n_drifts, own.mix.drift.n_drifts) for own in learners)


def state(model: Model) -> Tree:
    return model._state()


def difference(ours: Predictor, saved: Predictor) -> str | None:
    """In words, how a saved predictor was made otherwise than ours, if it was."""
    pairs: list[tuple[Any, Any]] = [(model_of(ours), model_of(saved))]
    if isinstance(ours, ConformalRegressor):
        pairs.append((ours, saved))
    for own, other in pairs:
        if not isinstance(own, type(other)):
            return f"a {type(other).__name__}"
        for name, value in other._options().items():
            if name != "regressor" and value != own._options()[name]:
                return f"with {name}={value!r}"
    return None


def with_state_of(saved: Predictor, ours: Predictor) -> Predictor:
    """Ours, once it has all that the saved one has learned, and so any intervals around it."""
    model_of(ours)._restore(model_of(saved)._state())
    if isinstance(saved, ConformalRegressor):
        if not isinstance(ours, ConformalRegressor):
            ours = ConformalRegressor(ours, level=saved.level, window=saved.window, rate=saved.rate)
        ours._restore(saved._state())
    return ours


def with_state(like: Model, state: Tree) -> Model:
    """A new model with the options of `like`, and this state."""
    model = like.clone()
    model._restore(state)
    return model

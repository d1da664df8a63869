"""The weights of a merge: for independent models, and for the rounds of a cluster."""

import copy
from collections.abc import Iterable
from typing import Any, TypeVar

from .._compression import Nystrom
from .._encoding.features import describe
from .._estimators.auto import AutoClassifier, AutoRegressor
from .._estimators.base import Estimator
from .._estimators.engine import Engine
from .._estimators.kernel import KernelClassifier, KernelRegressor
from .._estimators.linear import LinearClassifier, LinearRegressor
from .._estimators.options import resolve_kernel
from . import books
from .assemble import assemble
from .parts import Part

Model = TypeVar("Model", bound=Estimator)

MOMENTUM_POWER = 0.6  # ½ would do, were the longer steps never capped

_MODELS = (
    *(LinearClassifier, LinearRegressor),
    *(KernelClassifier, KernelRegressor),
    *(AutoClassifier, AutoRegressor),
)


def merge(models: Iterable[Model]) -> Model:
    """A new model whose scores are the models' mean, each weighted by the rows that it learned.

    The models must be linear, random-feature, exact kernel or Auto models of one class, with the
    same options. Features and classes are matched by name, and each model's own scaling is allowed
    for. The models are not changed, and the result can go on learning. Its risk report covers the
    rows of them all.

    Examples:
        >>> north, south = LinearRegressor(), LinearRegressor()
        >>> for i in range(2000):
        ...     north.learn_one({"rooms": i % 4}, 10 * (i % 4))
        ...     south.learn_one({"rooms": 3 + i % 6}, 10 * (3 + i % 6))
        >>> both = merge([north, south])
        >>> both.n_learned, round(both.predict_one({"rooms": 5}))
        (4000, 50)
    """
    if not isinstance(models, Iterable):
        raise TypeError(f"merge takes a list of models, not {describe(models)}")
    models = list(models)
    check_alike(models)
    engines = [copy.deepcopy(model._engine) for model in models]  # other threads may be learning
    engines = [engine for engine in engines if engine.n_learned] or engines[:1]
    if len(engines) == 1:
        return _with_state(models[0], engines[0])
    total = sum(engine.n_learned for engine in engines)
    parts = [Part(e, e.n_learned / total, e.n_learned / total) for e in engines]
    merged = assemble(parts, rescales=True)
    books.scale_clocks(merged, 1 / sum(part.share**2 for part in parts))
    return _with_state(models[0], merged)


def start_round(model: Model, previous: Model | None, n_shards: int) -> Model:
    """What each shard starts from: the model with an empty risk report, moved on by momentum.

    The mean of K shards' steps goes only as far as one shard's, where a single pass would go K
    times as far. A clock that runs at 1/K of the rows makes each step √K times as long, and
    Nesterov's momentum makes up the rest.
    """
    momentum = 1 - n_shards**-MOMENTUM_POWER if previous else 0.0
    parts = [Part(model._engine, share=1.0, pull=1 + momentum, is_booked=False)]
    if previous:
        parts.append(Part(previous._engine, share=0.0, pull=-momentum, copies=0, is_booked=False))
    start = assemble(parts, rescales=False)
    books.scale_clocks(start, 1 / n_shards)
    return _with_state(model, start)


def finish_round(model: Model, taught: list[Model]) -> Model:
    """Merge the models that went on from `start_round(model, ...)`, counting its rows once."""
    gains = [own.n_learned - model.n_learned for own in taught]
    parts = [Part(model._engine, share=0.0, pull=0.0, copies=1 - len(taught))]
    for own, gain in zip(taught, gains, strict=True):
        parts.append(Part(own._engine, share=gain / sum(gains), pull=gain / sum(gains)))
    merged = assemble(parts, rescales=False)
    books.scale_clocks(merged, len(taught))
    return _with_state(model, merged)


def check_mergeable(model: Any) -> None:
    if not isinstance(model, _MODELS):
        raise TypeError(
            f"only linear, kernel and Auto models can be merged, not a {type(model).__name__}"
        )
    if isinstance(getattr(model, "compression", None), Nystrom):
        raise ValueError(
            "Nyström models cannot be merged, as each has a basis of its own; use random features"
        )
    if getattr(model, "geometry", "l2") != "l2":
        raise ValueError("models in the l1 ball cannot be merged; use geometry='l2'")


def check_alike(models: list[Any]) -> None:
    if not models:
        raise ValueError("there are no models to merge")
    for model in models:
        check_mergeable(model)
        if type(model) is not type(models[0]):
            first, other = type(models[0]).__name__, type(model).__name__
            raise TypeError(f"models of different classes cannot be merged: {first} and {other}")
        ours, theirs = _settings(models[0]), _settings(model)
        for name in ours:
            if ours[name] != theirs[name]:
                raise ValueError(
                    f"models with different options cannot be merged: {name} is "
                    f"{ours[name]!r} in one and {theirs[name]!r} in another"
                )


def _settings(model: Estimator) -> dict[str, Any]:
    options = model._options()
    if "kernel" in options:
        options["kernel"] = resolve_kernel(options["kernel"])
    return options | {"categorical": set(options["categorical"])}


def _with_state(like: Model, engine: Engine) -> Model:
    model = type(like)(**like._options())
    model._restore(engine.to_tree())
    return model

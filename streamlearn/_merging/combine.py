"""The weights of a merge: for independent models, and for the rounds of a cluster."""

import copy
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from .._compression import Nystrom
from .._core.defaults import MOMENTUM_POWER
from .._encoding.features import describe
from .._estimators.assembly import Assembly
from .._estimators.auto import AutoClassifier, AutoRegressor
from .._estimators.base import Estimator
from .._estimators.engine import Engine
from .._estimators.kernel import KernelClassifier, KernelRegressor
from .._estimators.linear import LinearClassifier, LinearRegressor
from .._estimators.options import DECLARATIONS, resolve_kernel
from .._storage.trees import Tree
from .assemble import assemble
from .meanings import check_classes
from .parts import Part

Model = TypeVar("Model", bound=Estimator)

_MODELS = (
    *(LinearClassifier, LinearRegressor),
    *(KernelClassifier, KernelRegressor),
    *(AutoClassifier, AutoRegressor),
)


def merge(models: Iterable[Model]) -> Model:
    """Combine models that learned different rows into one, which can go on learning.

    Its scores are the mean of the models' scores, each weighted by the rows that it learned.
    Features and classes are matched by name, and each model's own scaling is allowed for. Its risk
    report covers the rows of them all.

    Args:
        models: Linear, random-feature, exact kernel or Auto models, which are not changed. They
            must be of one class, with the same options apart from `costs`, which are taken from the
            first.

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
        return _with_state(models[0], engines[0].to_tree())
    shares = np.array([engine.n_learned for engine in engines]) / sum(e.n_learned for e in engines)
    parts = [Part(e.assembly, s, s) for e, s in zip(engines, shares.tolist(), strict=True)]
    merged = assemble(parts, rescales=True, clock_factor=1 / float(shares @ shares))
    check_classes([own.codec.names for own in engines], merged.vocabulary.meanings.decisions)
    return _as_model(merged, models[0], engines)


def start_round(model: Model, previous: Model | None, n_shards: int) -> Model:
    """What each shard starts from: the model with an empty risk report, moved on by momentum.

    The mean of K shards' steps goes only as far as one shard's, where a single pass would go K
    times as far. A clock that runs at 1/K of the rows makes each step √K times as long, and
    Nesterov's momentum makes up the rest.
    """
    momentum = 1 - n_shards**-MOMENTUM_POWER if previous else 0.0
    engines = [own._engine for own in (model, previous) if own]
    parts = [Part(engines[0].settled(), share=1.0, last_weight=1 + momentum, is_booked=False)]
    if previous:
        parts.append(Part(engines[1].settled(), 0.0, -momentum, copies=0, is_booked=False))
    return _as_model(assemble(parts, rescales=False, clock_factor=1 / n_shards), model, engines)


def finish_round(model: Model, taught: list[Model], n_shards: int) -> Model:
    """Merge the models that went on from `start_round(model, ..., n_shards)`.

    Its rows count once, and the clocks go on as if one pass had learned all the new ones.
    """
    gains = [own.n_learned - model.n_learned for own in taught]
    parts = [Part(model._engine.settled(), share=0.0, last_weight=0.0, copies=1 - len(taught))]
    for own, gain in zip(taught, gains, strict=True):
        parts.append(Part(own._engine.settled(), gain / sum(gains), gain / sum(gains)))
    mean_clock = model.n_learned / n_shards + float(np.average(gains, weights=gains))
    clock_factor = (model.n_learned + sum(gains)) / mean_clock
    merged = assemble(parts, rescales=False, clock_factor=clock_factor)
    earlier, loop = parts[0].model.loop.history, merged.loop
    loop.history.go_on_from(earlier, merged.learner.leader(), loop.served_loss)
    return _as_model(merged, model, [own._engine for own in (model, *taught)])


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
    options = model._fixed_options()
    if "kernel" in options:
        options["kernel"] = resolve_kernel(options["kernel"])
    unordered = options.keys() & {*DECLARATIONS, "crosses", "known_classes"}
    return options | {name: set(options[name]) for name in unordered}


def _as_model(merged: Assembly, like: Model, engines: list[Engine]) -> Model:
    """It has given the warnings that any part has, and has the first schema among them."""
    engine = Engine(merged.spec)
    engine.assembly = merged
    engine.warned = list(dict.fromkeys(topic for own in engines for topic in own.warned))
    if schemas := [own.attachments["schema"] for own in engines if "schema" in own.attachments]:
        engine.attachments = {"schema": schemas[0]}
    return _with_state(like, engine.to_tree())


def _with_state(like: Model, state: Tree) -> Model:
    model = type(like)(**like._options())
    model._restore(state)
    return model

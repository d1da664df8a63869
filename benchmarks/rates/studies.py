"""The experiments. Each returns the panels of one figure, and takes smaller sizes for the tests."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

import streamlearn as sl
from streamlearn import batch, theory

from . import problems
from .curves import Curve, Panel, repeat

Sizes = Sequence[int]

PLAIN: dict[str, Any] = {"standardize": False, "intercept": False}
SIZES = (128, 256, 512, 1024, 2048, 4096)
RADII = (1, 3, 10, 30, 100)


def one_pass(sizes: Sizes = SIZES, n_seeds: int = 10, dims: Sizes = (10, 100, 1000)) -> list[Panel]:
    D = problems.Logistic.radius

    def run(rng: Generator, d: int) -> Iterator[list[float]]:
        problem = problems.Logistic(rng, d)
        for n in sizes:
            X, y = problem.draw(rng, n)
            step = theory.constant_step(G=1, D=D, R=1, n=n)
            sgd = sl.LinearClassifier(radius=D, step=step, average="uniform", **PLAIN)
            sgd.learn_many(X, y)
            erm = batch.ERMClassifier(radius=D, **PLAIN).fit(X, y)
            yield [problem.excess_risk(sgd.weights), problem.excess_risk(erm.weights_)]

    bound = "6GDR/√n", np.array([theory.excess_risk_bound(1, D, 1, n) for n in sizes])
    labels = "one pass of SGD", "batch ERM"
    return [
        Panel(f"d = {d:,}", sizes, _curves(labels, repeat(n_seeds, run, d), -0.5), bound=bound)
        for d in dims
    ]


def early_stopping(sizes: Sizes = SIZES, n_seeds: int = 10, dims: Sizes = (10, 300)) -> list[Panel]:
    models = {
        "the ball that holds θ*": batch.ERMClassifier(radius=problems.Logistic.radius, **PLAIN),
        "stopped at √n": batch.EarlyStoppingClassifier(stop="sqrt", **PLAIN),
        "stopped by validation": batch.EarlyStoppingClassifier(stop="validation", **PLAIN),
    }

    def run(rng: Generator, d: int) -> Iterator[list[float]]:
        problem = problems.Logistic(rng, d)
        for n in sizes:
            X, y = problem.draw(rng, n)
            yield [problem.excess_risk(model.fit(X, y).weights_) for model in models.values()]

    return [Panel(f"d = {d}", sizes, _curves(models, repeat(n_seeds, run, d), -0.5)) for d in dims]


def sobolev(sizes: Sizes = SIZES, n_seeds: int = 10, orders: Sizes = (1, 2)) -> list[Panel]:
    def run(rng: Generator, s: int, t: float) -> Iterator[float]:
        problem = problems.sobolev(rng, 1, t, period=1)
        return _with_validated_radius(rng, problem, sl.kernels.PeriodicSobolev(s), sizes)

    def curve(s: int, t: float) -> Curve:
        return Curve(f"t = {t}", repeat(n_seeds, run, s, t), -theory.sobolev_rate(s, t))

    return [Panel(f"s = {s}", sizes, [curve(s, t) for t in (0.5, 1, 2, 3)]) for s in orders]


def abel(sizes: Sizes = SIZES, n_seeds: int = 6, dims: Sizes = (1, 3, 7)) -> list[Panel]:
    def run(rng: Generator, d: int, t: float) -> Iterator[float]:
        problem = problems.sobolev(rng, d, t, period=2)
        return _with_validated_radius(rng, problem, sl.kernels.Abel(math.sqrt(d) / 2), sizes)

    def panel(d: int) -> Panel:
        s = theory.abel_order(d)
        curves = [
            Curve(f"t = {t}", repeat(n_seeds, run, d, t), -theory.sobolev_rate(s, t))
            for t in (0.5, 1, 4)
        ]
        return Panel(f"d = {d}, s = {s:g}", sizes, curves)

    return [panel(d) for d in dims]


def network(
    sizes: Sizes = (1000, 2000, 4000, 8000, 16000),
    n_seeds: int = 5,
    dims: Sizes = (2, 5, 10, 20, 50, 100),
) -> list[Panel]:
    models = {"network": sl.NeuralRegressor(), "Abel kernel": sl.KernelRegressor()}

    def run(rng: Generator, d: int, sizes: Sizes) -> Any:
        problem = problems.two_directions(rng, d)
        return _risks(rng, problem, models.values(), sizes)

    n = sizes[-2]
    by_d = np.concatenate([repeat(n_seeds, run, d, [n]) for d in dims], axis=1)
    return [
        Panel(f"n = {n:,}", dims, _curves(models, by_d), axis="d"),
        Panel("d = 50", sizes, _curves(models, repeat(n_seeds, run, 50, sizes))),
    ]


def fast_steps(
    sizes: Sizes = (3000, 10_000, 30_000, 100_000), n_seeds: int = 20, dims: Sizes = (10, 40)
) -> list[Panel]:
    models = {
        'step="strong"': sl.LinearRegressor(step="strong", l2=0.1, average="linear", **PLAIN),
        'step="smooth"': sl.LinearRegressor(step="smooth", average="uniform", **PLAIN),
    }

    def run(rng: Generator, d: int) -> Any:
        return _risks(rng, problems.Linear(d, d, noise=1), models.values(), sizes)

    return [
        Panel(
            f"d = {d}",
            sizes,
            _curves(models, repeat(n_seeds, run, d), -1),
            bound=("σ²d/n, as least squares", d / np.array(sizes)),
        )
        for d in dims
    ]


def l1_ball(
    sizes: Sizes = (250, 500, 1000, 2000, 4000),
    n_seeds: int = 5,
    dims: Sizes = (20, 80, 300, 1200, 5000),
) -> list[Panel]:
    models = {  # each ball just holds the best θ
        "ℓ1 ball": sl.LinearRegressor(geometry="l1", radius=math.sqrt(5), **PLAIN),
        "ℓ2 ball": sl.LinearRegressor(radius=1, **PLAIN),
        "no ball": sl.LinearRegressor(**PLAIN),
    }

    def run(rng: Generator, d: int, sizes: Sizes) -> Any:
        return _risks(rng, problems.Linear(d, 5, noise=0.5), models.values(), sizes)

    n, d = sizes[len(sizes) // 2], dims[-1]
    by_d = np.concatenate([repeat(n_seeds, run, d, [n]) for d in dims], axis=1)
    return [
        Panel(f"n = {n:,}", dims, _curves(models, by_d), axis="d"),
        Panel(f"d = {d:,}", sizes, _curves(models, repeat(n_seeds, run, d, sizes), -0.5)),
    ]


def _curves(labels: Any, runs: Any, slope: float | None = None) -> list[Curve]:
    """`runs` is indexed by seed, size and label."""
    return [Curve(label, runs[:, :, i], slope) for i, label in enumerate(labels)]


def _stages(rng: Generator, problem: Any, models: Any, sizes: Sizes) -> Iterator[list[Any]]:
    """Fresh copies of the models on one stream, paused at each size."""
    models = [model.clone() for model in models]
    for start, stop in itertools.pairwise([0, *sizes]):
        X, y = problem.draw(rng, stop - start)
        for model in models:
            model.learn_many(X, y)
        yield models


def _risks(rng: Generator, problem: Any, models: Any, sizes: Sizes) -> Iterator[list[float]]:
    for stage in _stages(rng, problem, models, sizes):
        yield [problem.excess_risk(model) for model in stage]


def _with_validated_radius(
    rng: Generator, problem: problems.Regression, kernel: Any, sizes: Sizes
) -> Iterator[float]:
    """At each size, the excess risk of the radius that does best on half as many new noisy rows."""
    models = [
        sl.KernelRegressor(kernel=kernel, radius=D, average="uniform", **PLAIN) for D in RADII
    ]
    for n, stage in zip(sizes, _stages(rng, problem, models, sizes), strict=True):
        X, y = problem.draw(rng, n // 2)
        errors = [np.mean((model.predict_many(X) - y) ** 2) for model in stage]
        yield problem.excess_risk(stage[int(np.argmin(errors))])


STUDIES = {
    study.__name__.replace("_", "-"): study
    for study in (one_pass, sobolev, abel, early_stopping, network, fast_steps, l1_ball)
}

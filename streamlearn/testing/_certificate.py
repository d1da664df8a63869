"""Checks a model's certificate against a batch search of its ball."""

import dataclasses
import math
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._core import defaults
from .._core.spaces.space import with_new_score
from .._encoding.features import describe
from .._estimators.base import Estimator
from .._estimators.kernel import KernelModel
from .._estimators.pipelines import last_step
from .._estimators.risk import RiskReport
from .._estimators.specs import KernelSpec
from ._twins import Floats, loss_and_gradient

MOST_ROWS = 5000  # a kernel's Gram matrix is factored
N_STEPS = 400
LINEAR_SLACK, KERNEL_SLACK = 1e-9, 1e-4  # for rounding; kernel values are float32


class Certificate(NamedTuple):
    """The result of `check_certificate`.

    Attributes:
        risk: The last risk report, which has passed the check.
        best_loss: The least mean loss that the search found in the ball; NaN without a stream.
    """

    risk: RiskReport
    best_loss: float


class _Lesson(NamedTuple):
    """A row as the model learned it."""

    features: dict[int, float]
    outcome: Any
    offsets: Floats
    weight: float


def check_certificate(model: Any, stream: Iterable[tuple[Any, ...]] | None = None) -> Certificate:
    """Check that a model's risk certificate claims nothing false.

    Every report in its `risk_history` must have a lower bound of 0 or more, and a gap under the
    bound wherever that is guaranteed. Given a stream, a fresh clone of the model learns it first. A
    batch solver then searches the ball, on the rows as they were scaled, and must not find a loss
    under the lower bound.

    Args:
        model: One of streamlearn's models, or a River pipeline that ends in one. With a stream it
            must be a linear model, an Auto model, or a kernel model with neither `compression` nor
            `learn_distance`.
        stream: Up to 5,000 rows, as `(x, y)` or `(x, y, w)`.

    Returns:
        The named pair `(risk, best_loss)`, of the last report and the least mean loss that the
            search found. Without a stream, `best_loss` is NaN.

    Raises:
        AssertionError: If the check fails.
    """
    model = model if stream is None else model.clone()
    estimator = _certified(model)
    lessons = [] if stream is None else _teach(model, estimator, stream)
    for report in estimator.risk_history:
        _require(not report.lower_bound < 0, "the lower bound is negative", report)
        holds = report.gap <= report.bound + LINEAR_SLACK or not report.guaranteed
        _require(holds, "the gap is over its guaranteed bound", report)
    risk = estimator.risk
    if not lessons:
        return Certificate(risk, math.nan)
    lessons = lessons[risk.first_row - 1 :]
    X, slack = _as_matrix([lesson.features for lesson in lessons]), LINEAR_SLACK
    if isinstance(estimator, KernelModel):
        X, slack = _kernel_features(estimator, X[:, 1:]), KERNEL_SLACK
    best = _least_loss(estimator, X, lessons, risk)
    holds = risk.lower_bound <= best + slack * (1 + risk.online_risk + risk.D * risk.R)
    _require(holds, f"a predictor in the ball has a mean loss of {best:.6g}", risk)
    return Certificate(risk, best)


def _require(holds: bool, otherwise: str, report: RiskReport) -> None:
    if not holds:
        raise AssertionError(f"{otherwise}, in this report:\n{report}")


def _certified(model: Any) -> Estimator:
    last = last_step(model)
    if not isinstance(last, Estimator):
        raise TypeError(f"only streamlearn's models have a certificate, not {describe(last)}")
    if last.risk.geometry is None:
        raise ValueError(f"a {type(last).__name__} is not convex, so it has no certificate")
    return last


def _teach(model: Any, estimator: Estimator, stream: Iterable[tuple[Any, ...]]) -> list[_Lesson]:
    if getattr(estimator, "compression", None) or getattr(estimator, "learn_distance", False):
        raise ValueError(
            "the search needs features that stay as they are, and so neither compression nor "
            "learn_distance; leave out the stream to check the reports alone"
        )
    engine, lessons = estimator._engine, list[_Lesson]()
    for x, y, *weight in stream:
        if len(lessons) == MOST_ROWS:
            raise ValueError(f"the stream must have at most {MOST_ROWS:,} rows")
        offsets = engine.assembly.learner.leader().sgd.prior.offsets.copy()
        model.learn_one(x, y, **({"w": weight[0]} if weight else {}))
        if estimator.n_learned > len(lessons):
            loss, example = engine.assembly.loop.loss, engine.assembly.loop.block[0]
            while len(offsets) < engine.assembly.n_scores:  # the row brought a class or a target
                split_share = loss.split_share if loss.classifies and len(offsets) == 1 else None
                offsets = with_new_score(offsets[:, None], split_share)[:, 0]
            outcome = example.label if loss.classifies else example.target.copy()
            n_used = example.x.size - isinstance(estimator, KernelModel) * example.x.n_novel
            features = dict(islice(example.x.to_dict().items(), n_used))
            lessons.append(_Lesson(features, outcome, offsets, example.weight))
    return lessons


def _as_matrix(rows: list[dict[int, float]]) -> Floats:
    """The intercept's column comes first."""
    columns = sorted(set[int]().union(*rows))
    return np.array([[row.get(j, 0.0) for j in columns] for row in rows])


def _kernel_features(estimator: Any, X: Floats) -> Floats:
    """Rows whose products are the Gram matrix, so that a kernel model becomes a linear one."""
    spec = estimator._engine.spec
    assert isinstance(spec, KernelSpec)
    kernel = spec.kernel
    if kernel.bandwidth is None:
        kernel = dataclasses.replace(kernel, bandwidth=estimator.bandwidth)
    gram = kernel(X if X.size else np.zeros((len(X), 1)))
    values, vectors = np.linalg.eigh(gram + estimator.intercept * defaults.KERNEL_INTERCEPT**2)
    return vectors * np.sqrt(np.maximum(values, 0))


def _least_loss(estimator: Estimator, X: Floats, lessons: list[_Lesson], risk: RiskReport) -> float:
    """By projected subgradient descent, with a step that grows after a gain and else shrinks."""
    loss = estimator._engine.assembly.loop.loss
    _, y, offsets, weights = map(np.array, zip(*lessons, strict=True))
    n_classes, shares = loss.classifies * max(2, offsets.shape[1]), weights / weights.sum()
    project = _into_l1_ball if risk.geometry == "l1" else _into_l2_ball

    def objective(theta: Floats) -> tuple[float, Floats]:
        scores, name = X @ theta + offsets, loss.definition.name
        with np.errstate(over="ignore", invalid="ignore"):
            values, slopes = loss_and_gradient(name, y, scores, n_classes, loss.parameter)
            gradient = X.T @ (shares[:, None] * slopes)
            return float(shares @ values), gradient / (np.linalg.norm(gradient) or 1.0)

    theta, stride = np.zeros((X.shape[1], offsets.shape[1])), risk.D
    value, direction = objective(theta)
    least = value
    for _ in range(N_STEPS):
        trial = project(theta - stride * direction, risk.D)
        found, turned = objective(trial)
        stride = min(risk.D, stride * (1.1 if found < value else 0.8))
        if math.isfinite(found) and np.isfinite(turned).all():
            theta, value, direction, least = trial, found, turned, min(least, found)
    return least


def _into_l2_ball(theta: Floats, radius: float) -> Floats:
    norm = float(np.linalg.norm(theta))
    return theta if norm <= radius else theta * (radius / norm)


def _into_l1_ball(theta: Floats, radius: float) -> Floats:
    """Soft thresholding, by the least amount that gets it there."""
    sizes = np.sort(np.abs(theta), axis=None)[::-1]
    cut = np.max((sizes.cumsum() - radius) / np.arange(1, len(sizes) + 1), initial=0.0)
    return np.sign(theta) * np.maximum(np.abs(theta) - cut, 0.0)

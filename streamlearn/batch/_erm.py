"""Empirical risk minimisation, regularised by a ball, by a penalty or by stopping early."""

import itertools
import math
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from .. import _checks
from .._core import losses
from .._docstrings import inherit_docs
from .._estimators.options import DataOptions, LossParameters, arguments
from .._jit.arrays import F64x2
from . import _solvers
from ._empirical import PIECEWISE_LINEAR, SampleLoss
from ._encoder import Matrix
from ._model import Classifier, Model, Solution, warn_unconverged
from ._solvers import Problem

ITERATIONS = {"auto": 1000, "saga": 1000, "primal-dual": 1000, "sgd": 20, "subgradient": 1000}
SMOOTH_LOSSES = [loss.name for loss in losses.TABLE if loss.smoothness]
HELD_OUT = 5  # early stopping validates on one row in this many


@arguments
class FeatureModel(Model):
    """Scores are ⟨θ, φ(x)⟩, where φ is the scaled row or its Nyström features, and then a 1.

    Attributes:
        norm_: ‖θ‖, in scaled units.
    """

    loss: str = "squared"

    @property
    def weights_(self) -> dict[Any, Any]:
        """A linear model's weights by name and in your units: score = `bias_` + Σ weight · value.

        With over two classes, each is an array in the order of `classes_`.
        """
        return {name: _squeezed(weight) for name, weight in self._unscaled()[0].items()}

    @property
    def bias_(self) -> Any:
        """The constant that goes with `weights_`."""
        return _squeezed(self._unscaled()[1] + self._solution.constant)

    def _unscaled(self) -> tuple[dict[Any, Any], Any]:
        self._require_fitted()
        if self._solution.centers is not None:
            raise AttributeError("a kernel model has no weights by name")
        return self._encoder.unscale(self._solution.coefficients)

    def _losses(self) -> Collection[str]:
        offered = losses.names(classifies=self._classifies)
        return [loss for loss in offered if loss in (*SMOOTH_LOSSES, *PIECEWISE_LINEAR)]

    def _check(self) -> None:
        super()._check()
        _checks.one_of("loss", self.loss, self._losses())

    def _loss(self) -> losses.Loss:
        parameters = LossParameters._of(self)
        return losses.Loss.named(self.loss, classifies=self._classifies, options=parameters)

    def _minimize(self, problem: Problem) -> tuple[F64x2, dict[str, Any]]:
        raise NotImplementedError

    def _solve(self, rows: Matrix, sample: SampleLoss) -> Solution:
        centers, features = None, rows
        if self.kernel is not None:
            centers = self._draw_centers(rows)
            values, vectors = np.linalg.eigh(centers.gram(centers.points))
            kept = values > 1e-12 * values[-1]
            whitening = vectors[:, kept] / np.sqrt(values[kept])
            features = centers.times(rows, whitening)
        width = features.shape[1]
        if self.intercept:
            parts = [features, np.ones((rows.shape[0], 1))]
            features = (
                sparse.hstack(parts, "csr") if sparse.issparse(features) else np.hstack(parts)
            )
        theta, report = self._minimize(Problem(features, sample))
        coefficients = whitening @ theta[:width] if centers else theta[:width]
        report["norm_"] = float(np.linalg.norm(theta))
        return Solution(centers, coefficients, theta[width:].sum(axis=0), report)


@arguments
class ERM(FeatureModel):
    """Empirical risk minimisation in a ball, or under a penalty.

    Args:
        radius: D, the radius of the ball. `None` leaves only the penalty, so it needs `l2`.
        l2: λ in the penalty λ‖θ‖².
        solver: "saga" is variance-reduced SGD, for the logistic and squared losses. "primal-dual"
            is its counterpart for the hinge, absolute and quantile losses. "auto" picks whichever
            of those two applies. "sgd" makes shuffled passes of averaged SGD, and "subgradient"
            takes full projected subgradient steps.
        max_iter: The most passes over the rows. `None` is 20 for "sgd", and 1,000 for the others.
        tol: "saga" and "primal-dual" stop once they prove that the objective is within this of its
            minimum, as a share of the objective at θ = 0. The other solvers make all their passes.

    Attributes:
        objective_: The objective that was reached, in scaled units.
        lower_bound_: No θ in the ball has an objective under this.
        n_iter_: The number of passes made.
    """

    radius: float | None = 10.0
    l2: float = 0.0
    solver: str = "auto"
    max_iter: int | None = None
    tol: float = 1e-5

    def _check(self) -> None:
        super()._check()
        _checks.positive("radius", self.radius, or_none=True)
        _checks.at_least("l2", self.l2, 0)
        if self.radius is None:
            _checks.require(self.l2 > 0, "l2", self.l2, "positive with radius=None")
        unfit = "primal-dual" if self.loss in SMOOTH_LOSSES else "saga"
        solvers = [solver for solver in ITERATIONS if solver != unfit]
        _checks.one_of("solver", self.solver, solvers, besides=f" for the {self.loss} loss")
        if self.max_iter is not None:
            _checks.whole("max_iter", self.max_iter, least=1)
        _checks.at_least("tol", self.tol, 0)

    def _minimize(self, problem: Problem) -> tuple[F64x2, dict[str, Any]]:
        start = problem.evaluate(problem.zeros())[0]
        # The penalty implies a ball: outside it, the penalty alone exceeds the objective at 0.
        problem.l2, problem.radius = self.l2, self.radius or math.sqrt(start / self.l2) or 1.0
        n_iter = self.max_iter or ITERATIONS[self.solver]
        if self.solver == "subgradient":
            theta = _solvers.subgradient(problem, n_iter)
            objective, floor = problem.certify(theta)
        elif self.solver == "sgd":
            theta = _solvers.sgd(problem, n_iter, self.seed)
            objective, floor = problem.certify(theta)
        else:
            theta, objective, floor, n_iter = self._converge(problem, self.tol * start, n_iter)
        return theta, {"objective_": objective, "lower_bound_": floor, "n_iter_": n_iter}

    def _converge(
        self, problem: Problem, gap: float, n_passes: int
    ) -> tuple[F64x2, float, float, int]:
        best, least, highest = problem.zeros(), math.inf, 0.0
        passes = itertools.islice(_solvers.variance_reduced(problem, self.seed), n_passes)
        for done, (theta, objective, floor) in enumerate(passes, 1):
            if objective < least:
                best, least = theta, objective
            highest = max(highest, floor)
            if least - highest <= gap:
                return best, least, highest, done
        warn_unconverged(
            f"after {n_passes} passes the objective, {least:.6g}, may still be "
            f"{least - highest:.2g} above its minimum; raise max_iter, tol or l2, or lower radius"
        )
        return best, least, highest, n_passes


@inherit_docs(DataOptions)
@arguments
class ERMClassifier(ERM, Classifier):
    """A classifier that minimises the mean loss + λ‖θ‖² over the ball ‖θ‖ ≤ D, in several passes.

    Args:
        loss: What to minimise: "logistic", "hinge" or "squared".

    Examples:
        >>> model = ERMClassifier(radius=2.0).fit([[9], [22], [11], [23]], ["day", "night"] * 2)
        >>> model.predict([[20]])[0], round(model.norm_, 6)
        ('night', 2.0)
    """

    loss: str = "logistic"


@inherit_docs(DataOptions, LossParameters)
@arguments
class ERMRegressor(ERM):
    """A regressor that minimises the mean loss + λ‖θ‖² over the ball ‖θ‖ ≤ D, in several passes.

    Args:
        loss: What to minimise: "squared", "absolute" or "quantile".
    """

    _classifies = False
    quantile: float = 0.5


@arguments
class EarlyStopping(FeatureModel):
    """Gradient descent from θ = 0, with no ball and no penalty.

    Args:
        stop: How to choose the number of steps. "validation" finds the number that does best on a
            random fifth of the rows, and then takes that many on all the rows. "sqrt" takes √n
            steps, as "validation" does with under five rows; that is quick, and often underfits.
            "max_iter" takes exactly that many.
        max_iter: The most steps to take.

    Attributes:
        n_iter_: The number of steps taken.
        step_: The step size, which is one over the largest curvature of the risk.
        validation_losses_: The held-out loss after each step, in scaled units.
    """

    stop: str = "validation"
    max_iter: int = 2000

    def _losses(self) -> Collection[str]:
        return [loss for loss in super()._losses() if loss in SMOOTH_LOSSES]

    def _check(self) -> None:
        super()._check()
        _checks.one_of("stop", self.stop, ("validation", "sqrt", "max_iter"))
        _checks.whole("max_iter", self.max_iter, least=1)

    def _minimize(self, problem: Problem) -> tuple[F64x2, dict[str, Any]]:
        n = problem.features.shape[0]
        step = 1 / (problem.curvature() * problem.top_eigenvalue())
        n_steps, losses = self.max_iter, []
        if self.stop == "validation" and n >= HELD_OUT:
            losses = self._validate(problem, step)
            n_steps = 1 + int(np.argmin(losses))
        elif self.stop != "max_iter":
            n_steps = min(n_steps, round(math.sqrt(n)))
        theta = next(itertools.islice(_solvers.gradient_descent(problem, step), n_steps - 1, None))
        return theta, {"n_iter_": n_steps, "step_": step, "validation_losses_": np.array(losses)}

    def _validate(self, problem: Problem, step: float) -> list[float]:
        """The held-out loss after each step, until twice as many steps bring no gain."""
        order = np.random.default_rng(self.seed).permutation(problem.features.shape[0])
        held_out, kept = map(problem.subset, np.split(order, [len(order) // HELD_OUT]))
        losses: list[float] = []
        best = 0
        for t, theta in enumerate(_solvers.gradient_descent(kept, step)):
            losses.append(held_out.evaluate(theta)[0])
            best = t if losses[t] < losses[best] else best
            if t + 1 >= min(self.max_iter, 2 * best + 20):
                break
        return losses


@inherit_docs(DataOptions)
@arguments
class EarlyStoppingClassifier(EarlyStopping, Classifier):
    """A classifier that is learned by gradient descent, and regularised by stopping early.

    Args:
        loss: What to minimise: "logistic" or "squared".
    """

    loss: str = "logistic"


@inherit_docs(DataOptions)
@arguments
class EarlyStoppingRegressor(EarlyStopping):
    """A regressor that is learned by gradient descent, and regularised by stopping early.

    Args:
        loss: What to minimise. It must be "squared".
    """

    _classifies = False


def _squeezed(for_each_score: Any) -> Any:
    return for_each_score.item() if len(for_each_score) == 1 else for_each_score

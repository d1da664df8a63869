"""First-order methods for the mean loss + l2‖θ‖² over the ball ‖θ‖ ≤ radius."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .. import theory
from .._jit.arrays import I64, F64x2
from ._empirical import Method, SampleLoss, StochasticSolver
from ._encoder import Matrix, row_norms2


@dataclasses.dataclass
class Problem:
    """θ has a column for each score."""

    features: Matrix
    sample: SampleLoss
    l2: float = 0.0
    radius: float = math.inf

    def zeros(self) -> F64x2:
        return np.zeros((self.features.shape[1], self.sample.targets.shape[1]))

    def subset(self, rows: I64) -> "Problem":
        whole = self.sample
        part = SampleLoss(loss=whole.loss, labels=whole.labels[rows], targets=whole.targets[rows])
        return dataclasses.replace(self, features=self.features[rows], sample=part)

    def evaluate(self, theta: F64x2) -> tuple[float, F64x2]:
        """The objective, and the gradient of the mean loss alone."""
        sample = self.sample
        sample.scores[:] = self.features @ theta
        objective = sample.mean() + self.l2 * _norm(theta) ** 2
        return objective, self.features.T @ sample.slopes / len(sample.slopes)

    def descend(self, theta: F64x2, gradient: F64x2, step: float) -> F64x2:
        """A gradient step on the loss, an exact one on the penalty, and the projection."""
        theta = (theta - step * gradient) / (1 + 2 * step * self.l2)
        return theta / max(1.0, _norm(theta) / self.radius)

    def floor(self, constant: float, gradient: F64x2) -> float:
        """A lower bound on the objective, if the mean loss is at least constant + ⟨gradient, θ⟩."""
        slope = _norm(gradient)
        norm = min(self.radius, slope / (2 * self.l2)) if self.l2 else self.radius
        return max(0.0, constant - slope * norm + self.l2 * norm**2)

    def certify(self, theta: F64x2) -> tuple[float, float]:
        """The objective at θ, and the floor that the tangent there gives."""
        objective, gradient = self.evaluate(theta)
        constant = objective - float(np.vdot(gradient + self.l2 * theta, theta))
        return objective, self.floor(constant, gradient)

    def curvature(self) -> float:
        """The most that the loss's second derivative can be."""
        smoothness = self.sample.loss.definition.smoothness
        assert smoothness
        return smoothness[self.sample.targets.shape[1] > 1]

    def top_eigenvalue(self) -> float:
        """Of the features' second moments, by power iteration."""
        vector = np.random.default_rng(0).normal(size=self.features.shape[1])
        for _ in range(30):
            vector = self.features.T @ (self.features @ (vector / (_norm(vector) or 1.0)))
        return _norm(vector) / self.features.shape[0] or 1.0


def subgradient(problem: Problem, n_steps: int) -> F64x2:
    """The average of the iterates, which is within 2GDR/√k, or the best of them if it is better."""
    sample, D = problem.sample, problem.radius
    R = math.sqrt(row_norms2(problem.features).max()) or 1.0
    G = sample.loss.lipschitz(sample.targets.shape[1], D * R, float(np.abs(sample.targets).max()))
    step = theory.constant_step(G, D, R, n_steps)
    theta = best = total = problem.zeros()
    least = math.inf
    for _ in range(n_steps):
        objective, gradient = problem.evaluate(theta)
        if objective < least:
            best, least = theta, objective
        total = total + theta
        theta = problem.descend(theta, gradient, step)
    average = total / n_steps
    return average if problem.evaluate(average)[0] <= least else best


def gradient_descent(problem: Problem, step: float) -> Iterator[F64x2]:
    """The iterates, from the first step on."""
    theta = problem.zeros()
    while True:
        theta = problem.descend(theta, problem.evaluate(theta)[1], step)
        yield theta


def sgd(problem: Problem, n_passes: int, seed: int) -> F64x2:
    """The streaming models' adaptive step and polynomial average, on rows shuffled every pass."""
    rng, solver = np.random.default_rng(seed), stochastic_solver(problem, Method.SGD)
    for _ in range(n_passes):
        solver.run(rng.permutation(len(solver.slopes)))
    return solver.average.T


def variance_reduced(problem: Problem, seed: int) -> Iterator[tuple[F64x2, float, float]]:
    """After each pass: θ, its objective and a floor. By SAGA, or for a kink by primal-dual steps.

    Long rows are drawn more often, so that the step depends on the mean norm and not the largest.
    """
    is_smooth = problem.sample.loss.definition.smoothness is not None
    solver = stochastic_solver(problem, Method.SAGA if is_smooth else Method.PRIMAL_DUAL)
    rng, norms2 = np.random.default_rng(seed), row_norms2(problem.features)
    n = len(norms2)
    chances = norms2 + (norms2.mean() or 1.0)
    chances /= chances.sum()
    solver.boosts = 1 / (n * chances)
    spread = float(np.max(norms2 * solver.boosts)) / solver.batch_size or 1.0
    if solver.batch_size > 1:
        spread += problem.top_eigenvalue()
    balance = min(1.0, problem.radius) / math.sqrt(n)
    while True:
        if is_smooth:
            solver.step = 1 / (2 * problem.curvature() * spread)
        else:
            solver.step = balance * math.sqrt(solver.batch_size / spread)
            solver.dual_step = 0.9 / (solver.step * spread)
        solver.run(rng.permutation(np.repeat(np.arange(n), rng.multinomial(n, chances))))
        theta = solver.theta.T.copy()
        objective, floor = problem.certify(theta)
        if not is_smooth:
            floor = problem.floor(_height(problem.sample, solver.slopes), solver.mean_gradient)
            if _norm(theta) and _norm(solver.slopes):  # so that both travel as far, in steps
                balance = math.sqrt(balance * _norm(theta) / _norm(solver.slopes))
        yield theta, objective, floor


def stochastic_solver(problem: Problem, method: Method) -> StochasticSolver:
    features = problem.features
    n, width = features.shape
    n_scores = problem.sample.targets.shape[1]
    solver = StochasticSolver(
        method=method,
        sample=problem.sample,
        boosts=np.ones(n),
        radius=problem.radius,
        l2=problem.l2,
        batch_size=1,
        slopes=np.zeros((n, n_scores)),
        largest_norm=min(1.0, problem.radius),
    )
    shape = (4, n_scores, width)
    solver.theta, solver.mean_gradient, solver.average, solver._direction = np.zeros(shape)
    solver._scores, solver._slope = np.zeros((2, n_scores))
    if sparse.issparse(features):
        solver.starts, solver.columns = features.indptr, features.indices
        solver.values = features.data
        # A step touches every weight, so take one only after reading a comparable number of cells.
        solver.batch_size = max(1, min(n, n * width // (8 * features.nnz + 1)))
    else:
        solver.table = features
    return solver


def _height(sample: SampleLoss, slopes: F64x2) -> float:
    """The mean value at a score of 0 of the lines with these slopes that touch a kinked loss."""
    if slopes.shape[1] > 1:
        return -float(slopes[np.arange(len(slopes)), sample.labels].mean())
    return -float(np.mean(slopes * sample.targets))


def _norm(array: F64x2) -> float:
    return math.sqrt(np.vdot(array, array))

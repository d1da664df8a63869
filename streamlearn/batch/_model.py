"""What the in-memory models share: reading, predicting and saving. Each supplies only `_solve`."""

import os
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .. import _checks, kernels
from .._core.losses import Loss
from .._core.rows.example import LARGEST
from .._core.state import require
from .._docstrings import inherit_docs
from .._encoding.features import from_json
from .._estimators.options import arguments, declared_names, resolve_kernel
from .._jit.arrays import F64, F64x2
from .._scikit import inputs
from .._scikit.conventions import Conventions
from .._scikit.inputs import Columns
from .._storage import structs
from .._storage.models import save
from .._storage.trees import Tree
from ._empirical import SampleLoss
from ._encoder import Encoder, Matrix
from ._gram import Centers

MOST_CENTERS = 2**15  # a square matrix of these takes 8 GB


class Solution(NamedTuple):
    """Scores are `constant` + `coefficients` times the row, or times its kernel at `centers`."""

    centers: Centers | None
    coefficients: F64x2
    constant: F64
    report: dict[str, Any]  # the model's public attributes, by name


@arguments
class Model(Conventions):
    """The options of every in-memory model.

    Args:
        kernel: `None` for a linear model. Otherwise "abel", "gaussian", "matern32", "matern52",
            "polynomial", or a kernel from `streamlearn.kernels`. A bandwidth that is not given is
            picked from the median distance between rows.
        n_centers: A kernel model is a combination of the kernel at this many random rows, at most
            32,768. If every row is a centre, it is exact.
        standardize: Whether to centre and scale each number, and a regression target, by its mean
            and deviation. A missing number becomes its mean, and a number that was ever missing
            gains a feature for its presence. Nothing is clipped. A sparse matrix is not centred:
            each column is divided by the root mean square of its stored values.
        intercept: Whether to add a constant feature, whose weight is a part of θ.
        seed: The seed for the choice of centres and the order of the rows.
    """

    kernel: Any = None
    n_centers: int = 512
    standardize: bool = True
    intercept: bool = True
    categorical: Collection[Any] = ()
    text: Collection[Any] = ()
    seed: int = 0

    @inherit_docs(Conventions.score)
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from these rows alone, and return the model. If it raises, nothing has changed."""
        self._check()
        X = inputs.as_rows(X)
        y = inputs.as_outcomes(y, inputs.count_rows(X))
        is_periodic = isinstance(self.kernel, kernels.PeriodicSobolev)
        scales = self.standardize and not is_periodic
        encoder, rows = Encoder.fit(X, scales, **declared_names(self))
        if self._classifies:
            inputs.refuse_continuous(y)
            classes, labels = inputs.read_labels(y)
            scored = np.arange(len(classes)) if len(classes) > 2 else [1]
            targets, offset, unit = np.where(labels[:, None] == scored, 1.0, -1.0), 0.0, 1.0
        else:
            classes, labels = None, np.zeros(len(y), np.int64)
            targets, offset, unit = self._scale(inputs.read_targets(y, LARGEST))
        loss = self._loss()
        found = self._solve(rows, SampleLoss(loss=loss, labels=labels, targets=targets))
        found = found._replace(
            coefficients=unit * found.coefficients, constant=offset + unit * found.constant
        )
        self._install(Columns.of(X), encoder, classes, loss, found)
        return self

    @inherit_docs(Conventions.predict)
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's target."""
        return self._scores(X)[:, 0]

    @property
    def bandwidth_(self) -> float:
        """The kernel's bandwidth, in the units of the scaled features."""
        self._require_fitted()
        if self._solution.centers is None:
            raise AttributeError("a linear model has no bandwidth")
        return self._solution.centers.kernel.bandwidth

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file, which `streamlearn.load` reads.

        Args:
            path: The file, which is replaced atomically.
        """
        save(self, path)

    def _check(self) -> None:
        if self.kernel is not None:
            resolve_kernel(self.kernel)
        _checks.whole("n_centers", self.n_centers, least=1)
        _checks.flag("standardize", self.standardize)
        _checks.flag("intercept", self.intercept)
        _checks.whole("seed", self.seed, least=0)

    def _loss(self) -> Loss:
        return Loss.named("squared", classifies=self._classifies)

    def _solve(self, rows: Matrix, sample: SampleLoss) -> Solution:
        raise NotImplementedError

    def _draw_centers(self, rows: Matrix) -> Centers:
        _checks.whole("n_centers", min(self.n_centers, rows.shape[0]), least=1, most=MOST_CENTERS)
        return Centers.draw(resolve_kernel(self.kernel), rows, self.n_centers, self.seed)

    def _scale(self, targets: F64x2) -> tuple[F64x2, float, float]:
        if not self.standardize:
            return targets, 0.0, 1.0
        offset = float(targets.mean()) if self.intercept else 0.0
        unit = float(np.sqrt(np.mean((targets - offset) ** 2))) or 1.0
        return (targets - offset) / unit, offset, unit

    def _scores(self, X: Any) -> F64x2:
        X = self._conform(X)
        rows = self._encoder.transform(X)
        centers, coefficients, constant, _ = self._solution
        return constant + (centers.times(rows, coefficients) if centers else rows @ coefficients)

    def _install(
        self, columns: Columns, encoder: Encoder, classes: Any, loss: Loss, solution: Solution
    ) -> None:
        self._encoder, self._fitted_loss, self._solution = encoder, loss, solution
        vars(self).update(solution.report)
        if classes is not None:
            self.classes_ = classes
        self._mark_fitted(columns)

    def _options(self) -> dict[str, Any]:
        return self.get_params() | declared_names(self)

    def _state(self) -> Tree:
        self._require_fitted()
        centers, coefficients, constant, report = self._solution
        return {
            "columns": self._columns,
            "encoder": self._encoder.to_tree(),
            "classes": self.classes_.tolist() if self._classifies else None,
            "loss": structs.to_tree(self._fitted_loss),
            "solution": {
                "centers": centers and centers.to_tree(),
                "coefficients": coefficients,
                "constant": constant,
                "report": report,
            },
        }

    def _restore(self, state: Tree) -> None:
        encoder, saved = Encoder.from_tree(state["encoder"]), state["solution"]
        classes = inputs.as_classes(from_json(state["classes"])) if self._classifies else None
        loss = structs.from_tree(state["loss"], Loss, {"targets": int(not self._classifies)})
        centers = saved["centers"] and Centers.from_tree(saved["centers"], encoder.width)
        solution = Solution(centers, saved["coefficients"], saved["constant"], saved["report"])

        n_scores = len(classes) if classes is not None and len(classes) > 2 else 1
        shapes = solution.coefficients.shape, solution.constant.shape
        expected = (centers.size if centers else encoder.width, n_scores), (n_scores,)
        require(shapes == expected, "its coefficients do not fit its features and classes")
        self._install(Columns(*from_json(state["columns"])), encoder, classes, loss, solution)


class Classifier(Model):
    """What the in-memory classifiers share.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
    """

    _classifies = True

    @inherit_docs(Conventions.predict)
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's label."""
        scores = self._scores(X)
        if len(self.classes_) > 2:
            return self.classes_[scores.argmax(axis=1)]
        return self.classes_[np.where(scores[:, 0] > 0, -1, 0)]

    @inherit_docs(Conventions.predict)
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Score each row for each of `classes_`.

        Two classes share one score, which is positive for the second.
        """
        scores = self._scores(X)
        return scores if len(self.classes_) > 2 else scores[:, 0]

    @inherit_docs(Conventions.predict)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict the probability of each of `classes_`. Only the logistic loss calibrates them."""
        scores = np.ascontiguousarray(self._scores(X))
        probabilities = np.ones((len(scores), len(self.classes_)))
        if len(self.classes_) > 1:
            self._fitted_loss.probabilities_many(scores, probabilities)
        return probabilities


def warn_unconverged(message: str) -> None:
    inputs.warn(message, "ConvergenceWarning")

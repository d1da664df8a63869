"""Models with nothing to tune."""

import dataclasses

from .._core.learners.learner import Predictor
from .._core.learners.mixture import Mixture
from .._docstrings import inherit_docs
from .directions import FindsDirections
from .options import ClassOptions, DataOptions, KernelOptions, arguments
from .risk import RiskReport, report
from .specs import AutoSpec, Task
from .tasks import Classifier, Regressor


@dataclasses.dataclass(frozen=True)
class Member:
    """One of the models that an Auto model blends.

    Attributes:
        name: "linear", "kernel" followed by its bandwidth, "interactions" or "cells".
        bandwidth: The bandwidth of its Abel kernel, in scaled units; `None` for other members.
        weight: Its share of the blend. The shares sum to 1.
        risk: Its own risk report, but with the blend's progressive losses. Only the linear and
            kernel members have a certificate.
        is_asleep: Whether it is skipping rows to save time, because its weight was too small. Its
            weight is then 0.
    """

    name: str
    bandwidth: float | None
    weight: float
    risk: RiskReport = dataclasses.field(repr=False)
    is_asleep: bool = False


class AutoModel(FindsDirections):
    @property
    def members(self) -> list[Member]:
        """The models in the blend, with their weights and risk reports.

        "interactions" is listed only once a row has had two categories. The model's own `risk` is
        that of the linear member, whose certificate covers every row.
        """
        with self._engine.lock:
            assembly = self._engine.settled()
            mixture = assembly.learner
            assert isinstance(mixture, Mixture)
            return [
                Member(_name(own), own.bandwidth, share, report(assembly, own), own.is_asleep)
                for own, share in zip(mixture.predictors(), mixture.shares.tolist(), strict=True)
                if own.learner.sgd.ledger.n or not own.is_asleep
            ]

    def _spec(self, task: Task) -> AutoSpec:
        loss = "logistic" if task.classifies else "squared"
        return AutoSpec(KernelOptions._of(self, loss=loss, learn_distance=True), task)


def _name(predictor: Predictor) -> str:
    name, bandwidth = predictor.learner.feature_map.name, predictor.bandwidth
    return f"{name} (h = {bandwidth:.3g})" if bandwidth else name


@inherit_docs()
@arguments
class AutoClassifier(ClassOptions, DataOptions, AutoModel, Classifier):
    """The default classifier: a blend of several models, with nothing to tune.

    It learns a linear model, kernel models, trees, and low-rank interactions between categories,
    and weights each by how well it has lately predicted. Its memory and its time for a row are
    bounded, however long the stream. Past 256 classes it uses only the linear model.

    Examples:
        >>> from river import datasets, evaluate, metrics
        >>> accuracy = metrics.Accuracy()
        >>> _ = evaluate.progressive_val_score(datasets.Bananas(), AutoClassifier(), accuracy)
        >>> accuracy.get() > 0.88
        True
    """


@inherit_docs()
@arguments
class AutoRegressor(DataOptions, AutoModel, Regressor):
    """The default regressor: a blend of several models, with nothing to tune.

    It learns a linear model, kernel models, trees, and low-rank interactions between categories,
    under the squared loss, and weights each by how well it has lately predicted. Its memory and its
    time for a row are bounded, however long the stream.

    Examples:
        >>> model = AutoRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"hour": i % 24}, 50 if 8 <= i % 24 < 18 else 10)
        >>> round(model.predict_one({"hour": 12})), round(model.predict_one({"hour": 22}))
        (50, 10)
    """

"""Models with nothing to tune."""

import dataclasses

from .._core.learners.learner import Predictor
from .._core.learners.mixture import Mixture
from .directions import FindsDirections
from .options import ClassOptions, DataOptions, KernelOptions, arguments
from .risk import RiskReport, report
from .specs import AutoSpec, Task
from .tasks import Classifier, Regressor


@dataclasses.dataclass(frozen=True)
class Member:
    """One of the models that an Auto model blends.

    Attributes:
        name: "linear", "kernel" with the bandwidth, "interactions" or "cells".
        bandwidth: of its Abel kernel, in scaled units; `None` for the other members.
        weight: its share of the blend. The shares sum to 1.
        risk: its report, with the blend's progressive losses. Only the linear and kernel members
            have a certificate.
        is_asleep: whether it is skipping rows, as it has not paid for its time. Its weight is 0.
    """

    name: str
    bandwidth: float | None
    weight: float
    risk: RiskReport = dataclasses.field(repr=False)
    is_asleep: bool = False


class AutoModel(FindsDirections):
    @property
    def members(self) -> list[Member]:
        """The blended models, but for interactions until a row has had two categories.

        The model's `risk` is the linear member's, whose certificate covers every row.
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


@arguments
class AutoClassifier(ClassOptions, DataOptions, AutoModel, Classifier):
    """A blend of models, weighted by how well each predicts.

    They are a linear model, kernel models under a learned distance, trees whose cells split, and
    low-rank interactions between categories. Its memory and its time for a row are bounded,
    however long the stream. Past 256 classes the linear model goes on alone.

    Args:
        half_life: in rows; steps, scales and averages forget at this rate.
        categorical: the names of features whose numbers are codes.
        text: the names of features that are free text, to be learned as counts of words.
        max_features: past this many features, new ones share a fixed set of hashed weights.
        known_classes: labels that have a probability from the first row on. Others are learned too.
        costs: of missing each class, 1 by default. The prediction maximises cost · probability. It
            can be assigned at any time.

    Examples:
        >>> from river import datasets, evaluate, metrics
        >>> accuracy = metrics.Accuracy()
        >>> _ = evaluate.progressive_val_score(datasets.Bananas(), AutoClassifier(), accuracy)
        >>> accuracy.get() > 0.88
        True
    """


@arguments
class AutoRegressor(DataOptions, AutoModel, Regressor):
    """`AutoClassifier`'s blend, with the same options, for the squared loss."""

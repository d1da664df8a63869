"""Models with nothing to tune."""

import dataclasses

from .._core.learners.mixture import Mixture
from .base import Estimator
from .options import DataOptions, KernelOptions, arguments
from .risk import RiskReport, report
from .specs import AutoSpec, Task
from .tasks import Classifier, Regressor


@dataclasses.dataclass(frozen=True)
class Member:
    """One of the models that an Auto model blends.

    Attributes:
        name: "linear", or "kernel" with the bandwidth.
        bandwidth: of its Abel kernel, in scaled units; `None` for the linear member.
        weight: its share of the blend. The shares sum to 1.
        risk: its certificate, with the blend's progressive losses.
    """

    name: str
    bandwidth: float | None
    weight: float
    risk: RiskReport = dataclasses.field(repr=False)


class AutoModel(Estimator):
    @property
    def members(self) -> list[Member]:
        """The blended models and their weights. `risk` is the report of the heaviest."""
        with self._engine.lock:
            assembly = self._engine.settled()
            mixture = assembly.learner
            assert isinstance(mixture, Mixture)
            return [
                Member(
                    name=own.feature_map.name + (f" (h = {bandwidth:.3g})" if bandwidth else ""),
                    bandwidth=bandwidth,
                    weight=float(share),
                    risk=report(own, assembly.loop),
                )
                for (own, bandwidth), share in zip(
                    mixture.predictors(), mixture.shares, strict=True
                )
            ]

    def _spec(self, task: Task) -> AutoSpec:
        loss = "logistic" if task.classifies else "squared"
        return AutoSpec(KernelOptions._of(self, loss=loss, learn_distance=True), task)


@arguments
class AutoClassifier(DataOptions, AutoModel, Classifier):
    """A linear model and kernel models of several bandwidths, weighted by how well each predicts.

    Its memory and its time for a row are bounded, however long the stream. Past 256 classes the
    kernel models would have too few points for each, so the linear one goes on alone.

    Args:
        half_life: in rows; steps, scales and averages forget at this rate.
        categorical: the names of features whose numbers are codes.
        text: the names of features that are free text, to be learned as counts of words.
        max_features: past this many features, new ones share a fixed set of hashed weights.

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

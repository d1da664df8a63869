"""Models with nothing to tune."""

import dataclasses

from .._core.blend import Blend
from .base import Estimator
from .designs import AutoDesign
from .options import DataOptions, KernelOptions, arguments
from .risk import RiskReport, report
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
        engine = self._engine
        with engine.lock:
            blend = engine.head
            assert isinstance(blend, Blend)
            unit = blend.machine.points.unit
            bandwidths = [None, *(unit / e.profile.sharpness for e in blend.machine.expansions)]
            return [
                Member(
                    name="linear" if bandwidth is None else f"kernel (h = {bandwidth:.3g})",
                    bandwidth=bandwidth,
                    weight=float(share),
                    risk=report(space, engine.pipeline.progress, engine.n_learned),
                )
                for bandwidth, share, space in zip(
                    bandwidths, blend.mixture.shares, blend.spaces(), strict=True
                )
            ]


@arguments
class AutoClassifier(DataOptions, AutoModel, Classifier):
    """A linear model and kernel models of several bandwidths, weighted by how well each predicts.

    Its memory and its time for a row are bounded, however long the stream.

    Args:
        half_life: in rows; steps, scales and averages forget at this rate.
        categorical: the names of features whose numbers are codes.
        max_features: past this many features, new ones share a fixed set of hashed weights.

    Examples:
        >>> from river import datasets, evaluate, metrics
        >>> accuracy = metrics.Accuracy()
        >>> _ = evaluate.progressive_val_score(datasets.Bananas(), AutoClassifier(), accuracy)
        >>> accuracy.get() > 0.88
        True
    """

    def _design(self) -> AutoDesign:
        return AutoDesign(KernelOptions._of(self, loss="logistic"), classifies=True)


@arguments
class AutoRegressor(DataOptions, AutoModel, Regressor):
    """`AutoClassifier`'s blend, with the same options, for the squared loss."""

    def _design(self) -> AutoDesign:
        return AutoDesign(KernelOptions._of(self, loss="squared"), classifies=False)

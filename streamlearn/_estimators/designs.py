"""From checked options to fresh compiled state."""

import abc
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .. import _checks, kernels
from .._compression import Nystrom, RandomFeatures
from .._core import nystrom
from .._core.averaging import Average, Averager
from .._core.blend import Blend
from .._core.drift import DriftWatch
from .._core.example import LARGEST, Example
from .._core.expansion import Expansion, KernelMachine
from .._core.fourier import N_QUANTILES, Fourier
from .._core.head import Head, Linear
from .._core.ledger import Ledger, Progress
from .._core.losses import Loss, LossKind
from .._core.mirror import Mirror, MirrorWeights
from .._core.moments import Moments
from .._core.pipeline import Pipeline
from .._core.points import Points
from .._core.scaler import Scaler
from .._core.sgd import Sgd
from .._core.steps import Rule, StepRule
from .._core.weights import Weights
from .._encoding.features import Feature
from .._encoding.outcomes import Classes, Codec, Target
from .._encoding.vocabulary import Vocabulary
from .options import (
    CLASSIFICATION_LOSSES,
    REGRESSION_LOSSES,
    KernelOptions,
    LinearOptions,
    SgdOptions,
)

LARGEST_STANDARDIZED = 1e300  # the difference of two such numbers is still finite
SLOW_EXPANSION = 25_000  # points


class Pace(NamedTuple):
    """The constants of the adaptive step without a radius: see `StepRule`."""

    factor: float
    noise_share: float


LINEAR_PACE = Pace(factor=1.05, noise_share=0.75)
KERNEL_PACE = Pace(factor=2.5, noise_share=0.3)  # a step is local, so a bolder one is safe
KERNEL_INTERCEPT = 0.1  # at 1, half of every kernel step would move all predictions alike

AUTO_POINTS = 2048
AUTO_BANDWIDTHS = (0.45, 1.35, 4.05)  # times the one picked from the data


class Design(abc.ABC):
    """What differs between the estimators, as far as the engine can tell."""

    ignores_unknown = False  # whether a feature that was never learned has no effect on a score
    marks_novel = False  # whether the scaler has to point such features out to make that so
    picks_bandwidth = False
    attends_to_names = False  # whether `check_new` or `introduce` has anything to do

    def __init__(
        self,
        options: SgdOptions,
        *,
        classifies: bool,
        quantile: float = 0.5,
        target_codec: type[Target] = Target,
    ) -> None:
        _checks.one_of(
            "loss", options.loss, CLASSIFICATION_LOSSES if classifies else REGRESSION_LOSSES
        )
        _checks.fraction("quantile", quantile)
        self.options, self.classifies, self.quantile = options, classifies, quantile
        self.target_codec = target_codec
        self.scales_features = options.standardize
        self.intercept = float(options.intercept)
        self.forgetting = (
            -math.expm1(-math.log(2) / options.half_life) if options.half_life else 0.0
        )

    @abc.abstractmethod
    def head(self, typical_distance: float) -> Head:
        """`typical_distance` is between rows, and is for picking a bandwidth."""

    def make_room(self, head: Head, example: Example, vocabulary: Vocabulary) -> Head:
        """The head that goes on, which has room for the example."""
        head.make_room(example)
        return head

    def check_new(self, new: dict[Feature, int], vocabulary: Vocabulary) -> None:  # noqa: B027
        """Refuse features that this model cannot take."""

    def introduce(self, head: Head, new: dict[Feature, int], vocabulary: Vocabulary) -> None:  # noqa: B027
        """Tell the head which features are about to use these coordinates."""

    def advice(self, head: Head) -> dict[str, str]:
        """Warnings that are due, by topic."""
        sgd = head.space().sgd
        if not math.isfinite(sgd.norm2 + getattr(head.space(), "gradient_norm2", 0.0)):
            return {
                "overflow": "kernel values have overflowed; standardize, or widen the bandwidth"
            }
        if sgd.largest_norm2 >= LARGEST**2:
            return {"divergence": "the weights have diverged; use a smaller step, or set a radius"}
        return {}

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(
            paired=self.scales_features,
            categorical=self.options.categorical,
            max_features=self.options.max_features,
            largest=LARGEST_STANDARDIZED if self.scales_features else LARGEST,
        )

    def codec(self) -> Codec:
        if self.classifies:
            return Classes()
        return self.target_codec(LARGEST_STANDARDIZED if self.options.standardize else LARGEST)

    def pipeline(self) -> Pipeline:
        options, n_targets = self.options, 0 if self.classifies else 1
        targets = Moments(forgetting=self.forgetting)
        targets.resize(n_targets, n_targets)
        scaler = Scaler(
            standardize=self.scales_features,
            standardize_target=options.standardize,
            marks_novel=self.marks_novel,
            clip=options.clip or math.inf,
            intercept=self.intercept,
            features=Moments(forgetting=self.forgetting),
            targets=targets,
        )
        return Pipeline(scaler=scaler, loss=self.loss(), progress=Progress(), n_targets=n_targets)

    def loss(self) -> Loss:
        kind = LossKind[self.options.loss.upper()]
        return Loss(kind=kind, classifies=self.classifies, quantile=self.quantile)

    def sgd(self, pace: Pace) -> Sgd:
        options = self.options
        step = options.step
        rule = StepRule(
            kind=Rule[step.upper()] if isinstance(step, str) else Rule.CONSTANT,
            constant=0.0 if isinstance(step, str) else step,
            radius=options.radius or math.inf,
            l2=options.l2,
            forgetting=self.forgetting,
            factor=pace.factor,
            # Steps that never decay would turn any share of noise into exponential growth.
            noise_share=0.0 if self.forgetting else pace.noise_share,
        )
        # An unscaled target is not centred, and a quantile is meant to disagree with most outcomes.
        watches = options.standardize and options.loss != "quantile"
        averager = Averager(Average[options.average.upper()], self.forgetting, watches=watches)
        watch = DriftWatch(is_on=watches and step == "adaptive" and options.radius is None)
        return Sgd(loss=self.loss(), rule=rule, averager=averager, ledger=Ledger(), watch=watch)


class LinearDesign(Design):
    ignores_unknown = True

    def head(self, typical_distance: float) -> Linear:
        return Linear(weights=Weights(self.sgd(LINEAR_PACE)))


class MirrorDesign(LinearDesign):
    def head(self, typical_distance: float) -> Mirror:
        return Mirror(weights=MirrorWeights(self.sgd(LINEAR_PACE)))


def linear_design(options: LinearOptions, **task: Any) -> LinearDesign:
    return (MirrorDesign if options.geometry == "l1" else LinearDesign)(options, **task)


class KernelDesign(Design):
    options: KernelOptions

    def __init__(self, options: KernelOptions, **task: Any) -> None:
        super().__init__(options, **task)
        self.kernel = options.kernel
        self.intercept *= KERNEL_INTERCEPT
        self.picks_bandwidth = self.kernel.bandwidth is None
        self.is_periodic = isinstance(self.kernel, kernels.PeriodicSobolev)
        self.scales_features &= not self.is_periodic
        self.ignores_unknown = self.marks_novel = self.scales_features
        self.attends_to_names = self.is_periodic or isinstance(options.compression, RandomFeatures)
        if isinstance(options.compression, RandomFeatures):
            n_pairs = (options.compression.n_features + 1) // 2
            self.spectrum = _spectrum(self.kernel, n_pairs, options.seed)

    def bandwidth(self, typical_distance: float) -> float:
        return self.kernel.bandwidth or self.kernel._median_share * typical_distance

    def head(self, typical_distance: float) -> Head:
        bandwidth, compression = self.bandwidth(typical_distance), self.options.compression
        if isinstance(compression, Nystrom):
            profile = self.kernel._profile()
            return nystrom.Nystrom(self.sgd(KERNEL_PACE), profile, bandwidth, compression.n_centers)
        if compression and not compression.after:
            return self.fourier(self.sgd(KERNEL_PACE), bandwidth)
        return KernelMachine(
            points=Points(bandwidth),
            expansions=[self.expansion()],
            rows_left=compression.after if compression else -1,
        )

    def expansion(self, narrowing: float = 1.0) -> Expansion:
        profile = self.kernel._profile()
        profile.constant = self.options.intercept * KERNEL_INTERCEPT**2
        profile.sharpness *= narrowing
        return Expansion(self.sgd(KERNEL_PACE), profile)

    def fourier(self, sgd: Sgd, bandwidth: float) -> Fourier:
        radii, quantiles = self.spectrum
        diagonal = self.kernel._gram(np.zeros((1, 1)), np.zeros((1, 1))).item()
        return Fourier(sgd, quantiles, radii / bandwidth, math.sqrt(diagonal / len(radii)))

    def make_room(self, head: Head, example: Example, vocabulary: Vocabulary) -> Head:
        if not (isinstance(head, KernelMachine) and head.rows_left == 0):
            return super().make_room(head, example, vocabulary)
        fourier = self.fourier(head.space().sgd, head.points.unit)
        fourier.resize(head.points.n_coordinates)
        self.introduce(fourier, dict(iter(vocabulary)), vocabulary)
        fourier.fold(head, self.intercept)
        return fourier

    def check_new(self, new: dict[Feature, int], vocabulary: Vocabulary) -> None:
        if self.is_periodic and len(features := [*vocabulary.features, *new]) > 1:
            first, second = (feature.public_name() for feature in features[:2])
            raise ValueError(f"{self.kernel} takes one feature, but got {first!r} and {second!r}")

    def introduce(self, head: Head, new: dict[Feature, int], vocabulary: Vocabulary) -> None:
        if isinstance(head, Fourier):
            for feature, coordinate in new.items():
                key, first = (
                    feature.digest(self.options.seed),
                    coordinate - coordinate % vocabulary.stride,
                )
                for i in range(vocabulary.stride):
                    head.keys[first + i] = key ^ i

    def advice(self, head: Head) -> dict[str, str]:
        advice = super().advice(head)
        is_unbounded = isinstance(head, KernelMachine) and self.options.compression is None
        if is_unbounded and (size := head.points.size) >= SLOW_EXPANSION:  # type: ignore[attr-defined]
            advice["slowness"] = (
                f"this kernel model holds {size:,} points, and each new one slows every row; "
                "to bound the cost, pass compression=RandomFeatures(...) or Nystrom(...), "
                "or use an Auto model"
            )
        return advice


@functools.lru_cache(maxsize=4)
def _spectrum(kernel: Any, n_pairs: int, seed: int) -> tuple[Any, Any]:
    return kernel._spectrum(n_pairs, seed, (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES)


class AutoDesign(KernelDesign):
    def __init__(self, options: KernelOptions, **task: Any) -> None:
        super().__init__(options, **task)
        self.intercept = 1.0  # the row's intercept is the linear member's

    def head(self, typical_distance: float) -> Blend:
        machine = KernelMachine(
            points=Points(self.bandwidth(typical_distance)),
            expansions=[self.expansion(1 / width) for width in AUTO_BANDWIDTHS],
        )
        return Blend(Linear(weights=Weights(self.sgd(LINEAR_PACE))), machine, AUTO_POINTS)

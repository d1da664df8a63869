"""From checked options to the fresh parts of a model."""

import abc
import functools
import math
import sys
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import _checks, kernels
from .._compression import Nystrom, RandomFeatures
from .._core import defaults, losses
from .._core.averaging import Average, Weighting
from .._core.drift import Cusum
from .._core.history import History
from .._core.learners.expansions import KernelLearner
from .._core.learners.factorization_machine import FactorizationMachine
from .._core.learners.forest import Forest
from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.learner import Learner, SgdLearner
from .._core.learners.lessons import Lessons
from .._core.learners.mixture import Mixture
from .._core.learners.network import Network
from .._core.ledger import Ledger, ServedLoss
from .._core.maps.cells import Cells
from .._core.maps.factors import Factors
from .._core.maps.feature_map import FeatureMap, Identity
from .._core.maps.fourier import N_QUANTILES, FourierMap
from .._core.maps.hidden_layer import HiddenLayer
from .._core.maps.kernel_row import KernelRow
from .._core.maps.nystrom import NystromMap
from .._core.maps.points import Points
from .._core.prior import Prior
from .._core.rows.example import LARGEST
from .._core.rows.label_order import LabelOrder
from .._core.rows.loop import RowLoop
from .._core.rows.moments import Moments
from .._core.rows.scaler import Scaler
from .._core.rows.trend import Trend
from .._core.serving import Mix
from .._core.sgd import Sgd
from .._core.spaces.cell_weights import CellWeights
from .._core.spaces.expansion import Expansion
from .._core.spaces.mirror import MirrorWeights
from .._core.spaces.space import Space, Travel
from .._core.spaces.weights import Weights
from .._core.steps import Rule, StepRule
from .._encoding.features import Feature
from .._encoding.meanings import Cross, Meanings
from .._encoding.outcomes import Classes, Codec, Target
from .._encoding.targets import Targets
from .._encoding.times import Calendar
from .._encoding.vocabulary import Vocabulary
from .._jit.arrays import F64
from .options import KernelOptions, LinearOptions, LossParameters, NeuralOptions, SgdOptions

Plain = TypeVar("Plain", bound=SgdLearner)

LARGEST_STANDARDIZED = 1e300  # the difference of two such numbers is still finite
USUAL_WIDTH = 32  # entries of a scaled row
_NO_NAMES: frozenset[Any] = frozenset()

# For each value of `average`: the weighting, and the last iterate's share of what is served.
_AVERAGES = {
    "auto": (Weighting.POLYNOMIAL, defaults.FIRST_MIX),
    "last": (Weighting.NONE, 1.0),
    "uniform": (Weighting.UNIFORM, 0.0),
    "linear": (Weighting.LINEAR, 0.0),
    "polynomial": (Weighting.POLYNOMIAL, 0.0),
}


class Task(NamedTuple):
    classifies: bool
    has_named_targets: bool
    parameters: LossParameters
    known_classes: list[Any]


class ModelSpec(abc.ABC):
    """Makes a model's parts. It holds nothing that is learned."""

    picks_bandwidth = False  # from the first rows
    warms_up = True  # if so, by learning them all again; if not, its kernel's `Lessons` pick it
    fold_after = 0  # rows, after which an expansion gives way to `random_features`; 0 for never
    most_features = sys.maxsize
    seed = 0
    learns_distance = False
    crosses: tuple[Cross, ...] = ()

    def __init__(self, options: SgdOptions, task: Task) -> None:
        _checks.one_of("loss", options.loss, losses.names(classifies=task.classifies))
        self.options, self.task = options, task
        self.scales_features = options.standardize
        self.intercept = float(options.intercept)
        half_life = options.half_life
        self.forgetting = -math.expm1(-math.log(2) / half_life) if half_life else 0.0

    @abc.abstractmethod
    def learner(self, distance: float) -> Learner:
        """`distance` is a typical one between rows, for picking a bandwidth."""

    @abc.abstractmethod
    def describes(self, learner: Learner) -> bool:
        """Whether a saved learner is of the kind and the size that the options ask for."""

    def completed(self, learner: Learner, n_coordinates: int) -> Learner:
        """A saved learner, with the members that its release did not have."""
        return learner

    def random_features(self, bandwidth: float) -> FeatureMap:
        raise NotImplementedError

    def check_features(self, known: Vocabulary, new: list[Feature]) -> None:  # noqa: B027
        """Refuse features past `most_features`."""

    def vocabulary(self) -> Vocabulary:
        options, scales = self.options, self.scales_features
        meanings = Meanings(
            codes=frozenset(options.categorical) or _NO_NAMES,
            texts=frozenset(options.text) or _NO_NAMES,
            crosses=self.crosses,
            largest=LARGEST_STANDARDIZED if scales else LARGEST,
            calendar=Calendar(has_trend=scales),
        )
        return Vocabulary(meanings, paired=scales, max_features=options.max_features)

    def codec(self) -> Codec:
        if self.task.classifies:
            return Classes()
        are_counts = self.loss().has_log_link
        largest = LARGEST_STANDARDIZED if self.options.standardize and not are_counts else LARGEST
        return (Targets if self.task.has_named_targets else Target)(largest, are_counts)

    def loop(self, learner: Learner) -> RowLoop:
        sees_unknown = any(own.sees_unknown_features for own in learner.feature_maps())
        scaler = Scaler(
            standardize=self.scales_features,
            standardize_target=self.options.standardize,
            has_log_link=self.loss().has_log_link,
            marks_novel=self.scales_features and sees_unknown,
            clip=self.options.clip or math.inf,
            intercept=self.intercept,
            features=Moments(forgetting=self.forgetting),
            targets=Moments(forgetting=self.forgetting),
            trend=Trend(),
        )
        scaler.resize_targets(0 if self.task.classifies else 1)
        return RowLoop(
            scaler=scaler,
            label_order=LabelOrder(),
            loss=self.loss(),
            served_loss=ServedLoss(),
            history=History(),
        )

    def loss(self) -> losses.Loss:
        task = self.task
        return losses.Loss.named(
            self.options.loss, classifies=task.classifies, options=task.parameters
        )

    def on(
        self,
        feature_map: FeatureMap,
        dog: defaults.DogConstants,
        space: type[Space] = Weights,
        learner: type[Plain] = SgdLearner,  # type: ignore[assignment]
    ) -> Plain:
        """SGD with these options, on a feature map."""
        options, loss = self.options, self.loss()
        step, (weighting, last_share) = options.step, _AVERAGES[options.average]
        rule = StepRule(
            kind=Rule[step.upper()] if isinstance(step, str) else Rule.CONSTANT,
            constant=0.0 if isinstance(step, str) else step,
            l2=options.l2,
            forgetting=self.forgetting,
            dog_factor=dog.factor,
        )
        # The test for drift needs centred targets, with which good scores mostly agree.
        can_test = options.standardize and loss.definition.is_symmetric
        is_default_step = step == "adaptive" and options.radius is None
        # Only the logistic loss has log-odds for scores.
        has_prior = options.loss == "logistic" and options.standardize and options.intercept
        sgd = Sgd(
            loss=loss,
            rule=rule,
            average=Average(weighting=weighting, forgetting=self.forgetting),
            ledger=Ledger(),
            prior=Prior(is_on=has_prior and is_default_step),
            drift=Cusum(is_on=can_test and is_default_step),
        )
        is_auto = options.average == "auto"
        mix = Mix(is_learned=is_auto, share=last_share, drift=Cusum(is_on=can_test and is_auto))
        # Steps that never decay would turn any share of noise into exponential growth.
        travel = Travel(noise_share=0.0 if self.forgetting else dog.noise_share)
        theta = space(1, options.radius or math.inf, travel)
        if isinstance(theta, Weights) and isinstance(feature_map, Identity):
            # Shrinking is the same for all weights, so longer steps would escape the penalty.
            theta.rarity.is_on = is_default_step and options.standardize and not options.l2
        return learner(feature_map, theta, sgd, mix)


class LinearSpec(ModelSpec):
    options: LinearOptions

    def __init__(self, options: LinearOptions, task: Task) -> None:
        super().__init__(options, task)
        self.crosses = tuple(options.crosses)

    def learner(self, distance: float) -> Learner:
        space = {"l2": Weights, "l1": MirrorWeights}[self.options.geometry]
        return self.on(Identity(), defaults.LINEAR_DOG, space)

    def describes(self, learner: Learner) -> bool:
        own = learner.leader()
        return isinstance(own.feature_map, Identity) and own.space.geometry == self.options.geometry


class NeuralSpec(ModelSpec):
    def __init__(self, options: NeuralOptions, task: Task) -> None:
        super().__init__(SgdOptions._of(options), task)
        self.n_hidden, self.seed = options.n_hidden, options.seed

    def learner(self, distance: float) -> Learner:
        return self.on(HiddenLayer(self.n_hidden, self.seed), defaults.NETWORK_DOG, learner=Network)

    def describes(self, learner: Learner) -> bool:
        return isinstance(learner, Network) and learner.feature_map.size == 1 + self.n_hidden


class KernelSpec(ModelSpec):
    options: KernelOptions

    def __init__(self, options: KernelOptions, task: Task) -> None:
        super().__init__(options, task)
        self.kernel, self.seed = options.kernel, options.seed
        self.learns_distance = options.learn_distance
        self.intercept *= defaults.KERNEL_INTERCEPT
        self.picks_bandwidth = self.kernel.bandwidth is None
        if isinstance(self.kernel, kernels.PeriodicSobolev):
            self.scales_features, self.most_features = False, 1
        if isinstance(compression := options.compression, RandomFeatures):
            self.fold_after = compression.after
            self.spectrum = _spectrum(self.kernel, (compression.n_features + 1) // 2, self.seed)

    def bandwidth(self, distance: float) -> float:
        return self.kernel.bandwidth or self.kernel._median_share * distance

    def learner(self, distance: float) -> Learner:
        bandwidth, compression = self.bandwidth(distance), self.options.compression
        if isinstance(compression, Nystrom):
            nystrom = NystromMap(
                kernel=self.kernel._compiled(),
                centers=Points(bandwidth),
                max_centers=compression.n_centers,
            )
            return self.on(nystrom, defaults.KERNEL_DOG)
        if compression and not self.fold_after:
            return self.on(self.random_features(bandwidth), defaults.KERNEL_DOG)
        return self.machine(Points(bandwidth))

    def describes(self, learner: Learner) -> bool:
        own, compression = learner.leader().feature_map, self.options.compression
        if isinstance(compression, Nystrom):
            return isinstance(own, NystromMap) and own.max_centers == compression.n_centers
        if compression and isinstance(own, FourierMap):
            return len(own.waves()[0]) == len(self.spectrum[0])
        return isinstance(learner, KernelMachine) and (not compression or self.fold_after > 0)

    def machine(
        self, points: Points, widths: tuple[float, ...] = (1.0,), max_points: int = 0
    ) -> KernelMachine:
        """Exact kernel SGD, for each of these multiples of the points' unit."""
        learners = []
        for width in widths:
            kernel = self.kernel._compiled()
            kernel.constant = self.options.intercept * defaults.KERNEL_INTERCEPT**2
            kernel.sharpness *= 1 / width
            row = KernelRow(kernel=kernel, capacity=points.capacity)
            learners.append(self.on(row, defaults.KERNEL_DOG, Expansion, KernelLearner))
        return KernelMachine(
            points=points, learners=learners, max_points=max_points, lessons=self.lessons()
        )

    def lessons(self) -> Lessons:
        due_at = defaults.FEWEST_FOR_METRIC if self.learns_distance else 0
        return Lessons(due_at, n_targets=int(not self.task.classifies))

    def random_features(self, bandwidth: float) -> FeatureMap:
        radii, quantiles = self.spectrum
        diagonal = self.kernel._gram(np.zeros((1, 1)), np.zeros((1, 1))).item()
        return FourierMap(quantiles, radii / bandwidth, math.sqrt(diagonal / len(radii)))

    def check_features(self, known: Vocabulary, new: list[Feature]) -> None:
        if known.size + len(new) > self.most_features:
            first, second = (feature.public_name() for feature in [*known.features, *new][:2])
            raise ValueError(f"{self.kernel} takes one feature, but got {first!r} and {second!r}")


class AutoSpec(KernelSpec):
    warms_up = False  # though one that an earlier release saved may be in its warm-up

    def __init__(self, options: KernelOptions, task: Task) -> None:
        super().__init__(options, task)
        self.intercept = 1.0  # the row's intercept is the linear member's

    def learner(self, distance: float) -> Mixture:
        n_points = defaults.LESSONS[0]  # with room for these, few streams grow it before that
        points = Points(self.bandwidth(distance), n_points, n_points * USUAL_WIDTH)
        return Mixture(
            self.on(Identity(), defaults.LINEAR_DOG),
            self.machine(points, defaults.AUTO_BANDWIDTHS, defaults.AUTO_POINTS),
            self.interactions(),
            self.forest(),
        )

    def lessons(self) -> Lessons:
        n_targets = int(not self.task.classifies)
        return Lessons(defaults.LESSONS[0], n_targets, self.kernel._median_share)

    def interactions(self) -> FactorizationMachine:
        return self.on(Factors(), defaults.LINEAR_DOG, learner=FactorizationMachine)

    def forest(self) -> Forest:
        forest = self.on(Cells(defaults.N_TREES), defaults.KERNEL_DOG, CellWeights, Forest)
        rule = forest.sgd.rule
        rule.kind, rule.constant = Rule.ADAGRAD, defaults.CELL_STEP / defaults.N_TREES
        return forest

    def completed(self, learner: Learner, n_coordinates: int) -> Learner:
        assert isinstance(learner, Mixture)
        n_scores, kinds = learner.leader().space.n_scores, set(map(type, learner.members))
        makers = {FactorizationMachine: self.interactions, Forest: self.forest}
        missing = [make for kind, make in makers.items() if kind not in kinds]
        if not missing or n_scores > defaults.AUTO_CLASSES:
            return learner
        joining = [make() for make in missing]
        for member in joining:
            member.resize(n_coordinates)
            while member.space.n_scores < n_scores:
                member.add_score()
        return learner.with_members([*learner.members, *joining])

    def describes(self, learner: Learner) -> bool:
        return isinstance(learner, Mixture)  # of whatever members Auto had when it was saved


@functools.lru_cache(maxsize=4)
def _spectrum(kernel: kernels._Kernel, n_pairs: int, seed: int) -> tuple[F64, F64]:
    return kernel._spectrum(n_pairs, seed, (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES)

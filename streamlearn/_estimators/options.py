"""The estimators' arguments, with their descriptions and their checks.

`inherit_docs` copies each description into the docstrings of the estimators that take it.
"""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, Self, dataclass_transform

from .. import _checks, kernels
from .._compression import Nystrom, RandomFeatures
from .._core import losses
from .._encoding.features import plain_key
from .._encoding.outcomes import MOST_CLASSES

STEPS = ("adaptive", "sqrt", "strong", "smooth")
AVERAGES = ("auto", "last", "uniform", "linear", "polynomial")
DECLARATIONS = ("categorical", "text")  # the options that list features
MOST_HIDDEN = 4096
KERNELS = {
    "abel": kernels.Abel(),
    "gaussian": kernels.Gaussian(),
    "matern32": kernels.Matern(1.5),
    "matern52": kernels.Matern(2.5),
    "polynomial": kernels.Polynomial(),
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def arguments(cls: Any) -> Any:
    """Makes a class's fields its keyword arguments, which is where River looks for them."""
    return dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)


@arguments
class Options:
    @classmethod
    def _of(cls, estimator: Any, **others: Any) -> Self:
        """A checked copy of the options that an estimator shares with this class."""
        names = {field.name for field in dataclasses.fields(cls)} & vars(estimator).keys()
        options = cls(**{name: getattr(estimator, name) for name in names}, **others)
        options._check()
        return options

    def _check(self) -> None:
        raise NotImplementedError


@arguments
class LossParameters(Options):
    """The regressors' options that a loss's `Definition` can name as its parameter.

    Args:
        loss: What to minimise. "squared" predicts the mean of the target, "absolute" its median,
            and "quantile" the given `quantile`. "poisson" is for counts: the score is the logarithm
            of the prediction.
        quantile: The level τ, between 0 and 1, that `loss="quantile"` predicts.
    """

    quantile: float = 0.5

    def _check(self) -> None:
        _checks.fraction("quantile", self.quantile)


@arguments
class ClassOptions:
    """The classifiers' options, which `Classifier` checks.

    Args:
        loss: What to minimise: "logistic", "hinge" or "squared". Only "logistic" gives calibrated
            probabilities.
        known_classes: Labels that have a probability from the first row on. Other labels are still
            learned when they appear.
        costs: The cost of missing each class, such as `{"fraud": 20}`. A class that is left out
            costs 1. The prediction is the class with the largest cost × probability. Costs do not
            affect learning, so this is the one option that can be assigned later.
    """

    known_classes: Collection[Any] = ()
    costs: Mapping[Any, float] | None = None


@arguments
class DataOptions(Options):
    """The options that describe the data.

    Args:
        half_life: For a stream that drifts: the number of rows after which a row counts half as
            much in the step sizes, the running scales and the averages. `None` sets no such limit.
        categorical: The names of features whose numbers are codes, such as an id or a postcode, and
            not quantities. Strings are categories without being listed.
        text: The names of features that are free text. Each is learned as counts of its lower-case
            words.
        max_features: The most features that get weights of their own; each category and each word
            is one. Later features share a fixed set of hashed weights, and the model warns once.
            With many classes, hashing starts sooner, to bound memory.
    """

    half_life: float | None = None
    categorical: Collection[Any] = ()
    text: Collection[Any] = ()
    max_features: int = 2**20

    def _check(self) -> None:
        _checks.at_least("half_life", self.half_life, 1, or_none=True)
        _checks.whole("max_features", self.max_features, least=1, most=2**28)


@arguments
class SgdOptions(DataOptions):
    """The options of projected SGD.

    Args:
        radius: D, the radius of the ball ‖θ‖ ≤ D that the weights are projected on, in scaled
            units. The bound 6GDR/√n is guaranteed only with a radius. With `None` there is no
            projection, and the steps adapt to how far θ has moved.
        step: The rule for the step size at row t. "adaptive" divides by the root of the summed
            squares of the gradients, and needs no tuning. "sqrt" decays as 1/√t. "strong" is
            1/(2λt), and needs `l2`. "smooth" is 1/(8R²), where R is the largest norm of a row, and
            needs the squared loss. A number is used as a constant step, exactly as given.
        average: Which average of the iterates makes the predictions; it never changes the iterates.
            "last" is the last iterate alone, and "uniform" the mean of θ₀ … θₙ₋₁. "linear" and
            "polynomial" weigh θₜ as t and as t³. "auto" learns a mix of "last" and "polynomial".
        l2: λ in the penalty λ‖θ‖².
        standardize: Whether to centre and scale each number, and a regression target, by its
            running mean and deviation.
        clip: A standardised feature is learned as at most this many deviations from its mean. With
            `None`, a row past 10 deviations takes a shorter step instead, and only a feature that
            is not clearly correlated with the outcome is clipped.
        intercept: Whether to add a constant feature, whose weight is a part of θ. The constant is
            1, or 0.1 in a kernel model.
    """

    loss: str = "squared"
    radius: float | None = None
    step: str | float = "adaptive"
    average: str = "auto"
    l2: float = 0.0
    standardize: bool = True
    clip: float | None = 5.0
    intercept: bool = True

    def _check(self) -> None:
        super()._check()
        _checks.positive("radius", self.radius, or_none=True)
        if not (_checks.is_number(self.step) and float(self.step) > 0):
            _checks.one_of("step", self.step, STEPS, besides=", or a positive number")
        _checks.one_of("average", self.average, AVERAGES)
        _checks.at_least("l2", self.l2, 0)
        _checks.flag("standardize", self.standardize)
        _checks.positive("clip", self.clip, or_none=True)
        _checks.flag("intercept", self.intercept)
        if self.step == "strong":
            _checks.require(self.l2 > 0, "l2", self.l2, "positive with step='strong'")
        if self.step == "smooth":
            quadratic = [loss.name for loss in losses.TABLE if loss.is_quadratic]
            allowed = f"{' or '.join(map(repr, quadratic))} with step='smooth'"
            _checks.require(self.loss in quadratic, "loss", self.loss, allowed)


@arguments
class LinearOptions(SgdOptions):
    """The options of linear models.

    Args:
        geometry: The norm of the ball: "l2", or "l1" for many dense features of which few matter.
            "l1" learns by exponentiated gradient. It needs a `radius`, and takes no `step`, `l2` or
            `half_life`.
        crosses: Tuples of two or more feature names, such as `[("user", "item")]`, whose products
            become features too. The model learns a weight for each combination of categories, and a
            number's slope for each category or word.
    """

    geometry: str = "l2"
    crosses: Collection[tuple[Any, ...]] = ()

    def _check(self) -> None:
        super()._check()
        _checks.one_of("geometry", self.geometry, ("l2", "l1"))
        if self.geometry == "l1":
            when = "with geometry='l1'"
            _checks.require(self.radius is not None, "radius", None, f"a positive number {when}")
            for name, only in {"step": "adaptive", "l2": 0, "half_life": None}.items():
                value = getattr(self, name)
                _checks.require(value == only, name, value, f"{only!r} {when}")


@arguments
class KernelOptions(SgdOptions):
    """The options of kernel models.

    Args:
        kernel: "abel", "gaussian", "matern32", "matern52", "polynomial", or a kernel from
            `streamlearn.kernels`, where you can set its bandwidth. Otherwise the bandwidth is 0.55
            times the median distance between the first 64 rows (for "polynomial", that distance
            itself).
        compression: `RandomFeatures(...)` or `Nystrom(...)` approximates the kernel in bounded time
            and memory. With `None` the model is exact, and stores a point for each row.
        learn_distance: Whether to learn which `directions` matter, and to measure the kernel's
            distance mostly along those. They are learned from the first 2,048 rows, and again after
            drift. It needs an Abel, Gaussian or Matérn kernel, `standardize=True` and no
            `compression`.
        seed: The seed of the random features. Their draws depend only on it and on each feature's
            name.
    """

    kernel: Any = "abel"
    compression: RandomFeatures | Nystrom | None = None
    seed: int = 0
    learn_distance: bool = False

    def _check(self) -> None:
        super()._check()
        self.kernel = resolve_kernel(self.kernel)
        is_known = isinstance(self.compression, RandomFeatures | Nystrom | None)
        allowed = "None, RandomFeatures(...) or Nystrom(...)"
        _checks.require(is_known, "compression", self.compression, allowed)
        _checks.whole("seed", self.seed, least=0)
        _checks.flag("learn_distance", self.learn_distance)
        if self.learn_distance:
            when = "with learn_distance=True"
            is_radial = not isinstance(self.kernel, kernels.Polynomial | kernels.PeriodicSobolev)
            _checks.require(is_radial, "kernel", self.kernel, f"Abel, Gaussian or Matérn {when}")
            _checks.require(self.standardize, "standardize", self.standardize, f"True {when}")
            exact = f"None {when} (an Auto model learns a distance in bounded memory)"
            _checks.require(self.compression is None, "compression", self.compression, exact)


@arguments
class NeuralOptions(DataOptions):
    """The options of networks.

    Args:
        n_hidden: The number of hidden units, at most 4,096. Time and memory are proportional to it.
        seed: The seed of the starting weights.
        max_features: The most features that get weights of their own; each category and each word
            is one, and takes 32 bytes for each hidden unit. Later features share hashed weights,
            and the model warns once.
    """

    max_features: int = 2**15  # each takes 32 bytes for each hidden unit
    loss: str = "squared"
    n_hidden: int = 128
    seed: int = 0

    def _check(self) -> None:
        super()._check()
        _checks.whole("n_hidden", self.n_hidden, least=1, most=MOST_HIDDEN)
        _checks.whole("seed", self.seed, least=0)


def resolve_kernel(kernel: Any) -> Any:
    if isinstance(kernel, kernels._Kernel):
        return kernel
    _checks.one_of("kernel", kernel, KERNELS, besides=", or a kernel from streamlearn.kernels")
    return KERNELS[kernel]


def declared_names(model: Any) -> dict[str, list[Any]]:
    """Its checked options that list names. Lists, as River's `clone` fails on an empty tuple."""
    declared = {option: _feature_names(option, getattr(model, option)) for option in DECLARATIONS}
    for name in set(declared["categorical"]).intersection(declared["text"]):
        raise ValueError(f"{name!r} cannot be in both categorical and text")
    if hasattr(model, "crosses"):
        declared["crosses"] = _crosses(model.crosses)
    if hasattr(model, "known_classes"):
        declared["known_classes"] = _labels(model.known_classes)
    return declared


def _labels(given: Any) -> list[Any]:
    _checks.require(_is_collection(given), "known_classes", given, "a list of labels")
    labels = list(dict.fromkeys(plain_key(label, "a known class") for label in given))
    _checks.whole("the number of known_classes", len(labels), least=0, most=MOST_CLASSES)
    if isinstance(given, Set):  # whose order differs from process to process
        labels.sort(key=repr)
    return labels


def _crosses(given: Any) -> list[tuple[Any, ...]]:
    allowed = "a list of tuples of two or more feature names, such as [('user', 'item')]"
    _checks.require(_is_collection(given), "crosses", given, allowed)
    crosses = list(given)
    are_tuples = all(isinstance(cross, tuple | list) and len(cross) > 1 for cross in crosses)
    _checks.require(are_tuples, "crosses", given, allowed)
    return list(dict.fromkeys(tuple(_feature_names("crosses", cross)) for cross in crosses))


def _feature_names(option: str, names: Any) -> list[Any]:
    _checks.require(_is_collection(names), option, names, "a list of feature names")
    return [plain_key(name, f"a name in {option}") for name in names]


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)

"""Kernels for `KernelClassifier`, `KernelRegressor` and `streamlearn.batch`.

A bandwidth of `None` is picked from the data. Calling a kernel that has one gives its Gram matrix:

>>> Abel(bandwidth=2.0)([[0.0, 0.0]], [[3.0, 4.0]]).round(4)
array([[0.0821]])
"""

import abc
import dataclasses
import math
import statistics
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks
from ._core import defaults
from ._docstrings import inherit_docs

if TYPE_CHECKING:
    from ._core.maps.kernel_function import KernelFunction

__all__ = ["Abel", "Gaussian", "Matern", "PeriodicSobolev", "Polynomial"]

_Array = NDArray[np.float64]


class _Kernel(abc.ABC):
    """Each kernel says how to compute it plainly, in the compiled core, and by random features.

    Args:
        bandwidth: h, in the units of the scaled features. With `None`, a model picks it from the
            median distance between rows.
    """

    _median_share: ClassVar[float] = defaults.MEDIAN_SHARE  # for a bandwidth from the data
    bandwidth: float | None

    def __post_init__(self) -> None:
        _checks.positive("bandwidth", self.bandwidth, or_none=True)

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> _Array:
        """Compute the Gram matrix, of k(x, y) for each row x of X and each row y of Y.

        Args:
            X: An array with a row for each point.
            Y: Another such array, or `None` for X again.
        """
        if self.bandwidth is None:
            raise ValueError(f"{self} needs a bandwidth before it can be evaluated")
        left = np.asarray(X, float).reshape(len(np.asarray(X)), -1) / self.bandwidth
        if Y is None:
            return self._gram(left, left)
        return self._gram(left, np.asarray(Y, float).reshape(-1, left.shape[1]) / self.bandwidth)

    def _gram(self, X: _Array, Y: _Array) -> _Array:
        from scipy.spatial.distance import cdist

        return self._of_distance(cdist(X, Y))

    def _of_distance(self, r: _Array) -> _Array:
        raise NotImplementedError

    @abc.abstractmethod
    def _compiled(self) -> "KernelFunction": ...

    def _spectrum(self, n: int, seed: int, levels: _Array) -> tuple[_Array, _Array]:
        """The law of n frequencies, in turns for each bandwidth.

        Each is a radius times independent draws: returns the radii, and the draws' quantiles.
        """
        raise ValueError(
            f"{self} is not translation-invariant, so it has no random features; "
            "use compression=Nystrom(...)"
        )


@inherit_docs()
@dataclasses.dataclass(frozen=True)
class Abel(_Kernel):
    """The Abel (Laplace) kernel, exp(−‖x − x′‖ / h).

    It is rough enough for thresholds and kinks, and is the best first choice.
    """

    bandwidth: float | None = None

    def _of_distance(self, r: _Array) -> _Array:
        return np.exp(-r)

    def _compiled(self) -> "KernelFunction":
        return _function("ABEL")

    def _spectrum(self, n: int, seed: int, levels: _Array) -> tuple[_Array, _Array]:
        return _student_radii(n, seed, degrees=1), _normal_quantiles(levels)


@inherit_docs()
@dataclasses.dataclass(frozen=True)
class Gaussian(_Kernel):
    """The Gaussian (RBF) kernel, exp(−‖x − x′‖² / (2h²)), for very smooth targets."""

    bandwidth: float | None = None

    def _of_distance(self, r: _Array) -> _Array:
        return np.exp(-r * r / 2)

    def _compiled(self) -> "KernelFunction":
        return _function("GAUSSIAN", sharpness=math.sqrt(0.5))

    def _spectrum(self, n: int, seed: int, levels: _Array) -> tuple[_Array, _Array]:
        return np.full(n, 1 / math.tau), _normal_quantiles(levels)


@inherit_docs()
@dataclasses.dataclass(frozen=True)
class Matern(_Kernel):
    """The Matérn kernel, which is smoother than Abel's and rougher than the Gaussian.

    With r = √(2ν)‖x − x′‖ / h, it is (1 + r)e⁻ʳ for ν = 1.5, and (1 + r + r²/3)e⁻ʳ for ν = 2.5.

    Args:
        nu: The smoothness ν, which is 1.5 or 2.5.
    """

    nu: float = 1.5
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        _checks.one_of("nu", self.nu, (1.5, 2.5))
        super().__post_init__()

    def _coefficients(self) -> list[float]:
        return [1, 1] if self.nu == 1.5 else [1 / 3, 1, 1]

    def _of_distance(self, r: _Array) -> _Array:
        r = r * math.sqrt(2 * self.nu)
        return np.polyval(self._coefficients(), r) * np.exp(-r)

    def _compiled(self) -> "KernelFunction":
        return _function("MATERN", self._coefficients(), math.sqrt(2 * self.nu))

    def _spectrum(self, n: int, seed: int, levels: _Array) -> tuple[_Array, _Array]:
        return _student_radii(n, seed, degrees=round(2 * self.nu)), _normal_quantiles(levels)


@inherit_docs()
@dataclasses.dataclass(frozen=True)
class Polynomial(_Kernel):
    """The polynomial kernel, `(1 + x·x′ / h²) ** degree`.

    Args:
        degree: From 1 to 10. The model can use all products of up to this many features.
    """

    _median_share: ClassVar[float] = 1.0
    degree: int = 2
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        _checks.whole("degree", self.degree, least=1, most=10)
        super().__post_init__()

    def _gram(self, X: _Array, Y: _Array) -> _Array:
        return (1 + X @ Y.T) ** self.degree

    def _compiled(self) -> "KernelFunction":
        return _function("POLYNOMIAL", [math.comb(self.degree, i) for i in range(self.degree + 1)])


@dataclasses.dataclass(frozen=True)
class PeriodicSobolev(_Kernel):
    """The periodic Sobolev kernel, for one feature with period 1, which is never scaled.

    It is 1 + 2 Σ cos(2πm(x − x′)) / m^(2s), summed over m ≥ 1.

    Args:
        order: s, from 1 to 3. The kernel's functions have s square-integrable derivatives.
    """

    order: int = 1
    bandwidth: ClassVar[float] = 1.0  # type: ignore[misc]

    def __post_init__(self) -> None:
        _checks.whole("order", self.order, least=1, most=3)

    def _coefficients(self) -> _Array:
        """The sum is a Bernoulli polynomial of degree 2s, written here in powers of (t − ½)²."""
        bernoulli = {
            1: [1, -1 / 12],
            2: [1, -1 / 2, 7 / 240],
            3: [1, -5 / 4, 7 / 16, -31 / 1344],
        }[self.order]
        size = -((-1) ** self.order) * math.tau ** (2 * self.order) / math.factorial(2 * self.order)
        return np.polyadd(size * np.array(bernoulli), [1.0]).astype(float)

    def _gram(self, X: _Array, Y: _Array) -> _Array:
        if X.shape[1] != 1:
            raise ValueError(f"{self} takes one feature, not {X.shape[1]}")
        return np.polyval(self._coefficients(), ((X - Y.T) % 1 - 0.5) ** 2).astype(float)

    def _compiled(self) -> "KernelFunction":
        return _function("PERIODIC", self._coefficients())

    def _spectrum(self, n: int, seed: int, levels: _Array) -> tuple[_Array, _Array]:
        harmonics = np.arange(1.0, len(levels))
        masses = np.concatenate([[1.0], 2 * harmonics ** (-2 * self.order)])
        return np.ones(n), np.searchsorted(np.cumsum(masses) / masses.sum(), levels).astype(float)


def _function(shape: str, coefficients: Any = (1.0,), sharpness: float = 1.0) -> "KernelFunction":
    from ._core.maps.kernel_function import KernelFunction, Shape

    return KernelFunction(shape=Shape[shape], coefficients=coefficients, sharpness=sharpness)


def _median_distance(rows: _Array) -> float:
    """Between distinct rows, or 1 if there are none. Importing SciPy's would take longer."""
    each = [np.linalg.norm(rows[:i] - rows[i], axis=1) for i in range(len(rows))]
    distances = np.concatenate(each)
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _normal_quantiles(levels: _Array) -> _Array:
    return np.array(list(map(statistics.NormalDist().inv_cdf, levels.tolist())))


def _student_radii(n: int, seed: int, degrees: int) -> _Array:
    """√(degrees / χ²), which turns a normal vector into one of Student's law."""
    # Only the raw bits of a NumPy generator are promised to stay the same between versions.
    bits = np.random.PCG64(seed).random_raw(n * degrees) >> np.uint64(12)
    normal = _normal_quantiles((bits + 0.5) / 2**52).reshape(n, degrees)
    return 1 / (math.tau * np.sqrt(np.mean(normal * normal, axis=1)))

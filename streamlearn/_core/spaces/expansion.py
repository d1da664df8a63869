"""Kernel SGD. θ = Σ_j α_j φ(x_j) over the rows so far, where ⟨φ(x), φ(x′)⟩ = k(x, x′).

φ is never computed. The step of `sgd` becomes

    z_t = Σ_{j<t} α_j k(x_j, x_t)
    α_t = −γ_t ℓ′(y_t, z_t)

so each row appends one coefficient. The penalty and the projection multiply all the α alike.
"""

import math

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, I64, F32x2, F64x2, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES
from ..._jit.struct import Struct
from ..state import Merge, require, saved, scratch
from .space import Space

# Float32 leaves little room for lazy scalars, and a row costs one pass over α in any case.
SMALLEST_SCALE = 0.25
SMALLEST_OFFSET_SCALE = 1e-3
NEGLIGIBLE = 1e-15  # of ‖θ‖; smaller coefficients would decay into slow subnormal numbers


class KernelValues(Struct):
    """φ(x), as an expansion sees it."""

    size: int  # the number of stored points
    values: F32  # k(x_j, x) for each, and finite numbers up to a whole pack
    norm2: float  # k(x, x)


class Expansion(Space, saved_as="expansion"):
    """α = scale · iterate. The arrays have a column for each stored point, and then zeros."""

    iterate: F32x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    mean_offset: F32x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    gradient_sum: F32x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    gradient_norm2: float = saved(merge=Merge.REFIT)

    gradient_products: F64 = scratch()  # ⟨gradient_sum, φ(x)⟩

    @compiled
    def dot(self, phi: KernelValues) -> None:
        """z = Σ_j α_j k(x_j, x). The same pass finds it for θ̄ and for the gradient sum."""
        for k in range(len(self.scores)):
            alpha, offset, gradient_sum = self.iterate[k], self.mean_offset[k], self.gradient_sum[k]
            with_alpha = with_offset = with_gradients = simd.zeros_like(alpha)
            for j in range(0, phi.size, LANES):
                kernel = simd.load(phi.values, j)
                with_alpha = with_alpha + kernel * simd.load(alpha, j)
                with_offset = with_offset + kernel * simd.load(offset, j)
                with_gradients = with_gradients + kernel * simd.load(gradient_sum, j)
            z = simd.total(with_alpha)
            self.scores[k] = self.last[k] = self.scale * z
            self.mean[k] = self.mean_of(z, simd.total(with_offset))
            self.gradient_products[k] = simd.total(with_gradients)

    @compiled
    def add(self, phi: KernelValues, gamma: float, gradient: F64) -> None:
        """α_t = −γ_t g_t. The learner then stores x_t, unless g_t is 0."""
        if self.offset_scale < SMALLEST_OFFSET_SCALE or not SMALLEST_SCALE <= abs(self.scale) <= 1:
            self.fold_scalars(phi)
        self.track_norm(phi, gamma, gradient)
        t = phi.size
        for k in range(len(gradient)):
            alpha = -gamma * gradient[k] / self.scale
            self.iterate[k, t] = alpha
            self.mean_offset[k, t] = self.offset_per_move() * alpha
            self.gradient_sum[k, t] = gradient[k]
            change = gradient[k] * (2 * self.gradient_products[k] + gradient[k] * phi.norm2)
            self.gradient_norm2 = max(self.gradient_norm2 + change, 0.0)

    @compiled
    def fold_scalars(self, phi: KernelValues) -> None:
        scale, offset_scale, mean_weight = self.scale, self.offset_scale, self.mean_weight
        negligible = NEGLIGIBLE * math.sqrt(self.norm2 / max(phi.norm2, 1.0))
        for k in range(len(self.iterate)):
            alpha, offset = self.iterate[k], self.mean_offset[k]
            for j in range(phi.size):
                last = scale * np.float64(alpha[j])
                mean = offset_scale * np.float64(offset[j]) + mean_weight * np.float64(alpha[j])
                alpha[j] = last if abs(last) > negligible else 0.0
                offset[j] = mean if abs(mean) > negligible else 0.0
        self.scale, self.offset_scale, self.mean_weight = 1.0, 1.0, 0.0

    def rebuild(self) -> None:
        super().rebuild()
        self.gradient_products = np.zeros(self.n_scores)

    def resize(self, size: int) -> None:
        if (capacity := simd.padded(size)) == self.capacity:
            return
        self.iterate = resized(self.iterate, capacity, axis=1)
        self.mean_offset = resized(self.mean_offset, capacity, axis=1)
        self.gradient_sum = resized(self.gradient_sum, capacity, axis=1)

    def add_score(self, split_share: float | None) -> None:
        super().add_score(split_share)
        self.gradient_norm2 = 0.0

    def keep(self, points: I64) -> None:
        """Forget the other points."""
        self.iterate, self.mean_offset = self.iterate[:, points], self.mean_offset[:, points]
        self.is_exact = False
        self._retire_gradient_sum(self.gradient_norm())

    def set_coefficients(self, last: F64x2, mean: F64x2, norm2: float, retired: float) -> None:
        """`assign`, for other points. The gradient sums of the old ones had the norm `retired`."""
        self.assign(last, mean, norm2)
        self._retire_gradient_sum(retired)

    def _retire_gradient_sum(self, norm: float) -> None:
        """The sum needs all its points, so only its norm is kept, and a new one begins.

        By the triangle inequality the lower bound still holds, though less tightly.
        """
        self.retired_norm += norm
        self.clear_gradient_sum()

    def clear_gradient_sum(self) -> None:
        self.gradient_sum, self.gradient_norm2 = np.zeros_like(self.iterate), 0.0

    @inlined
    def gradient_norm(self) -> float:
        return math.sqrt(self.gradient_norm2)

    @property
    def has_overflowed(self) -> bool:
        return not math.isfinite(self.norm2 + self.gradient_norm2)

    def check_size(self, size: int) -> None:
        require(self.capacity == simd.padded(size), "α does not fit its points")

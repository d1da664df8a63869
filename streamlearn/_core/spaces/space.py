"""What the step needs of θ, and the bookkeeping that Euclidean spaces share."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, F64x2, zero_vectors
from ..._jit.compiler import inlined
from ..._jit.struct import interpretable
from ..rows.example import LARGEST
from ..state import Merge, State, saved, scratch, setting


class Phi(Protocol):
    """φ(x), in the form that a space takes."""

    norm2: float


class Travel(State, saved_as="travel"):
    """How far θ has been from its start, counted from 1, for steps that have no radius.

    A step adds 2⟨θ, move⟩ + ‖move‖² to ‖θ‖². In many dimensions the second term is mostly noise,
    which would lengthen the steps, and so add more noise. Only `noise_share` of it counts here.
    """

    noise_share: float = setting()
    dist2: float = saved(1.0, merge=Merge.MEAN)
    max_dist2: float = saved(1.0, merge=Merge.MEAN)

    @inlined
    def record(self, along: float, move2: float) -> None:
        self.dist2 += along + self.noise_share * move2
        self.max_dist2 = max(self.max_dist2, self.dist2)

    @inlined
    def restart(self) -> None:
        self.dist2 = self.max_dist2 = 1.0


class Space(State):
    """Holds θ, its average θ̄ and the certificate's Σ g_t φ(x_t), with a row of each for each score.

    A subclass has the arrays `iterate`, `mean_offset` and `gradient_sum`, of which

        θ = scale · iterate
        θ̄ = offset_scale · mean_offset + mean_weight · iterate.

    So shrinking, projecting and averaging change three scalars, however many coordinates there are,
    and only `add` touches the arrays. When a scalar has become too small for their precision, it
    folds the scalars into them.
    """

    geometry: ClassVar[str] = "l2"  # the norm of the ball

    radius: float = setting()  # D; infinite if there is none
    travel: Travel = saved()
    scale: float = saved(1.0, merge=Merge.REFIT)
    offset_scale: float = saved(1.0, merge=Merge.REFIT)
    mean_weight: float = saved(merge=Merge.REFIT)
    norm2: float = saved(merge=Merge.REFIT)  # ‖θ‖²
    largest_norm2: float = saved(merge=Merge.MAX)
    is_exact: bool = saved(True, merge=Merge.REFIT)  # approximating θ voids the guarantee
    retired_norm: float = saved(merge=Merge.COMPARABLE_SUM)  # Σ‖gradient sums no longer held‖

    # What `dot` finds. The last two are for serving, so they count what clipping took from x.
    scores: F64 = scratch()  # z_t
    last: F64 = scratch()  # by θ
    mean: F64 = scratch()  # by θ̄

    if TYPE_CHECKING:
        iterate: NDArray[Any]
        mean_offset: NDArray[Any]
        gradient_sum: NDArray[Any]

    def __init__(self, n_scores: int, radius: float, travel: Travel) -> None:
        self.iterate = self.mean_offset = self.gradient_sum = np.zeros((n_scores, 0))
        super().__init__(radius=radius, travel=travel)

    def rebuild(self) -> None:
        self.scores, self.last, self.mean = zero_vectors(3, self.n_scores)

    # What a subclass supplies. The first two are compiled, and take its own form of `Phi`.

    def dot(self, phi: Any) -> None:
        """Set `scores`, `last` and `mean`."""
        raise NotImplementedError

    def add(self, phi: Any, gamma: float, gradient: F64) -> None:
        """Take γ g φ from θ and add g φ to the gradient sum, leaving θ̄ as it is."""
        raise NotImplementedError

    def resize(self, size: int) -> None:
        """Hold this many coefficients for each score."""
        raise NotImplementedError

    def check_size(self, size: int) -> None:
        """`require` the arrays that `resize` would make."""
        raise NotImplementedError

    def gradient_norm(self) -> float:
        """Compiled. ‖`gradient_sum`‖, in the norm that is dual to the ball's."""
        raise NotImplementedError

    # The rest of the step.

    @inlined
    def dual_norm2(self, phi: Any) -> float:
        """‖φ‖², in the norm that is dual to the ball's."""
        return phi.norm2

    @inlined
    def precondition(self, phi: Any, n_steps: float) -> float:
        """Choose the M with which `add` will move θ along M φ, and return ⟨φ, (M − I) φ⟩."""
        return 0.0

    @inlined
    def shrink(self, factor: float) -> None:
        """θ ← factor · θ."""
        if factor != 1:
            self.travel.record((factor * factor - 1) * self.norm2, 0.0)
            self.scale *= factor
            self.norm2 *= factor * factor
            for k in range(len(self.scores)):
                self.scores[k] *= factor

    @interpretable
    def project(self) -> None:
        """θ ← θ · min(1, D / ‖θ‖)."""
        radius = min(self.radius, LARGEST)
        if self.norm2 > radius * radius:
            self.scale *= radius / math.sqrt(self.norm2)
            self.norm2 = radius * radius
        self.largest_norm2 = max(self.largest_norm2, self.norm2)

    @inlined
    def move_average(self, rate: float) -> None:
        """θ̄ ← (1 − rate) θ̄ + rate · θ."""
        self.offset_scale *= 1 - rate
        self.mean_weight += rate * (self.scale - self.mean_weight)

    @inlined
    def scale_average(self, factor: float) -> None:
        self.offset_scale *= factor
        self.mean_weight *= factor

    # For the certificate.

    @inlined
    def bound_factor(self) -> float:
        """What the bound 6GDR/√n is multiplied by in this geometry."""
        return 1.0

    @inlined
    def n_scores_in_G(self) -> int:
        """The number of scores whose gradients add up in G."""
        return len(self.scores)

    # For subclasses.

    @inlined
    def mean_of(self, iterate: float, mean_offset: float) -> float:
        """θ̄'s coefficient, or its product with a vector, given those of the two arrays."""
        return self.offset_scale * mean_offset + self.mean_weight * iterate

    @inlined
    def offset_per_move(self) -> float:
        """What to add to `mean_offset` for each unit added to `iterate`, so that θ̄ stays."""
        return -self.mean_weight / self.offset_scale

    @inlined
    def track_norm(self, phi: Phi, gamma: float, gradient: F64) -> None:
        """‖θ − γ g φ‖² = ‖θ‖² − 2γ g·z + γ² ‖g‖² ‖φ‖²."""
        self.track_move(gamma, inner(gradient, self.scores), inner(gradient, gradient) * phi.norm2)

    @inlined
    def track_move(self, gamma: float, slope_times_score: float, gradient2: float) -> None:
        along, move2 = -2 * gamma * slope_times_score, gamma * gamma * gradient2
        self.travel.record(along, move2)
        self.norm2 = max(self.norm2 + along + move2, 0.0)

    # For Python.

    @property
    def n_scores(self) -> int:
        return len(self.iterate)

    @property
    def capacity(self) -> int:
        return self.iterate.shape[1]

    @property
    def has_overflowed(self) -> bool:
        return not math.isfinite(self.norm2)

    def coefficients(self, columns: slice | list[int] = slice(None)) -> tuple[F64x2, F64x2]:
        """These columns of θ, and of θ̄."""
        iterate = self.iterate[:, columns].astype(float)
        mean_offset = self.mean_offset[:, columns].astype(float)
        return self.scale * iterate, self.offset_scale * mean_offset + self.mean_weight * iterate

    def assign(self, last: F64x2, mean: F64x2, norm2: float) -> None:
        """Replace θ, whose squared norm is given, and θ̄ by approximations, and project."""
        self.iterate, self.mean_offset = last, mean
        self.scale, self.offset_scale, self.mean_weight = 1.0, 1.0, 0.0
        self.norm2, self.is_exact = norm2, False
        self.project()

    def add_score(self, split_share: float | None) -> None:
        """Take in a class or a target, as `with_new_score` says. The gradient sum restarts."""
        self.iterate = with_new_score(self.iterate, split_share)
        self.mean_offset = with_new_score(self.mean_offset, split_share)
        self.gradient_sum, self.retired_norm = np.zeros_like(self.iterate), 0.0
        self.rebuild()
        if split_share:
            self.norm2 *= 2 * split_share * split_share
            self.project()


@inlined
def inner(a: F64, b: F64) -> float:
    """Σ a_k b_k over the scores."""
    if len(a) == 1:
        return a[0] * b[0]
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


def with_new_score(rows: NDArray[Any], split_share: float | None) -> NDArray[Any]:
    """Add a row of zeros.

    With a `split_share`, the one row that two classes shared first becomes two that decide alike.
    """
    known = [0 - split_share * rows, split_share * rows] if split_share else [rows]  # no −0.0
    return np.vstack([*known, np.zeros_like(rows[:1])])

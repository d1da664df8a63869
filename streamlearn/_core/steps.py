"""The step size rules."""

import math
from enum import IntEnum

from .compiler import inlined
from .ledger import Ledger
from .losses import Loss, LossKind
from .struct import Struct

# With a radius, both rules give gap ≤ (2/c + c)GDR/√n: within 6GDR/√n for c from 0.36 to 5.6.
ADAPTIVE_FACTOR = 0.36  # the smallest allowed, which leaves the smallest gap on real streams
SQRT_FACTOR = math.sqrt(2)  # minimises the bound


class Rule(IntEnum):
    CONSTANT = 0
    ADAPTIVE = 1
    SQRT = 2
    STRONG = 3
    SMOOTH = 4


class StepRule(Struct):
    """γ_t, from the gradients up to and including sample t:

        ADAPTIVE   c D / √Σ‖g_s φ(x_s)‖²
        SQRT       c D / (G R √t)
        STRONG     1 / (2λt)
        SMOOTH     1 / (8R²)

    Without a radius, D is the reach: the furthest that θ has travelled, as in DoG (Ivgi, Hinder
    and Carmon, 2023). In many dimensions noise alone moves θ, a longer reach lengthens the steps,
    and they add more noise. So the reach counts only `noise_share` of it.
    """

    kind: int
    constant: float
    radius: float  # infinite if there is none
    l2: float
    forgetting: float
    factor: float
    noise_share: float
    count: float
    gradients2: float
    travelled2: float = 1.0
    reach2: float = 1.0

    def restart(self) -> None:
        """The bound starts again with the ledger, and needs the steps to do so too."""
        if math.isfinite(self.radius):
            self.count = self.gradients2 = 0.0

    @inlined
    def next(
        self, gradient2: float, features2: float, weight: float, n: int, loss: Loss, ledger: Ledger
    ) -> float:
        """`gradient2` is ‖g‖² with the sample weight in it, and `n` the number of scores."""
        self.count = (1 - self.forgetting) * self.count + 1
        self.gradients2 = (1 - self.forgetting) * self.gradients2 + gradient2 * features2
        if self.kind == Rule.CONSTANT:
            return self.constant
        if self.kind == Rule.STRONG:
            step = 1 / (2 * self.l2 * self.count)
        elif self.gradients2 == 0:
            return 0.0
        elif self.kind == Rule.SMOOTH:
            step = 1 / (8 * ledger.largest_features2)
        elif self.kind == Rule.SQRT:
            radius = self.radius if math.isfinite(self.radius) else math.sqrt(self.reach2)
            features = ledger.largest_features()
            slope = loss.lipschitz(n, radius * features, math.sqrt(ledger.largest_target2))
            step = SQRT_FACTOR * radius / (slope * features * math.sqrt(self.count))
        elif math.isfinite(self.radius):
            step = ADAPTIVE_FACTOR * self.radius / math.sqrt(self.gradients2)
        else:
            step = self.factor * math.sqrt(self.reach2 / self.gradients2)

        # Never step past the sample's own minimum, unless a ball's guarantee forbids the cap.
        curvature = 2 * weight * self.l2
        if loss.kind == LossKind.SQUARED and not math.isfinite(self.radius):
            curvature += 2 * weight * features2
        return step if step * curvature <= 1 else 1 / curvature

    @inlined
    def forget(self) -> None:
        self.count = self.gradients2 = 0.0
        self.travelled2 = self.reach2 = 1.0

    @inlined
    def travel(self, signal: float, noise: float) -> None:
        """A step added `signal + noise` to ‖θ‖²: twice its product with θ, and its own square."""
        self.travelled2 += signal + self.noise_share * noise
        self.reach2 = max(self.reach2, self.travelled2)

"""The step size rules."""

import math
from enum import IntEnum
from typing import NamedTuple

from .._jit import elementary
from .._jit.arrays import F64
from .._jit.compiler import apart, compiled, inlined
from . import defaults
from .ledger import Ledger
from .losses import Loss
from .rows.example import Example
from .spaces.space import Space, Travel, inner
from .state import Merge, State, names_of, saved, setting

SQRT_FACTOR = math.sqrt(2)  # the c that minimises the bound (2/c + c)GDR/√n


class Rule(IntEnum):
    CONSTANT = 0
    ADAPTIVE = 1
    SQRT = 2
    STRONG = 3
    SMOOTH = 4
    ADAGRAD = 5


class DogPlan(NamedTuple):
    """What is known of a DoG step before the row's slope g."""

    size2: float
    factor: float
    rise: float  # of the sum, as a share of it, if g is 1
    step: float  # if g is 0


class StepRule(State, saved_as="step_rule"):
    """γ_t, from the gradients up to and including row t:

        ADAPTIVE   c D / √Σ‖g_s φ(x_s)‖²
        SQRT       c D / (G R √t)
        STRONG     1 / (2λt)
        SMOOTH     1 / (8R²)
        ADAGRAD    `constant`, which the space divides by each coordinate's own √Σ‖g_s‖²

    Without a radius, D is the furthest that θ has been from its start (see `Travel`). ADAPTIVE is
    then the DoG rule of Ivgi, Hinder and Carmon (2023), with c = `dog_factor`.
    """

    kind: int = setting(one_of=names_of(Rule))
    constant: float = setting()
    l2: float = setting()  # λ
    forgetting: float = setting()  # the share of the two sums that each row takes away
    dog_factor: float = setting()
    count: float = saved(merge=Merge.CLOCK)  # t
    gradients2: float = saved(merge=Merge.CLOCK)  # Σ‖g_s φ(x_s)‖²

    @property
    def is_covered_by_bound(self) -> bool:
        """Whether, in a ball, these steps keep the gap under 6GDR/√n."""
        return self.kind in (Rule.ADAPTIVE, Rule.SQRT) and self.l2 == self.forgetting == 0

    @inlined
    def next(
        self, theta: Space, example: Example, g: F64, phi2: float, loss: Loss, ledger: Ledger
    ) -> float:
        """γ_t for a row with the gradient g, its sample weight included, and ‖φ(x_t)‖² = `phi2`."""
        has_radius, g2 = math.isfinite(theta.radius), inner(g, g)
        damping = 1.0 if has_radius or self.kind == Rule.CONSTANT else example.step_damping
        self.take_in(damping * damping * g2 * phi2)
        gamma = self.by_formula(theta, loss, ledger)
        if loss.has_log_link and not has_radius:  # or counts that came after zeros would swamp it
            self.gradients2 *= example.rescaling2
        if self.kind == Rule.CONSTANT:
            return gamma

        # Never step past the row's own minimum, unless a ball's guarantee forbids the cap.
        curvature = 2 * self.l2
        if not has_radius:
            curvature += loss.curvature_to_minimum(g, example) * phi2
        if self.kind == Rule.ADAGRAD:  # new coordinates take long steps, so it stops well short
            curvature = loss.smoothness * phi2 / defaults.CELL_REACH
        curvature *= damping * example.weight
        return damping * (gamma if gamma * curvature <= 1 else 1 / curvature)

    @inlined
    def take_in(self, gradient2: float) -> None:
        self.count = (1 - self.forgetting) * self.count + 1
        self.gradients2 = (1 - self.forgetting) * self.gradients2 + gradient2

    @inlined
    def dog_at(self, travel: Travel, gradients2: float) -> float:
        return self.dog_factor * math.sqrt(travel.max_dist2 / gradients2)

    @inlined
    def plan_dog(self, travel: Travel, size2: float, factor: float) -> DogPlan:
        """For a row that will add size2 · g² to the sum, and whose step has this factor."""
        kept = (1 - self.forgetting) * self.gradients2
        return DogPlan(
            size2, factor, apart(size2 / kept), apart(factor * self.dog_at(travel, kept))
        )

    @inlined
    def next_dog(self, travel: Travel, plan: DogPlan, g: float) -> float:
        """`take_in` the row, and return its step.

        The next row waits for this, and g comes last. Once a row adds little to the sum, a series
        lets the root be taken beforehand.
        """
        self.take_in(plan.size2 * g * g)
        rise = g * g * plan.rise
        if rise < elementary.SMALL:
            return plan.step * elementary.rsqrt1p_of_small(rise)
        return plan.factor * self.dog_at(travel, self.gradients2) if self.gradients2 else 0.0

    @inlined
    def by_formula(self, theta: Space, loss: Loss, ledger: Ledger) -> float:
        has_radius = math.isfinite(theta.radius)
        if self.kind in (Rule.CONSTANT.value, Rule.ADAGRAD.value):
            return self.constant
        if self.kind == Rule.STRONG:
            return 1 / (2 * self.l2 * self.count)
        if self.gradients2 == 0:
            return 0.0
        if self.kind == Rule.ADAPTIVE and has_radius:
            return defaults.ADAPTIVE_FACTOR * theta.radius / self.root_of_sum(theta, loss, ledger)
        if self.kind == Rule.ADAPTIVE:
            return self.dog_at(theta.travel, self.gradients2)
        if self.kind == Rule.SMOOTH:
            return 1 / (8 * ledger.largest_features2)
        if self.kind == Rule.SQRT:
            D = theta.radius if has_radius else math.sqrt(theta.travel.max_dist2)
            return SQRT_FACTOR * D / self.largest_root(theta, D, loss, ledger)
        return math.nan  # a rule without a formula must not pass for another

    @inlined
    def root_of_sum(self, theta: Space, loss: Loss, ledger: Ledger) -> float:
        """√Σ‖g_s φ(x_s)‖², or under the log link more, as a long step makes scores explode.

        The bound holds with any root that never falls, and lies between that and `largest_root`.
        """
        root, excess = math.sqrt(self.gradients2), theta.radius / defaults.LOG_LINK_RADIUS
        if loss.has_log_link and excess > 1:
            return max(
                root, min(excess * root, self.largest_root(theta, theta.radius, loss, ledger))
            )
        return root

    @compiled
    def largest_root(self, theta: Space, D: float, loss: Loss, ledger: Ledger) -> float:
        """G R √t."""
        R = math.sqrt(ledger.largest_features2)
        G = loss.lipschitz(len(theta.scores), D * R, math.sqrt(ledger.largest_target2))
        return G * R * math.sqrt(self.count)

    @inlined
    def restart(self, theta: Space) -> None:
        """Go on as from the first row."""
        self.count = self.gradients2 = 0.0
        theta.travel.restart()

    def restart_bound(self, theta: Space) -> None:
        """In a ball, the bound holds from the row at which the sums begin."""
        if math.isfinite(theta.radius):
            self.count = self.gradients2 = 0.0

"""Projected SGD: the one step under every model.

With a feature map φ, a loss ℓ, a penalty λ‖θ‖² and the ball of radius D, row t does this:

    z_t = ⟨θ_{t−1}, φ(x_t)⟩
    g_t = ∂ℓ/∂z (y_t, z_t)
    θ_t = Π_D((1 − 2γ_t λ) θ_{t−1} − γ_t g_t φ(x_t))
    θ̄_t = (1 − ρ_t) θ̄_{t−1} + ρ_t θ_t

The step does not know how θ is stored. Read on in `spaces/weights.py` for a vector of weights, or
in `spaces/expansion.py` for kernel SGD. With several classes or targets, z and g are vectors, and θ
has a row for each. If classes are rare, z also has an offset and γ is smaller: see `prior`.
Without a ball, rare features take longer steps: see `spaces/rarity.py`.
"""

from .._jit.arrays import F64
from .._jit.compiler import inlined
from .averaging import Average
from .drift import Cusum
from .ledger import Ledger
from .losses import Loss
from .prediction import Prediction
from .prior import Prior
from .rows.example import Example
from .spaces.space import Phi, Space, inner
from .state import Merge, State, saved, scratch
from .steps import StepRule


class Sgd(State, saved_as="sgd"):
    """The iteration's scalars. θ is in a `Space`."""

    loss: Loss = saved()
    rule: StepRule = saved()
    average: Average = saved()
    ledger: Ledger = saved()
    prior: Prior = saved()
    drift: Cusum = saved(merge=Merge.HEAVIEST)

    # The learner sizes these.
    scores: F64 = scratch()  # z_t
    gradient: F64 = scratch()  # g_t

    @inlined
    def step(self, theta: Space, phi: Phi, example: Example, served: Prediction) -> None:
        """Learn the example, for which this prediction has just been served and judged."""
        g, phi2 = self.gradient, theta.dual_norm2(phi)
        loss = self.recall_gradient(theta, example, served)  # z_t and g_t
        self.ledger.record(example, loss, inner(g, theta.scores), phi2)
        self.ledger.add_surplus(*self.loss.surplus(loss, g, example))
        phi2 += theta.precondition(phi, self.rule.count + 1)
        gamma = self.rule.next(theta, example, g, phi2, self.loss, self.ledger)
        gamma *= self.prior.caution(example)
        if self.rule.l2:
            theta.shrink(1 - 2 * gamma * example.weight * self.rule.l2)
        if self.apply_drift(theta, self.drift.update(self.loss, example, self.scores)):
            gamma = 0.0  # a reversal or a restart takes the place of the move
        theta.add(phi, gamma, g)  # θ − γ_t g_t φ(x_t)
        theta.project()  # Π_D
        self.average.take_in(theta)  # θ̄_t
        self.prior.observe(example, g)

    @inlined
    def find_gradient(self, theta: Space, example: Example) -> float:
        """Write z_t, from the prediction's `theta.dot(phi)`, and g_t. Returns the loss."""
        self.prior.add_to(theta.scores, self.scores)
        return self.loss.of_example(example, self.scores, self.gradient)

    @inlined
    def recall_gradient(self, theta: Space, example: Example, served: Prediction) -> float:
        """`find_gradient`, which for one score has been done in judging the prediction."""
        if len(self.scores) > 1:
            return self.find_gradient(theta, example)
        self.scores[0], self.gradient[0] = served.step_score, example.weight * served.step_slope
        return example.weight * served.step_loss

    @inlined
    def apply_drift(self, theta: Space, factor: float) -> bool:
        """If the test for drift says so, reverse θ or start again, and return True."""
        if factor == 1:
            return False
        theta.shrink(factor)
        if factor == -1:
            self.prior.reverse()
        if factor == 0:
            self.rule.restart(theta)
        return True

    def restart_ledger(self, theta: Space) -> None:
        """A new class or target needs this: the ledger says nothing of predictors that score it."""
        self.ledger = Ledger()
        self.rule.restart_bound(theta)

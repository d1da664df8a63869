"""Running averages of the iterates: θ̄_t = (1 − ρ_t) θ̄_{t−1} + ρ_t θ_t."""

from enum import IntEnum

from .._jit.compiler import inlined
from .spaces.space import Space
from .state import Merge, State, names_of, saved, setting

CUBIC = 3


class Weighting(IntEnum):
    NONE = 0
    UNIFORM = 1  # of θ_0 … θ_{n−1}, the iterates that made the predictions
    LINEAR = 2  # θ_t weighs as t
    POLYNOMIAL = 3  # θ_t weighs as t³


class Average(State, saved_as="average"):
    """Chooses ρ_t. The space holds θ̄, as it does θ."""

    weighting: int = setting(one_of=names_of(Weighting))
    forgetting: float = setting()  # the least ρ_t
    count: float = saved(merge=Merge.CLOCK)

    @property
    def is_kept(self) -> bool:
        return self.weighting != Weighting.NONE

    @inlined
    def before_step(self, theta: Space) -> None:
        """The uniform average is a step behind, so it takes in θ_{t−1} here."""
        if self.weighting == Weighting.UNIFORM:
            self.count += 1
            if self.count > 1:  # θ_0 is 0, as the average already is
                theta.move_average(max(1 / self.count, self.forgetting))

    @inlined
    def take_in(self, theta: Space) -> None:
        if self.weighting != Weighting.UNIFORM:
            self.count += 1
            if self.weighting != Weighting.NONE:
                degree = 1 if self.weighting == Weighting.LINEAR else CUBIC
                theta.move_average(max(polynomial_rate(degree, self.count), self.forgetting))

    @inlined
    def apply_drift(self, theta: Space, factor: float) -> None:
        """Keep, reverse or drop the average, by a factor of 1, −1 or 0."""
        if factor != 1:
            theta.scale_average(factor)
        if factor == 0:
            self.count = 0


@inlined
def polynomial_rate(degree: int, t: float) -> float:
    """The ρ_t under which θ_t weighs as t to the power `degree`."""
    return (degree + 1) / (t + degree + 1)

"""Running averages of the iterates, and the choice of the predictor that is served."""

import math
from enum import IntEnum

from .compiler import inlined
from .drift import DriftWatch
from .struct import Struct

MIX_RATE = 0.1
MIX_MEMORY = 0.999
STALE_MIX = 0.9  # an average that is served this little has fallen behind, so its window shrinks
STALE_DECAY = 0.99


class Average(IntEnum):
    LAST = 0
    UNIFORM = 1  # of θ_0 … θ_{n-1}
    LINEAR = 2  # θ_t weighs as t
    POLYNOMIAL = 3  # θ_t weighs as t³
    AUTO = 4  # a learned mix of LAST and POLYNOMIAL


class Averager(Struct):
    """Holds the mean as `of_remainder * remainder + of_iterate * iterate`.

    Taking in an iterate then changes two scalars, however many coordinates there are.
    """

    kind: int
    forgetting: float
    watch: DriftWatch
    count: float
    of_remainder: float = 1.0
    of_iterate: float
    mix: float  # the last iterate's share of the score that is served
    mix_slopes2: float

    def __init__(self, kind: Average, forgetting: float, *, watches: bool) -> None:
        mix = {Average.LAST: 1.0, Average.AUTO: 0.5}.get(kind, 0.0)
        watch = DriftWatch(is_on=watches and kind == Average.AUTO)
        super().__init__(kind=kind, forgetting=forgetting, watch=watch, mix=mix)

    @inlined
    def take_in(self, scale: float) -> None:
        """Average in θ = scale * iterate."""
        self.count += 1
        if self.kind == Average.LAST or (self.kind == Average.UNIFORM and self.count == 1):
            return  # θ_0 is 0, as the mean already is
        if self.kind == Average.UNIFORM:
            rate = 1 / self.count
        else:
            power = 2 if self.kind == Average.LINEAR else 4
            rate = power / (self.count + power)
        rate = max(rate, self.forgetting)
        self.of_remainder *= 1 - rate
        self.of_iterate += rate * (scale - self.of_iterate)

    @inlined
    def turn(self, factor: float) -> None:
        """Keep, reverse or drop the mean, by a factor of 1, −1 or 0."""
        self.of_remainder *= factor
        self.of_iterate *= factor
        if factor == 0:
            self.count = 0

    @inlined
    def learn_mix(self, slope: float) -> None:
        """One normalised gradient step on the mix, given the served loss's slope in it.

        The last iterate wins under drift and the average on a steady stream.
        """
        if self.kind == Average.AUTO and slope != 0:
            self.mix_slopes2 = MIX_MEMORY * self.mix_slopes2 + slope * slope + 1e-300
            self.mix = max(0.0, min(1.0, self.mix - MIX_RATE * slope / math.sqrt(self.mix_slopes2)))
            if self.mix > STALE_MIX:
                self.count *= STALE_DECAY

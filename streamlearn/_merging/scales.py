"""Relates each part's scaled features to the merged ones."""

from typing import NamedTuple, Self

import numpy as np

from .._estimators.assembly import Assembly
from .._jit.arrays import F64, I64


class Scale(NamedTuple):
    """By coordinate, a number v that is present becomes `size * (v − mean) / deviation`.

    At the coordinate after it, `size` is the value that marks its presence. Other features have
    size 1, mean 0 and deviation 1. `frequency` is the share of rows that have a number.
    """

    size: F64
    mean: F64
    deviation: F64
    frequency: F64
    numbers: I64

    @classmethod
    def of(cls, model: Assembly) -> Self:
        n, numbers = model.vocabulary.n_coordinates(), model.vocabulary.standardized()
        size, mean, deviation, frequency = np.ones(n), np.zeros(n), np.ones(n), np.zeros(n)
        own = model.loop.scaler.scales(numbers)
        size[numbers], size[numbers + 1] = own.size, own.presence
        mean[numbers], frequency[numbers] = own.mean, own.frequency
        deviation[numbers] = np.where(own.deviation > 0, own.deviation, 1.0)
        return cls(size, mean, deviation, frequency, numbers)

    def at(self, places: I64, numbers: I64) -> "Scale":
        """In the coordinates of a part, which has these numbers."""
        return Scale._make([*(field[places] for field in self[:-1]), numbers])


class Change(NamedTuple):
    """A feature that is present as x on one scale is `stretch * x + shift` on the other."""

    stretch: F64
    shift: F64

    @classmethod
    def between(cls, old: Scale, new: Scale) -> "Change":
        stretch = divide(new.size, old.size) * (old.deviation / new.deviation)
        return cls(stretch, new.size * ((old.mean - new.mean) / new.deviation))


class Scales(NamedTuple):
    """A part's own scale and the merged one, both in the part's coordinates."""

    own: Scale
    merged: Scale

    def are_equal(self) -> bool:
        return all(map(np.array_equal, self.own[:3], self.merged[:3]))


def target_ratio(own: Assembly, merged: Assembly) -> float:
    """Turns a part's scores into merged units. The means' shifts cancel in the weighted sum."""
    (_, ours), (_, theirs) = (model.loop.scaler.target_scales() for model in (own, merged))
    return divide(ours, theirs).item() if len(ours) else 1.0


def level_counts(models: list[Assembly], shares: list[float], merged: Assembly) -> None:
    """Under the log link, the shifts cancel only about the geometric mean of the means."""
    scaler = merged.loop.scaler
    if scaler.has_log_link and scaler.standardize_target:
        levels = np.array([model.loop.scaler.target_scales()[0] for model in models])
        scaler.targets.table["mean"] = np.exp(shares @ levels)


def divide(a: F64, b: F64) -> F64:
    """0 where b is."""
    return np.divide(a, b, out=np.zeros_like(a), where=b != 0)

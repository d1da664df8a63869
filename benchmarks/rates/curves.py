"""Measured curves, and their slopes on log-log axes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Curve(NamedTuple):
    label: str
    runs: Array  # excess risks: a row for each seed, and a column for each size
    theory: float | None = None  # the slope of the upper bound

    @property
    def mean(self) -> Array:
        return self.runs.mean(axis=0)


class Panel(NamedTuple):
    title: str
    sizes: Sequence[int]
    curves: list[Curve]
    axis: str = "n"
    bound: tuple[str, Array] | None = None

    def slope(self, curve: Curve) -> tuple[float, float]:
        """The least-squares slope of the mean, and its jackknife standard error over the seeds."""

        def fit(runs: Array) -> float:
            return float(np.polyfit(np.log(self.sizes), np.log(runs.mean(axis=0)), 1)[0])

        others = [fit(np.delete(curve.runs, i, axis=0)) for i in range(len(curve.runs))]
        return fit(curve.runs), float(np.std(others) * np.sqrt(len(others) - 1))


def repeat(n_seeds: int, run: Callable[..., Any], *arguments: Any) -> Array:
    """What `run(rng, *arguments)` yields, for each seed."""
    return np.array([list(run(np.random.default_rng(seed), *arguments)) for seed in range(n_seeds)])

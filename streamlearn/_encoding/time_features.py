"""What a model learns of a time: its place in the day, the week and the year, and its age."""

import functools
from typing import Any

import numpy as np

from .._jit.arrays import F64
from .features import Feature, Kind

# The names of `TimeParts`, which model files hold.
PARTS = (
    *("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"),
    *(f"{wave} {harmonic} of day" for harmonic in (1, 2, 3) for wave in ("cos", "sin")),
    *(f"{wave} {harmonic} of year" for harmonic in (1, 2) for wave in ("cos", "sin")),
    "days",
)


def time_features(name: Any, microseconds: Any, has_trend: bool) -> list[tuple[Feature, F64]]:
    """Each feature of one time or of an array of them, with its values. NaN is absent."""
    from .._core.rows.time_parts import TimeParts  # here, so that reading a file needs no Numba

    times = np.array(microseconds, np.int64, ndmin=1)
    TimeParts().write_columns(times, values := np.empty((len(PARTS), len(times))))
    return list(zip(_features_named(name, has_trend), values, strict=False))


@functools.lru_cache(typed=True)
def _features_named(name: Any, has_trend: bool) -> tuple[Feature, ...]:
    cycles = tuple(Feature(Kind.TIME, name, part) for part in PARTS[:-1])
    return (*cycles, Feature(Kind.TREND, name, PARTS[-1])) if has_trend else cycles

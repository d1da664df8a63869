"""The numbers that a time stands for. Dicts and frames share this code, so they round alike."""

import math

import numpy as np

from ..._jit.arrays import F64, I64, F64x2
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import Struct

MICROSECONDS_A_DAY = 86_400_000_000
DAYS_A_YEAR = 365.2425
N_WEEKDAYS, DAY_HARMONICS, YEAR_HARMONICS = 7, 3, 2
N_PARTS = N_WEEKDAYS + 2 * (DAY_HARMONICS + YEAR_HARMONICS) + 1


class TimeParts(Struct):
    """Of the time last taken: its weekday, waves of the day and the year, and its days since 1970.

    The other weekdays are NaN, which is absent.
    """

    microseconds: int = -(2**63)  # since 1970, which began on a Thursday
    values: F64

    def __init__(self) -> None:
        self.values = np.zeros(N_PARTS)

    @compiled
    def take(self, microseconds: int) -> None:
        if microseconds == self.microseconds:  # as when a row is learned after its prediction
            return
        self.microseconds, values = microseconds, self.values
        days = microseconds // MICROSECONDS_A_DAY
        for weekday in range(N_WEEKDAYS):
            values[weekday] = 1.0 if weekday == days % N_WEEKDAYS else math.nan
        in_day = (microseconds - days * MICROSECONDS_A_DAY) / MICROSECONDS_A_DAY
        end = _write_waves(values, N_WEEKDAYS, in_day, DAY_HARMONICS)
        end = _write_waves(values, end, days / DAYS_A_YEAR, YEAR_HARMONICS)
        values[end] = microseconds / MICROSECONDS_A_DAY

    @compiled
    def write_columns(self, times: I64, out: F64x2) -> None:
        """A row of `out` for each part, and a column for each time."""
        for i in range(len(times)):
            self.take(times[i])
            for part in range(N_PARTS):
                out[part, i] = self.values[part]


@inlined
def _write_waves(out: F64, end: int, turns: float, n_harmonics: int) -> int:
    """cos and sin of 2π h · turns, over √h, for each harmonic h. Returns their end."""
    angle = 2 * math.pi * (turns - np.rint(turns))
    first_cos, first_sin = cos, sin = math.cos(angle), math.sin(angle)
    for harmonic in range(1, n_harmonics + 1):
        out[end], out[end + 1] = cos / math.sqrt(harmonic), sin / math.sqrt(harmonic)
        cos, sin = cos * first_cos - sin * first_sin, sin * first_cos + cos * first_sin
        end += 2
    return end


@inlined
def days_since_1970(year: int, month: int, day: int) -> int:
    """In the Gregorian calendar. Years are counted from March, so that a leap day comes last."""
    year, month = (year - 1, month + 9) if month < 3 else (year, month - 3)
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * month + 2) // 5 + day - 719_469

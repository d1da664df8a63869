"""What one cell of a row means."""

import datetime
import decimal
import hashlib
import math
import numbers
import reprlib
import sys
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

MICROSECONDS_A_DAY = 86_400_000_000
DAYS_A_YEAR = 365.2425
WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
EPOCH = datetime.datetime(1970, 1, 1)  # a Thursday


class Kind(IntEnum):
    """Model files and digests hold these numbers."""

    NUMBER = 0
    CATEGORY = 1
    TIME = 2
    HASHED_NUMBER = 3
    HASHED_OTHER = 4


class Feature(NamedTuple):
    kind: int
    name: Any
    detail: Any = None  # the category, or the part of a time

    @property
    def is_scaled(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.HASHED_NUMBER)

    def public_name(self) -> Any:
        if self.kind == Kind.NUMBER:
            return self.name
        if self.kind == Kind.HASHED_NUMBER:
            return ("<hashed number>", self.name)
        if self.kind == Kind.HASHED_OTHER:
            return ("<hashed category>", self.name)
        return (self.name, self.detail)

    def rank(self) -> tuple[int, int, str]:
        """An order that does not depend on that of a row's keys, with array columns first."""
        if self.kind == Kind.NUMBER and type(self.name) is int:
            return (0, self.name, "")
        if type(self.name) is str and self.kind <= Kind.CATEGORY:
            return (1, self.kind, self.name)  # one row has one such feature of each name
        return (2, self.kind, _spelling(self[1:]))

    def digest(self, salt: int = 0) -> int:
        """64 bits that are the same in every process, and never all zero."""
        text = f"{salt} {self.kind:d} {_spelling(self[1:])}".encode(errors="surrogatepass")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little") | 1 << 63


def _spelling(key: Any) -> str:
    """Equal keys are spelled alike: 1, 1.0 and True are one key of a dict."""
    if isinstance(key, tuple):
        return f"({','.join(map(_spelling, key))})"
    if isinstance(key, str):
        return f"{len(key)}:{key}"
    is_whole = isinstance(key, int) or (isinstance(key, float) and key.is_integer())
    return repr(int(key) if is_whole else key)


def plain_key(key: Any, role: str) -> Any:
    """A name, label or code as built-in types that can be saved."""
    if type(key) in (str, int, bool):
        return key
    if isinstance(key, np.generic) and key.dtype.kind in "biufU":
        return plain_key(key.item(), role)
    if isinstance(key, tuple):
        return tuple(plain_key(part, role) for part in key)
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, int):
        return int(key)
    if isinstance(key, float) and math.isfinite(key):
        return float(key)
    if is_missing(key) or isinstance(key, float):
        raise ValueError(f"{role} cannot be {key!r}")
    raise TypeError(f"{role} must be a str, int, float, bool or tuple of them, not {describe(key)}")


def from_json(key: Any) -> Any:
    """JSON keeps every kind of key apart, but gives tuples back as lists."""
    return tuple(map(from_json, key)) if isinstance(key, list) else key


def describe(value: Any) -> str:
    return f"the {type(value).__name__} {reprlib.repr(value)}"


def is_missing(value: Any) -> bool:
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    if isinstance(value, float | np.floating | np.datetime64 | datetime.datetime):
        return bool(value != value)
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def is_number(value: Any) -> bool:
    is_real = isinstance(value, numbers.Real | decimal.Decimal | np.bool_)
    return is_real and not isinstance(value, np.timedelta64)


def to_number(value: Any, role: str, largest: float) -> float:
    if not is_number(value) and not is_missing(value):
        raise TypeError(f"{role} must be a number, not {describe(value)}")
    try:
        number = math.nan if is_missing(value) else float(value)
    except OverflowError:
        number = sys.float_info.max
    if not math.isfinite(number):
        raise ValueError(f"{role} must be a finite number, not {value!r}")
    if abs(number) > largest:
        raise ValueError(f"{role} is {number:.3g}, past the limit of ±{largest:.0e}")
    return number


def read_cell(name: Any, value: Any, is_code: bool, largest: float) -> list[tuple[Feature, float]]:
    """The features that one cell stands for, with their values."""
    if is_missing(value):
        return []
    role = f"feature {name!r}"
    if isinstance(value, str):
        return [(Feature(Kind.CATEGORY, name, plain_key(value, role)), 1.0)]
    if is_number(value):
        number = to_number(value, role, largest)
        if not is_code:
            return [(Feature(Kind.NUMBER, name), number)]
        code = int(value) if number.is_integer() else number
        return [(Feature(Kind.CATEGORY, name, code), 1.0)]
    if isinstance(value, datetime.date | np.datetime64):
        parts = time_parts(name, np.int64(_wall_clock(value)))
        return [(feature, float(part)) for feature, part in parts if not math.isnan(part)]
    raise TypeError(f"{role} must be a number, a str, a date or missing, not {describe(value)}")


def _wall_clock(time: Any) -> int:
    """Microseconds since 1970 on the clock where it happened. A date is its midnight."""
    if isinstance(time, np.datetime64):
        return int(time.astype("datetime64[us]").astype(np.int64))
    if not isinstance(time, datetime.datetime):
        time = datetime.datetime(time.year, time.month, time.day)
    return (time.replace(tzinfo=None) - EPOCH) // datetime.timedelta(microseconds=1)


def time_parts(name: Any, microseconds: Any) -> list[tuple[Feature, Any]]:
    """Time of day, day of week and time of year, for one time or an array. NaN is absent."""
    days, rest = np.divmod(microseconds, MICROSECONDS_A_DAY)
    parts = {day: np.where(days % 7 == i, 1.0, np.nan) for i, day in enumerate(WEEKDAYS)}
    cycles = [("day", rest / MICROSECONDS_A_DAY, 3), ("year", days / DAYS_A_YEAR, 2)]
    for cycle, turns, n_harmonics in cycles:
        for harmonic in range(1, n_harmonics + 1):
            angle = math.tau * harmonic * turns
            parts[f"cos {harmonic} of {cycle}"] = np.cos(angle) / math.sqrt(harmonic)
            parts[f"sin {harmonic} of {cycle}"] = np.sin(angle) / math.sqrt(harmonic)
    return [(Feature(Kind.TIME, name, part), values) for part, values in parts.items()]

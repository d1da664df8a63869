"""Features, and the names, labels and numbers that they are made of."""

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


class Kind(IntEnum):
    """Model files and digests hold these numbers."""

    NUMBER = 0
    CATEGORY = 1
    TIME = 2
    HASHED_NUMBER = 3
    HASHED_OTHER = 4
    TREND = 5  # a time as a number


class Feature(NamedTuple):
    kind: int
    name: Any
    detail: Any = None  # the category, or the part of a time

    @property
    def is_scaled(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.HASHED_NUMBER, Kind.TREND)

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
    if type(value) in (str, int):
        return False
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64 | datetime.datetime):
        return bool(value != value)
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def is_number(value: Any) -> bool:
    if type(value) in (float, int):
        return True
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

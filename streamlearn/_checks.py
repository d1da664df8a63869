"""Checks of arguments, with errors that say what is allowed."""

import math
import numbers
import sys
import traceback
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def require(is_allowed: bool, name: str, value: Any, allowed: str) -> None:
    if not is_allowed:
        raise ValueError(f"{name} must be {allowed}, not {value!r}")


def positive(name: str, value: Any, *, or_none: bool = False) -> None:
    is_allowed = (or_none and value is None) or (is_number(value) and value > 0)
    require(is_allowed, name, value, "a positive number" + " or None" * or_none)


def at_least(name: str, value: Any, least: float, *, or_none: bool = False) -> None:
    is_allowed = (or_none and value is None) or (is_number(value) and value >= least)
    require(is_allowed, name, value, f"a number that is at least {least}" + " or None" * or_none)


def fraction(name: str, value: Any) -> None:
    require(is_number(value) and 0 < value < 1, name, value, "a number between 0 and 1")


def whole(name: str, value: Any, *, least: int, most: int = 2**63 - 1) -> None:
    is_allowed = (
        is_number(value) and isinstance(value, numbers.Integral) and least <= int(value) <= most
    )
    limit = "up" if most == 2**63 - 1 else f"to {most:,}"
    require(is_allowed, name, value, f"a whole number from {least} {limit}")


def flag(name: str, value: Any) -> None:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def one_of(name: str, value: Any, allowed: Collection[Any], *, besides: str = "") -> None:
    is_allowed = isinstance(value, str | numbers.Real) and value in allowed
    require(is_allowed, name, value, f"one of {', '.join(map(repr, allowed))}{besides}")


def warn(message: str, category: type[Warning]) -> None:
    """Warn, from the line that called into this package."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    is_ours = [frame.f_globals.get("__name__", "").startswith("streamlearn.") for frame in frames]
    level = [*is_ours, False].index(False) + 1
    warnings.warn(message, category, stacklevel=level)

"""Merges saved fields by the rules that they declare."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.state import Merge, State
from .._jit.arrays import F64
from .parts import Part

_Rule = Callable[[list[Part], list[Any]], Any]


def _sum_by(weight: Callable[[Part], float]) -> _Rule:
    return lambda parts, values: sum(
        weight(p) * v for p, v in zip(parts, values, strict=True) if weight(p)
    )


def _class_counts(parts: list[Part], values: list[F64]) -> F64:
    total = np.zeros(max(2, len(parts[0].carry)))
    for part, counts in zip(parts, values, strict=True):
        total[part.classes] += part.copies * counts[: len(part.classes)]
    return np.maximum(total, 0.0)  # a start that is taken away may leave rounding


def _scores(parts: list[Part], values: list[F64]) -> F64:
    terms = [part.share * part.carry @ own for part, own in zip(parts, values, strict=True)]
    return np.sum(terms, axis=0)


_RULES: dict[Merge, _Rule] = {
    Merge.MEAN: _sum_by(lambda part: part.share),
    Merge.CLOCK: _sum_by(lambda part: part.share),
    Merge.MAX: lambda parts, values: max(values),
    Merge.HEAVIEST: lambda parts, values: values[int(np.argmax([part.share for part in parts]))],
    Merge.SUM: lambda parts, values: sum(values),
    Merge.COUNT: _sum_by(lambda part: part.copies),
    Merge.CLASS_COUNTS: _class_counts,
    Merge.SCORES: _scores,
    Merge.BOOKED_SUM: _sum_by(lambda part: part.is_booked),
    Merge.BOOKED_ALL: lambda parts, values: all(
        value for part, value in zip(parts, values, strict=True) if part.is_booked
    ),
    Merge.COMPARABLE_SUM: _sum_by(lambda part: part.is_comparable),
}


def merge_fields(parts: list[Part], states: Sequence[State], merged: State) -> None:
    """Fill in a new struct, and those within it, from each part's. θ and the scales are left."""
    for name, how in merged.saved_fields.items():
        own, values = getattr(merged, name), [getattr(state, name) for state in states]
        if how.merge in _RULES:
            setattr(merged, name, _RULES[how.merge](parts, values))
        elif isinstance(own, State):
            merge_fields(parts, values, own)
        elif isinstance(own, list | tuple):
            for member, *theirs in zip(own, *values, strict=True):
                merge_fields(parts, theirs, member)
        elif how.merge not in (Merge.SAME, Merge.REFIT, Merge.REFIT_CLOCK):
            raise TypeError(f"{type(merged).__name__}.{name} has no rule for merging")
    merged.finish_merge()


def scale_clocks(learner: State, factor: float) -> None:
    """Make steps and averages go on as if there had been this many times the rows."""
    for state in learner.walk():
        for name, how in state.saved_fields.items():
            if how.merge in (Merge.CLOCK, Merge.REFIT_CLOCK):
                setattr(state, name, factor * getattr(state, name))

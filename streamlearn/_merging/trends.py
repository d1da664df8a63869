"""Merges the lines that regressors have taken out of their numbers."""

import numpy as np

from .._core.rows.scaler import Scaler
from .._core.rows.trend import NO_CLOCK, Trend
from .._jit.arrays import I64
from .parts import Part
from .scales import Scale


def merge_trends(parts: list[Part], merged: Scaler) -> None:
    """Give pooled scales the mean of the parts' lines, on the clock that most rows had."""
    parts = [p for p in parts if p.share and p.model.loop.scaler.trend.clock != NO_CLOCK]
    features, targets, trend = merged.features.table, merged.targets.table, merged.trend
    trends = [part.model.loop.scaler.trend for part in parts]
    clocks = [_series(part)[own.clock] for part, own in zip(parts, trends, strict=True)]
    votes = np.bincount(clocks, [part.share for part in parts], len(features))
    votes[(features["drift"] == 0) | (features["deviation"] == 0)] = 0.0
    if not votes.any():
        return
    trend.clock = int(np.argmax(votes))
    trend.unit = features["drift"][trend.clock]
    alike = [own for own, clock in zip(trends, clocks, strict=True) if clock == trend.clock]
    trend.now = (max if trend.unit > 0 else min)(own.now for own in alike)
    trend.start = (min if trend.unit > 0 else max)(own.start for own in alike)
    trend.has_turned = any(own.has_turned for own in alike)
    for part in parts:
        _add_lines(part, merged)
    # A round's shares may be negative.
    trend.strength, trend.hold = np.clip([trend.strength, trend.hold], 0.0, 1.0)
    if trend.strength:
        features["slope"] /= trend.strength
        targets["slope"] /= trend.strength


def hold_alike(part: Part, scale: Scale, merged: Trend) -> None:
    """Shift a part's scale, so that the merged present looks to its θ as its own present did."""
    own = part.model.loop.scaler.trend
    if own.clock != NO_CLOCK and _series(part)[own.clock] == merged.clock:
        scale.mean[2 * own.clock] += own.hold * (merged.now - own.now)


def _add_lines(part: Part, merged: Scaler) -> None:
    """Add the part's share of the slopes, as it serves them, and of their fading."""
    own, series, trend = part.model.loop.scaler, _series(part), merged.trend
    numbers = own.features.table[: len(series)]
    shared_clock = numbers[series == trend.clock]
    if not shared_clock["drift"].any():
        return
    pace = numbers["drift"][own.trend.clock] / shared_clock["drift"].sum()  # 1 for the same clock
    strength = part.share * own.trend.strength
    factor = strength * pace * trend.unit / own.trend.unit
    np.add.at(merged.features.table["slope"], series, factor * numbers["slope"])
    slopes, targets = factor * own.targets.table["slope"], merged.targets.table
    shift = merged.features.table["mean"][trend.clock] - shared_clock["mean"].mean()
    targets["slope"] += slopes
    targets["mean"] += slopes * shift / trend.unit
    trend.strength += strength
    if series[own.trend.clock] == trend.clock:
        trend.hold += part.share * own.trend.hold


def _series(part: Part) -> I64:
    """The merged series of each of the part's own."""
    return part.places[::2] // 2

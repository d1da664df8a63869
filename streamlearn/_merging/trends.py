"""Merges the lines that regressors have taken out of their numbers."""

import numpy as np

from .._core.rows.scaler import Scaler
from .parts import Part


def merge_trends(parts: list[Part], merged: Scaler) -> None:
    """Give pooled scales the mean of the parts' slopes, on the clock that most rows had."""
    parts = [part for part in parts if part.share and part.model.loop.scaler.trend.clock]
    if not parts:
        return
    features, targets = merged.features.table, merged.targets.table
    clocks = [part.places[2 * part.model.loop.scaler.trend.clock] // 2 for part in parts]
    votes = np.bincount(clocks, [part.share for part in parts] * (features["drift"][clocks] != 0))
    if not votes.any():
        return
    clock = int(np.argmax(votes))
    feature_slopes, target_slopes, times = np.zeros(len(features)), np.zeros(len(targets)), []
    for part in parts:
        own, places = part.model.loop.scaler, part.places[::2] // 2
        numbers = own.features.table[: len(places)]
        if drift := numbers["drift"][places == clock].sum():
            weight = part.share * own.trend.strength / drift
            np.add.at(feature_slopes, places, weight * numbers["drift"])
            target_slopes += (slopes := weight * own.targets.table["drift"])
            shift = features["mean"][clock] - numbers["mean"][places == clock].mean()
            targets["mean"] += slopes * shift
        if places[own.trend.clock] == clock:
            times.append(own.trend.now)

    merged.trend.clock, merged.trend.strength = clock, 1.0
    drift, has_line = features["drift"][clock], merged.have_lines(np.arange(len(features)))
    features["drift"][has_line] = drift * feature_slopes[has_line]
    targets["drift"] = drift * target_slopes
    merged.trend.now = max(times) if drift > 0 else min(times)

"""Merges the lines that regressors have taken out of their targets."""

import numpy as np

from .._core.rows.moments import N_SEEDS
from .._core.rows.scaler import Scaler
from .parts import Part


def merge_trends(parts: list[Part], merged: Scaler) -> None:
    """Give pooled scales the mean of the parts' lines, on the clock that most rows had.

    A line on another clock counts with the height that it has reached.
    """
    parts = [part for part in parts if part.share]
    if not any(part.model.loop.scaler.trend.clock for part in parts):
        return
    scalers = [part.model.loop.scaler for part in parts]
    shares = np.array([part.share for part in parts])
    clocks = [part.places[2 * s.trend.clock] // 2 for part, s in zip(parts, scalers, strict=True)]
    votes = np.bincount(clocks, shares * (merged.features.table["deviation"][clocks] > 0))
    if not votes.any():
        return

    trend = merged.trend
    trend.clock = int(np.argmax(votes))
    pooled, residuals = merged.features.table[trend.clock], trend.residuals.table
    nows = [s.trend.now for s, clock in zip(scalers, clocks, strict=True) if clock == trend.clock]
    trend.now = max(nows) if pooled["drift"] > 0 else min(nows)
    for scaler, clock, share in zip(scalers, clocks, shares, strict=True):
        own, time = scaler.trend, scaler.trend.now
        if clock == trend.clock:
            time, trend.slopes = pooled["mean"], trend.slopes + share * own.slopes
        offsets, units = scaler.target_scales()
        rise = own.slopes * (time - scaler.features.table["mean"][own.clock])
        residuals["mean"] += share * (offsets + rise)
        residuals["deviation"] = np.hypot(residuals["deviation"], np.sqrt(share) * units)
    residuals["mean"] -= merged.targets.table["mean"]
    residuals["count"] = residuals["changed_at"] = merged.targets.table["count"]
    residuals["n_seeds"] = N_SEEDS

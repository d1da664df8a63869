"""Pools running scales, and relates each part's scaled features to the merged ones."""

from typing import Any, NamedTuple

import numpy as np

from .._core.moments import MOMENT, N_SEEDS
from .._core.struct import F64, I64
from .._estimators.engine import Engine
from .parts import Part


def pool_scales(parts: list[Part], merged: Engine) -> None:
    scaler = merged.pipeline.scaler
    scaler.n_rows = sum(part.copies * part.engine.n_learned for part in parts)
    scalers = [part.engine.pipeline.scaler for part in parts]
    scaler.n_novel_rows = sum(p.copies * p.engine.pipeline.scaler.n_novel_rows for p in parts)
    if scaler.standardize:
        places = [part.places[::2] // 2 for part in parts]
        _pool(parts, [s.features.table for s in scalers], places, scaler.features.table)
        counts = scaler.features.table["count"]
        np.minimum(counts, scaler.n_rows, out=counts)  # hashing can put two features in one
    if scaler.standardize_target:
        places = [np.arange(len(scaler.targets.table))] * len(parts)
        _pool(parts, [s.targets.table for s in scalers], places, scaler.targets.table)


def _pool(parts: list[Part], tables: list[Any], places: list[I64], pooled: Any) -> None:
    """The moments of the mixture of the parts."""
    sizes = [len(own) for own in places]
    rows = np.concatenate([table[:n] for table, n in zip(tables, sizes, strict=True)], dtype=MOMENT)
    series = np.concatenate(places)
    weights = np.repeat([part.share / max(1, part.engine.n_learned) for part in parts], sizes)
    weights *= rows["count"]
    copies = np.repeat([part.copies for part in parts], sizes)
    pooled["count"] = np.bincount(series, copies * rows["count"], len(pooled))

    rows, series, weights = rows[weights > 0], series[weights > 0], weights[weights > 0]
    weights /= np.bincount(series, weights)[series]
    # Measured from one part's mean, a constant stays exactly constant.
    pooled["mean"][series] = rows["mean"]
    pooled["mean"] += np.bincount(
        series, weights * (rows["mean"] - pooled["mean"][series]), len(pooled)
    )
    spreads = np.hypot(rows["deviation"], rows["mean"] - pooled["mean"][series])
    np.hypot.at(pooled["deviation"], series, np.sqrt(weights) * spreads)
    pooled["first_row"][series] = np.inf
    np.minimum.at(pooled["first_row"], series, rows["first_row"])
    np.maximum.at(pooled["wary_until"], series, rows["wary_until"])
    pooled["n_seeds"] = N_SEEDS * (pooled["deviation"] > 0)


class Scale(NamedTuple):
    """By coordinate, a number v that is present becomes `size * (v − mean) / deviation`.

    At the coordinate after it, `size` is the value that marks its presence. Other features have
    size 1, mean 0 and deviation 1. `frequency` is the share of rows that have a number.
    """

    size: F64
    mean: F64
    deviation: F64
    frequency: F64
    numbers: I64

    @classmethod
    def of(cls, engine: Engine) -> "Scale":
        n, scaler = engine.vocabulary.n_coordinates(), engine.pipeline.scaler
        size, mean, deviation, frequency = np.ones(n), np.zeros(n), np.ones(n), np.zeros(n)
        is_scaled = scaler.standardize
        numbers = np.array([j for _, j in engine.vocabulary if is_scaled and j % 2 == 0], np.int64)
        if len(numbers):
            moments = scaler.features.table[numbers // 2]
            mean[numbers] = moments["mean"]
            deviation[numbers] = np.where(moments["deviation"] > 0, moments["deviation"], 1.0)
            frequency[numbers] = moments["count"] / scaler.n_rows
            # The scaler is affine near the mean, so one probe there gives each number's size.
            probe = moments["mean"] + moments["deviation"] * min(1.0, scaler.clip / 2)
            x = engine.scale(numbers, probe).x
            size[numbers] = size[numbers + 1] = 0.0
            size[x.coordinates[1 : x.size]] = x.values[1 : x.size]
            size[numbers] = divide(size[numbers], (probe - mean[numbers]) / deviation[numbers])
        return cls(size, mean, deviation, frequency, numbers)

    def at(self, places: I64, numbers: I64) -> "Scale":
        """In the coordinates of a part, which has these numbers."""
        return Scale._make([*(field[places] for field in self[:-1]), numbers])


class Change(NamedTuple):
    """A feature that is present as x on one scale is `stretch * x + shift` on the other."""

    stretch: F64
    shift: F64

    @classmethod
    def between(cls, old: Scale, new: Scale) -> "Change":
        stretch = divide(new.size, old.size) * (old.deviation / new.deviation)
        return cls(stretch, new.size * ((old.mean - new.mean) / new.deviation))


class Scales(NamedTuple):
    """A part's own scale and the merged one, both in the part's coordinates."""

    own: Scale
    merged: Scale

    def are_equal(self) -> bool:
        return all(map(np.array_equal, self.own[:3], self.merged[:3]))


def target_ratio(own: Engine, merged: Engine) -> float:
    """Turns a part's scores into merged units. The means' shifts cancel in the weighted sum."""
    if own.design.classifies or not own.pipeline.scaler.standardize_target:
        return 1.0
    ours, theirs = (e.pipeline.scaler.targets.table["deviation"] for e in (own, merged))
    return divide(ours, theirs).item()


def divide(a: F64, b: F64) -> F64:
    """0 where b is."""
    return np.divide(a, b, out=np.zeros_like(a), where=b != 0)

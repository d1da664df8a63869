"""Any model's scores taken apart, by sampled Shapley values (Štrumbelj and Kononenko, 2014).

A walk turns a background row into the row in hand, a feature at a time, and credits each feature
with the change in the score that it brings. The shares are the mean credits of a few walks, so they
sum to the score less the backgrounds' mean score.

A background's numbers are spread about their running means by their deviations. The means alone
would make a row unlike any other, which is nearer than them to all of a kernel's points. Its
categories are drawn by their frequencies.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.rows.encoded import EncodedRows
from .._jit.arrays import F64, I64, F64x2
from . import explain, many
from .assembly import Assembly
from .engine import Engine, Row

N_PREDICTIONS = 160  # about; a row with over a quarter as many features takes four for each
MOST_CELLS = 2**20  # held at once
COMMON = 0.5  # a number that is in this share of rows or more is in the backgrounds


class Walks(NamedTuple):
    """Each has a row for each walk, and a column for each feature."""

    turns: NDArray[np.int64]  # the number of features that have joined before it
    scores: F64x2  # its standard score in the background, if it is a number
    quantiles: F64x2  # which pick its category there


def shares(engine: Engine, x: Row) -> list[dict[Any, float]]:
    """As `explain.shares`. The intercept is the backgrounds' mean score."""
    assembly = engine.settled()
    entries, new = assembly.vocabulary.encode(x, assembly.affordable)
    owned = explain.coordinates_by_name(assembly, x, new)
    names = sorted((name for name in owned if entries.keys() & owned[name]), key=repr)
    walks = _walks(len(names))
    drawn = [_drawn(assembly, name, walks.quantiles[:, i]) for i, name in enumerate(names)]
    place = {j: i for i, name in enumerate(names) for j in [*owned[name], *drawn[i]]}
    entries |= {j: np.nan for own in drawn for j in own if j and j not in entries}
    owners = np.array([place.get(j, 0) for j in entries], np.int64)
    columns, values = np.array(list(entries), np.int64), np.array(list(entries.values()), float)
    engine.make_space(new, len(entries), n_rows=engine.block_for(0))

    mean, deviation = _spread(engine.assembly, columns)
    turns, backgrounds = walks.turns[:, owners], mean + deviation * walks.scores[:, owners]
    backgrounds[columns == np.reshape(drawn, (-1, len(turns)))[owners].T] = 1.0
    shape = len(turns), len(names) + 1
    walk, n_joined = np.indices(shape).reshape(2, -1)
    parts = np.array_split(np.arange(len(walk)), 1 + len(walk) * len(columns) // MOST_CELLS)
    tables = (
        np.where(turns[walk[i]] < n_joined[i, None], values, backgrounds[walk[i]]) for i in parts
    )
    scores = np.vstack([_scores(engine, table, columns) for table in tables]).reshape(*shape, -1)

    credits = np.take_along_axis(np.diff(scores, axis=1), walks.turns[:, :, None], axis=1)
    base = scores[:, 0].mean(axis=0)
    by_name = {explain.INTERCEPT: base} | dict.fromkeys(owned, np.zeros_like(base))
    return explain.by_score(
        by_name | dict(zip(names, credits.mean(axis=0), strict=True)), len(base)
    )


@functools.lru_cache(maxsize=64)
def _walks(n_features: int) -> Walks:
    """The same at every call. They come in fours, in which much of the sampling's error cancels:
    an order and its reverse, each from a background and from its mirror image.
    """
    rng, n_fours = np.random.default_rng(0), max(1, N_PREDICTIONS // (4 * n_features or 1))
    turns, ranks = rng.random((2, n_fours, n_features))
    turns, sizes = turns.argsort(axis=1), (ranks.argsort(axis=0) + 0.5) / n_fours
    draws = rng.choice([-1, 1], sizes.shape) * sizes
    draws = np.vstack([draws, draws, -draws, -draws])  # evenly spread from −1 to 1
    both_ways = np.vstack([turns, n_features - 1 - turns] * 2)
    return Walks(both_ways, draws / draws.std(axis=0), (1 + draws) / 2)


def _drawn(assembly: Assembly, name: Any, quantiles: F64) -> list[int]:
    """The coordinate of a feature's category in each background, or 0 for none."""
    coordinates, frequencies = explain.usual_categories(assembly, name)
    return np.take([*coordinates, 0], np.searchsorted(frequencies.cumsum(), quantiles)).tolist()


def _spread(assembly: Assembly, columns: I64) -> tuple[F64, F64]:
    """Of the common numbers that vary. All else has a mean of NaN, and so is absent."""
    mean, deviation = np.full((2, len(columns)), np.nan)
    if (scaler := assembly.loop.scaler).standardize:
        numbers = np.flatnonzero(columns % 2 == 0)
        scales = scaler.scales(columns[numbers])
        is_kept = (scales.frequency >= COMMON) & (scales.deviation > 0)
        mean[numbers] = np.where(is_kept, scales.mean, np.nan)
        deviation[numbers] = scales.deviation
    return mean, deviation


def _scores(engine: Engine, table: F64x2, columns: I64) -> F64x2:
    """The rows' scores, as `explain` gives them."""
    (served,) = many.predict_encoded(engine, EncodedRows(table=table, columns=columns))
    loss = engine.assembly.loop.loss
    if loss.classifies:
        return served.values * explain.orientation(engine.codec.names)
    return np.log(served.values) if loss.has_log_link else served.values

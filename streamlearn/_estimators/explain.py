"""A linear model's scores taken apart, in the user's names and units. One result for each score."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.rows.trend import NO_CLOCK
from .._encoding.crosses import cells_of, joined
from .._encoding.features import Feature, is_number
from .._encoding.records import items_of
from .._encoding.vocabulary import Vocabulary
from .._jit.arrays import F64, F64x2
from .._text import shortened
from .assembly import Assembly
from .engine import Row

INTERCEPT = "<intercept>"
PRESENT = "<present>"
MOST_CATEGORIES = 256  # with more it is an id, and an unknown one is as usual as any


def weights(assembly: Assembly) -> tuple[list[dict[Any, float]], list[float]]:
    """The weights by name, and the biases."""
    vocabulary, scaler = assembly.vocabulary, assembly.loop.scaler
    offset, theta = _in_user_units(assembly, slice(vocabulary.n_coordinates()))
    bias = offset + theta[:, 0] * scaler.intercept
    names = {j: feature.public_name() for feature, j in vocabulary}
    by_name = {name: theta[:, j] for j, name in names.items()}
    numbers, trend = vocabulary.standardized(), scaler.trend
    scales, (own_slopes, slopes) = scaler.scales(numbers), scaler.slopes(numbers)
    if trend.clock != NO_CLOCK:  # a target's slope, less what the features' own lines give
        units = np.where(scales.deviation > 0, scales.deviation, 1.0)
        slopes = slopes - theta[:, numbers] @ (scales.size / units * own_slopes)
    for j, mean, deviation, size, presence in zip(
        numbers.tolist(), scales.mean, scales.deviation, scales.size, scales.presence, strict=True
    ):
        by_name[names[j]] = weight = theta[:, j] * size / (deviation or 1.0)
        when_present = theta[:, j + 1] * presence - weight * mean
        if j == 2 * trend.clock:  # a row without it is of the present
            by_name[names[j]] = (1 - trend.hold) * weight + slopes
            when_present += (trend.hold * weight - slopes) * trend.now
            bias += slopes * (trend.now - mean)
        if presence == 0:  # it is in every row
            bias += when_present
        elif deviation > 0 or mean == 0:
            by_name[names[j], PRESENT] = when_present
        else:
            by_name[names[j]] = when_present / mean
    return by_score(by_name, len(bias)), bias.tolist()


def shares(assembly: Assembly, x: Row) -> list[dict[Any, float]]:
    """Each of the row's cells' part, and each cross's, of the score."""
    vocabulary, scaler = assembly.vocabulary, assembly.loop.scaler
    entries, new = vocabulary.encode(x, assembly.affordable)
    known = {j: value for j, value in entries.items() if j not in new.values()}
    (scaled,) = scaler.scaled([(list(known), list(known.values()))])
    served = scaled.to_dict()
    for j, part in scaled.clipped_part.to_dict().items():
        served[j] += part
    offset, theta = _in_user_units(assembly, list(served))
    effects = dict(zip(served, (theta * list(served.values())).T, strict=True))
    if (clock := scaler.trend.clock) != NO_CLOCK:
        owner = 2 * clock if 2 * clock in effects else 0
        effects[owner] = effects[owner] + scaler.rise(list(known), list(known.values()))
    by_name = {INTERCEPT: offset + effects.pop(0)}
    for name, owned in coordinates_by_name(assembly, x, new).items():
        by_name[name] = sum((effects.pop(j, 0.0) for j in owned), np.zeros(len(offset)))
        if owned:
            others, frequencies = usual_categories(assembly, name)
            usual = _in_user_units(assembly, others)[1] @ frequencies if others else 0.0
            by_name[name], by_name[INTERCEPT] = by_name[name] - usual, by_name[INTERCEPT] + usual
    return by_score(by_name, len(offset))


def usual_categories(assembly: Assembly, name: Any) -> tuple[list[int], F64]:
    """A feature's categories' coordinates, and their shares of the rows. An id has none."""
    known, scaler = assembly.vocabulary.categories.get(name, {}), assembly.loop.scaler
    if not (scaler.standardize and 0 < len(known) <= MOST_CATEGORIES):
        return [], np.zeros(0)
    coordinates = list(known.values())
    return coordinates, scaler.features.table["count"][np.array(coordinates) // 2] / scaler.n_rows


def coordinates_by_name(
    assembly: Assembly, x: Row, new: dict[Feature, int]
) -> dict[Any, list[int]]:
    """Those of each of the record's values, and of each cross. `new` is from encoding all of it."""
    vocabulary, owned = assembly.vocabulary, {}
    for name, cells in _plain_cells(vocabulary, x):
        entries, drafted = vocabulary.encode_plain(cells, assembly.affordable)
        in_whole = {j: new.get(feature) for feature, j in drafted.items()}
        firsts = [k - k % vocabulary.stride for j in entries if (k := in_whole.get(j, j))]
        owned[name] = [first + i for first in firsts for i in range(vocabulary.stride)]
    return owned


def table(shares: dict[Any, float], x: Row, scored: Any, decimals: int) -> str:
    """The shares of the score for a class or a target, if one is named, the largest first."""
    total = "score" if scored is None else f"score for {scored!r}"
    names = sorted(shares.keys() - {INTERCEPT}, key=lambda name: (-abs(shares[name]), str(name)))
    cells = [(name, x.get(name, ""), shares[name]) for name in [*names, INTERCEPT]]
    rows = [("Name", "Value", "Contribution")]
    for name, value, share in [*cells, (total, "", sum(shares.values()))]:
        shown = f"{value:,.{decimals}f}" if isinstance(value, float) else str(value)
        rows.append((shortened(str(name), 40), shortened(shown, 30), f"{share:,.{decimals}f}"))
    a, b, c = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(f"{name:<{a}}  {value:>{b}}  {share:>{c}}" for name, value, share in rows)


def _plain_cells(vocabulary: Vocabulary, x: Row) -> Iterator[tuple[Any, Row]]:
    """Those of each of the record's values, and of each cross, by name."""
    records, meanings = vocabulary.records, vocabulary.meanings
    for name, value in items_of(x):
        yield name, records.uncrossed({name: value})
    for cross in meanings.crosses:
        yield joined(cross), cells_of(cross, records.uncrossed(x), meanings)


def _in_user_units(assembly: Assembly, coordinates: slice | list[int]) -> tuple[F64, F64x2]:
    """What a score of 0 stands for, and these coordinates' served weights."""
    learner = assembly.learner.leader()
    theta = learner.served_coefficients(coordinates)
    if assembly.loop.loss.classifies:
        sign = orientation(assembly.codec.names)
        return learner.sgd.prior.offsets * sign, theta * sign
    offsets, units = assembly.loop.scaler.target_scales()
    return offsets, theta * units[:, None]


def orientation(labels: list[Any]) -> int:
    """The core's shared score favours the label that came second; ours favours the greater."""
    if len(labels) == 1:
        return 1 if is_number(labels[0]) and labels[0] <= 0 else -1
    try:
        return -1 if len(labels) == 2 and labels[1] < labels[0] else 1
    except TypeError:
        return 1


def by_score(by_name: dict[Any, F64], n_scores: int) -> list[dict[Any, float]]:
    return [{name: float(values[k]) for name, values in by_name.items()} for k in range(n_scores)]

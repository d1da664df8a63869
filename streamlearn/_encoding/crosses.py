"""Crosses: the products of the features of two or more names, which are a cross's sides.

    user="ann", item="pen"    the category "ann × pen", under the name "user × item"
    town="Ely", size=80       the number 80, named "town=Ely × size"
    size=80, age=3            the number 240, named "size × age"

In a row without a value for it, a side stands for its parts: a text's words, a namespace's features
or a list's items. If there are none, the row has no such cross.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .features import Feature, Kind
from .meanings import Cross, Meanings

TIMES = " × "

# A `Feature` as a bare tuple, and its kinds as bare names: the loop over dicts makes many of them.
Factor = tuple[int, Any, Any]
_NUMBER, _CATEGORY = Kind.NUMBER, Kind.CATEGORY


class Entries(NamedTuple):
    """Row `rows[i]` has the value `values[i]` for the feature at `places[i]` of some list."""

    rows: NDArray[Any]
    places: NDArray[Any]
    values: NDArray[Any]

    @classmethod
    def join(cls, parts: Iterable[Sequence[NDArray[Any]]]) -> "Entries":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, chosen: NDArray[Any]) -> "Entries":
        return Entries(*(array[chosen] for array in self))


def joined(names: Iterable[Any]) -> str:
    return TIMES.join(map(str, names))


def is_factor(name: Any, meanings: Meanings) -> bool:
    """Whether a feature with this name can enter a cross."""
    sides = itertools.chain(*meanings.crosses)
    return any(name == side or any(_parts(side, [name])) for side in sides)


def is_crossed(name: Any, meanings: Meanings) -> bool:
    """Whether a feature with this name comes from a cross."""
    return bool(meanings.crosses) and TIMES in str(name)


def product(factors: Iterable[Factor]) -> Factor:
    """Categories multiply to a category, and any other features to a number."""
    names, categories, spelled = [], [], []
    for kind, name, detail in factors:
        spelled.append(str(name) if detail is None else f"{name}={detail}")
        if kind == _CATEGORY:
            names.append(str(name))
            categories.append(str(detail))
    if len(categories) == len(spelled):
        return _CATEGORY, TIMES.join(names), TIMES.join(categories)
    return _NUMBER, TIMES.join(spelled), None


def cells_of(cross: Cross, row: Mapping[Any, Any], meanings: Meanings) -> dict[str, Any]:
    """The plain cells that a cross adds to a plain row."""
    combinations: list[tuple[tuple[Factor, ...], float]] = [((), 1.0)]
    for side in cross:
        terms, earlier, combinations = _terms(side, row, meanings), combinations, []
        for factors, so_far in earlier:
            for factor, amount in terms:
                combinations.append(((*factors, factor), so_far * amount))
    cells = {}
    for factors, amount in combinations:
        _, name, category = product(factors)
        cells[name] = amount if category is None else category
    return cells


def entries_of(
    crosses: Sequence[Cross], features: list[Feature], parts: Iterable[Sequence[NDArray[Any]]]
) -> tuple[list[Feature], Entries]:
    """`cells_of` for many rows, whose entries come in parts: the products, and their entries."""
    entries, crossed = Entries.join(parts), list[Entries]()
    products: dict[Feature, int] = {}
    for cross in crosses:
        n_earlier = len(products)
        own, (rows, codes, values) = _multiplied(cross, features, entries)
        places = np.array([products.setdefault(f, len(products)) for f in own], np.intp)[codes]
        is_kept = ~np.isnan(values)
        if np.any(places < n_earlier):  # crosses overlap, and a row has a product only once
            earlier, n = Entries.join(crossed), np.int64(len(products))
            is_kept &= ~np.isin(rows * n + places, earlier.rows * n + earlier.places)
        crossed.append(Entries(rows, places, values).at(is_kept))
    return list(products), Entries.join(crossed)


def _multiplied(
    cross: Cross, features: list[Feature], entries: Entries
) -> tuple[list[Feature], Entries]:
    sides = (_side_in(entries, side, features) for side in cross)
    rows, places, values = next(sides)
    factors: list[tuple[Feature, ...]] = [(feature,) for feature in features]
    for side in sides:
        left, right = _pairs_in_a_row(rows, side.rows)
        pairs = places[left].astype(np.int64) * len(features) + side.places[right]
        distinct, places = np.unique(pairs, return_inverse=True)
        halves = map(divmod, distinct.tolist(), itertools.repeat(len(features)))
        factors = [(*factors[i], features[j]) for i, j in halves]
        with np.errstate(all="ignore"):  # the caller checks their size
            rows, values = rows[left], values[left] * side.values[right]
    return [Feature(*product(own)) for own in factors], Entries(rows, places, values)


def _parts(side: Any, names: Iterable[Any]) -> Iterator[str]:
    """Such as `review:good`, `namespace^feature` and `tags=new`."""
    prefixes = f"{side}:", f"{side}^", f"{side}="
    return (name for name in names if isinstance(name, str) and name.startswith(prefixes))


def _terms(side: Any, row: Mapping[Any, Any], meanings: Meanings) -> Sequence[tuple[Factor, float]]:
    """A side's features with their values. The first two branches are quick ways to the third."""
    value: Any = row.get(side)
    is_code = side in meanings.codes
    if type(value) is str or (type(value) is int and is_code):
        return [((_CATEGORY, side, value), 1.0)]
    if type(value) in (float, int) and abs(value) <= meanings.largest and not is_code:
        return [((_NUMBER, side, None), value)]
    if terms := meanings.features(side, value):
        return terms
    return [
        term for part in _parts(side, row) for term in _terms(part, {part: row[part]}, meanings)
    ]


def _side_in(entries: Entries, side: Any, features: list[Feature]) -> Entries:
    """A side's entries, in order of their rows."""
    names = [feature.name for feature in features]
    parts = set(_parts(side, names))
    is_own = np.array([name == side for name in names], bool)[entries.places]
    is_part = np.array([name in parts for name in names], bool)[entries.places]
    chosen = entries.at(is_own | (is_part & ~np.isin(entries.rows, entries.rows[is_own])))
    return chosen.at(np.argsort(chosen.rows, kind="stable"))


def _pairs_in_a_row(left: NDArray[Any], right: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every i and j with left[i] == right[j]. `right` is sorted."""
    starts, ends = np.searchsorted(right, left), np.searchsorted(right, left, "right")
    counts = ends - starts
    firsts = np.repeat(np.arange(len(left)), counts)
    return firsts, np.arange(len(firsts)) + (ends - np.cumsum(counts))[firsts]

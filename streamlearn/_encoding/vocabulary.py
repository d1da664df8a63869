"""Gives each feature its coordinate."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._jit.arrays import I64
from .features import Feature, Kind, from_json
from .meanings import Meanings
from .records import RecordReader, items_of
from .time_features import PARTS
from .times import local_shifts

# Saved models depend on these two, so they cannot change.
FEWEST_BUCKETS = 1024
FEATURES_A_BUCKET = 8

BUCKETS = (Kind.HASHED_NUMBER, Kind.HASHED_OTHER)
UNLIMITED = sys.maxsize

Encoded = tuple[dict[int, float], dict[Feature, int]]


class Vocabulary:
    """Coordinate 0 is the intercept's, and features follow in the order they were first learned.

    When rows are standardised each feature owns a pair of coordinates: a number's value is the even
    one, and the odd one holds its presence, or any feature that is not to be scaled.
    """

    def __init__(self, meanings: Meanings, *, paired: bool, max_features: int) -> None:
        self.stride = 2 if paired else 1
        self.max_features = max_features
        self.largest = meanings.largest
        self._n_spelled_out = 0
        self._n_other_scaled = 0
        self.n_hashed = 0  # the buckets, which follow all the features that have their own names
        # The compiled reader holds the addresses of these, and adds numbers to the first two.
        self._features: list[Any] = []  # past `_n_spelled_out`, a bare name stands for a number
        self.numbers: dict[Any, int] = {}
        self.categories: dict[Any, dict[Any, int]] = {}
        self._others: dict[Feature, int] = {}
        self._times: dict[Any, list[int]] = {}  # the coordinates of each one's `PARTS`, or 0
        self.read_by(meanings)

    def read_by(self, meanings: Meanings) -> None:
        self.records = RecordReader(meanings, self.numbers, self.categories)
        self.meanings = meanings

    def tables(self) -> dict[str, object]:
        """For the compiled reader, by the names of its fields."""
        meanings = self.meanings
        return {
            "features": self._features,
            "numbers": self.numbers,
            "categories": self.categories,
            "others": self._others,
            "times": self._times if self.records.leaves_times(self._times) else None,
            "time_types": local_shifts(),
            "codes": dict.fromkeys(meanings.codes),
        }

    @property
    def size(self) -> int:
        return len(self._features)

    @property
    def n_scaled(self) -> int:
        return len(self.numbers) + self._n_other_scaled

    @property
    def features(self) -> list[Feature]:
        """The list itself, so it is of features only until the next row is learned."""
        for position in range(self._n_spelled_out, len(self._features)):
            if type(name := self._features[position]) is str:
                self._features[position] = Feature(Kind.NUMBER, name)
        self._n_spelled_out = len(self._features)
        return self._features

    @property
    def is_hashing(self) -> bool:
        return self.n_hashed > 0

    def limit(self, affordable: int = UNLIMITED) -> int:
        """The number of features past which new ones are hashed. The first of those fixes it."""
        if self.is_hashing:
            return self.size - self.n_hashed
        return min(self.max_features, max(self.size, affordable))

    def n_coordinates(self, n_new: int = 0) -> int:
        return self.stride * (1 + self.size + n_new)

    def coordinate_at(self, position: int, feature: Feature) -> int:
        return self.stride * (1 + position) + (self.stride == 2 and not feature.is_scaled)

    def __iter__(self) -> Iterator[tuple[Feature, int]]:
        return ((f, self.coordinate_at(position, f)) for position, f in enumerate(self.features))

    def standardized(self) -> I64:
        """The coordinates of the numbers that the scaler standardises."""
        is_scaled = [self.stride == 2 and feature.is_scaled for feature in self.features]
        return 2 + 2 * np.flatnonzero(is_scaled)

    def find(self, feature: Feature) -> int:
        """The feature's coordinate, or 0 if it has none of its own."""
        if feature.kind == Kind.NUMBER:
            return self.numbers.get(feature.name, 0)
        if feature.kind == Kind.CATEGORY:
            known = self.categories.get(feature.name)
            return known.get(feature.detail, 0) if known else 0
        return self._others.get(feature, 0)

    def n_buckets(self, limit: int) -> int:
        """Under `max_features` it is a power of two, so that a merge can fold more into fewer."""
        count = max(FEWEST_BUCKETS, limit // FEATURES_A_BUCKET)
        return count if limit == self.max_features else 1 << (count.bit_length() - 1)

    def bucket(self, feature: Feature, limit: int) -> Feature:
        if feature.kind in BUCKETS:
            return Feature(feature.kind, feature.name % self.n_buckets(limit))
        kind = Kind.HASHED_NUMBER if feature.is_scaled else Kind.HASHED_OTHER
        return Feature(kind, feature.digest() % self.n_buckets(limit))

    def draft(self, unknown: Iterable[Feature], new: dict[Feature, int], limit: int) -> list[int]:
        """The coordinates that these features would get. Those to `add` are noted in `new`."""
        coordinates = []
        for feature in unknown:
            position = self.size + len(new)
            if position >= limit and feature not in new:
                feature = self.bucket(feature, limit)
                if coordinate := self.find(feature):
                    coordinates.append(coordinate)
                    continue
            coordinates.append(new.setdefault(feature, self.coordinate_at(position, feature)))
        return coordinates

    def add(self, features: Iterable[Feature]) -> None:
        for feature in features:
            coordinate = self.coordinate_at(self.size, feature)
            is_bare = feature.kind == Kind.NUMBER and type(feature.name) is str
            self._features.append(feature.name if is_bare else feature)
            if feature.kind == Kind.NUMBER:
                self.numbers[feature.name] = coordinate
            elif feature.kind == Kind.CATEGORY:
                self.categories.setdefault(feature.name, {})[feature.detail] = coordinate
            else:
                self._others[feature] = coordinate
                self._n_other_scaled += feature.is_scaled
                self.n_hashed += feature.kind in BUCKETS
                self._note_time(feature, coordinate)

    def _note_time(self, feature: Feature, coordinate: int) -> None:
        if feature.kind in (Kind.TIME, Kind.TREND) and feature.detail in PARTS:
            coordinates = self._times.setdefault(feature.name, [0] * len(PARTS))
            coordinates[PARTS.index(feature.detail)] = coordinate

    def add_plain(self, names: list[str], x: Mapping[Any, Any]) -> None:
        """`encode` and `add` in one, for new and valid cells, whose codes are ints or strings.

        Many rows bring a new id, so this is worth its few lines.
        """
        codes = self.meanings.codes
        cells = ((name, x[name]) for name in sorted(names))
        features = (
            Feature(Kind.CATEGORY, name, value)
            if type(value) is str or name in codes
            else Feature(Kind.NUMBER, name)
            for name, value in cells
        )
        self.add(sorted(features, key=lambda feature: feature.kind))

    def truncate(self, size: int) -> None:
        """Keep only the first features. This also undoes an `add` that an exception cut short."""
        if len(self._features) == size:
            return
        features = self.features
        for feature in features[size:]:
            if feature.kind == Kind.NUMBER:
                self.numbers.pop(feature.name, None)
            elif feature.kind == Kind.CATEGORY:
                self.categories.get(feature.name, {}).pop(feature.detail, None)
            else:
                self._others.pop(feature, None)
                self._note_time(feature, 0)
        self.records.forget_spellings()
        del features[size:]
        self._n_spelled_out = len(features)
        self._n_other_scaled = sum(feature.is_scaled for feature in self._others)
        self.n_hashed = sum(feature.kind in BUCKETS for feature in features)

    def restore(self, saved: Iterable[Any]) -> None:
        """`add` the features that a file lists."""
        features = [Feature(*from_json(feature)) for feature in saved]
        if len(set(features)) < len(features):
            raise ValueError("a feature is listed twice")
        self.add(feature._replace(kind=Kind(feature.kind)) for feature in features)
        if self.meanings.calendar.is_from_format_1:
            nameless = (name for name in self.numbers if str(name)[-1:] in ("", "^"))
            sums = frozenset(name for name in nameless if f"{name}:1" not in self.numbers)
            self.read_by(dataclasses.replace(self.meanings, sums=sums))

    def encode(self, x: Mapping[Any, Any], affordable: int = UNLIMITED) -> Encoded:
        """A record as {coordinate: value}, and the features it would add. It changes nothing."""
        return self.encode_plain(self.records.row(x), affordable)

    def encode_plain(self, x: Mapping[Any, Any], affordable: int) -> Encoded:
        cells: list[tuple[Any, float]] = []  # a coordinate, or a feature that has none
        for name, value in items_of(x):
            is_plain = type(value) in (int, float) and abs(value) <= self.largest
            if is_plain and (coordinate := self.numbers.get(name)):
                cells.append((coordinate, value))
            else:
                features = self.meanings.features(name, value)
                cells += [(self.find(f) or f, amount) for f, amount in features]
        new: dict[Feature, int] = {}
        unknown = sorted((key for key, _ in cells if type(key) is Feature), key=Feature.rank)
        drafted = dict(zip(unknown, self.draft(unknown, new, self.limit(affordable)), strict=True))
        entries: dict[int, float] = {}  # in the row's order, so that sums round as on the fast path
        for key, amount in cells:
            coordinate = drafted.get(key, key)
            entries[coordinate] = entries.get(coordinate, 0.0) + amount
        return entries, new

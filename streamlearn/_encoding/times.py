"""Times and durations that remember how their file had them, and the clocks that read them."""

import base64
import datetime
import functools
import sys
from typing import Any, ClassVar, NamedTuple, SupportsIndex

import numpy as np

MICROSECOND = datetime.timedelta(microseconds=1)
EPOCH = datetime.datetime(1970, 1, 1)
TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

# Keys of an Arrow field's metadata, whose values other libraries expect to be text.
_OFFSETS = b"streamlearn.utc_offsets"
_UNIT = b"streamlearn.duration_unit"

_SHIFTS: dict[type, int] = {datetime.date: 0, datetime.datetime: 0}


class UtcTime(datetime.datetime):
    """A naive time in UTC, as `sl.read` yields it, that remembers its offset for the model.

    Each offset has a subclass, since arithmetic and `replace` keep a time's class and nothing else.
    """

    offset: ClassVar[datetime.timedelta]

    @staticmethod
    def of(utc: datetime.datetime, offset: datetime.timedelta) -> "UtcTime":
        return _class_with(offset).combine(utc.date(), utc.timetz())

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return UtcTime.of, (datetime.datetime.combine(self.date(), self.timetz()), self.offset)


@functools.cache
def _class_with(offset: datetime.timedelta) -> type[UtcTime]:
    cls = type("UtcTime", (UtcTime,), {"offset": offset})
    _SHIFTS[cls] = offset // MICROSECOND
    return cls


def local_shifts() -> dict[type, int]:
    """The classes whose naive times are, on the local clock, this far after what their fields say.

    It is always the same dict, which grows. An aware time's fields are on that clock already.
    """
    if timestamp := getattr(sys.modules.get("pandas"), "Timestamp", None):
        _SHIFTS[timestamp] = 0
    return _SHIFTS


class Ticks(float):
    """A duration in its file's unit, as `sl.read` yields it, that remembers that unit."""

    per_second: float

    @classmethod
    def of(cls, n_ticks: float, per_second: float) -> "Ticks":
        ticks = cls(n_ticks)
        ticks.per_second = per_second
        return ticks


class Calendar(NamedTuple):
    """How a model reads times. It is saved with the model.

    Attributes:
        clock: "local" is the clock where it happened. Models from format 1 have "utc" if the
            command taught them, and else "as given", by which a `UtcTime` is in UTC. Those
            models also take `Ticks` as they stand, and the others take them in seconds.
        has_trend: whether a time also gives its days since 1970, which must then be standardised.
    """

    clock: str = "local"
    has_trend: bool = True

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Calendar":
        if tree["clock"] not in ("local", "utc", "as given") or type(tree["has_trend"]) is not bool:
            raise ValueError("its calendar is unknown")
        return cls(tree["clock"], tree["has_trend"])

    @property
    def is_from_format_1(self) -> bool:
        return self.clock != "local"

    def microseconds(self, time: Any) -> int:
        """Since 1970, on this clock. A date is its midnight."""
        if isinstance(time, np.datetime64):
            return int(time.astype("datetime64[us]").astype(np.int64))
        if not isinstance(time, datetime.datetime):
            time = datetime.datetime(time.year, time.month, time.day)
        elapsed = time.replace(tzinfo=None) - EPOCH
        if self.clock == "utc" and time.utcoffset():
            elapsed -= time.utcoffset()
        elif self.clock == "local" and isinstance(time, UtcTime) and not time.utcoffset():
            elapsed += time.offset
        return elapsed // MICROSECOND

    def in_own_unit(self, value: Any) -> Any:
        """`Ticks` as a plain number. Any other value is left as it is."""
        if not isinstance(value, Ticks):
            return value
        return float(value) if self.is_from_format_1 else value / value.per_second


def with_offsets(field: Any, utc: Any, offsets: Any) -> Any:
    """The Arrow field of a column of naive UTC times, noting their offsets in microseconds."""
    pairs = np.stack([_as_integers(utc), _as_integers(offsets)])
    known = pairs[1, np.asarray(utc.is_valid())]
    if len(known) and np.all(known == known[0]):
        pairs = np.array([[0], [known[0]]])
    return field.with_metadata({_OFFSETS: base64.b64encode(pairs.astype("<i8").tobytes())})


def offsets_of(field: Any, utc: Any) -> Any:
    """The offsets that `with_offsets` noted, or None. The rows may since have been rearranged."""
    if not (noted := (field.metadata or {}).get(_OFFSETS)):
        return None
    times, offsets = np.frombuffer(base64.b64decode(noted), "<i8").reshape(2, -1)
    wanted = _as_integers(utc)
    if np.array_equal(times, wanted):
        return offsets
    order = np.argsort(times, kind="stable")
    return offsets[order[np.searchsorted(times, wanted, sorter=order).clip(max=len(order) - 1)]]


def with_unit(field: Any, unit: str) -> Any:
    """The Arrow field of a column of numbers, noting that they are durations in this unit."""
    return field.with_metadata({_UNIT: unit})


def ticks_a_second(field: Any) -> float | None:
    """Of the unit that `with_unit` noted, or None."""
    return TICKS_A_SECOND.get((field.metadata or {}).get(_UNIT, b"").decode())


def _as_integers(column: Any) -> Any:
    return column.cast("int64").fill_null(0).to_numpy()

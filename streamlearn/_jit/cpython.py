"""The few calls into CPython that let compiled code walk a dict. The caller holds the GIL.

Objects are passed around as their addresses. Every reference is borrowed. Unless `IS_READABLE`,
only `address_of` may be called.

The bodies here say what each call means, and run when the JIT is off. `cpython_llvm` compiles them.
"""

import ctypes
import math
import sys
import sysconfig
import threading
from datetime import UTC, datetime
from typing import Any

from .arrays import I64

TYPE_OFFSET = object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)  # it ends every header
FLOAT_OFFSET = object.__basicsize__
AWARE_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_ssize_t)  # in a date, after its hash
DATE_OFFSET = AWARE_OFFSET + 1  # 4 bytes, and in a datetime 6 more; the highest of a number first
LENGTH_OFFSET, HASH_OFFSET = object.__basicsize__, object.__basicsize__ + 8  # in a string

# In a dict, and then in its table of keys, which ends with indices and then entries.
KEYS_OFFSET, VALUES_OFFSET = object.__basicsize__ + 16, object.__basicsize__ + 24
LOG2_INDEX_BYTES_OFFSET, KIND_OFFSET, N_ENTRIES_OFFSET, INDICES_OFFSET = 9, 10, 24, 32
NEWEST_KNOWN_DICTS = (3, 15)

_SOUND_HASH = "siphash", 64, 0  # for strings of every length, as in all the usual builds


def _is_readable() -> bool:
    """Whether objects are laid out so, and the GIL protects borrowed references."""
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    samples: tuple[object, ...] = math.pi, 1, "", None, {}
    time, hashing = datetime(2001, 2, 3, 4, 5, 6, 0x070809, UTC), sys.hash_info
    return (
        all(_word_at(id(x) + TYPE_OFFSET) == id(type(x)) for x in samples)
        and FLOAT_OFFSET + ctypes.sizeof(ctypes.c_double) <= float.__basicsize__
        and ctypes.c_double.from_address(id(math.pi) + FLOAT_OFFSET).value == math.pi
        and len("name") == _word_at(id("name") + LENGTH_OFFSET)
        and hash("name") == _word_at(id("name") + HASH_OFFSET)
        and (hashing.algorithm[:7], hashing.width, hashing.cutoff) == _SOUND_HASH
        and datetime.__basicsize__ >= AWARE_OFFSET + 11
        and ctypes.string_at(id(time) + AWARE_OFFSET, 11).hex() == "0107d10203040506070809"
    )


def _word_at(address: int) -> int:
    return ctypes.c_ssize_t.from_address(address).value


def _has_known_dicts() -> bool:
    """Whether a dict's entries lie where those offsets say. If not, CPython is asked."""
    if not IS_READABLE or sys.version_info[:2] > NEWEST_KNOWN_DICTS:
        return False
    for key in "name", math.pi:  # only a table of other keys than strings holds their hashes
        sample = {key: None}
        keys = _word_at(id(sample) + KEYS_OFFSET)
        head = ctypes.string_at(keys, INDICES_OFFSET)
        entry = keys + INDICES_OFFSET + (1 << head[LOG2_INDEX_BYTES_OFFSET] % 8)
        entry += 8 * (head[KIND_OFFSET] == 0)
        places = id(sample) + VALUES_OFFSET, keys + N_ENTRIES_OFFSET, entry, entry + 8
        if list(map(_word_at, places)) != [0, 1, id(key), id(None)]:
            return False
    return True


IS_READABLE: bool = _is_readable()
HAS_KNOWN_DICTS: bool = _has_known_dicts()


def address_of(item: object) -> int:
    return id(item)


def type_of(item: int) -> int:
    return id(type(_object_at(item)))


def float_value(item: int) -> float:
    """Of an object that is exactly a float."""
    return _object_at(item)


def string_digest(item: int) -> int:
    """64 random bits for an object that is exactly a str, and has been hashed, as a key has.

    The hash alone is of the string's bytes, which "of" shares with the one wide character "景".
    """
    return hash(_object_at(item)) ^ len(_object_at(item))


def int_value(item: int) -> int:
    """Of an int that fits in a word."""
    return _object_at(item)


def to_float(item: int) -> float:
    """Of any number. Infinite if it does not fit."""
    try:
        return float(_object_at(item))
    except OverflowError:
        return math.inf


def int_to_float(item: int) -> float:
    """A quicker `to_float`, for an int."""
    return to_float(item)


def date_fields(item: int) -> tuple[int, int, int]:
    """The year, month and day of a date or a datetime."""
    return _object_at(item).timetuple()[:3]


def microseconds_into_day(item: int) -> int:
    """Of a datetime."""
    time = _object_at(item)
    return ((time.hour * 60 + time.minute) * 60 + time.second) * 10**6 + time.microsecond


def is_aware(item: int) -> bool:
    """Whether a datetime has a `tzinfo`."""
    return _object_at(item).tzinfo is not None


def thread_ident() -> int:
    return threading.get_ident()


def dict_size(mapping: int) -> int:
    return len(_object_at(mapping))


def dict_set_int(mapping: int, key: int, value: int) -> None:
    _object_at(mapping)[_object_at(key)] = int(value)


def dict_get(mapping: int, key: int) -> int:
    """The value, or 0 if the key is absent or cannot be hashed or compared."""
    try:
        return id(_object_at(mapping)[_object_at(key)])
    except Exception:
        return 0


def dict_items(mapping: int, out: I64) -> int:
    """Write each key and then its value, and start fetching them. Returns the number of keys.

    `out` must have room for them.
    """
    addresses = [id(part) for pair in _object_at(mapping).items() for part in pair]
    out[: len(addresses)] = addresses
    return len(addresses) // 2


def list_size(items: int) -> int:
    return len(_object_at(items))


def list_get(items: int, index: int) -> int:
    return id(_object_at(items)[index])


def list_clear(items: int) -> None:
    _object_at(items).clear()


def list_sort(items: int) -> None:
    """Of items that can all be compared."""
    _object_at(items).sort()


def list_append(items: int, item: int) -> None:
    _object_at(items).append(_object_at(item))


def _object_at(address: int) -> Any:
    return ctypes.cast(int(address), ctypes.py_object).value

"""Whole columns of raw cells to numbers, dates and categories.

`_encoding` defines what a cell means, and is asked once for each distinct one. Arrow converts a
clean column of numbers or dates by itself.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._encoding.dates import parse_date
from .._encoding.numbers import parse_number
from .._encoding.times import Calendar
from .._encoding.words import MAX_SPELLINGS, category, cell_text, map_column
from .options import quote

_OFFSET = r"(Z|[+-]\d\d:?(\d\d)?)\s*$"

Faults = dict[int, str]  # what is wrong, by row


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
        return pa.array([cell and cell.hex() for cell in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def rows_where(mask: pa.Array) -> list[int]:
    return pc.indices_nonzero(mask).to_pylist()


def parse_each(
    column: pa.Array, parse: Callable[[str], object], result: pa.DataType
) -> tuple[pa.Array, Faults]:
    encoded = as_text(column).dictionary_encode()
    values, reasons = [], {}
    for code, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            values.append(parse(text))
        except ValueError as error:
            values.append(None)
            reasons[code] = f"{quote(text)} {error}"
    codes = encoded.indices.to_pylist() if reasons else []
    faults = {row: reasons[code] for row, code in enumerate(codes) if code in reasons}
    return pa.array(values, result).take(encoded.indices), faults


def to_numbers(column: pa.Array, decimal: str | None) -> tuple[pa.Array, Faults]:
    numbers, faults = _plain_numbers(column, decimal), Faults()
    if numbers is None:
        numbers, faults = parse_each(column, lambda cell: parse_number(cell, decimal), pa.float64())
    if np.isfinite(numbers.to_numpy(zero_copy_only=False)).all():  # several times Arrow's speed
        return numbers, faults
    finite = pc.is_finite(numbers)
    if finite.false_count:
        faults |= dict.fromkeys(rows_where(pc.is_inf(numbers)), "the number is infinite")
        numbers = pc.if_else(finite, numbers, None)
    return numbers, faults


def _plain_numbers(column: pa.Array, decimal: str | None) -> pa.Array | None:
    if pa.types.is_float64(column.type):
        return column
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.float64(), safe=False)
    text = as_text(column)
    if decimal != "." and pc.match_substring(text, ".").true_count:
        return None
    text = pc.ascii_trim_whitespace(text)
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        return pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def to_dates(column: pa.Array, order: str | None, clock: str = "utc") -> tuple[pa.Array, Faults]:
    """Naive times, on the clock "utc" or "local"."""
    moment, calendar = pa.timestamp("us"), Calendar(clock)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        if clock == "local" and getattr(column.type, "tz", None):
            column = pc.local_timestamp(column)
        return column.cast(moment, safe=False), {}
    text = as_text(column)
    if not pc.match_substring_regex(text, r"^[1-8]\d{3}-\d\d-\d\d($|.\d\d:\d\d)").false_count:
        with suppress(pa.ArrowInvalid):
            return text.cast(moment), {}
        with suppress(pa.ArrowInvalid):
            utc = text.cast(pa.timestamp("us", "UTC"))
            times = pc.replace_substring_regex(text, _OFFSET, "") if clock == "local" else utc
            return times.cast(moment), {}

    def parse(cell: str) -> int | None:
        time = parse_date(cell, order)
        return calendar.microseconds(time) if time else None

    return parse_each(text, parse, moment)


def may_have_offsets(column: pa.Array) -> bool:
    if pa.types.is_string(column.type):
        return bool(pc.match_substring_regex(column, rf"(:\d\d|\d{{8}}).*{_OFFSET}").true_count)
    return getattr(column.type, "tz", None) is not None


def to_categories(
    column: pa.Array, spellings: dict[str, str] | None, missing: Collection[str] | None
) -> pa.Array:
    """Tidied strings, each spelled as it first was. `spellings` remembers those."""

    def spell(text: str) -> str | None:
        if not (found := category(text, missing)):
            return None
        word, key = found
        if spellings is None:
            return word
        if len(spellings) < MAX_SPELLINGS:
            spellings.setdefault(key, word)
        return spellings.get(key, word)

    return parse_each(column, spell, pa.string())[0]


def with_long_codes(column: pa.Array) -> pa.Array:
    """Floats as Python spells them. Arrow writes a code of over ten digits with an exponent."""
    if column.type != pa.float64():
        return column
    encoded = column.dictionary_encode()
    texts = [cell_text(value) for value in encoded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(encoded.indices)


def without(column: pa.Array, words: Collection[str] | None) -> pa.Array:
    """Null in place of these lower-case words, and of the numbers that they spell."""
    if not words:
        return column
    if pa.types.is_floating(column.type):
        numbers = to_numbers(pa.array(words), ".")[0].drop_null()
        return pc.if_else(pc.is_in(column.cast(pa.float64()), numbers), None, column)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
    whole = pc.replace_substring_regex(text, r"^(-?\d+)[.,]0+$", r"\1")
    given = pa.array(words)
    return pc.if_else(pc.or_(pc.is_in(text, given), pc.is_in(whole, given)), None, column)


def without_keys(column: pa.MapArray, pattern: str) -> pa.MapArray:
    keep = pc.invert(pc.match_substring_regex(as_text(column.keys), pattern))
    rows = np.repeat(np.arange(len(column)), np.diff(column.offsets.to_numpy()))
    rows = rows[keep.to_numpy(zero_copy_only=False)]
    return map_column(rows, column.keys.filter(keep), column.items.filter(keep), len(column))

"""Whole columns of raw cells to numbers, dates, categories and word counts.

Arrow converts a clean column. A messy one goes through Python, once for each distinct cell.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .dates import parse_date
from .numbers import parse_number
from .options import quote

MAX_SPELLINGS = 1000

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
    finite = pc.is_finite(numbers)
    if finite.false_count:
        faults |= dict.fromkeys(rows_where(pc.is_inf(numbers)), "the number is infinite")
        numbers = pc.if_else(finite, numbers, None)
    return numbers, faults


def _plain_numbers(column: pa.Array, decimal: str | None) -> pa.Array | None:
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


def to_dates(column: pa.Array, order: str | None) -> tuple[pa.Array, Faults]:
    moment = pa.timestamp("us")
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return column.cast(moment, safe=False), {}
    text = as_text(column)
    if not pc.match_substring_regex(text, r"^[1-8]\d{3}-\d\d-\d\d($|.\d\d:\d\d)").false_count:
        for iso in (moment, pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                return text.cast(iso).cast(moment), {}
    return parse_each(text, lambda cell: parse_date(cell, order), moment)


def _composed(text: pa.Array, form: str = "NFC") -> pa.Array:
    """Accents in one form, however the system that wrote them stores them."""
    return pc.utf8_normalize(text, form) if pc.string_is_ascii(text).false_count else text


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


def to_categories(
    column: pa.Array, spellings: dict[str, str] | None, missing_words: Collection[str]
) -> pa.Array:
    """Trimmed strings, each spelled as it first was. `spellings` remembers those."""
    encoded = as_text(column).dictionary_encode()
    words = pc.utf8_trim_whitespace(_composed(encoded.dictionary))
    words = pc.replace_substring_regex(words, r"^(-?\d+)\.0$", r"\1")  # a code saved as a float
    keys = pc.utf8_lower(_composed(words, "NFKC"))
    missing = pc.is_in(keys, pa.array(missing_words, pa.string()))
    keys = pc.if_else(missing, None, pc.replace_substring_regex(keys, r"(\pL)\.$", r"\1"))
    if spellings is not None:
        if len(spellings) < MAX_SPELLINGS:
            for key, word in zip(keys.to_pylist(), words.to_pylist(), strict=True):
                if key is not None and len(spellings) < MAX_SPELLINGS:
                    spellings.setdefault(key, word)
        known = pc.index_in(keys, pa.array(list(spellings), pa.string()))
        words = pc.coalesce(pa.array(list(spellings.values()), pa.string()).take(known), words)
    return pc.if_else(missing, None, words).take(encoded.indices)


def to_word_counts(column: pa.Array, name: str) -> pa.MapArray:
    """Each row's lower-case words, as features called `name:word`."""
    text = pc.utf8_lower(_composed(as_text(column)))
    spaced = pc.replace_substring_regex(text, r"[^\pL\pM\pN_ ]+", " ")
    split = pc.ascii_split_whitespace(spaced)
    is_word = pc.not_equal(split.flatten(), "")
    rows = pc.list_parent_indices(split).filter(is_word).to_numpy()
    words = split.flatten().filter(is_word).dictionary_encode()
    pairs = rows * len(words.dictionary) + words.indices.to_numpy()
    _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
    in_order = np.argsort(first)
    first, counts = first[in_order], counts[in_order]
    keys = pc.binary_join_element_wise(name, words.dictionary, ":").take(words.indices.take(first))
    return map_column(rows[first], keys, pa.array(counts, pa.float64()), len(column))


def without_keys(column: pa.MapArray, pattern: str) -> pa.MapArray:
    keep = pc.invert(pc.match_substring_regex(as_text(column.keys), pattern))
    rows = np.repeat(np.arange(len(column)), np.diff(column.offsets.to_numpy()))
    rows = rows[keep.to_numpy(zero_copy_only=False)]
    return map_column(rows, column.keys.filter(keep), column.items.filter(keep), len(column))


def map_column(rows: NDArray[np.int64], keys: pa.Array, values: pa.Array, n: int) -> pa.MapArray:
    """Entries, sorted by row, as a column of n maps."""
    offsets = np.searchsorted(rows, np.arange(n + 1)).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, keys, values)

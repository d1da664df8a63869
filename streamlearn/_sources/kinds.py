"""Decides what kind of values a column holds, from its name and its first cells."""

import re
from collections import Counter

import pyarrow as pa

from .._encoding.dates import spells_compact_day, spells_date, spells_period
from .._encoding.numbers import MISSING_NUMBER, number_with, spells_number
from .._encoding.words import cell_text
from .cells import as_text

MANY = 20  # values enough to judge a column by how often they repeat
MAX_CODES = 30
_FEWEST_REPEATS = 3  # that show an id to name something other than its row
_PADDED_CODE = re.compile(r"0\d{4,}")  # such as a postcode
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|unnamed.*)$)|[a-z](Id|ID)$")

_CODE_NAME = re.compile(r"(?i:(^|[\W_])id$|^(user|item|movie|product|customer)id$)|[a-z](Id|ID)$")
_INDEX_NAME = re.compile(r"(?i)row[ _.]?(names?|n(um(ber)?|o|r))?|idx|column1|level_0|#")


def values_of(column: pa.Array) -> list[str]:
    cells = (cell.strip() for cell in as_text(column).drop_null().to_pylist())
    return [cell for cell in cells if cell.lower() not in MISSING_NUMBER]


def mostly_numbers(values: list[str]) -> bool:
    """True also with a few typing errors, which must be reported rather than learned."""
    counts = Counter(values)
    others = {value: n for value, n in counts.items() if not spells_number(value)}
    n_others = sum(others.values())
    if len(counts) - len(others) > MANY and (len(others) < 5 or n_others <= len(values) / 5):
        return True  # too varied for codes, such as 1, 2, 3+
    return bool(values) and n_others <= len(values) / 2 and n_others < max(5, len(values) / 20)


def infer_kind(name: str, values: list[str], as_released: bool = False) -> str:
    if not values:
        return "empty"
    released = _released_kind(name, values)
    return released if as_released else _refined_kind(name, values, released)


def _released_kind(name: str, values: list[str]) -> str:
    """`sl.read` goes by this alone, and saved models rely on that. Add rules to the next."""
    n, distinct = len(values), len(set(values))
    unique = distinct >= 0.95 * n
    named_id = unique and bool(_ID_NAME.search(name))
    if mostly_numbers(values):
        if named_id and _are_whole(values):
            return "identifier"
        if not any(map(_PADDED_CODE.fullmatch, values)):
            return "number"
    elif sum(map(spells_date, values)) >= n / 2:
        return "date"
    words = sum(len(value.split()) for value in values) / n
    if distinct > min(n / 2, 100) and words >= (2 if n >= MANY else 4):
        return "text"
    return "identifier" if named_id or (unique and n >= MANY) else "category"


def _refined_kind(name: str, values: list[str], released: str) -> str:
    n, distinct = len(values), len(set(values))
    is_code = _CODE_NAME.search(name) and n - distinct >= min(_FEWEST_REPEATS, n / 20)
    if is_code and (released == "identifier" or _are_whole(values)):
        return "category"
    if are_truths(values) and any(map(spells_number, values)):
        return "number"
    if released != "number":
        return "date" if _are_periods(values) else released
    if _INDEX_NAME.fullmatch(name) and _count_rows(values):
        return "identifier"
    if all(map(spells_compact_day, values)):  # as numbers, they would leap at every New Year
        return "date"
    return "category" if distinct <= MAX_CODES and are_codes_and_words(values) else released


def kind_by_first(name: str, value: object) -> str:
    """The kind of a key in JSON, from its first value alone. It is "empty" if that is missing."""
    if value is None or (text := cell_text(value).strip()).lower() in MISSING_NUMBER:
        return "empty"
    if not isinstance(value, str):
        return "category" if _CODE_NAME.search(name) and _are_whole([text]) else "number"
    if spells_number(text):  # a number would hardly be sent as a string of digits, but a code is
        return "category" if text.isdecimal() or number_with(text, ".") is None else "number"
    return infer_kind("", [text])


def holds_ids(name: str, numbers: pa.Array) -> bool:
    """Whether a column of numbers counts the rows, or names things as `user_id` does."""
    has_id_name = _CODE_NAME.search(name) or _ID_NAME.search(name) or _INDEX_NAME.fullmatch(name)
    return bool(has_id_name) and infer_kind(name, values_of(numbers)) in ("identifier", "category")


def _are_periods(values: list[str]) -> bool:
    """Months or quarters. The seasons 2000-01 to 2011-12 only look like them."""
    periods = list(filter(spells_period, values))
    return len(periods) >= 0.95 * len(values) and not all(map(_is_season, periods))


def _is_season(value: str) -> bool:
    return bool(re.fullmatch(r"\d{4}.\d\d", value)) and int(value[2:4]) + 1 == int(value[5:])


def _are_whole(values: list[str]) -> bool:
    return all(re.fullmatch(r"\d+(\.0+)?", value) for value in values)


def _count_rows(values: list[str]) -> bool:
    counts = ([str(i) for i in range(first, first + len(values))] for first in (0, 1))
    return len(values) > 2 and [value.removesuffix(".0") for value in values] in counts


def are_truths(values: list[str]) -> bool:
    return {value.lower().removesuffix(".0") for value in values} <= {"true", "false", "0", "1"}


def are_codes_and_words(values: list[str]) -> bool:
    """Whole numbers that repeat, beside words such as "other" that are no typing errors."""
    counts = Counter(values)
    others = [value for value in counts if not re.fullmatch(r"-?\d+(\.0+)?", value)]
    are_words = all(re.fullmatch(r"\D{2,}", word) and not are_truths([word]) for word in others)
    do_repeat = sum(counts[word] for word in others) >= max(2, len(values) / 100)
    return are_words and do_repeat and len(counts) <= len(values) / 3

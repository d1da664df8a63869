"""Tells a row of names from a row of data, by how each cell suits the column below it."""

import re
from collections import Counter

from .._encoding.dates import spells_date
from .._encoding.numbers import MISSING_NUMBER, spells_number

_YEAR = re.compile(r"(19|20)\d\d")
_MOST_COLUMNS = 200
_ENOUGH = 10  # cells, to know what is usual in a column
_WEAK, _STRONG = 1, 3


def is_value(cell: str) -> bool:
    return spells_number(cell) or spells_date(cell)


def filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip().lower() not in MISSING_NUMBER]


def is_header(cells: list[str], below: list[list[str]]) -> bool | None:
    """None if the columns disagree."""
    values = [cell for cell in filled(cells) if is_value(cell)]
    if _counts_up(values) and _YEAR.fullmatch(values[0]) and len(values) < len(cells):
        return True  # a column for each year
    is_numbered = len(values) > 2 and _counts_up(values) and values[0] == "0"  # as by pandas
    may_be_names = len(set(values)) == len(values)
    for_names = for_data = 0
    for cell, column in _columns(cells, below):
        if is_value(cell):
            if not is_numbered:
                for_names += (is_odd := may_be_names and _is_odd_number(cell, column)) * _WEAK
                for_data += (not is_odd) * _STRONG
        elif values and re.match(r"-?\d", cell):  # perhaps mistyped
            for_data += _STRONG
        elif sum(map(is_value, column[:50])) > len(column[:50]) / 2:
            return True
        else:
            vote = _vote_on_words(cell, column)
            for_names, for_data = for_names + max(vote, 0), for_data + max(-vote, 0)
    if for_names >= 2 * for_data:
        return True
    return False if for_data > 2 * for_names else None


def is_plainly_header(cells: list[str], below: list[list[str]]) -> bool:
    """Whether some column speaks for names, and none against."""
    votes = [
        -_STRONG if is_value(cell) else _vote_on_words(cell, column) or all(map(is_value, column))
        for cell, column in _columns(cells, below)
        if column
    ]
    return any(votes) and min(votes) >= 0


def _columns(cells: list[str], below: list[list[str]]) -> list[tuple[str, list[str]]]:
    rows = [row for row in below if row != cells]
    return [
        (cell.strip(), filled([row[j] for row in rows if j < len(row)]))
        for j, cell in enumerate(cells[:_MOST_COLUMNS])
        if filled([cell])
    ]


def _counts_up(values: list[str]) -> bool:
    if len(values) < 2 or not re.fullmatch(r"\d{1,4}", values[0]):
        return False
    return values == [str(int(values[0]) + j) for j in range(len(values))]


def _is_odd_number(cell: str, column: list[str]) -> bool:
    """A year, or a whole number above fractions, that lies far from the numbers below it."""
    plain = [value for value in column if re.fullmatch(r"-?\d+([.,]\d+)?", value)]
    if not cell.isdecimal() or len(plain) < max(_ENOUGH, 0.9 * len(column)):
        return False
    numbers = [float(value.replace(",", ".")) for value in plain]
    low, high = min(numbers), max(numbers)
    is_far = not 2 * low - high <= float(cell) <= 2 * high - low
    return is_far and (bool(_YEAR.fullmatch(cell)) or not any(map(str.isdecimal, plain)))


def _vote_on_words(cell: str, column: list[str]) -> int:
    """Above zero for a name, below for data."""
    counts, n_words = Counter(value.casefold() for value in column), len(cell.split())
    if cell in column:
        return -_WEAK
    if n_words > 12:
        return -_STRONG
    if len(column) < _ENOUGH or cell.casefold() in counts:
        return 0
    if sum(n == 1 for n in counts.values()) <= len(column) / 10:  # so a new value would be rare
        return _WEAK
    lengths = [len(value.split()) for value in column]
    if sum(lengths) < 3 * len(lengths):
        return 0
    if n_words > 2:  # free text above free text
        return -_STRONG if n_words >= min(lengths) else 0
    return _STRONG if n_words < min(lengths) else _WEAK * (n_words == 1)

"""Weighs what a file's cells prove about a convention, such as the decimal mark."""

import re
from collections import Counter
from collections.abc import Iterable

from .._encoding.dates import readings
from .._encoding.numbers import number_with

_AMBIGUOUS = "ambiguous"
_ENOUGH = 5  # cells, to overrule what was expected
_DAY_OR_MONTH = re.compile(r"\s*\d\d?[-/ ]\d")  # at the start of a date
_PLAIN_DECIMAL = re.compile(r"-?\d+\.(?!\d{3}$)\d+", re.ASCII)  # its point cannot part thousands

Evidence = Counter[str]  # one column's cells, by the convention that they prove, or _AMBIGUOUS


def _best_proven(columns: list[Evidence], expected: str | None) -> str | None:
    """The convention that most cells prove, or None if a few odd cells could be behind that."""
    proofs = sum(columns, Evidence())
    n_ambiguous = proofs.pop(_AMBIGUOUS, 0)
    (leader, most), (_, fewer) = [*proofs.most_common(), ("", 0), ("", 0)][:2]
    lead = most - fewer
    if not lead or leader == expected:
        return expected
    if expected and lead < max(_ENOUGH, n_ambiguous / 20):
        return None
    if any(not column[leader] and column[_AMBIGUOUS] > 2 * lead for column in columns):
        return None
    return leader


def detect_decimal(
    columns: Iterable[list[str]], delimiter: str | None, saved: str | None
) -> str | None:
    """The mark that the cells prove, else the saved or customary one, else None."""
    evidence, doubtful_comma = [], False
    for cells in columns:
        evidence.append(proofs := Evidence())
        for cell in cells:
            if _PLAIN_DECIMAL.fullmatch(cell):  # the usual case, quickly
                proofs["."] += 1
            elif "." in cell or "," in cell:
                point, comma = (number_with(cell, mark) is not None for mark in ".,")
                if point or comma:
                    proofs[_AMBIGUOUS if point and comma else "." if point else ","] += 1
                doubtful_comma |= point and comma and "," in cell
    is_open = delimiter == ";" or (doubtful_comma and delimiter != ",")
    return _best_proven(evidence, saved or (None if is_open else "."))


def detect_date_order(columns: Iterable[list[str]], saved: str | None) -> str | None:
    """Day first or month first, if the cells prove one and never the other, else the saved one."""
    evidence = []
    for cells in columns:
        evidence.append(proofs := Evidence())
        for cell in cells:
            if _DAY_OR_MONTH.match(cell) and (orders := readings(cell)):
                proofs[_AMBIGUOUS if len(orders) > 1 else next(iter(orders))] += 1
    total = sum(evidence, Evidence())
    return saved if total["dmy"] and total["mdy"] else _best_proven(evidence, saved)

"""Numbers as people write them, and the spellings of a missing value."""

import math
import re
import unicodedata
from collections.abc import Iterable

from .evidence import AMBIGUOUS, Evidence, best_proven

# "none" and "-" are fair names for a category or a class, so they only stand for a missing number.
MISSING_WORD = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", r"\n", "?"])
MISSING_WORD |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # Excel's errors
MISSING_NUMBER = MISSING_WORD | {"none", "nil", "nat", "missing", "-", "--", "–", "—", "."}

_CURRENCY = "$€£¥₹"
_GROUPED = (
    r"[1-9]\d{{0,2}}(?:(?P<group>[{marks} '’])(?:\d\d(?P=group))*\d{{3}}(?:(?P=group)\d{{3}})*)"
)
_PATTERNS = {
    decimal: re.compile(
        rf"(?:{_GROUPED.format(marks=thousands)}|\d+|(?=[{decimal}]\d))"
        rf"(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal, thousands in (".,", ",.")
}


def _read(text: str, decimal: str) -> float | None:
    """The value if `decimal` is the decimal mark, or None if the text is then no number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip(_CURRENCY + " \t")
    negative = text.startswith(("-", "–"))
    if negative or text.startswith("+"):
        text = text[1:]
    elif text.endswith("-"):
        negative, text = True, text[:-1]
    elif text.startswith("(") and text.endswith(")"):
        negative, text = True, text[1:-1]
    percent = text.endswith("%")
    text = text.removesuffix("%").strip(_CURRENCY + " ")
    if text.lower() in ("inf", "infinity"):
        return math.inf
    if not (match := _PATTERNS[decimal].fullmatch(text)):
        return None
    if match["group"]:
        text = text.replace(match["group"], "")
    value = float(text.replace(",", ".")) / (100 if percent else 1)
    return -value if negative else value


def spells_number(text: str) -> bool:
    if text.isascii() and text.removeprefix("-").replace(".", "", 1).isdigit():
        return True  # the usual case, quickly
    return _read(text, ".") is not None or _read(text, ",") is not None


def parse_number(text: str, decimal: str | None) -> float | None:
    """None if missing. With no decimal mark, only what reads one way is accepted."""
    if text.strip().lower() in MISSING_NUMBER:
        return None
    values = {_read(text, mark) for mark in decimal or ".,"} - {None}
    if len(values) == 1:
        return values.pop()
    if values:
        raise ValueError("is ambiguous; give --decimal . or --decimal ,")
    if spells_number(text):
        raise ValueError(f"is not a number with the decimal mark {decimal!r}; see --decimal")
    raise ValueError("is not a number")


def detect_decimal(
    columns: Iterable[list[str]], delimiter: str | None, saved: str | None
) -> str | None:
    """The mark that the cells prove, else the saved or customary one, else None."""
    evidence, doubtful_comma = [], False
    for cells in columns:
        evidence.append(proofs := Evidence())
        for cell in cells:
            if "." in cell or "," in cell:
                point, comma = _read(cell, ".") is not None, _read(cell, ",") is not None
                if point or comma:
                    proofs[AMBIGUOUS if point and comma else "." if point else ","] += 1
                doubtful_comma |= point and comma and "," in cell
    is_open = delimiter == ";" or (doubtful_comma and delimiter != ",")
    return best_proven(evidence, saved or (None if is_open else "."))

"""Numbers as people write them, and the spellings of a missing value."""

import math
import re
import unicodedata

# "none" and "-" are fair names for a category or a class, so they only stand for a missing number.
MISSING_WORD = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", r"\n", "?"])
MISSING_WORD |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # Excel's errors
MISSING_NUMBER = MISSING_WORD | {"none", "nil", "nat", "missing", "-", "--", "–", "—", "."}

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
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


def number_with(text: str, decimal: str) -> float | None:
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
    return number_with(text, ".") is not None or number_with(text, ",") is not None


def parse_number(text: str, decimal: str | None) -> float | None:
    """None if missing. With no decimal mark, only what reads one way is accepted."""
    if (word := text.strip().lower()) in MISSING_NUMBER:
        return None
    if word in ("true", "false"):  # as in Python, and only where a number is expected
        return float(_TRUTH[word])
    values = {number_with(text, mark) for mark in decimal or ".,"} - {None}
    if len(values) == 1:
        return values.pop()
    if values:
        raise ValueError("is ambiguous; give --decimal . or --decimal ,")
    if spells_number(text):
        raise ValueError(f"is not a number with the decimal mark {decimal!r}; see --decimal")
    raise ValueError("is not a number")


def parse_truth(text: str) -> bool | None:
    word = text.strip().lower().removesuffix(".0")
    if word not in _TRUTH and word not in MISSING_NUMBER:
        raise ValueError("is neither true nor false")
    return _TRUTH.get(word)

"""Dates as people write them."""

import re
from datetime import datetime, timedelta, timezone

from .numbers import MISSING_NUMBER

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_DATE = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?
    (?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/.\ ])\ ?
    (?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:(?P=mark)|[.,]?\ )\ ?
    (?P<c>\d{1,4})
    (?:(?:t|,?\ +|\ at\ )(?P<hour>\d\d?):(?P<minute>\d\d)
        (?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?
        \s?(?P<half>[ap]m)?
        \ ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?
    )?""",
    re.VERBOSE,
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d)?(z|[+-]\d{4})?)?")
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_PERIODS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}[-/m ](?P<month>\d\d|[a-z]{{3,9}})",
        rf"(?P<month>\d\d|[a-z]{{3,9}})[-/ ]{_YEAR}",
        rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    )
]


def _moment(match: re.Match[str], order: str) -> datetime | None:
    """The date with its parts in this order, if there is one."""
    year, month, day = (match["abc"[order.index(part)]] for part in "ymd")
    if len(year) not in (2, 4) or len(day) > 2 or (month.isdigit() and len(month) > 2):
        return None
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        return datetime(
            century + int(year),
            _MONTHS.get(month) or int(month),
            int(day),
            hour,
            int(match["minute"] or 0),
            int(match["second"] or 0),
            int((match["fraction"] or "")[:6].ljust(6, "0")),
            timezone(-offset if match["sign"] == "-" else offset) if offset else None,
        )
    except ValueError:
        return None


def readings(text: str, order: str | None = None) -> dict[str, datetime]:
    """The dates that the text can mean, by the order of its parts."""
    if not (match := _DATE.fullmatch(text.strip().lower())):
        return {}
    if match["mark"] in ". " and len(match["c"]) < 4 and not order:
        parts = match["a"], match["b"], match["c"]
        if "".join(parts).isdigit() and min(map(len, parts)) < 2:
            return {}  # more likely a version, such as 1.2.10
    if match["a"].isalpha():
        orders = ["mdy"]
    elif len(match["a"]) == 4:
        orders = ["ymd"]
    elif match["b"].isalpha():
        orders = ["ymd" if order == "ymd" else "dmy"]
    elif order:
        orders = [order]
    else:
        orders = ["dmy"] if match["mark"] == "." else ["dmy", "mdy"]
    return {order: moment for order in orders if (moment := _moment(match, order))}


def _period_start(text: str) -> datetime | None:
    """The first day of a month or a quarter, such as `1949-01`, `Jan 1949` or `1949Q1`."""
    for pattern in _PERIODS:
        if match := pattern.fullmatch(text.strip().lower()):
            word = match.groupdict().get("month") or str(3 * int(match["quarter"]) - 2)
            month = int(word) if word.isdecimal() else _MONTHS.get(word, 0)
            return datetime(int(match["year"]), month, 1) if 1 <= month <= 12 else None
    return None


def spells_period(text: str) -> bool:
    return _period_start(text) is not None


def spells_compact_day(text: str) -> bool:
    """Such as `20240131`, which is also a number."""
    match = re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?", text)
    return bool(match and spells_date("-".join(match.groups())))


def spells_date(text: str) -> bool:
    return bool(readings(text))


def parse_date(text: str, order: str | None) -> datetime | None:
    """None if missing, and aware if it has an offset. With no order, it must read only one way."""
    if text.strip().lower() in MISSING_NUMBER:
        return None
    if compact := _COMPACT.fullmatch(text.strip().lower()):  # only where a date is expected
        text = "{}-{}-{} {}:{}:{}".format(*compact.groups("00")) + (compact[7] or "")
    moments = set(readings(text, order).values())
    if len(moments) == 1:
        return moments.pop()
    if start := _period_start(text):
        return start
    if moments:
        raise ValueError("is ambiguous; give --date-order dmy or --date-order mdy")
    if spells_date(text):
        raise ValueError(f"is not a date in the order {order}; see --date-order")
    raise ValueError("is not a date")

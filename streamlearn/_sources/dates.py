"""Dates as people write them. One with a UTC offset is converted to UTC."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from .evidence import AMBIGUOUS, Evidence, best_proven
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
        moment = datetime(
            century + int(year),
            _MONTHS.get(month) or int(month),
            int(day),
            hour,
            int(match["minute"] or 0),
            int(match["second"] or 0),
            int((match["fraction"] or "")[:6].ljust(6, "0")),
        )
        return moment + offset if match["sign"] == "-" else moment - offset
    except (ValueError, OverflowError):
        return None


def _readings(text: str, order: str | None = None) -> dict[str, datetime]:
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


def spells_date(text: str) -> bool:
    return bool(_readings(text))


def parse_date(text: str, order: str | None) -> datetime | None:
    """None if missing. With no order, only what reads one way is accepted."""
    if text.strip().lower() in MISSING_NUMBER:
        return None
    if compact := _COMPACT.fullmatch(text.strip().lower()):  # only where a date is expected
        text = "{}-{}-{} {}:{}:{}".format(*compact.groups("00")) + (compact[7] or "")
    moments = set(_readings(text, order).values())
    if len(moments) == 1:
        return moments.pop()
    if moments:
        raise ValueError("is ambiguous; give --date-order dmy or --date-order mdy")
    if spells_date(text):
        raise ValueError(f"is not a date in the order {order}; see --date-order")
    raise ValueError("is not a date")


def detect_date_order(columns: Iterable[list[str]], saved: str | None) -> str | None:
    """Day first or month first, if the cells prove one and never the other, else the saved one."""
    evidence = []
    for cells in columns:
        evidence.append(proofs := Evidence())
        for cell in cells:
            if re.match(r"\s*\d\d?[-/ ]\d", cell) and (readings := _readings(cell)):
                proofs[AMBIGUOUS if len(readings) > 1 else next(iter(readings))] += 1
    total = sum(evidence, Evidence())
    return saved if total["dmy"] and total["mdy"] else best_proven(evidence, saved)

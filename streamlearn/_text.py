"""Text for messages and results."""

import math
from typing import Any


def printable(text: str) -> str:
    """The text with line breaks and terminal controls spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def count(n: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def label_text(label: object) -> str:
    """A label as results spell it, with booleans in lower case as in JSON."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def shortened(text: str, width: int) -> str:
    """The text made printable, and cut to this width."""
    text = printable(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def without_nan(value: Any) -> Any:
    """The value with None for each NaN or infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""Whole columns to CSV text, and back to records."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"(?s)^([=+\-@\t\r].)"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def cells(texts: pa.Array, *, for_terminal: bool = False) -> pa.Array:
    """The texts as CSV cells. One that a spreadsheet would run as a formula gets an apostrophe."""
    if for_terminal:
        texts = pc.replace_substring_regex(texts, r"\p{Cc}", "\ufffd")
    if not pc.match_substring_regex(texts, r'^[=+\-@\t]|[",\r\n]').true_count:
        return texts
    defused = pc.replace_substring_regex(texts, _FORMULA, r"'\1")
    texts = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, defused)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, r'[",\r\n]'), quoted, texts)


def lines(columns: list[pa.Array]) -> pa.Array:
    """Each row's cells joined, without a line end. Nulls are empty cells."""
    texts = [column.cast(pa.string()) for column in columns]
    return pc.binary_join_element_wise(*texts, ",", null_handling="replace")


def to_bytes(lines: pa.Array) -> bytes:
    together = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(together, "\n")[0].as_buffer().to_pybytes() + b"\n"


def records(file: Iterable[bytes]) -> Iterator[bytes]:
    """The complete records, with their line ends. A quoted cell may span lines."""
    record = b""
    for line in file:
        record += line
        if record.count(b'"') % 2 == 0 and record.endswith(b"\n"):
            yield record
            record = b""


def width(record: bytes) -> int:
    return 1 + b"".join(record.split(b'"')[::2]).count(b",")

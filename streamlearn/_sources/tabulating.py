"""Puts rows that name their own keys into columns."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from .._encoding.names import Names, folded
from .._encoding.words import cell_text
from .batch import BadRow, Chunk
from .options import MAX_COLUMNS, InputError

_RARE = 0.05  # a number in fewer of the first rows than this gets no column of its own
_OUTER_KEY = re.compile("[.=]")

Flat = dict[str, object]


def _is_json_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def choose_columns(rows: Sequence[Flat], wanted: Iterable[str]) -> list[str]:
    """The keys that are common, hold more than numbers, or are asked for by name."""
    counts = Counter(key for row in rows for key in row)
    keep = {key for row in rows for key, value in row.items() if not _is_json_number(value)}
    asked = set(map(folded, wanted))
    keys = [
        k for k, n in counts.items() if n >= _RARE * len(rows) or k in keep or folded(k) in asked
    ]
    # A list where other rows have a number is a malformed row, not new columns.
    numeric = {key for row in rows for key, value in row.items() if _is_json_number(value)}
    keys = [
        key
        for key in keys
        if (outer := key.rpartition(".")[0]) not in numeric
        or any(key in row and outer in row for row in rows)
    ]
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"the rows have more than {MAX_COLUMNS:,} columns")
    # Keys that differ in letter case are one column, unless a row has both.
    first: dict[str, str] = {}
    keys = [
        key
        for key in keys
        if (other := first.setdefault(folded(key), key)) == key
        or any(key in row and other in row for row in rows)
    ]
    if rows and rows[0]:  # the default target is the key that most rows end with
        last = Counter(next(reversed(row)) for row in rows if row).most_common(1)[0][0]
        keys.sort(key=lambda key: key == last)
    return keys


class Tabulator:
    """Puts the keys that have a column into it, and the others into one map."""

    def __init__(self, file: str, columns: Iterable[str], scalars: Iterable[str] = ()) -> None:
        """`scalars` are the columns in whose place a list or an object is a mistake."""
        self._file, self._columns = file, list(columns)
        self._scalars = set(scalars)
        self._find = lru_cache(maxsize=2**16)(Names(self._columns).find)

    def chunk(self, rows: Iterable[tuple[int, Flat]], problems: Sequence[BadRow] = ()) -> Chunk:
        known, others, lines, problems = [], [], [], list(problems)
        for line, row in rows:
            cells: Flat = {}
            entries: dict[str, float] = {}
            for key, value in row.items():
                if (name := self._find(key)) and (name == key or name not in row):
                    cells[name] = None if value is None else cell_text(value)
                elif (name := _OUTER_KEY.split(key)[0]) in self._scalars and name not in row:
                    problems.append(BadRow(self._file, line, name, "it holds several values"))
                    break
                elif not _is_json_number(value):
                    if value is not None:
                        entries[f"{key}={cell_text(value)}"] = 1.0
                elif math.isinf(number := float(str(value))):
                    problems.append(BadRow(self._file, line, key, "the number is infinite"))
                    break
                else:
                    entries[key] = number
            else:
                known.append(cells)
                others.append(list(entries.items()))
                lines.append(line)
        columns = {n: pa.array([row.get(n) for row in known], pa.string()) for n in self._columns}
        sparse = pa.array(others, pa.map_(pa.string(), pa.float64()))
        return Chunk(self._file, columns, np.array(lines, np.int64), problems, sparse)

"""JSON Lines, and any other rows that come as nested dicts."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.json

from .._encoding.names import Names, flatten, folded
from .batch import BadRow, BlockParser, Chunk, Malformed, parse_lines
from .options import MAX_COLUMNS, InputError
from .schema import Schema
from .stream import count_lines, matches_whole

_RARE = 0.05  # a number in fewer of the first rows than this gets no column of its own
_OUTER_KEY = re.compile("[.=]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')

Flat = dict[str, object]


def _is_json_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _as_cell(value: object) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None else str(value)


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
                    cells[name] = _as_cell(value)
                elif (name := _OUTER_KEY.split(key)[0]) in self._scalars and name not in row:
                    problems.append(BadRow(self._file, line, name, "it holds several values"))
                    break
                elif not _is_json_number(value):
                    if value is not None:
                        entries[f"{key}={_as_cell(value)}"] = 1.0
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


def _without_repeats(pairs: list[tuple[str, object]]) -> Flat:
    if len(row := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key!r} is repeated")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def _json_row(text: str) -> Flat:
    # Told by the commas outside strings, since decoding all the values could take gigabytes.
    if text.count(",") > MAX_COLUMNS and _STRING.sub("", text).count(",") > MAX_COLUMNS:
        raise Malformed(None, f"it has more than {MAX_COLUMNS:,} values")
    try:
        if not isinstance(value := _DECODER.decode(text), dict):
            raise ValueError("it is not an object")
        row = dict(flatten(value))
        if "\\ud" in text or "\\uD" in text:
            json.dumps(row, ensure_ascii=False).encode()  # refuses half a surrogate pair
        return row
    except json.JSONDecodeError as error:
        raise Malformed(None, f"bad JSON at character {error.colno}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise Malformed(None, f"bad JSON: {error}") from None


class JsonParser(BlockParser):
    def __init__(self, file: str, wanted: Iterable[str]) -> None:
        self._file, self._wanted = file, list(wanted)
        self._tabulator: Tabulator | None = None
        self._types: dict[str, set[type]] = {}  # by key, in the sample
        self._arrow_schema: pa.Schema | None = None
        self._names: dict[str, str] = {}

    def bind(self, schema: Schema, decimal: str | None) -> None:
        self._tabulator = Tabulator(self._file, schema.kinds, schema.quantities() | {schema.target})
        self._names = Names(schema.kinds).translate(list(self._types))
        fields, quantities = {}, schema.quantities()
        for key, name in self._names.items():
            types = self._types[key]
            if name in quantities and types <= {int, float}:
                fields[key] = pa.float64()
            elif types in ({int}, {bool}):
                fields[key] = pa.int64() if int in types else pa.bool_()
            else:
                fields[key] = pa.string()
        self._arrow_schema = pa.schema(fields)

    def parse(self, data: bytes, line: int, final: bool) -> tuple[Chunk, int]:
        if chunk := self._read_with_arrow(data, line):
            return chunk, len(data)
        problems: list[BadRow] = []
        rows = list(parse_lines(self._file, data, line, _json_row, problems))
        tabulator = self._tabulator or self._learn_keys([row for _, row in rows])
        return tabulator.chunk(rows, problems), len(data)

    def _learn_keys(self, rows: list[Flat]) -> Tabulator:
        for row in rows:
            for key, value in row.items():
                if value is not None:
                    self._types.setdefault(key, set()).add(type(value))
        return Tabulator(self._file, choose_columns(rows, self._wanted))

    def _read_with_arrow(self, data: bytes, line: int) -> Chunk | None:
        """Succeeds if each line is one flat object with the sample's keys and types."""
        if not self._arrow_schema or not matches_whole(data, r"(?:\{[^\n]*\}\n)*"):
            return None
        options = pyarrow.json.ParseOptions(
            explicit_schema=self._arrow_schema, unexpected_field_behavior="error"
        )
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        try:
            table = pyarrow.json.read_json(pa.BufferReader(data), whole, options)
            table.validate(full=True)
        except pa.ArrowInvalid:
            return None
        if len(table) != count_lines(data):
            return None
        columns = {name: table[key].combine_chunks() for key, name in self._names.items()}
        return Chunk(self._file, columns, np.arange(line, line + len(table)))

"""JSON Lines. Arrow reads a block of flat objects like the first ones, and Python any other."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from .._encoding.names import Names, flatten
from .batch import BadRow, BlockParser, Chunk, Malformed, parse_lines
from .options import MAX_COLUMNS
from .schema import Schema
from .stream import count_lines, matches_whole
from .tabulating import Flat, Tabulator, choose_columns

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


def _without_repeats(pairs: list[tuple[str, object]]) -> Flat:
    if len(row := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key!r} is repeated")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def decode(text: str) -> Any:
    """Raises ValueError also for what JSON's grammar allows, but has no one meaning."""
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except json.JSONDecodeError as error:
        raise ValueError(f"bad JSON at character {error.pos + 1}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"bad JSON: {error}") from None
    return value


def _json_row(text: str) -> Flat:
    # Told by the commas outside strings, since decoding all the values could take gigabytes.
    if text.count(",") > MAX_COLUMNS and _STRING.sub("", text).count(",") > MAX_COLUMNS:
        raise Malformed(None, f"it has more than {MAX_COLUMNS:,} values")
    try:
        if not isinstance(value := decode(text), dict):
            raise ValueError("bad JSON: it is not an object")
        return dict(flatten(value))
    except RecursionError as error:
        raise Malformed(None, f"bad JSON: {error}") from None
    except ValueError as error:
        raise Malformed(None, str(error)) from None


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

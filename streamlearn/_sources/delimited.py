"""CSV and TSV. Compiled code or Arrow reads a block of plain rows, and Python any other."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .._encoding.names import Names
from .batch import BadRow, BlockParser, Chunk, Malformed
from .layout import FOOTER, Layout
from .numeric_block import read_numbers
from .options import Options
from .schema import Schema
from .splitting import Record, split_records, squeezed
from .stream import BLOCK_BYTES, line_offset, matches_whole

_FOOTER_ROW = (
    "this looks like a row of totals or a comment; if it is data, give the column's --kind"
)
_COMMON_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "?"]
_COMPILED_AFTER_BYTES = 8 * 2**20  # a shorter file would not repay loading the compiled reader


def read_csv(data: bytes, types: dict[str, Any], decimal: str = ".", **syntax: str) -> pa.Table:
    """A row for each line, in one chunk."""
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=list(types), block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(ignore_empty_lines=False, **syntax),
        csv.ConvertOptions(column_types=types, null_values=_COMMON_MISSING, decimal_point=decimal),
    )


class DelimitedParser(BlockParser):
    def __init__(self, file: str, layout: Layout, options: Options) -> None:
        self._file, self._layout = file, layout
        self._names = {name: name for name in layout.names}
        self._numeric: set[str] = set()
        self._decimal = "."
        self._bytes_seen = 0
        self._has_footers = not any(map(Names(["1", *layout.names[:1]]).find, options.kinds))
        self._ordinary = set(layout.ordinary)
        mark = rf"\x{ord(layout.delimiter):02x}"
        cell = rf'(?:"(?:[^"\n]|"")*"| *(?:[^" {mark}\n][^{mark}\n]*)?)'
        if layout.delimiter == " ":
            cell = r'(?:"(?:[^"\n]|"")*"|[^" \n]*)'
        self._plainly_quoted = rf"(?:{cell}[{mark}\n])*"

    def bind(self, schema: Schema, decimal: str | None) -> None:
        self._names = Names(schema.kinds).translate(self._layout.names)
        if self._layout.names and (first := self._names.get(self._layout.names[0])):
            self._ordinary |= {c for c in schema.spellings.get(first, {}) if re.match(FOOTER, c)}
        if decimal:
            numeric = schema.quantities()
            self._numeric = {name for name, ours in self._names.items() if ours in numeric}
            self._decimal = decimal

    def reads_only_numbers(self) -> bool:
        return len(self._numeric) == len(self._layout.names)

    def parse(self, data: bytes, line: int, final: bool) -> tuple[Chunk, int]:
        text = data
        if self._layout.is_aligned:
            text, final = squeezed(data), True  # no later line can close one of its quotes
        if (table := self._read_plain_rows(text)) is not None:
            columns = {ours: table[name].chunk(0) for name, ours in self._names.items()}
            return Chunk(self._file, columns, np.arange(line, line + len(table))), len(data)
        chunk, n_lines = self._read_with_python(text, line, final)
        return chunk, line_offset(data, n_lines)

    def _read_plain_rows(self, data: bytes) -> pa.Table | None:
        """By the quickest reader that can. None unless every line is a plain row."""
        if (table := self._read_compiled(data)) is not None:  # it declines any quote
            return table
        if not data or (b'"' in data and not matches_whole(data, self._plainly_quoted)):
            return None
        if self._numeric and (table := self._read_with_arrow(data, self._numeric)) is not None:
            return table
        return self._read_with_arrow(data, set())

    def _read_compiled(self, data: bytes) -> pa.Table | None:
        names = self._layout.names
        self._bytes_seen += len(data)
        if self._bytes_seen < _COMPILED_AFTER_BYTES or not self.reads_only_numbers():
            return None
        columns = read_numbers(data, len(names), self._layout.delimiter, self._decimal)
        if columns is None:
            return None
        table = pa.table(list(columns), names)
        return None if self._may_hold_non_rows(table) else table

    def _read_with_arrow(self, data: bytes, numeric: set[str]) -> pa.Table | None:
        types = {n: pa.float64() if n in numeric else pa.string() for n in self._layout.names}
        try:
            table = read_csv(data, types, self._decimal, delimiter=self._layout.delimiter)
        except pa.ArrowInvalid:
            return None
        return None if self._may_hold_non_rows(table) else table

    def _may_hold_non_rows(self, table: pa.Table) -> bool:
        """Whether some line is blank, repeats the header, or is a footer."""
        if self._has_footers and table[0].type == pa.string():
            first = pc.ascii_lower(pc.utf8_trim_whitespace(table[0]))
            suspects = first.filter(pc.match_substring_regex(first, FOOTER))
            if any(map(self._is_footer, suspects.unique().to_pylist())):
                return True
        header = self._layout.header or []
        return _has_row_like(table, []) or (bool(header) and _has_row_like(table, header))

    def _is_footer(self, first_cell: str) -> bool:
        cell = first_cell.strip().lower()
        return self._has_footers and bool(re.match(FOOTER, cell)) and cell not in self._ordinary

    def _read_with_python(self, data: bytes, line: int, final: bool) -> tuple[Chunk, int]:
        """The rows, and the number of lines that they took."""
        names = self._layout.names
        rows, lines, problems, n_lines = [], [], [], 0
        for record in split_records(data.decode(), self._layout.delimiter, len(names), final):
            n_lines = record.line + record.n_lines
            is_whole = len(record.cells) == len(names) and not record.unclosed
            is_passed_over = record.is_blank() or record.cells == self._layout.header
            if is_passed_over and not record.unclosed:
                continue
            if re.match("#( |$)", record.cells[0]) and not is_whole:
                continue
            if self._is_footer(record.cells[0]):
                problems.append(BadRow(self._file, line + record.line, names[0], _FOOTER_ROW))
            elif is_whole:
                rows.append(record.cells)
                lines.append(line + record.line)
            else:
                problems.append(self._problem(record, line + record.line))
                opens_quote = record.unclosed or any(c.startswith('"') for c in record.cells)
                if opens_quote and len(data) > 2 * BLOCK_BYTES:
                    break  # the rest was only read to look for the quote, and may be for Arrow
        columns = {
            self._names[name]: pa.array([row[j] for row in rows], pa.string())
            for j, name in enumerate(names)
            if name in self._names
        }
        return Chunk(self._file, columns, np.array(lines, np.int64), problems), n_lines

    def _problem(self, record: Record, line: int) -> BadRow:
        names, n = self._layout.names, len(record.cells)
        if record.unclosed:
            return BadRow(self._file, line, names[min(n, len(names)) - 1], "a quote is not closed")
        column, problem = Malformed.of_width(n, names).args
        if self._layout.is_aligned:
            problem += "; in an aligned table, quote a cell that has a space, and write ? for a gap"
        return BadRow(self._file, line, column, problem)


def _has_row_like(table: pa.Table, cells: list[str]) -> bool:
    """Whether a row may be these cells followed by blanks. Most tables are cleared at a glance."""
    wanted = [*cells, *[""] * table.num_columns][: table.num_columns]
    pairs = list(zip(table.columns, wanted, strict=True))
    if any(c.type != pa.string() and not c.null_count and not w.strip() for c, w in pairs):
        return False
    alike = pa.scalar(True)
    for column, cell in pairs:
        if column.type == pa.string():
            alike = pc.and_(alike, pc.equal(pc.utf8_trim_whitespace(column), cell.strip()))
        elif not cell.strip():
            alike = pc.and_(alike, column.is_null())
        elif re.fullmatch(r"[\d\s.,eE+-]+|(?i:nan?|n/a|null|none|inf)", cell):
            continue
        else:
            return False  # Arrow would not have read this name as a number
        if not pc.any(alike).as_py():
            return False
    return True

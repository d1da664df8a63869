"""A Parquet file as a source."""

import zlib
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._encoding.names import Names
from . import arrow_pandas
from .batch import Chunk, Mark, Marker, changed
from .declared import Declared
from .memory import InMemory
from .options import MAX_COLUMNS, SAMPLE_ROWS, InputError, Options
from .parquet_columns import Columns, ParquetColumns
from .schema import Dialect, Schema
from .tabulating import Tabulator, choose_columns

_BATCH_CELLS = 2**19
_BATCH_BYTES = 2**26
_READ_BYTES = 2**20


class ParquetSource:
    def __init__(self, path: str, paths: list[str], options: Options, saved: Schema | None) -> None:
        arrow_pandas.reveal()
        self._path, self._bytes_done = path, 0
        self._raw = (
            pa.BufferReader(path.as_parquet()) if isinstance(path, InMemory) else pa.OSFile(path)
        )
        self._file = pq.ParquetFile(self._raw, pre_buffer=False, buffer_size=_READ_BYTES)
        self.dialect = Dialect("parquet", decimal=".")
        self.notes: list[str] = []
        if self._file.metadata.num_columns > MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns")
        self._columns = ParquetColumns(self._file, path, paths, options, saved)
        empty = pa.Table.from_batches([], self._file.schema_arrow)
        columns = self._columns.of(next(self._columns.tables(SAMPLE_ROWS), empty), 0)
        self._is_nested = any(pa.types.is_nested(column.type) for column in columns.values())
        names = list(columns)
        if self._is_nested:
            wanted = options.named_columns(saved.kinds if saved else ())
            names = choose_columns(self._columns.flat_rows(columns), wanted)
        self.sample = self._chunk(columns, 1, names)
        self.sample.is_typed = isinstance(path, InMemory) and not self._is_nested
        self.sample.non_targets = self._columns.non_targets(self.sample.columns)

    def declared(self, options: Options) -> Declared:
        return self._columns.declared(self.sample.columns)

    def _chunk(self, columns: Columns, line: int, names: list[str]) -> Chunk:
        if self._is_nested:
            rows = enumerate(self._columns.flat_rows(columns), line)
            return Tabulator(self._path, names).chunk(rows)
        n = max(map(len, columns.values()), default=0)
        ours = Names(names).translate(list(columns))
        return Chunk(self._path, {ours[k]: columns[k] for k in ours}, np.arange(line, line + n))

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        """A mark counts rows, and its checksum covers the row groups that they are in."""
        metadata = self._file.metadata
        skip = start["offset"] if start else 0
        if skip > metadata.num_rows:
            raise changed(self._path)
        done = crc = 0
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            before: Mark = {"offset": done, "crc": crc}
            end, crc = done + group.num_rows, self._checksum(group, crc)
            if start and done < skip <= end and crc != start["crc"]:
                raise changed(self._path)
            for table in self._columns.tables(_batch_rows(group), [number]) if end > skip else ():
                first, done = max(done, skip), done + len(table)
                if first < done:
                    columns = self._columns.of(table[len(table) - (done - first) :], first)
                    self._bytes_done = self._raw.size() * done // metadata.num_rows
                    chunk = self._chunk(columns, first + 1, list(schema.kinds))
                    yield chunk, partial(_mark, before, done, crc)
            done = end

    def _checksum(self, group: pq.RowGroupMetaData, crc: int) -> int:
        for column in map(group.column, range(group.num_columns)):
            start = column.dictionary_page_offset or column.data_page_offset
            end = start + column.total_compressed_size
            for offset in range(start, end, _READ_BYTES):
                crc = zlib.crc32(self._raw.read_at(min(end - offset, _READ_BYTES), offset), crc)
        return crc

    def bytes_done(self) -> int:
        return self._bytes_done

    def close(self) -> None:
        self._file.close(force=True)


def _mark(group_start: Mark, end: int, crc: int, line: int | None) -> Mark:
    offset = end if line is None else line - 1
    return group_start if offset == group_start["offset"] else {"offset": offset, "crc": crc}


def _batch_rows(group: pq.RowGroupMetaData) -> int:
    n_values = sum(group.column(j).num_values for j in range(group.num_columns))
    n_batches = max(n_values / _BATCH_CELLS, group.total_byte_size / _BATCH_BYTES, 1)
    return max(64, int(group.num_rows / n_batches))

"""A Parquet file as a source."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._encoding.names import Names, flatten
from .batch import Chunk, Mark, Marker, changed
from .layout import unique_names
from .options import MAX_COLUMNS, SAMPLE_ROWS, InputError, Options
from .records import Tabulator, choose_columns
from .schema import Dialect, Schema

_BATCH_CELLS = 2**19
_READ_BYTES = 2**20


class ParquetSource:
    def __init__(self, path: str, options: Options, saved: Schema | None) -> None:
        self._path, self._bytes_done = path, 0
        self._file = pq.ParquetFile(path, pre_buffer=False, buffer_size=_READ_BYTES)
        self.dialect = Dialect("parquet", decimal=".")
        self.notes: list[str] = []
        if self._file.metadata.num_columns > MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns")
        empty = self._file.schema_arrow.empty_table()
        first = next(self._file.iter_batches(SAMPLE_ROWS), None)
        columns = _columns(empty if first is None else pa.table(first))
        self._is_nested = any(pa.types.is_nested(column.type) for column in columns.values())
        names = list(columns)
        if self._is_nested:
            wanted = [*options.named_columns(), *(saved.kinds if saved else ())]
            names = choose_columns(_flat_rows(columns), wanted)
        self.sample = self._chunk(columns, 1, names)

    def _chunk(self, columns: dict[str, pa.Array], line: int, names: list[str]) -> Chunk:
        if self._is_nested:
            return Tabulator(self._path, names).chunk(enumerate(_flat_rows(columns), line))
        n = max(map(len, columns.values()), default=0)
        ours = Names(names).translate(list(columns))
        return Chunk(self._path, {ours[k]: columns[k] for k in ours}, np.arange(line, line + n))

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        """A mark counts rows, and its checksum covers the row groups that they are in."""
        metadata = self._file.metadata
        skip = start["offset"] if start else 0
        if skip > metadata.num_rows:
            raise changed(self._path)
        size = max(64, _BATCH_CELLS // max(1, metadata.num_columns))
        done = crc = 0
        for group in range(metadata.num_row_groups):
            before: Mark = {"offset": done, "crc": crc}
            end, crc = done + metadata.row_group(group).num_rows, self._checksum(group, crc)
            if start and done < skip <= end and crc != start["crc"]:
                raise changed(self._path)
            for batch in self._file.iter_batches(size, [group]) if end > skip else ():
                first, done = max(done, skip), done + len(batch)
                if first < done:
                    columns = _columns(pa.table(batch[len(batch) - (done - first) :]))
                    self._bytes_done = Path(self._path).stat().st_size * done // metadata.num_rows
                    chunk = self._chunk(columns, first + 1, list(schema.kinds))
                    yield chunk, partial(_mark, before, done, crc)
            done = end

    def _checksum(self, group: int, crc: int) -> int:
        row_group = self._file.metadata.row_group(group)
        with Path(self._path).open("rb") as file:
            for column in map(row_group.column, range(row_group.num_columns)):
                file.seek(column.dictionary_page_offset or column.data_page_offset)
                for left in range(column.total_compressed_size, 0, -_READ_BYTES):
                    crc = zlib.crc32(file.read(min(left, _READ_BYTES)), crc)
        return crc

    def bytes_done(self) -> int:
        return self._bytes_done

    def close(self) -> None:
        self._file.close()


def _mark(group_start: Mark, end: int, crc: int, line: int | None) -> Mark:
    offset = end if line is None else line - 1
    return group_start if offset == group_start["offset"] else {"offset": offset, "crc": crc}


def _columns(table: pa.Table) -> dict[str, pa.Array]:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    columns = {}
    for name, chunked in zip(unique_names(table.column_names), table.columns, strict=True):
        column = chunked.combine_chunks()
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if isinstance(column, pa.ExtensionArray):
            column = column.storage
        if pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type):
            column = column.cast(pa.string())
        if not name.startswith("__index_level_"):  # pandas's own row numbers
            columns[name] = column
    return columns


def _flat_rows(columns: dict[str, pa.Array]) -> list[dict[str, object]]:
    return [dict(flatten(row)) for row in pa.table(columns).to_pylist(maps_as_pydicts="lossy")]

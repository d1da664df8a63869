"""A Parquet file as a source."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .._encoding.dates import spells_date
from .._encoding.names import Names, flatten
from .._encoding.numbers import spells_number
from .batch import Chunk, Mark, Marker, changed
from .cells import as_text
from .layout import unique_names
from .options import MAX_COLUMNS, SAMPLE_ROWS, InputError, Options, quote
from .paths import Part, partitions
from .records import Flat, Tabulator, choose_columns
from .schema import Dialect, Schema

_BATCH_CELLS = 2**19
_BATCH_BYTES = 2**26
_READ_BYTES = 2**20
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class ParquetSource:
    def __init__(self, path: str, paths: list[str], options: Options, saved: Schema | None) -> None:
        """`paths` are all the sources, whose folders may be the partitions of one table."""
        self._path, self._paths, self._bytes_done = path, paths, 0
        self._file = pq.ParquetFile(path, pre_buffer=False, buffer_size=_READ_BYTES)
        self._as_released = (saved or options).as_released
        self.dialect = Dialect("parquet", decimal=".")
        self.notes: list[str] = []
        if self._file.metadata.num_columns > MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns")
        wanted = options.named_columns(saved.kinds if saved else ())
        self._partitions = self._find_partitions(Names(wanted), is_decided=saved is not None)
        ignored = [k for k, kind in saved.kinds.items() if kind == "ignore"] if saved else []
        self._unread = self._too_long(Names([*map(str, options.ignore), *ignored]))
        self._index, self._range = _pandas_index(self._file)
        if self._range and (saved or self._as_released) and not Names(wanted).find(self._index[0]):
            self._index, self._range = [], None

        empty = pa.Table.from_batches([], self._file.schema_arrow)
        columns = self._columns(next(self._tables(SAMPLE_ROWS), empty), 1)
        self._index = [name for name in self._index if name in columns]
        self._has_ids = len(self._index) == 1 and _is_unique(columns[self._index[0]])
        was_read = self._as_released and not isinstance(path, Part)  # the release read no folders
        if was_read and (options.target is not None or not self._has_ids):
            self._index, self._has_ids = [], False  # the release's feature, or its target
        columns = {name: columns[name] for name in self._index} | columns  # pandas writes it last
        self._is_nested = any(pa.types.is_nested(column.type) for column in columns.values())
        names = list(columns)
        if self._is_nested:
            names = choose_columns(self._flat_rows(columns), wanted)
        self.sample = self._chunk(columns, 1, names)

    def declared(self, options: Options) -> dict[str, Any]:
        """An index is the rows' id. A partition's kind goes by its values in all the files."""
        kinds = {}
        for name in self._partitions.keys() & self.sample.columns.keys():
            values = {value for path in self._paths if (value := partitions(path).get(name))}
            if not all(map(spells_number, values)) and not all(map(spells_date, values)):
                kinds[name] = "category"
        return {"id": self._index[0] if self._has_ids else None, "kinds": kinds}

    def _find_partitions(self, wanted: Names, is_decided: bool) -> dict[str, str | None]:
        """A lone file is no partition just because it lies in a folder such as `run=3`."""
        found, stored = partitions(self._path), self._file.schema_arrow.names
        differ = any(partitions(path) != found for path in self._paths) and not self._as_released
        is_part = not is_decided and (differ or isinstance(self._path, Part))
        return {k: v for k, v in found.items() if k not in stored and (is_part or wanted.find(k))}

    def _too_long(self, ignored: Names) -> list[str]:
        """The lists and tensors that are too long to spread into columns, which must be ignored."""
        metadata, n_values = self._file.metadata, Counter[str]()
        for group in map(metadata.row_group, range(min(1, metadata.num_row_groups))):
            for column in map(group.column, range(group.num_columns)):
                n_values[column.path_in_schema] = column.num_values // max(1, group.num_rows)
        paths = [path for path, n in n_values.items() if n > MAX_COLUMNS]
        names = self._file.schema_arrow.names
        names = [name for name in names if any(path.startswith(f"{name}.") for path in paths)]
        for name in names:
            if not ignored.find(name):
                raise InputError(
                    f"{self._path}, column {quote(name)}: a row has more than {MAX_COLUMNS:,} "
                    "values; --ignore leaves it out"
                )
        return names

    def _tables(self, n_rows: int, groups: list[int] | None = None) -> Iterator[pa.Table]:
        names = [name for name in self._file.schema_arrow.names if name not in self._unread]
        batches = self._file.iter_batches(n_rows, groups, names if self._unread else None)
        return map(pa.table, batches)

    def _columns(self, table: pa.Table, line: int) -> dict[str, pa.Array]:
        """The table's own, after those that the file holds no cells for."""
        constants = self._partitions | dict.fromkeys(self._unread)
        columns = {k: pa.repeat(pa.scalar(v, "string"), len(table)) for k, v in constants.items()}
        if self._range:
            columns[self._index[0]] = pa.array(self._range[line - 1 :][: len(table)], pa.int64())
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        for name, chunked in zip(unique_names(table.column_names), table.columns, strict=True):
            if not name.startswith("__index_level_"):  # pandas's own row numbers
                column = chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
                columns[name] = _plain_column(column, self._as_released)
        return columns

    def _flat_rows(self, columns: dict[str, pa.Array]) -> list[Flat]:
        rows = map(flatten, pa.table(columns).to_pylist(maps_as_pydicts="lossy"))
        if self._as_released:
            return list(map(dict, rows))
        return [{key: _plain_value(value) for key, value in row} for row in rows]

    def _chunk(self, columns: dict[str, pa.Array], line: int, names: list[str]) -> Chunk:
        if self._is_nested:
            return Tabulator(self._path, names).chunk(enumerate(self._flat_rows(columns), line))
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
            for table in self._tables(_batch_rows(group), [number]) if end > skip else ():
                first, done = max(done, skip), done + len(table)
                if first < done:
                    columns = self._columns(table[len(table) - (done - first) :], first + 1)
                    self._bytes_done = Path(self._path).stat().st_size * done // metadata.num_rows
                    chunk = self._chunk(columns, first + 1, list(schema.kinds))
                    yield chunk, partial(_mark, before, done, crc)
            done = end

    def _checksum(self, group: pq.RowGroupMetaData, crc: int) -> int:
        with Path(self._path).open("rb") as file:
            for column in map(group.column, range(group.num_columns)):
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


def _batch_rows(group: pq.RowGroupMetaData) -> int:
    n_values = sum(group.column(j).num_values for j in range(group.num_columns))
    n_batches = max(n_values / _BATCH_CELLS, group.total_byte_size / _BATCH_BYTES, 1)
    return max(64, int(group.num_rows / n_batches))


def _pandas_index(file: pq.ParquetFile) -> tuple[list[str], range | None]:
    """The names of the index's levels, and its values if they are stored as a range."""
    with suppress(ValueError, LookupError, TypeError):  # any program may have written these
        levels = file.schema_arrow.pandas_metadata["index_columns"]
        if all(isinstance(level, str) for level in levels):
            return levels, None
        name, values = levels[0]["name"], range(*(levels[0][k] for k in ("start", "stop", "step")))
        is_new = isinstance(name, str) and name not in file.schema_arrow.names
        if is_new and len(values) == file.metadata.num_rows > 0:
            return [name], values
    return [], None


def _is_unique(column: pa.Array) -> bool:
    return not pa.types.is_nested(column.type) and len(as_text(column).unique()) == len(column)


def _plain_column(column: pa.Array, as_released: bool) -> pa.Array:
    """The column in a type that `convert` knows."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column.type, pa.UuidType) and not as_released:
        return pa.array([cell and str(cell) for cell in column.to_pylist()], pa.string())
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if column.type in (pa.large_string(), pa.string_view()):
        return column.cast(pa.string())
    if column.type in (pa.large_binary(), pa.binary_view()):
        column = column.cast(pa.binary())
    if as_released:
        return column
    if pa.types.is_duration(column.type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _PER_SECOND[column.type.unit])
    if pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
        return pa.array(map(_plain_value, column.to_pylist()), pa.string())
    return column


def _plain_value(value: object) -> object:
    """A duration in seconds, and bytes as their text, or else in hexadecimal."""
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            return value.decode()
        return value.hex()
    return value / timedelta(seconds=1) if isinstance(value, timedelta) else value

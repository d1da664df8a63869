"""A Parquet file's columns: those that it stores, its folders' partitions, and pandas's index."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .._encoding.dates import spells_date
from .._encoding.names import Names, flatten
from .._encoding.numbers import spells_number
from .._encoding.times import TICKS_A_SECOND
from .._encoding.words import cell_text
from .cells import as_text
from .declared import Declared
from .kinds import MANY, infer_kind, values_of
from .layout import unique_names
from .options import MAX_COLUMNS, InputError, Options, quote
from .paths import Part, partitions
from .schema import Schema
from .tabulating import Flat

Columns = dict[str, pa.Array]


class ParquetColumns:
    def __init__(
        self,
        file: pq.ParquetFile,
        path: str,
        paths: list[str],
        options: Options,
        saved: Schema | None,
    ) -> None:
        """`paths` are all the sources, whose folders may be the partitions of one table."""
        self._file, self._paths = file, paths
        self._as_released = (saved or options).as_released
        # The release read no folders, so no model that it made depends on how they are read.
        self._keeps_released_columns = self._as_released and not isinstance(path, Part)
        self._has_target = options.target is not None

        # Partitions and a range index have no cells in the file. They are columns where they
        # are asked for, or where the columns are still open.
        asked = Names(options.named_columns(saved.kinds if saved else ()))
        may_add = not (saved or self._keeps_released_columns)
        adds_partitions = may_add and _is_partition(path, paths)
        self._partitions = {
            name: value
            for name, value in partitions(path).items()
            if name not in file.schema_arrow.names and (adds_partitions or asked.find(name))
        }
        self._index, self._range = _pandas_index(file)
        if self._range and not (may_add or asked.find(self._index[0])):
            self._index, self._range = [], None

        self._unread = _too_long(file)
        ignored = [k for k, kind in saved.kinds.items() if kind == "ignore"] if saved else []
        for name in self._unread:
            if not Names([*map(str, options.ignore), *ignored]).find(name):
                raise InputError(
                    f"{path}, column {quote(name)}: a row has more than {MAX_COLUMNS:,} values; "
                    "--ignore leaves it out"
                )

    def tables(self, n_rows: int, groups: list[int] | None = None) -> Iterator[pa.Table]:
        names = [name for name in self._file.schema_arrow.names if name not in self._unread]
        batches = self._file.iter_batches(n_rows, groups, names if self._unread else None)
        return map(pa.table, batches)

    def of(self, table: pa.Table, n_before: int) -> Columns:
        """The table's own, and then those that the file holds no cells for."""
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        columns = {}
        for name, chunked in zip(unique_names(table.column_names), table.columns, strict=True):
            if not name.startswith("__index_level_"):  # pandas's own row numbers
                column = chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
                columns[name] = _plain_column(column, self._as_released)
        if self._range:
            columns[self._index[0]] = pa.array(self._range[n_before:][: len(table)], pa.int64())
        for name, value in (dict.fromkeys(self._unread) | self._partitions).items():
            columns[name] = pa.repeat(pa.scalar(value, pa.string()), len(table))
        return columns

    def flat_rows(self, columns: Columns) -> list[Flat]:
        rows = map(flatten, pa.table(columns).to_pylist(maps_as_pydicts="lossy"))
        plain = _released_value if self._as_released else _plain_value
        return [{key: plain(value) for key, value in row} for row in rows]

    def non_targets(self, sample: Columns) -> list[str]:
        if self._keeps_released_columns and not (self._id(sample) or self._is_dated(sample)):
            return list(self._partitions)
        return [*self._partitions, *self._index]

    def declared(self, sample: Columns) -> Declared:
        """A partition is judged by its values in all the files, each of which many rows have."""
        kinds, cells = {}, {}
        for name in self._partitions.keys() & sample.keys():
            values = {value for path in self._paths if (value := partitions(path).get(name))}
            if not all(map(spells_number, values)) and not all(map(spells_date, values)):
                kinds[name] = "category"
            cells[name] = pa.array(sorted(values) * MANY, pa.string())
        id, is_dated = self._id(sample), self._is_dated(sample)
        return Declared(id=id, id_is_feature=is_dated, kinds=kinds, typical_cells=cells)

    def _is_dated(self, sample: Columns) -> bool:
        levels = [sample[name] for name in self._index if name in sample]
        return [infer_kind("", values_of(level)) for level in levels] == ["date"]

    def _id(self, sample: Columns) -> str | None:
        """An index of one level that tells rows apart, unless it is the only feature."""
        if self._keeps_released_columns and self._has_target:
            return None  # the release then took it for a feature
        if len(self._index) != 1 or self._index[0] not in sample or len(sample) < 3:
            return None
        index = as_text(sample[self._index[0]])
        return self._index[0] if len(index.unique()) == len(index) else None


def _is_partition(path: str, paths: list[str]) -> bool:
    """A file that is named by itself is none, even in a folder such as `run=3`."""
    return isinstance(path, Part) or any(partitions(other) != partitions(path) for other in paths)


def _too_long(file: pq.ParquetFile) -> list[str]:
    """The lists and tensors that have too many values to spread into columns."""
    if not file.metadata.num_row_groups:
        return []
    group = file.metadata.row_group(0)
    leaves = map(group.column, range(group.num_columns))
    long = [
        leaf.path_in_schema for leaf in leaves if leaf.num_values > MAX_COLUMNS * group.num_rows
    ]
    return [name for name in file.schema_arrow.names if any(p.startswith(f"{name}.") for p in long)]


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


def _plain_column(column: pa.Array, as_released: bool) -> pa.Array:
    """The column in a type that `convert` knows."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column.type, pa.UuidType) and not as_released:
        return _spelled(column)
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
        return pc.divide(ticks, TICKS_A_SECOND[column.type.unit])
    if pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
        return _spelled(column)
    return column


def _spelled(column: pa.Array) -> pa.Array:
    return pa.array(
        [None if cell is None else cell_text(cell) for cell in column.to_pylist()], pa.string()
    )


def _plain_value(value: object) -> object:
    return value / timedelta(seconds=1) if isinstance(value, timedelta) else value


def _released_value(value: object) -> object:
    return str(value) if isinstance(value, bytes) else value

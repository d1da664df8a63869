"""Arrow tables: joined, as bytes for a file, and as rows that can be kept one by one."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def concatenated(tables: list[pa.Table]) -> pa.Table:
    """The tables' rows. A column that is absent or empty in some takes its type from the rest."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    types: dict[str, pa.DataType] = {}
    for table in tables:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name not in types or _has_values(column):
                types[name] = column.type
    return pa.concat_tables(_with_types(table, types) for table in tables)


def _has_values(column: pa.ChunkedArray) -> bool:
    if pa.types.is_map(column.type):
        return any(chunk.offsets[0] != chunk.offsets[-1] for chunk in column.chunks if len(chunk))
    return column.null_count < len(column)


def to_bytes(table: pa.Table) -> NDArray[np.uint8]:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def from_bytes(data: NDArray[np.uint8]) -> pa.Table:
    try:
        table = pa.ipc.open_stream(data.tobytes()).read_all()
        table.validate(full=True)
    except (OSError, pa.ArrowException):
        raise ValueError("one of its tables is garbled") from None
    return table


def to_rows(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def from_rows(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    if not rows:
        return schema.empty_table()
    return pa.table([list(column) for column in zip(*rows, strict=True)], schema=schema)


def _with_types(table: pa.Table, types: dict[str, pa.DataType]) -> pa.Table:
    """Columns of other types become empty."""
    columns = zip(table.column_names, table.columns, strict=True)
    kept = {name: column for name, column in columns if column.type == types[name]}
    return pa.table({n: kept[n] if n in kept else pa.nulls(len(table), types[n]) for n in types})

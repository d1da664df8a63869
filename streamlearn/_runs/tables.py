"""Arrow tables as bytes for a checkpoint, and as rows that can be kept one by one."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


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

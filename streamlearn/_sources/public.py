"""The reader as scripts see it."""

import warnings
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .batch import Batch
from .options import Options
from .reader import Reader, Sources


def read(source: Sources, target: str | int | None = None, **options: Any) -> Iterator[Any]:
    """Yield `(x, y)` for each row of a file, a glob, `"-"` or `"river:NAME"`, or a list of them.

    `x` is a dict without the missing cells, and `y` is None where a row has no label. The target
    is the last column unless named. With `weight=COLUMN`, rows are `(x, y, w)`.

    These options overrule what is otherwise worked out from the first rows: `task`, `kinds`,
    `ignore`, `id`, `keep_case`, `format`, `delimiter`, `decimal`, `encoding`, `header` and
    `date_order`. A malformed row raises a ValueError that names its file, line and column, after
    the rows before it; with `on_error="skip"` it is left out with a warning.
    """
    batches = read_batches(source, target, **options)
    return (
        row
        for features, *rest in batches
        for row in zip(_dicts(features), *(column.tolist() for column in rest), strict=True)
    )


def read_batches(
    source: Sources,
    target: str | int | None = None,
    *,
    batch_size: int | None = None,
    **options: Any,
) -> Iterator[Any]:
    """As `read`, but yield `(X, y)`: an Arrow table and array, ready for `learn_many`.

    A batch has at most `batch_size` rows. `y` is null where a row has no label.
    """
    reader = Reader(source, Options(target=target, **options))
    return _tuples(reader.batches(batch_size), weighted=options.get("weight") is not None)


def _tuples(batches: Iterator[Batch], weighted: bool) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        if batch.skipped:
            more = f" (and {len(batch.skipped) - 1:,} more)" * (len(batch.skipped) > 1)
            warnings.warn(f"skipped {batch.skipped[0]}{more}", stacklevel=2)
        if len(batch):
            yield (batch.features, batch.labels, batch.weights)[: 2 + weighted]


def _dicts(table: pa.Table) -> Iterator[dict[Any, Any]]:
    maps = {field.name for field in table.schema if pa.types.is_map(field.type)}
    for part in table.to_batches(max_chunksize=1024):
        for cells in part.to_pylist():
            row = {}
            for name, value in cells.items():
                if name in maps:
                    row.update(value)
                elif value is not None:
                    row[name] = value
            yield row

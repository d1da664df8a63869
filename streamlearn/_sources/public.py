"""The reader as scripts see it."""

import warnings
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .batch import RowBatch
from .options import Options
from .paths import Sources
from .reader import Reader


def read(
    source: Sources, target: str | int | None = None, **options: Any
) -> Iterator[tuple[Any, ...]]:
    """Yield `(x, y)` for each row of a source, or of a list of them.

    A source is a path, a glob, `"-"`, `"river:NAME"` or `"kafka://HOST:PORT/TOPIC"`.

    `x` is a dict without the missing cells, and `y` is None where a row has no label. The target
    is the last column unless named. Each of `weight`, `id` and `time` that names a column adds an
    item, in that order, as in `(x, y, w)`.

    These options overrule what is otherwise worked out from the first rows: `task`, `kinds`,
    `ignore`, `id`, `keep_case`, `missing`, `format`, `delimiter`, `decimal`, `encoding`, `header`
    and `date_order`. A malformed row raises a ValueError that names its file, line and column,
    after the rows before it; with `on_error="skip"` it is left out with a warning.

    A topic is followed for ever, unless `until_caught_up=True`. `kafka_config` is a dict or a file
    of client settings, and `kafka_timeout` the longest outage to ride out, in seconds.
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
) -> Iterator[tuple[Any, ...]]:
    """As `read`, but yield `(X, y)`: an Arrow table and array, ready for `learn_many`.

    A batch has at most `batch_size` rows. `y` is null where a row has no label.
    """
    reader = Reader(source, Options(target=target, **{"as_released": True} | options))
    extras = [f"{role}s" for role in ("weight", "id", "time") if options.get(role) is not None]
    return _tuples(reader.batches(batch_size), extras)


def _tuples(batches: Iterator[RowBatch], extras: list[str]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        if batch.skipped:
            more = f" (and {len(batch.skipped) - 1:,} more)" * (len(batch.skipped) > 1)
            warnings.warn(f"skipped {batch.skipped[0]}{more}", stacklevel=2)
        if len(batch):
            yield (batch.features, batch.labels, *(getattr(batch, name) for name in extras))


def _dicts(table: pa.Table) -> Iterator[dict[str | int, object]]:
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

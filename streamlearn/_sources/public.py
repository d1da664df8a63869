"""The reader as scripts see it."""

import warnings
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._checks import warn
from .._encoding.times import Ticks, UtcTime, offsets_of, ticks_a_second, with_offsets
from .batch import RowBatch
from .differences import differences
from .options import Options
from .paths import Sources
from .reader import Reader
from .schema import Schema


def read(
    source: Sources, target: str | int | None = None, *, as_kwargs: bool = False, **options: Any
) -> Iterator[tuple[Any, ...]]:
    """Yield `(x, y)` for each row of a source, or of a list of them.

    A source is a path, a glob, a folder of Parquet files, `"-"`, `"river:NAME"` or
    `"kafka://HOST:PORT/TOPIC"`.

    `x` is a dict without the missing cells, and `y` is None where a row has no label. The target
    is the last column unless named. Each of `weight`, `id` and `time` that names a column adds an
    item, in that order, as in `(x, y, w)`. With `as_kwargs=True` the weight comes as `{"w": w}`,
    which is how River's `progressive_val_score` takes it.

    These options overrule what is otherwise worked out from the first rows: `task`, `kinds`,
    `ignore`, `id`, `keep_case`, `missing`, `format`, `delimiter`, `decimal`, `encoding`, `header`
    and `date_order`. A malformed row raises a ValueError that names its file, line and column,
    after the rows before it; with `on_error="skip"` it is left out with a warning.

    By default it yields what models of every age can be fed. With `like_train=True` it reads as
    `streamlearn train` does: repeating ids are categories, times are on their own clocks, and
    durations are seconds. It warns where the default would give a model less than that. With
    `model=`, one that the command taught, it goes by that model's decisions and makes none afresh.

    A topic is followed for ever, unless `until_caught_up=True`. `kafka_config` is a dict or a file
    of client settings, and `kafka_timeout` the longest outage to ride out, in seconds.
    """
    if as_kwargs and (options.get("id"), options.get("time")) != (None, None):
        raise ValueError("as_kwargs cannot go with id or time, which learn_one does not take")
    batches = read_batches(source, target, **options)
    rows = (
        row
        for features, *rest in batches
        for row in zip(as_rows(features), *(column.tolist() for column in rest), strict=True)
    )
    if as_kwargs:
        return ((x, y, {"w": weight[0]} if weight else {}) for x, y, *weight in rows)
    return rows


def read_batches(
    source: Sources,
    target: str | int | None = None,
    *,
    batch_size: int | None = None,
    like_train: bool = False,
    model: Any = None,
    **options: Any,
) -> Iterator[tuple[Any, ...]]:
    """As `read`, but yield `(X, y)`: an Arrow table and array, ready for `learn_many`.

    A batch has at most `batch_size` rows. `y` is null where a row has no label.
    """
    schema = None if model is None else _schema_of(model)
    reading = Options(target=target, as_released=not (like_train or schema), **options)
    reader = Reader(source, reading, schema=schema)
    for difference in differences(reader, reading) if reading.as_released else ():
        warn(difference, UserWarning)
    extras = [f"{role}s" for role in ("weight", "id", "time") if options.get(role) is not None]
    return _tuples(reader.batches(batch_size), extras)


def _schema_of(model: Any) -> Schema:
    engine = getattr(model, "_engine", None)
    if not (saved := engine and engine.attachments.get("schema")):
        raise ValueError("model must be one that the command taught; for any other, give kinds")
    return Schema.from_dict(saved)


def _tuples(batches: Iterator[RowBatch], extras: list[str]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        if batch.skipped:
            more = f" (and {len(batch.skipped) - 1:,} more)" * (len(batch.skipped) > 1)
            warnings.warn(f"skipped {batch.skipped[0]}{more}", stacklevel=2)
        if len(batch):
            yield (_noting_offsets(batch), batch.labels, *(getattr(batch, name) for name in extras))


def _noting_offsets(batch: RowBatch) -> pa.Table:
    """The features, with what a model needs to put times in UTC back on their own clocks."""
    table, offsets = batch.features, batch.utc_offsets
    for name in offsets.type.names if offsets is not None else ():
        times = table[name].combine_chunks()
        field = with_offsets(table.field(name), times, pc.struct_field(offsets, [name]))
        table = table.set_column(table.column_names.index(name), field, times)
    return table


def as_rows(table: pa.Table) -> Iterator[dict[str | int, object]]:
    """A batch's features as dicts, in which each word is a feature of its own."""
    maps = {field.name for field in table.schema if pa.types.is_map(field.type)}
    offsets = {
        field.name: noted.astype("timedelta64[us]").tolist()
        for field in table.schema
        if (noted := offsets_of(field, table[field.name])) is not None
    }
    units = {field.name: unit for field in table.schema if (unit := ticks_a_second(field))}
    parts = table.to_batches(max_chunksize=1024)
    for i, cells in enumerate(cells for part in parts for cells in part.to_pylist()):
        row = {}
        for name, value in cells.items():
            if name in maps:
                row.update(value)
            elif value is not None:
                row[name] = Ticks.of(value, units[name]) if name in units else value
        for name, column in offsets.items():
            if column[i] and name in row:
                row[name] = UtcTime.of(row[name], column[i])
        yield row

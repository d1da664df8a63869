"""The reader as scripts see it."""

import warnings
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._checks import warn
from .._docstrings import inherit_docs
from .._encoding.times import Ticks, UtcTime, offsets_of, ticks_a_second, with_offsets
from .batch import RowBatch
from .differences import differences
from .options import Options
from .paths import Sources
from .reader import Reader
from .schema import Schema


@inherit_docs(Options)
def read_batches(
    source: Sources,
    target: str | int | None = None,
    *,
    batch_size: int | None = None,
    like_train: bool = False,
    model: Any = None,
    **options: Any,
) -> Iterator[tuple[Any, ...]]:
    """Read files, pipes or Kafka topics a batch at a time, in constant memory, for `learn_many`.

    Args:
        source: A path, a glob, a folder of Parquet files, `"-"` for standard input, `"river:NAME"`
            or `"kafka://HOST:PORT/TOPIC"`. A list of them is read in turn.
        batch_size: The most rows in a batch. By default the reader chooses.
        like_train: Whether to read exactly as `streamlearn train` does, so that repeating ids are
            categories, times keep their local hour, and durations are seconds. The default, False,
            yields what release 0.1 did, as models taught then expect, and warns where that loses
            information.
        model: A model taught by `streamlearn train` or `streamlearn.train`. The columns are then
            read as they were for that model, and no kind is guessed afresh.

    Yields:
        `(X, y)`, an Arrow table and an Arrow array. `y` is null where a row has no label. Each of
            `weight`, `id` and `time` that is given adds an array, in that order.
    """
    schema = None if model is None else _schema_of(model)
    reading = Options.given(options, target=target, as_released=not (like_train or schema))
    reader = Reader(source, reading, schema=schema)
    for difference in differences(reader, reading) if reading.as_released else ():
        warn(difference, UserWarning)
    extras = [f"{role}s" for role in ("weight", "id", "time") if options.get(role) is not None]
    return _tuples(reader.batches(batch_size), extras)


@inherit_docs(read_batches)
def read(
    source: Sources, target: str | int | None = None, *, as_kwargs: bool = False, **options: Any
) -> Iterator[tuple[Any, ...]]:
    """Read files, pipes or Kafka topics a row at a time, in constant memory, for `learn_one`.

    The format, the task and each column's kind are worked out from the first rows. The keyword
    arguments overrule that.

    Args:
        as_kwargs: Whether to yield `(x, y, {"w": w})`, which is how River's `progressive_val_score`
            takes a weight. It cannot go with `id` or `time`.

    Yields:
        `(x, y)`, where `x` is a dict without the missing cells, and `y` is None if the row has no
            label. Each of `weight`, `id` and `time` that is given adds an item, in that order, as
            in `(x, y, w)`.

    Examples:
        >>> x, y = next(read("river:Phishing"))
        >>> x["https"], y
        (0.0, True)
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

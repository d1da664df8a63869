"""Where what `sl.read` yields by default would not mean to a model what the command reads."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from .cells import to_dates
from .kinds import infer_kind, values_of
from .options import InputError, Options, quote
from .reader import Reader

_CURE = "like_train=True reads as the command does"


def differences(reader: Reader, options: Options) -> Iterator[str]:
    """Ask before `reader.batches`."""
    schema, sample = reader.schema, reader.first_source().sample
    for name, column in sample.columns.items():
        kind = schema.kinds[name]
        if kind == "identifier" and (other := infer_kind(name, values_of(column))) != kind:
            cure = f"to learn from it, give kinds={{{name!r}: {other!r}}} or like_train=True"
            yield f"{quote(name)} is left out as an identifier; {cure}"
        elif kind == "date" and _has_offsets(column, schema.dialect.date_order):
            yield (
                f"{quote(name)} is given in UTC; a model puts such times back on their own clocks, "
                f"but not once they are converted, as to a frame, or batches are joined; {_CURE}"
            )
        elif kind in ("number", "target") and pa.types.is_duration(column.type):
            taken = "a model takes these values in" if kind == "number" else "the command predicts"
            if (unit := column.type.unit) != "s":
                yield f"{quote(name)} is given in {unit}, as stored; {taken} seconds, and {_CURE}"
    # Only in these formats can the columns themselves differ.
    may_differ = schema.dialect.format == "parquet" or schema.dialect.delimiter == " "
    if may_differ and all(Path(path).is_file() for path in reader.paths):
        with (
            suppress(InputError),
            closing(Reader(reader.paths, replace(options, as_released=False))) as command,
        ):
            yield from _other_columns(reader, command)


def _has_offsets(column: pa.Array, date_order: str | None) -> bool:
    utc, local = (to_dates(column, date_order, clock)[0] for clock in ("utc", "local"))
    return not utc.equals(local)


def _other_columns(ours: Reader, command: Reader) -> Iterator[str]:
    if (target := ours.schema.target) != command.schema.target:
        yield f"the target is {quote(target)}, not {quote(command.schema.target)}; {_CURE}"
    columns, wanted = (reader.first_source().sample.columns for reader in (ours, command))
    for name in command.schema.features():
        if name not in columns:
            yield f"{quote(name)} is left out; {_CURE}"
        elif not _mean_the_same(columns[name], wanted[name]):
            yield f"{quote(name)} has other values than the command reads; {_CURE}"


def _mean_the_same(given: pa.Array, wanted: pa.Array) -> bool:
    """A model knows a duration in any unit, and a UUID without its hyphens."""
    if pa.types.is_duration(given.type) or given.equals(wanted):
        return True
    return values_of(given) in (cells := values_of(wanted), [c.replace("-", "") for c in cells])

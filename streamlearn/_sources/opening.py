"""Opens the kind of source that a path names."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import pyarrow as pa

from .agreement import resumed_options
from .batch import Mark, Source
from .broker import is_topic
from .bundled import PREFIX, RiverSource
from .infer import settle_dialect
from .kafka import KafkaSource
from .memory import InMemory, RowsSource
from .options import InputError, Options
from .paths import is_parquet, is_plain_file
from .schema import Schema
from .text import TextSource


@contextmanager
def blaming(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot read {path}: {reason}") from None


def open_source(
    path: str,
    paths: list[str],
    options: Options,
    saved: Schema | None,
    start: Mark | None,
    stop: Event,
) -> Source:
    """One of `paths`, with its dialect settled. `start` is where a checkpoint left it."""
    source: Source
    options = resumed_options(options, path, start.get("dialect", {}) if start else {})
    if isinstance(path, InMemory) and not path.is_frame:
        source = RowsSource(path, options, saved)
    elif path.startswith(PREFIX):
        source = RiverSource(path)
    elif is_topic(path):
        source = KafkaSource(path, options, start, stop)
    elif options.format == "parquet" and not (is_plain_file(path) or isinstance(path, InMemory)):
        raise InputError("Parquet must be a plain file, not a pipe")
    elif _is_read_as_parquet(path, options):
        from .parquet import ParquetSource

        source = ParquetSource(path, paths, options, saved)
    else:
        source = TextSource(path, "standard input" if path == "-" else path, options, saved, stop)
    source.dialect = settle_dialect(source.sample, source.dialect, options, saved)
    return source


def _is_read_as_parquet(path: str, options: Options) -> bool:
    if isinstance(path, InMemory):
        return True
    return options.format == "parquet" if options.format else is_parquet(path)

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
    if path.startswith(PREFIX):
        source = RiverSource(path)
    elif is_topic(path):
        source = KafkaSource(path, options, start, stop)
    elif options.format == "parquet" and not is_plain_file(path):
        raise InputError("Parquet must be a plain file, not a pipe")
    elif options.format == "parquet" or (not options.format and is_parquet(path)):
        from .parquet import ParquetSource

        source = ParquetSource(path, paths, options, saved)
    else:
        source = TextSource(path, "standard input" if path == "-" else path, options, saved, stop)
    source.dialect = settle_dialect(source.sample, source.dialect, options, saved)
    return source

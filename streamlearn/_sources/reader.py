"""Reads sources one after another into batches, each with the position after it."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa

from .._encoding.names import Names
from .._text import printable
from . import agreement
from .ahead import read_ahead
from .batch import Chunk, Mark, Marker, Position, RowBatch, Source
from .broker import is_topic
from .bundled import PREFIX, RiverSource
from .convert import TypedRows, convert
from .infer import infer_schema, settle_dialect
from .kafka import KafkaSource
from .options import InputError, Options, Stopped, quote
from .paths import Sources as Sources
from .paths import expand, is_parquet
from .schema import Dialect, Label, Schema, column_meant, listing
from .text import TextSource


def _stamp(path: str) -> list[int] | None:
    """The size and time of change of a plain file."""
    if path == "-" or is_topic(path) or not Path(path).is_file():
        return None
    status = Path(path).stat()
    return [status.st_size, status.st_mtime_ns]


def _under_names(position: Position, paths: list[str]) -> Position:
    """A checkpoint's position, with its files named as they are now."""
    by_file = {os.path.realpath(path): path for path in paths}
    marks = {}
    for path, mark in position["sources"].items():
        if not (name := path if path in paths else by_file.get(mark.get("file"))):
            raise InputError(f"the checkpoint was reading {path}, which is not a source now")
        marks[name] = mark
    return position | {"sources": marks}


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot read {path}: {reason}") from None


class _Stop(Event):
    """Set when the caller's event is, but can be set without setting theirs."""

    def __init__(self, outer: Event | None) -> None:
        super().__init__()
        self._outer = outer or Event()

    def is_set(self) -> bool:
        return super().is_set() or self._outer.is_set()


class Reader:
    """One pass over the sources. Without a saved schema, the first rows decide one.

    With `labelled=False` the target and the weights are neither needed nor read. With a saved
    schema, the options about the dialect, `id`, `time` and `on_error` apply; the others must agree.
    """

    def __init__(
        self,
        sources: Sources,
        options: Options | None = None,
        *,
        schema: Schema | None = None,
        position: Position | None = None,
        labelled: bool = True,
        stop: Event | None = None,
        decide: Callable[[Chunk, Dialect, Options], Schema] = infer_schema,
    ) -> None:
        self.paths = expand(sources)
        self.notes: list[str] = []
        self._position = _under_names(
            position or {"rows": 0, "skipped": 0, "sources": {}}, self.paths
        )
        self._infer_schema = decide
        self._missing_labels: set[str] = set()
        self._options, self._labelled, self._stop = options or Options(), labelled, _Stop(stop)
        self._stamps = {path: _stamp(path) for path in self.paths}
        self._sizes = {path: stamp and stamp[0] for path, stamp in self._stamps.items()}
        self._opened: dict[str, Source] = {}
        if any(map(is_topic, self.paths[:-1])) and not self._options.until_caught_up:
            raise InputError("a topic never ends, so put it last or give --until-caught-up")
        self.schema = self._adapt(schema) if schema else self._decide()

    def batches(
        self, max_rows: int | None = None, *, ahead: bool = False
    ) -> Generator[RowBatch, None, None]:
        """A batch ends at every multiple of `max_rows`. `ahead` parses in a thread."""
        if max_rows is not None and max_rows < 1:
            raise InputError(f"a batch must hold at least one row, not {max_rows}")
        batches = self._batches(max_rows)
        return read_ahead(batches, self._stop.set) if ahead else batches

    def first_source(self) -> Source:
        """The one that decided the schema, or else the first. Ask before `batches`."""
        path = next(iter(self._opened), self.paths[0])
        with _blaming(path):
            self._opened[path] = self._opened.get(path) or self._open(path, self.schema)
        return self._opened[path]

    def first_classes(self) -> list[Label]:
        """The sorted labels of the rows that decided the schema. Ask before `batches`."""
        for source in self._opened.values():
            rows = convert(source.sample, Schema.from_dict(self.schema.to_dict()), source.dialect)
            return sorted(rows.roles["target"].unique().drop_null().to_pylist())
        return []

    def lacks_ids(self) -> bool:
        """Whether the first source is without the schema's id column. Ask before `batches`."""
        source = self.first_source()
        list(agreement.check_source(source, self.schema, self._options, self._labelled))
        return self._lacks_ids(source)

    def _lacks_ids(self, source: Source) -> bool:
        present = Names(self.schema.kinds).translate(list(source.sample.columns)).values()
        return self._options.id is None and self.schema.id not in present

    def close(self) -> None:
        """Needed only if `batches` is never run."""
        while self._opened:
            self._opened.popitem()[1].close()

    def _open(self, path: str, saved: Schema | None) -> Source:
        source: Source
        earlier = self._position["sources"].get(path, {}).get("dialect", {})
        options = agreement.resumed_options(self._options, path, earlier)
        if path.startswith(PREFIX):
            source = RiverSource(path)
            self._sizes[path] = source.size
        elif is_topic(path):
            start = self._position["sources"].get(path)
            source = KafkaSource(path, self._options, start, self._stop)
        elif self._is_parquet(path):
            from .parquet import ParquetSource

            source = ParquetSource(path, self.paths, self._options, saved)
        else:
            name = "standard input" if path == "-" else path
            source = TextSource(path, name, options, saved, self._stop)
        source.dialect = settle_dialect(source.sample, source.dialect, options, saved)
        self._take_notes(source)
        return source

    def _take_notes(self, source: Source) -> None:
        while source.notes:
            self.notes.append(printable(source.notes.pop(0)))

    def _is_parquet(self, path: str) -> bool:
        if self._stamps[path] is None:
            if self._options.format == "parquet":
                raise InputError("Parquet must be a plain file, not a pipe")
            return False
        if self._options.format:
            return self._options.format == "parquet"
        return is_parquet(Path(path))

    def _decide(self) -> Schema:
        for path in self.paths:
            with _blaming(path):
                source = self._opened[path] = self._open(path, None)
                try:
                    if len(source.sample.lines):
                        return self._infer(source)
                    if source.sample.problems:
                        raise InputError(str(source.sample.locate(source.sample.problems[0])))
                except BaseException:
                    self.close()
                    raise
                self.close()
        raise InputError(f"there are no rows in {listing(self.paths)}")

    def _infer(self, source: Source) -> Schema:
        declared, sample = source.declared(self._options), source.sample
        options = declared.fill_in(self._options, sample.columns)
        sample = replace(sample, columns=sample.columns | declared.typical_cells)
        if not declared.id_is_feature or options.id == self._options.id:
            return self._infer_schema(sample, source.dialect, options)
        schema = self._infer_schema(sample, source.dialect, replace(options, id=None))
        return replace(schema, id=Names(schema.kinds).find(str(options.id)), id_is_feature=True)

    def _adapt(self, saved: Schema) -> Schema:
        """A copy, with this run's id and time columns, which the model need not know."""
        schema = Schema.from_dict(saved.to_dict())
        agreement.check_options(self._options, schema)
        for role in ("id", "time"):
            if (wanted := getattr(self._options, role)) is not None:
                name = Names(schema.kinds).find(str(wanted))
                if not name and str(wanted).isdecimal():
                    name = column_meant(wanted, schema.kinds, "the model")
                setattr(schema, role, name or str(wanted))
                schema.kinds.setdefault(name or str(wanted), "ignore")
        schema.id_is_feature &= schema.id == saved.id
        if self._options.task == schema.task and "task" in schema.guessed:
            schema.guessed = [what for what in schema.guessed if what != "task"]
        return schema

    def _batches(self, max_rows: int | None) -> Generator[RowBatch, None, None]:
        done = 0
        with closing(self), suppress(Stopped):
            for path in self.paths:
                mark, stamp = self._position["sources"].get(path), self._stamps[path]
                if not (mark and stamp and mark.get("finished") == stamp):
                    with _blaming(path):
                        yield from self._read(path, max_rows, done)
                done += self._sizes[path] or 0

    def _read(self, path: str, max_rows: int | None, bytes_before: int) -> Iterator[RowBatch]:
        source = self._opened.pop(path, None) or self._open(path, self.schema)
        with closing(source):
            start = self._position["sources"].get(path)
            notes = agreement.check_source(source, self.schema, self._options, self._labelled)
            self.notes += map(printable, notes)
            about: Mark = {}
            if self._stamps[path]:
                about["file"] = os.path.realpath(path)
            if not is_topic(path):
                about["dialect"] = agreement.choices(source.dialect)
            lacks_ids = source.sample.sparse is None and self._lacks_ids(source)
            for chunk, marker in source.chunks(self.schema, start):
                rows = convert(chunk, self.schema, source.dialect, self._labelled)
                self._note_missing_labels(rows.missing_labels)
                self._take_notes(source)
                if lacks_ids:
                    rows.roles.pop("id", None)
                bytes_done = bytes_before + source.bytes_done()
                yield from self._cut(rows, path, marker, about, max_rows, bytes_done)
        if mark := self._position["sources"].get(path):  # a resumed run need not open it again
            self._advance(path, mark | {"finished": self._stamps[path]})

    def _note_missing_labels(self, words: list[str]) -> None:
        if new := {
            word.lower(): word for word in words if word.lower() not in self._missing_labels
        }:
            self._missing_labels.update(new)
            shown = listing([quote(word) for word in new.values()])
            self.notes.append(printable(f"Labels taken as missing: {shown} (--missing overrules)"))

    def _cut(
        self,
        rows: TypedRows,
        path: str,
        marker: Marker,
        about: Mark,
        max_rows: int | None,
        bytes_done: int,
    ) -> Iterator[RowBatch]:
        bad = np.array([problem.line for problem in rows.problems], np.int64)
        lines = np.union1d(rows.lines, bad) if len(bad) else rows.lines  # of every row
        fatal = bool(len(bad)) and self._options.on_error == "stop"
        end = int(np.searchsorted(lines, bad[0])) if fatal else len(lines)
        before = self._position["rows"]
        numbers = before + 1 + np.delete(np.arange(len(lines)), np.searchsorted(lines, bad))
        sizes = list(self._sizes.values())
        total = None if None in sizes else sum(size or 0 for size in sizes)
        low = 0
        may_grow = path == self.paths[-1] and "unended" in marker(None)
        has_news = is_topic(path)  # its offsets can move on without a row
        while low < end or (has_news and not len(lines)):
            has_news = False
            if self._stop.is_set():
                raise Stopped
            high = min(end, low + max_rows - (before + low) % max_rows) if max_rows else end
            high -= may_grow and low + 1 < high == len(lines)  # that line gets a batch of its own
            a, b = np.searchsorted(numbers, [before + low + 1, before + high + 1]).tolist()
            skipped = rows.problems[low - a : high - b]
            mark = marker(int(lines[high]) if high < len(lines) else None)
            self._advance(path, mark | about, high - low, len(skipped))
            if may_grow and high == len(lines):
                self._position["provisional"] = True
            roles = {role: column[a:b] for role, column in rows.roles.items()}
            yield RowBatch(
                features=rows.features[a:b],
                labels=roles["target"],
                weights=roles["weight"].to_numpy() if "weight" in roles else None,
                ids=roles.get("id"),
                times=roles.get("time"),
                keys=roles.get("key"),
                utc_offsets=roles.get("utc_offsets"),
                rows=numbers[a:b],
                skipped=skipped,
                position=self._position,
                bytes_done=bytes_done,
                bytes_total=total and max(total, bytes_done),
            )
            low = high
        if fatal:
            raise InputError(str(rows.problems[0]))

    def _advance(self, path: str, mark: Mark, rows: int = 0, skipped: int = 0) -> None:
        """Makes a new position, since batches already given out hold the old one."""
        self._position = {
            "rows": self._position["rows"] + rows,
            "skipped": self._position["skipped"] + skipped,
            "sources": self._position["sources"] | {path: mark},
        }

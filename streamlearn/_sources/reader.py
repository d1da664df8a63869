"""Reads sources one after another into batches, each with the position after it."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from threading import Event

from .._encoding.names import Names
from .._text import printable
from . import agreement
from .ahead import read_ahead
from .batch import Chunk, Position, RowBatch, Source
from .broker import is_topic
from .bundled import RiverSource
from .convert import convert
from .infer import infer_schema
from .memory import InMemory
from .opening import blaming, open_source
from .options import InputError, Options, Stopped, quote
from .paths import Sources, expand
from .progress import Progress
from .schema import Dialect, Label, Schema, listing
from .text import TextSource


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
        self._infer_schema = decide
        self._missing_labels: set[str] = set()
        self._options, self._labelled, self._stop = options or Options(), labelled, _Stop(stop)
        self._progress = Progress(self.paths, position, self._options, self._stop)
        self._opened: dict[str, Source] = {}
        if any(map(is_topic, self.paths[:-1])) and not self._options.until_caught_up:
            raise InputError("a topic never ends, so put it last or give --until-caught-up")
        self.schema = agreement.adapted(schema, self._options) if schema else self._decide()

    def batches(
        self,
        max_rows: int | None = None,
        *,
        ahead: bool = False,
        resumable: bool = True,
        on_idle: Callable[[], None] = lambda: None,
    ) -> Generator[RowBatch, None, None]:
        """A batch ends at every multiple of `max_rows`. `ahead` parses in a thread.

        `on_idle` is then as `read_ahead` takes it. Unless `resumable`, no later reader may be
        given their positions.
        """
        if max_rows is not None and max_rows < 1:
            raise InputError(f"a batch must hold at least one row, not {max_rows}")
        # A script's iterable, such as a database's cursor, may work only in its own thread.
        ahead = ahead and not any(isinstance(path, InMemory) for path in self.paths)
        batches = partial(self._batches, max_rows, resumable)
        return read_ahead(batches, self._stop.set, on_idle) if ahead else batches(lambda: True)

    def first_source(self) -> Source:
        """The one that decided the schema, or else the first. Ask before `batches`."""
        path = next(iter(self._opened), self.paths[0])
        with blaming(path):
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
        mark = self._progress.mark(path)
        source = open_source(path, self.paths, self._options, saved, mark, self._stop)
        if isinstance(source, RiverSource):
            self._progress.sizes[path] = source.size
        self._take_notes(source)
        return source

    def _take_notes(self, source: Source) -> None:
        while source.notes:
            self.notes.append(printable(source.notes.pop(0)))

    def _decide(self) -> Schema:
        for path in self.paths:
            with blaming(path):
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

    def _batches(
        self, max_rows: int | None, resumable: bool, is_behind: Callable[[], bool]
    ) -> Generator[RowBatch, None, None]:
        with closing(self), suppress(Stopped):
            for path in self.paths:
                if not self._progress.is_finished(path):
                    with blaming(path):
                        yield from self._read(path, max_rows, resumable, is_behind)
                self._progress.finish(path)

    def _read(
        self, path: str, max_rows: int | None, resumable: bool, is_behind: Callable[[], bool]
    ) -> Iterator[RowBatch]:
        source = self._opened.pop(path, None) or self._open(path, self.schema)
        with closing(source):
            notes = agreement.check_source(source, self.schema, self._options, self._labelled)
            self.notes += map(printable, notes)
            lacks_ids = source.sample.sparse is None and self._lacks_ids(source)
            if isinstance(source, TextSource):
                source.is_behind = is_behind
                if not (resumable or self._progress.mark(path)):
                    source.drop_checksum()
            for chunk, marker in source.chunks(self.schema, self._progress.mark(path)):
                rows = convert(chunk, self.schema, source.dialect, self._labelled)
                self._note_missing_labels(rows.missing_labels)
                self._take_notes(source)
                if lacks_ids:
                    rows.roles.pop("id", None)
                yield from self._progress.cut(rows, path, source, marker, max_rows)

    def _note_missing_labels(self, words: list[str]) -> None:
        new = {word.lower(): word for word in words if word.lower() not in self._missing_labels}
        if new:
            self._missing_labels.update(new)
            shown = listing([quote(word) for word in new.values()])
            self.notes.append(printable(f"Labels taken as missing: {shown} (--missing overrules)"))

"""A text file or pipe of any format, as a source."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from threading import Event

from .._cores import n_cores
from .arff import ArffParser, read_header
from .batch import BlockParser, Chunk, Mark, Marker
from .declared import Declared
from .delimited import DelimitedParser
from .json_lines import JsonParser
from .layout import find_layout
from .options import SAMPLE_ROWS, InputError, Options
from .schema import Dialect, Schema
from .sparse import ROLES, SparseParser, refuse_other_tasks
from .stream import LineStream, count_lines, line_offset

_HAS_SPARE_CORE = n_cores() > 2  # beside those that read and that learn
_PARSERS = 2 if _HAS_SPARE_CORE else 1  # blocks parsed at once
_SAMPLE_BYTES = 8 * 2**20
_SAMPLE_SECONDS = 0.2  # how long a pipe's first row waits for company
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".vw": "vw", ".csv": "csv", ".tsv": "csv"}
_SUFFIXES |= dict.fromkeys([".svm", ".libsvm", ".svmlight"], "svmlight") | {".arff": "arff"}

Parsed = Callable[[], tuple[Chunk, int]]  # waits for a block's parser, or runs it


class TextSource:
    def __init__(
        self, path: str, name: str, options: Options, saved: Schema | None, stop: Event
    ) -> None:
        self._name, self._options, self._saved = name, options, saved
        self.is_behind: Callable[[], bool] = lambda: True  # whether reading is behind learning
        self._stream = LineStream(path, name, options.encoding, stop)
        try:
            while not self._take_sample() and not self._stream.ended:
                if len(self._stream.lines()) > _SAMPLE_BYTES:
                    raise InputError(f"{name} has no row in its first {_SAMPLE_BYTES >> 20} MiB")
        except BaseException:
            self.close()
            raise

    def _take_sample(self) -> bool:
        """Reads on, and decides afresh how to parse. False while there is no row to go by."""
        stream = self._stream
        stream.fill()
        deadline = time.monotonic() + _SAMPLE_SECONDS
        while not _is_enough(stream.lines()) and stream.fill_before(deadline):
            pass
        data = stream.lines()
        text = _first_lines(data).decode()
        options = self._options
        format = options.format or ("csv" if options.delimiter else _find_format(self._name, text))
        self.dialect = Dialect(format, encoding=stream.encoding, decimal=".")
        self.notes: list[str] = []
        if format == "arff":
            return self._take_arff_sample(data)
        self._parser, self._first_line = self._choose_parser(text)
        head = text.encode()
        rows = head[line_offset(head, self._first_line) :]
        # With enough lines and no row among them, a quote on the first was never closed.
        for final in stream.ended and len(head) == len(data), _is_enough(data):
            self.sample, _ = self._parser.parse(rows, self._first_line + 1, final)
            if len(self.sample.lines) or self.sample.problems:
                return True
        return _is_enough(data)

    def _take_arff_sample(self, data: bytes) -> bool:
        """The header may be longer than a sample."""
        attributes, n_lines = read_header(self._name, data.decode())
        if n_lines is None and self._stream.ended:
            raise InputError(f"{self._name} ends before ARFF's @data line")
        rows = _first_lines(data[line_offset(data, n_lines) :]) if n_lines else b""
        self._parser = ArffParser(self._name, attributes, rows.decode(), self._options, self._saved)
        self._first_line = n_lines or 0
        self.sample, _ = self._parser.parse(rows, self._first_line + 1, True)
        return bool(len(self.sample.lines) or self.sample.problems)

    def _choose_parser(self, head: str) -> tuple[BlockParser, int]:
        """The parser, and the number of lines before the first row."""
        options, saved, format = self._options, self._saved, self.dialect.format
        if format == "jsonl":
            return JsonParser(self._name, options.named_columns(saved.kinds if saved else ())), 0
        if format == "vw":
            refuse_other_tasks(self._name, head)
        if format in ROLES:
            return SparseParser(self._name, format, self.notes), 0
        layout = find_layout(head, self._name, options, saved)
        self.dialect = Dialect(
            "aligned" if layout.is_aligned else "tsv" if layout.delimiter == "\t" else "csv",
            layout.delimiter,
            header=layout.header is not None,
            encoding=self._stream.encoding,
        )
        if layout.title_lines:
            self.notes.append(f"{self._name}: passed over {layout.title_lines} title line(s)")
        return DelimitedParser(self._name, layout, options), layout.first_line

    def declared(self, options: Options) -> Declared:
        return self._parser.declared(self.sample, options)

    def drop_checksum(self) -> None:
        """It takes a third as long as parsing does."""
        self._stream.keeps_crc = False

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        stream = self._stream
        self._parser.bind(schema, self.dialect.decimal)
        if start:
            stream.skip_to(start)
        stream.consume(line_offset(stream.lines(), max(0, self._first_line + 1 - stream.line)))
        pending: deque[tuple[Parsed, Marker]] = deque()
        is_stuck = False  # on a quoted cell that runs past the block
        with ThreadPoolExecutor(_PARSERS, "streamlearn-parser") as pool:
            while True:
                reads_on = self._reads_while_parsing()
                if data := stream.lines() if is_stuck else stream.block():
                    final = stream.ended and len(data) == len(stream.lines())
                    parse = partial(self._parser.parse, data, stream.line, final)
                    parsed: Parsed = pool.submit(parse).result if reads_on else cache(parse)
                    is_next = not (reads_on or pending)  # so waiting for it costs nothing
                    before = stream.offset, stream.line, stream.crc
                    stream.consume(parsed()[1] if is_next or self._may_run_on(data) else len(data))
                    is_stuck = stream.offset == before[0]
                    after: Mark = {"offset": stream.offset, "crc": stream.crc}
                    if stream.lacked_line_end and not (stream.raw.is_pipe or stream.lines()):
                        after["unended"] = True
                    pending.append((parsed, partial(_mark, stream, data, before, after)))
                while len(pending) > _PARSERS * reads_on:
                    parsed, marker = pending.popleft()
                    yield parsed()[0], marker
                if stream.ended and not stream.lines():
                    return
                if self._parser.reads_only_numbers():
                    stream.lengthen_blocks()
                if not stream.ended and (is_stuck or not stream.lines()):
                    stream.fill()

    def _may_run_on(self, block: bytes) -> bool:
        """Only a quoted cell can run past its block, and make the next one wait."""
        return bool(self.dialect.delimiter) and b'"' in block

    def _reads_while_parsing(self) -> bool:
        """Not while reading outruns the learner, if a third thread would take its core."""
        stream = self._stream
        more_at_hand = not (stream.ended or stream.failure or stream.raw.is_pipe)
        return more_at_hand and (_HAS_SPARE_CORE or self.is_behind())

    def bytes_done(self) -> int:
        return self._stream.raw.bytes_done

    def close(self) -> None:
        self._stream.raw.close()


def _mark(
    stream: LineStream, data: bytes, before: tuple[int, int, int], after: Mark, line: int | None
) -> Mark:
    if line is None:
        return after
    offset, first_line, crc = before
    size = line_offset(data, line - first_line)
    return {"offset": offset + size, "crc": stream.checksum(memoryview(data)[:size], crc)}


def _first_lines(data: bytes) -> bytes:
    start = len(data) - len(data.lstrip(b"\n"))
    head = data[: line_offset(data, start + SAMPLE_ROWS + 1)]
    if len(head) > _SAMPLE_BYTES:
        return head[: line_offset(head, max(2, count_lines(head[:_SAMPLE_BYTES])))]
    return head


def _is_enough(data: bytes) -> bool:
    return len(data) > _SAMPLE_BYTES or count_lines(data.lstrip(b"\n")) > SAMPLE_ROWS


def _find_format(name: str, head: str) -> str:
    if re.match(r"(?i)(\s*+%.*\n)*+\s*@(relation|attribute)\s", head):
        return "arff"
    if re.fullmatch(r"(\s*+%.*\n)++\s*", head) and re.search(r"(?m)^%+\s", head):
        return "arff"  # only its comments have come
    lines = [line for line in head.split("\n", 50)[:50] if line.strip() and line[0] != "#"]
    if lines and re.match(r"\s*(\[\s*(\{|$)|\{\s*$)", lines[0]):
        raise InputError(
            f"{name} is one JSON document, not JSON Lines; put each row's object on its own line"
        )
    if lines and re.match(r'\s*\{\s*["}]', lines[0]):
        return "jsonl"
    for suffix in reversed(Path(name.lower()).suffixes[-2:]):
        if suffix in _SUFFIXES:
            return _SUFFIXES[suffix]

    def share(pattern: str) -> float:
        return sum(bool(re.match(pattern, line)) for line in lines) / max(1, len(lines))

    if share(r"\s*([^\s:|]+\s+)?(qid:\d+\s+)?\d+:[-+.\deE]+(\s[^|#]*)?(#|$)") >= 0.5:
        return "svmlight"
    plain = r"([-+.\d]+(e[-+]?\d+)?\s+){0,3}('[^\s|]*\s*|(?<=\s)[^\s|]+)?"
    other = r"((\w+(:[-+.\deE]+)+|shared|ca|ccb \w+|slates \w+|\d+(,\d+)+)\s+)++('?[^\s|]+\s*)?"
    vw_head = rf"\s*({plain}|{other})\|\S*\s+[^\s|]"
    spaced_table = r"[^|:]*(\| +[^\s|:]* *){2,}$"
    if share(vw_head) >= 0.5 and re.match(vw_head, lines[0]) and share(spaced_table) < 0.5:
        return "vw"
    return "csv"

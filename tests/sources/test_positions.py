import gzip
import itertools
import json
import os
import sys
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamlearn._sources import InputError, Options, Reader, Schema, Stopped, stream
from streamlearn._sources.ahead import read_ahead
from streamlearn._sources.delimited import DelimitedParser

SKIP = Options(on_error="skip")


def rows_of(batches):
    return [
        row
        for batch in batches
        for row in zip(batch.rows.tolist(), batch.features["a"].to_pylist(), strict=True)
    ]


def resume(reader, batch, options=SKIP):
    schema, position = json.loads(json.dumps([reader.schema.to_dict(), batch.position]))
    return Reader(reader.paths, options, schema=Schema.from_dict(schema), position=position)


def write_parquet(path, values):
    pq.write_table(pa.table({"a": values, "y": [0] * len(values)}), path, row_group_size=4)
    return path


@pytest.mark.parametrize("max_rows", [None, 3])
def test_reading_resumes_exactly_after_any_batch(write, tmp_path, small_blocks, max_rows):
    def text(start):
        return "a,y\r\n" + "".join(f'{i},"0"\r\n\r\n' for i in range(start, start + 10))

    paths = [
        write(text(1) + "bad\n", "1.csv"),
        write(gzip.compress(text(12).encode("utf-16")), "2.csv.gz"),
        write(pa.compress(text(22).encode(), "zstd", asbytes=True), "3.csv.zst"),
        write_parquet(tmp_path / "4.parquet", list(range(32, 42))),
        write("".join(f'{{"y": 0, "a": {i}}}\n' for i in range(42, 50)), "5.jsonl"),
    ]
    reader = Reader(paths, SKIP)
    batches = list(reader.batches(max_rows, ahead=True))
    assert rows_of(batches) == [(i, i) for i in range(1, 50) if i != 11]
    assert (batches[-1].position["rows"], batches[-1].position["skipped"]) == (49, 1)
    assert batches[-1].bytes_done == batches[-1].bytes_total
    if max_rows:
        assert {batch.position["rows"] for batch in batches} >= set(range(3, 50, 3))
    for i, batch in enumerate(batches):
        assert rows_of(resume(reader, batch).batches()) == rows_of(batches[i + 1 :])


def test_a_river_data_set_resumes():
    reader = Reader("river:AirlinePassengers")
    first, second = reader.batches(100)
    (again,) = resume(reader, first).batches()
    assert again.labels == second.labels


def test_appended_rows_are_read_and_changed_ones_refused(write):
    paths = [write("a,y\n1,0\n2,1", "1.csv"), write("a,y\n3,0\n", "2.csv")]
    reader = Reader(paths)
    *_, last = reader.batches()
    write("a,y\n1,0\n2,1\n4,1\n", "1.csv")
    assert rows_of(resume(reader, last).batches()) == [(4, 4)]
    for changed in ("a,y\n9,0\n2,1\n\n", "a,y\n1,0\n", "a,y\n1,0\n2,11\n", ""):
        write(changed, "1.csv")
        with pytest.raises(InputError, match="not the input that the checkpoint"):
            list(resume(reader, last).batches())
    with pytest.raises(InputError, match="not a source now"):
        Reader(paths[1], schema=reader.schema, position=last.position)


def test_a_changed_parquet_file_is_refused(tmp_path):
    reader = Reader(write_parquet(tmp_path / "data.parquet", list(range(10))))
    batch = list(reader.batches(3))[2]
    write_parquet(tmp_path / "data.parquet", [7, *range(1, 10)])
    with pytest.raises(InputError, match="not the input that the checkpoint"):
        list(resume(reader, batch).batches())


def test_a_malformed_row_can_be_mended_before_resuming(write):
    reader = Reader(write("a,y\n1,0\n2,1\n3o,1\n4,0\n"))
    batches = reader.batches(ahead=True)
    batch = next(batches)
    with pytest.raises(InputError, match="line 4"):
        next(batches)
    write("a,y\n1,0\n2,1\n3,1\n4,0\n")
    assert rows_of(resume(reader, batch).batches()) == [(3, 3), (4, 4)]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("behind", [[False], [True], [True, True, False]])
def test_a_third_thread_parses_only_while_reading_is_behind(behind, write, monkeypatch):
    path = write("a,y\n" + "".join(f"{i},{i % 2}\n" for i in range(90)))
    reader, threads, parse = Reader(path), set(), DelimitedParser.parse

    def spy(*arguments):
        threads.add(threading.current_thread())
        return parse(*arguments)

    monkeypatch.setattr("streamlearn._sources.text._HAS_SPARE_CORE", False)
    monkeypatch.setattr(DelimitedParser, "parse", spy)
    batches = reader._batches(None, True, itertools.cycle(behind).__next__)
    assert rows_of(batches) == [(i + 1, i) for i in range(90)]
    assert bool(threads - {threading.current_thread()}) == any(behind)


def test_reading_is_behind_from_an_empty_queue_until_a_full_one():
    answers, has_taken, has_filled = [], threading.Event(), threading.Event()

    def generate(is_behind):
        yield 0
        has_taken.wait(5)
        for item in 1, 2:
            answers.append(is_behind())
            yield item
        answers.append(is_behind())
        has_filled.set()

    items = read_ahead(generate, cancel=lambda: None)
    assert next(items) == 0
    has_taken.set()
    has_filled.wait(5)
    assert list(items) == [1, 2]
    assert answers == [True, True, False]


@pytest.fixture
def pipe(monkeypatch):
    """Standard input, and a function that writes to it."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as feed:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield feed.write


@pytest.mark.parametrize("ahead", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [(b"a,y\n1,0\n2", b",1\n"), (b'{"a": 1, "y": 0}\n', b'{"a": 2, "y": 1}\n')],
)
def test_a_pipe_gives_each_row_as_it_arrives_until_stopped(pipe, first, second, ahead):
    stop = threading.Event()
    pipe(first)
    batches = Reader("-", stop=stop).batches(ahead=ahead)
    assert rows_of([next(batches)]) == [(1, 1)]
    pipe(second)
    assert rows_of([next(batches)]) == [(2, 2)]
    threading.Timer(0.05, stop.set).start()
    assert list(batches) == []


def test_leaving_early_ends_the_thread(pipe):
    pipe(b"a,y\n1,0\n")
    batches = Reader("-").batches(ahead=True)
    next(batches)
    batches.close()
    assert "streamlearn-reader" not in [thread.name for thread in threading.enumerate()]


def test_the_wait_for_a_first_row_can_be_stopped(tmp_path):
    os.mkfifo(fifo := Path(tmp_path, "fifo"))
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    with pytest.raises(Stopped):
        Reader(fifo, stop=stop)


@pytest.mark.parametrize("piece", [1, 2, 5, 100])
def test_a_line_is_found_wherever_the_pieces_end(piece, monkeypatch):
    monkeypatch.setattr(stream, "_PIECE_BYTES", piece)
    for data in b"", b"a", b"a\n\n\nbcdefghijkl\nm\n", b"\nabcd\nefghijklmn":
        assert stream.count_lines(data) == data.count(b"\n")
        lines = data.splitlines(keepends=True)
        for n in range(len(lines) + 2):
            assert stream.line_offset(data, n) == len(b"".join(lines[:n]))

import csv
import io
import json
from datetime import datetime
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamlearn._sources import Options, Reader, read, stream, text
from streamlearn._sources.cells import to_dates, to_numbers
from streamlearn._sources.delimited import DelimitedParser
from streamlearn._sources.json_lines import JsonParser
from streamlearn._sources.sparse import SparseParser
from streamlearn._sources.splitting import split_records

quick = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
floats = st.floats(allow_nan=False, allow_infinity=False)
words = st.text('ab,;"\n é😀\\', max_size=6).map(lambda inner: f"<{inner}>")
tables = st.lists(st.tuples(st.none() | floats, words, floats), min_size=1, max_size=8)
KNOWN = {"task": "regression", "kinds": {"a": "number", "b": "category"}}


def expected(rows):
    return [({"b": b} | ({} if a is None else {"a": a}), y) for a, b, y in rows]


@quick
@given(tables, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_delimited(write, rows, delimiter, quoting):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, quoting=quoting).writerows([("a", "b", "y"), *rows])
    assert list(read(write(out.getvalue()), decimal=".", **KNOWN)) == expected(rows)


@quick
@given(st.lists(st.lists(st.text('a," \n', max_size=5), min_size=2, max_size=4), max_size=5))
def test_splitting(rows):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    assert [record.cells for record in split_records(out.getvalue(), ",", None, True)] == rows


@quick
@given(tables, st.booleans())
def test_json_lines(write, rows, escape):
    lines = [json.dumps(dict(zip("aby", row, strict=True)), ensure_ascii=escape) for row in rows]
    assert list(read(write("\n".join(lines), "data.jsonl"), **KNOWN)) == expected(rows)


@quick
@given(st.lists(st.tuples(st.dictionaries(st.integers(0, 10**12), floats), floats), min_size=1))
def test_svmlight(write, rows):
    lines = [f"{y} " + " ".join(f"{k}:{v}" for k, v in x.items()) for x, y in rows]
    assert list(read(write("\n".join(lines), "data.svm"), task="regression")) == rows


@quick
@given(
    st.lists(st.tuples(st.dictionaries(st.text("aé1_", min_size=1), floats), floats), min_size=1)
)
def test_vowpal_wabbit(write, rows):
    lines = [f"{y} |n " + " ".join(f"{k}:{v}" for k, v in x.items()) for x, y in rows]
    named = [({f"n^{k}": v for k, v in x.items()}, y) for x, y in rows]
    assert list(read(write("\n".join(lines), "data.vw"), task="regression")) == named


@quick
@given(st.integers(-(10**14), 10**14), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_numbers(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert to_numbers(pa.array([written]), marks[1]) == (pa.array([cents / 100]), {})


@quick
@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)),
    st.sampled_from(
        [
            ("%Y-%m-%dT%H:%M:%S.%f", None),
            ("%Y/%m/%d %H:%M:%S.%fZ", None),
            ("%d/%m/%Y %H:%M:%S,%f", "dmy"),
            ("%m-%d-%Y %I:%M:%S.%f %p", "mdy"),
            ("%a, %d %B %Y %H:%M:%S.%f GMT", None),
        ]
    ),
)
def test_dates(moment, spelling):
    dates, faults = to_dates(pa.array([moment.strftime(spelling[0])]), spelling[1])
    assert (dates.to_pylist(), faults) == ([moment], {})


def everything_read(path):
    rows, skipped = [], []
    for batch in Reader(path, Options(on_error="skip")).batches():
        columns = batch.rows.tolist(), batch.features.to_pylist(), batch.labels.to_pylist()
        rows += zip(*columns, strict=True)
        skipped += [(problem.line, problem.column) for problem in batch.skipped]
    return rows, skipped


def assert_blocks_and_arrow_change_nothing(path, block_bytes):
    with patch.object(text, "SAMPLE_ROWS", 3):
        with patch.object(stream, "BLOCK_BYTES", block_bytes):
            in_pieces = everything_read(path)
        with (
            patch.object(DelimitedParser, "_read_with_arrow", return_value=None),
            patch.object(SparseParser, "_read_with_arrow", return_value=None),
            patch.object(JsonParser, "_read_with_arrow", return_value=None),
        ):
            assert in_pieces == everything_read(path)


CELLS = ["1", " 2.5", "", " ", "NA", "nan", "x", "X", "b", '"', '"3"', ' "x"', '"x\ny"', 'x"', "+1"]


@pytest.mark.slow
@settings(quick, max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), max_size=8),
    st.sampled_from(",\t"),
    st.integers(1, 30),
)
def test_messy_rows_read_the_same_in_any_blocks(write, rows, delimiter, block_bytes):
    rows = [["a", "b", "y"], *[["0.5", "x" * 100, "0.5"]] * 4, *rows]
    path = write("".join(delimiter.join(row) + "\r\n" for row in rows))
    assert_blocks_and_arrow_change_nothing(path, block_bytes)


@quick
@given(
    st.lists(st.dictionaries(st.sampled_from("abycA"), st.sampled_from([1, 2.5, "x", None, True]))),
    st.integers(1, 60),
)
def test_messy_json_reads_the_same_in_any_blocks(write, rows, block_bytes):
    rows = [*[{"a": 0.5, "b": "x" * 100, "y": 0.5}] * 4, *rows]
    path = write("\n".join(map(json.dumps, rows)), "data.jsonl")
    assert_blocks_and_arrow_change_nothing(path, block_bytes)


@quick
@given(
    st.lists(st.lists(st.sampled_from(["1:2", "2:-.5", "03:1e999", "4:1-", "5:+1", "", "#"]))),
    st.integers(1, 60),
)
def test_messy_svmlight_reads_the_same_in_any_blocks(write, rows, block_bytes):
    lines = [" ".join(["0.5", *row]) for row in [*[["1:0." + "5" * 100]] * 4, *rows]]
    assert_blocks_and_arrow_change_nothing(write("\n".join(lines), "data.svm"), block_bytes)

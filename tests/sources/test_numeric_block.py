"""The compiled reader of numbers, against Python's `float` and against the other readers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamlearn as sl
from streamlearn._sources import delimited
from streamlearn._sources.numeric_block import read_numbers
from streamlearn._sources.numeric_scan import scan

SHORT = st.from_regex(
    r"-?([0-9]{1,7}\.?|[0-9]{0,7}\.[0-9]{1,8})([eE][+-]?0?[0-9])?", fullmatch=True
)
SEEDED = settings(deadline=None, derandomize=True, database=None)


def assert_same_bits(columns, rows):
    expected = np.array([[float(cell or "nan") for cell in row] for row in rows])
    assert columns.T.tobytes() == expected.tobytes()


@SEEDED
@given(st.lists(st.tuples(SHORT, SHORT | st.just("")), min_size=1), st.sampled_from([",.", ";,"]))
def test_short_numbers_are_read_to_the_bit(rows, marks):
    text = "".join(marks[0].join(row) + "\n" for row in rows).replace(".", marks[1])
    assert_same_bits(read_numbers(text.encode(), 2, *marks), rows)


@settings(SEEDED, max_examples=500)
@given(st.text("0123456789-+.eE,\n x", max_size=30) | st.floats().map("{!r},1".format))
def test_any_other_text_is_declined_or_read_right(text):
    if (columns := read_numbers(f"{text}\n".encode(), 2, ",", ".")) is not None:
        assert_same_bits(columns, [line.split(",") for line in text.split("\n")])


@pytest.mark.parametrize(
    "line", ["", ",", "1", "1,2,3", "-,1", ".,1", "1e,1", "e5,1", "1e23,1", "9007199254740993,1"]
)
def test_what_is_declined(line):
    assert read_numbers(f"10,20\n{line}\n".encode(), 2, ",", ".") is None


def test_a_scan_that_leaves_lines_unread_is_declined():
    text = np.frombuffer(b"1\n2\n", np.uint8)
    assert [scan(text, *b",.", np.empty((1, n_rows))) for n_rows in (1, 2)] == [False, True]


@pytest.mark.usefixtures("small_blocks")
def test_a_file_reads_the_same_with_it(write, monkeypatch):
    lines = [f"{i / 8},{-i}e-2,{i % 2}" for i in range(90)]
    lines[30:70:8] = [",1,0", "1,2,", ",,", "NA,3,1", "0.1234567890123456789,1,1"]
    path = write("\n".join(["a,b,y", *lines]))
    expected, results = list(sl.read(path)), []

    def spy(*arguments):
        results.append(read_numbers(*arguments))
        return results[-1]

    monkeypatch.setattr(delimited, "_COMPILED_AFTER_BYTES", 0)
    monkeypatch.setattr(delimited, "read_numbers", spy)
    assert list(sl.read(path)) == expected
    assert {result is None for result in results} == {True, False}

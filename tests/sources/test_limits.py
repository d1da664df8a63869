"""Input that is far too large is refused before much is made of it."""

import pytest

from streamlearn._sources import InputError, Options, Reader, delimited, json_lines, read, splitting


@pytest.mark.parametrize("value", ["1", "[]", '"a"'])
def test_a_row_of_too_many_values_is_not_decoded(write, monkeypatch, value):
    monkeypatch.setattr(json_lines, "MAX_COLUMNS", 10)
    rows = read(write(f'{{"a": "{"," * 20}\\"", "y": 0}}\n{{"a": [{f"{value}," * 20}oops\n'))
    next(rows)
    with pytest.raises(InputError, match="line 2: it has more than 10 values"):
        next(rows)


@pytest.mark.parametrize(
    ("line", "mark", "cells", "problem"),
    [
        (2, ",", '"7,1', "'a': a quote is not closed"),
        (20, ",", '"7,1', "'a': a quote is not closed"),
        (20, "\t", '"7', "'y': the row ends before"),
    ],
)
def test_rows_behind_an_unclosed_quote_are_left_to_arrow(
    write, monkeypatch, small_blocks, line, mark, cells, problem
):
    monkeypatch.setattr(splitting, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 40)
    split = []

    def counted(*arguments):
        for record in splitting.split_records(*arguments):
            split.append(record)
            yield record

    monkeypatch.setattr(delimited, "split_records", counted)
    rows = [f"{i},{i % 2}\n" for i in range(2, 400)]
    rows[line - 2] = f"{cells}\n"
    path = write(("a,y\n" + "".join(rows)).replace(",", mark))
    with pytest.raises(InputError, match=f"line {line}, column {problem}"):
        list(read(path))
    assert len(split) < 30
    batches = Reader(path, Options(on_error="skip")).batches()
    found = [a for batch in batches for a in batch.features["a"].to_pylist()]
    assert found == [i for i in range(2, 400) if i != line]


def test_an_aligned_table_does_not_look_ahead_for_a_closing_quote(write, monkeypatch, small_blocks):
    sizes = []

    def measured(data):
        sizes.append(len(data))
        return splitting.squeezed(data)

    monkeypatch.setattr(delimited, "squeezed", measured)
    rows = [f"{i:>6}  {i % 2:>3}\n" for i in range(3000)]
    rows[2000] = '  "7    1\n'
    with pytest.raises(InputError, match=r"line 2001, .* a quote is not closed"):
        list(read(write("".join(rows))))
    assert sizes[-1] < 1000

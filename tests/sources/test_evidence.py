"""Guesses that a few odd cells, or an unusual first or last row, must not lead astray."""

import itertools
import re
from datetime import datetime

import pytest

from streamlearn._sources import InputError, Options, Reader, evidence, read

from .test_decisions import features, saved_schema


def rows(row, n=60):
    return "".join(row(i) + "\n" for i in range(n))


def label(i):
    return ["no", "yes"][i % 2]


def predict(write, schema, content):
    return features(Reader(write(content, "new.csv"), schema=schema, labelled=False))


@pytest.mark.parametrize(
    ("trained", "ambiguous", "value", "odd", "flag"),
    [
        ("2.5", '"1,500"', 1500, '"1,50"', "--decimal"),
        ("13/01/2024", "02/03/2024", datetime(2024, 3, 2), "03/13/2024", "--date-order"),
    ],
)
def test_one_odd_cell_does_not_overrule_the_model(write, trained, ambiguous, value, odd, flag):
    schema, content = saved_schema(write(f"a,b,y\n{trained},1,0\n")), f"a,b\n{ambiguous},1\n"
    assert predict(write, schema, content)[0]["a"] == value
    with pytest.raises(InputError, match=f"line 2.*ambiguous.*{flag}"):
        predict(write, schema, content + f"{odd},1\n")
    assert predict(write, schema, content + f"{odd},1\n" * 9)[0]["a"] != value


def test_a_few_cells_do_not_settle_another_column(write):
    path = write("pay,tags,y\n" + rows(lambda i: f'"30,000","{"1,2" if i % 9 == 5 else 3}",1'))
    with pytest.raises(InputError, match=r"column 'pay'.*--decimal"):
        list(read(path))
    assert next(read(path, kinds={"tags": "category"}))[0]["pay"] == 30_000
    assert next(read(write("pay;rate;y\n" + "30.000;1,25;1\n" * 60)))[0]["pay"] == 30_000


def test_without_a_header_the_width_must_be_the_models(write):
    schema = saved_schema(write("0,1.5,2.5\n1,3.5,4.5\n"), target=1)
    for content in ("7,8\n", "7,8,\n", "1,7,8\n", "1,7,8,\n"):
        assert predict(write, schema, content) == [{"column2": 7, "column3": 8}]
    for content in ("1,7,8,9\n", "7\n"):
        with pytest.raises(InputError, match="no header, but the model reads 3, or 2"):
            predict(write, schema, content)


def test_a_padded_file_without_a_header_can_be_read_again(write):
    path = write("1.5,2.5,0,\n3.5,4.5,1,\n")
    (batch,) = Reader(path, schema=saved_schema(path)).batches()
    assert batch.labels.to_pylist() == [0, 1]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("text,spam", lambda i: f"hello there friend {i},{['spam', 'ham'][i % 2]}"),
        ("colour,shape,y", lambda i: f"{['red', 'blue'][i % 2]},s{i % 3},{'yn'[i % 2]}"),
        ("0,1,2,label", lambda i: f"{i}.5,1.5,2.5,{label(i)}"),
        (",0,1,2", lambda i: f"{i},{i}.5,1.5,{i % 2}"),
        ("name,2023,status", lambda i: f"a{i % 4},{i},{label(i)}"),
        ("400,410,label", lambda i: f"0.{i},0.{i},{label(i)}"),
        ("Report,Sales,Q1\n\nc,d,y", lambda i: f"a{i % 3},b{i % 2},{label(i)}"),
        ("Report,Sales\nOwner,Bob\n\nx,y", lambda i: f"{i},{label(i)}"),
        ("c,d,y\n", lambda i: f"a{i % 3},b{i % 2},{label(i)}"),
        ("a,y", lambda i: f'"{i + 1}",0.{i},{label(i)}'),  # R's write.table
    ],
)
def test_a_header_is_not_learned(write, header, row):
    path = write(f"{header}\n{rows(row)}")
    assert saved_schema(path).target == header.split(",")[-1].strip()
    assert len(list(read(path))) == 60


@pytest.mark.parametrize(
    ("first", "row"),
    [
        ("so good to see you,rare", lambda i: f"hello there friend {i},{label(i)}"),
        (
            "hello you,pos",
            lambda i: f"hello {'there friend ' * (i % 3)}{i},{['neg', 'pos'][i // 59]}",
        ),
        ("0,1,2,yes", lambda i: f"{i % 3},1,2,{label(i)}"),
        ("0,0,yes", lambda i: f"10.{i},20.{i},{label(i)}"),
        ("rare,5,yes", lambda i: f"a{i % 3},{i},{label(i)}"),
    ],
)
def test_an_unusual_first_row_is_still_data(write, first, row):
    assert len(list(read(write(f"{first}\n{rows(row)}")))) == 61


def test_a_comma_in_every_row_is_not_taken_for_row_names(write):
    with pytest.raises(InputError, match=r"line 2.*4 of 3 cells"):
        list(read(write("a,name,y\n" + rows(lambda i: f"{i},Smith, Jo,{label(i)}"))))


def test_a_first_row_that_could_be_either_names_the_flags(write):
    path = write("colour,y\n" + rows(lambda i: f"{['red', 'blue'][i % 2]},{'yn'[i % 2]}"))
    with pytest.raises(InputError, match=r"line 1.*--header or --no-header"):
        read(path)
    assert [len(list(read(path, header=header))) for header in (True, False)] == [60, 61]


@pytest.mark.parametrize("column", ["a", "y"])
def test_junk_among_numbers_is_named(write, column):
    def row(i):
        return f"{i}o.5,1" if i % 9 == 3 else f"{i}.25,1"

    path = write(("a,y\n" if column == "a" else "y,a\n") + rows(row))
    with pytest.raises(InputError, match=f"line 5, column '{column}': '3o.5' is not a number"):
        list(read(path, "y"))


def test_spreadsheet_errors_are_missing(write):
    path = write("a,y\n" + rows(lambda i: f"{i % 12 if i % 7 else '#DIV/0!'},0"))
    assert [x for x, _ in read(path)][:2] == [{}, {"a": 1}]


@pytest.mark.parametrize("first", ["Sum", "Subtotal", "Total (60 rows)", "Grand total:", "# end"])
def test_a_footer_is_not_learned(write, first):
    path = write("c,a,y\n" + rows(lambda i: f"a{i % 3},{i},{i}.5") + f"{first},1,2\nTotal,1,2\n")
    (batch,) = Reader(path, Options(on_error="skip")).batches()
    assert (len(batch), [problem.line for problem in batch.skipped]) == (60, [62, 63])


def test_compact_dates_are_read_when_asked_for(write):
    path = write("t,y\n20240131,0\n20240131T093000Z,1\n")
    dates = [x["t"] for x, _ in read(path, kinds={"t": "date"})]
    assert dates == [datetime(2024, 1, 31), datetime(2024, 1, 31, 9, 30)]


def test_the_quick_way_proves_a_decimal_point_only_where_the_slow_one_does(monkeypatch):
    parts = itertools.product(["", "-", "+"], ["", "0", "12", "1234", "1,234"], range(6))
    cells = [f"{sign}{whole}.{'5' * n}" for sign, whole, n in parts]

    def marks():
        return [evidence.detect_decimal([[cell]], ";", None) for cell in cells]

    quick = marks()
    monkeypatch.setattr(evidence, "_PLAIN_DECIMAL", re.compile("never"))
    assert quick == marks()
    assert set(quick) == {".", None}

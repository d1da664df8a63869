import gzip
from datetime import datetime

import pytest

from streamlearn._sources import InputError, Options, Reader, arff, read

from .test_positions import pipe, resume, rows_of  # noqa: F401

HEADER = """% Made for a test, with an apostrophe's worth of comment
@RELATION 'shop data'

@attribute a REAL % and another
@Attribute 'zip code'\t{10, 20, 'New York', 'o\\'clock, 5%'}
@attribute sold{no,yes}

@DATA
"""
ROWS = [
    ({"a": 1.5, "zip code": "20"}, "yes"),
    ({"a": 0.0, "zip code": "10"}, "no"),
    ({"zip code": "New York"}, None),
]
BODIES = {
    "plain": "1.5,20,yes\n0,10,no\n?,'New York',?\n",
    "MOA": "1.5,20,yes,\n0,10,no,\n?,'New York',?,\n",
    "spaced": '1.5 , 20,\tyes % one\n\n% two\n0, "10", no\n ?, New York, ?\n%\n',
    "tabs": "1.5\t20\tyes\n0 10 no\n?\t'New York'\t?\n",
    "sparse": "{0 1.5,1 20,2 yes}\n{}\n{ 0 ?, 1 'New York', 2 ? }\n",
    "mixed": "1.5,20,yes\n{1 10},\n?,'New York',?\n",
}


@pytest.mark.parametrize("style", BODIES)
def test_rows_read_alike_in_every_style(write, style):
    assert list(read(write(HEADER + BODIES[style], "data"))) == ROWS


def test_escapes_in_quotes(write):
    ((x, _),) = read(write(gzip.compress(f"{HEADER}1,'o\\'clock, 5%',no\r\n".encode())))
    assert x["zip code"] == "o'clock, 5%"


def declaring(target, rows, feature="numeric"):
    return f"@relation r\n@attribute a {feature}\n@attribute y {target}\n@data\n{rows}"


@pytest.mark.parametrize(
    ("target", "cell", "task", "label"),
    [
        ("numeric", "1", "regression", 1.0),
        ("{0,1}", "1", "classification", 1),
        ("{100,250,900}", "250", "classification", 250),
        ("{1,2,other}", "1", "classification", "1"),
        ("{01,1}", "01", "classification", "01"),
        ("{TRUE,FALSE}", "TRUE", "classification", True),
        ("{NA,EU}", "NA", "classification", "NA"),
    ],
)
def test_the_target_s_type_decides_the_task(write, target, cell, task, label):
    reader = Reader(write(declaring(target, f"1,{cell}\n")))
    (found,) = next(reader.batches()).labels.to_pylist()
    assert (reader.schema.task, found, type(found)) == (task, label, type(label))


@pytest.mark.parametrize(
    ("feature", "cells", "values"),
    [
        ("{a,A}", ["a", "A"], ["a", "A"]),
        ("string", ["7"], ["7"]),
        ("real[0.0, 9.0]", ["7"], [7]),
        ("date", ["2024-02-01T09:30:00"], [datetime(2024, 2, 1, 9, 30)]),
        ("date 'MM/dd/yyyy HH:mm'", ["'02/01/2024 09:30'"], [datetime(2024, 2, 1, 9, 30)]),
        ("date \"yyyyddMM'T'HH\"", ["20240102T09"], [datetime(2024, 2, 1, 9)]),
        ("date yyyy-MM-dd-HH.mm.ss", ["2024-02-01-09.30.05"], [datetime(2024, 2, 1, 9, 30, 5)]),
        ("date 'yyyy-MM-dd hh:mm'", ["'2024-02-01 12:30'"], [datetime(2024, 2, 1, 12, 30)]),
        ("date d/M/yy", ["1/2/24", "1/2/2024"], [datetime(2024, 2, 1)] * 2),
    ],
)
def test_declared_kinds_are_kept(write, feature, cells, values):
    path = write(declaring("{no}", "".join(f"{cell},no\n" for cell in cells), feature))
    assert [x["a"] for x, _ in read(path)] == values


@pytest.mark.parametrize(
    ("name", "cell", "kind"),
    [
        ("id", lambda i: i + 1, "identifier"),
        ("rownames", lambda i: i + 1.0, "identifier"),
        ("user_id", lambda i: i % 5, "category"),
        ("day", lambda i: i + 1, "number"),
        ("code", lambda i: f"{i:05}", "number"),
    ],
)
def test_numeric_attributes_may_be_ids(write, name, cell, kind):
    header = f"@attribute {name} numeric\n@attribute a numeric\n@attribute y {{p,q}}\n@data\n"
    path = write(header + "".join(f"{cell(i)},0.5,{'pq'[i // 20]}\n" for i in range(40)))
    assert Reader(path).schema.kinds[name] == kind
    assert Reader(path, Options(kinds={name: "number"})).schema.kinds[name] == "number"


@pytest.mark.parametrize(
    ("pattern", "sound", "misfit"),
    [
        ("dd/MM/yyyy", "01/02/2020", "02/25/2020"),
        ("yyyy-MM-dd", "2020-02-01", "02/25/2020"),
        ("yyyy-dd-MM", "2020-01-02", "2020-02-25"),
    ],
)
def test_a_date_that_does_not_fit_its_format_is_malformed(write, pattern, sound, misfit):
    path = write(declaring("{no}", f"{sound},no\n?,no\n{misfit},no\n", f"date {pattern}"))
    for options in {}, {"time": "a"}:
        with pytest.raises(InputError, match=f"line 7.*'{misfit}' does not fit .* {pattern}"):
            list(read(path, **options))
    assert [x for x, _ in read(path, missing=[misfit])] == [{"a": datetime(2020, 2, 1)}, {}, {}]


def test_options_overrule_the_header(write):
    path = write(HEADER + BODIES["plain"].replace("'New York'", "10"))
    assert next(read(path, "a", kinds={"2": "number"})) == ({"zip code": 20, "sold": "yes"}, 1.5)
    assert Reader(path, Options(ignore=["sold"])).schema.task == "classification"
    assert Reader(path, Options(target="zip_code", task="regression")).schema.label_type == "float"


def test_rows_may_end_in_a_weight(write):
    (batch,) = Reader(write(HEADER + "1,10,no,{2.5}\n1,10,yes\n{0 1}, {3}\n")).batches()
    assert (batch.weights.tolist(), batch.labels.to_pylist()) == ([2.5, 1, 3], ["no", "yes", "no"])


def test_a_wide_file_stays_sparse_and_may_have_a_header_longer_than_the_sample(write, small_blocks):
    words = "".join(f"@attribute w{j} {'{0,1}' if j else 'numeric'}\n" for j in range(arff._WIDE))
    path = write(f"@relation r\n{words}@attribute y {{no,yes}}\n@data\n{{0 2,7 1,500 yes}}\n{{}}\n")
    assert list(read(path)) == [({"w0": 2, "w7=1": 1}, "yes"), ({}, "no")]
    assert [y for _, y in read(path, "w7")] == [1, 0]
    with pytest.raises(InputError, match="by name"):
        read(path, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,10", "'sold': the row ends before"),
        ("12o.5,10,no", "'a': '12o.5' is not a number"),
        ("1,30,no", "'zip code': '30' is not among"),
        ("1,'10,no", "a quote is not closed"),
        ("{0 1,3 1}", "past the last"),
        ("{0 1,0 2}", "repeated"),
        ("{0 1", "must end in"),
        ("{a}", "not INDEX VALUE"),
    ],
)
def test_a_malformed_row_is_named(write, row, message):
    with pytest.raises(InputError, match=f"line 10.*{message}"):
        list(read(write(f"{HEADER}1,10,no\n{row}\n2,20,yes\n")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (declaring("relational", ""), "line 3, column 'y': .*'relational' are not read"),
        ("@relation r\n@attribute a numeric\n1\n", "line 3: .*@data"),
        ("@relation r\n@attribute a numeric\n", "ends before"),
        (HEADER, "no rows"),
    ],
)
def test_a_faulty_header_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


def test_it_resumes_after_any_batch(write, small_blocks):
    reader = Reader(write(HEADER + "".join(f"{i},10,no\n{{0 {i}.5}}\n" for i in range(15))))
    batches = list(reader.batches(4))
    assert len(rows_of(batches)) == 30
    for i, batch in enumerate(batches):
        assert rows_of(resume(reader, batch).batches()) == rows_of(batches[i + 1 :])


def test_a_pipe_gives_each_row_as_it_arrives(pipe):  # noqa: F811
    pipe(f"{HEADER}1,10,no\n".encode())
    batches = Reader("-").batches()
    assert rows_of([next(batches)]) == [(1, 1)]
    pipe(b"2,20,yes\n")
    assert rows_of([next(batches)]) == [(2, 2)]

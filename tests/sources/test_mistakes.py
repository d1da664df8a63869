import gzip

import pyarrow as pa
import pytest

from streamlearn._sources import InputError, Options, Reader, layout, read, stream

CSV = "a,b,y\n1,2,0\n3,4,1\n{}\n5,6,0\n"
JSON = '\n{{"a": 1, "y": 0}}\n{{"a": 1, "y": 1}}\n{}\n{{"a": 1, "y": 0}}\n'
SVM = "# rows\n0 1:1\n1 1:1\n{}\n0 1:1\n"
VW = "\n0 | a\n1 | a\n{}\n0 | a\n"


@pytest.mark.parametrize(
    ("template", "row", "column"),
    [
        (CSV, "7,1", "y"),
        (CSV, "7,8,1,9", "y"),
        (CSV, "7,12o.5,1", "b"),
        (CSV, "7,0x1f,1", "b"),
        (CSV, "inf,8,1", "a"),
        (CSV, "1e999,8,1", "a"),
        (CSV, "7,8,maybe", "y"),
        (CSV, '7,"8,1', "b"),
        (JSON, '{"a": 1, "y"', None),
        (JSON, '{"a": 1, "y": 0}{"a": 1, "y": 0}', None),
        (JSON, '{"a": 1, "a": 2, "y": 0}', None),
        (JSON, "[1, 0]", None),
        (JSON, '{"a": "12o.5", "y": 0}', "a"),
        (JSON, '{"a": [1, 2], "y": 0}', "a"),
        (SVM, "1 4:12o.5", "4"),
        (SVM, "1 4:1 4:2", "4"),
        (SVM, "1,2 4:1", "label"),
        (VW, "1 |n a:12o.5", "n^a"),
        (VW, "1 -2 | a", "weight"),
        (VW, "1 a", None),
    ],
)
def test_a_malformed_row_is_named_and_never_learned(write, template, row, column):
    path = write(template.format(row), "data")
    rows = read(path)
    assert [next(rows)[1], next(rows)[1]] == [0, 1]
    with pytest.raises(InputError, match="data, line 4") as error:
        next(rows)

    (batch,) = Reader(path, Options(on_error="skip")).batches()
    (problem,) = batch.skipped
    assert (problem.file, problem.line, problem.column) == (path, 4, column)
    assert str(problem) == str(error.value)
    assert batch.rows.tolist() == [1, 2, 4]
    assert batch.labels.to_pylist() == [0, 1, 0]


def test_lines_are_counted_through_cells_that_span_them(write):
    with pytest.raises(InputError, match="line 7, column 'b'"):
        list(read(write('a,b,y\n"x\n\ny",1,0\n\nz,2,1\nz,?!,0\n')))


def test_scripts_are_warned_of_skipped_rows(write):
    with pytest.warns(UserWarning, match="line 4"):
        assert len(list(read(write(CSV.format("7")), on_error="skip"))) == 3


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,y\n", {}, "no rows"),
        ("a,price\n1,2\n", {"target": "prcie"}, "did you mean 'price'"),
        ("a,y\n1,\n", {}, "empty in the first rows"),
        ("y\n1\n", {}, "no column to learn"),
        ("a,y\n1,2\n", {"weight": "y", "target": "y"}, "different columns"),
        ("a,y\n1,2\n", {"task": "ranking"}, "task must be one of"),
        ("a,y\n1,2\n", {"encoding": "utf-9"}, "unknown encoding"),
        ("a,y\n1,2\n", {"format": "parquet"}, "cannot read"),
        ("a,b\x1b[2J\n1,2\n", {"target": "zzz"}, r"b\\x1b"),
        ('[\n{"a": 1}\n]', {}, "not JSON Lines"),
        (b"PK\x03\x04 and so on", {}, "zip archive"),
        (bytes(range(8)) * 50, {}, "not text"),
        (gzip.compress(b"a,y\n1,2\n" * 99, mtime=0)[:-9], {}, "cut short"),
        (pa.compress(b"a,y\n1,2\n" * 99, "zstd", asbytes=True)[:-3], {}, "cut short"),
    ],
)
def test_a_mistake_gets_one_clear_line(write, content, options, message):
    with pytest.raises(InputError, match=message) as error:
        list(read(write(content), **options))
    assert str(error.value).isprintable()


def test_rows_before_the_damage_in_a_compressed_file_are_kept(write):
    rows = read(write(gzip.compress(b"a,y\n1,0\n2,1\n3,")[:-8]))
    assert [next(rows), next(rows)] == [({"a": 1}, 0), ({"a": 2}, 1)]
    with pytest.raises(InputError, match="cut short"):
        next(rows)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "*.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)


def test_input_past_a_limit_is_refused(write, monkeypatch, small_blocks):
    monkeypatch.setattr(stream, "MAX_LINE_BYTES", 500)
    with pytest.raises(InputError, match="line 3: longer than"):
        list(read(write("a,y\n1,0\n" + "9" * 2000)))
    monkeypatch.setattr(layout, "MAX_COLUMNS", 2)
    with pytest.raises(InputError, match="more than 2 columns"):
        read(write("a,b,y\n1,2,0\n"))


def test_a_row_of_totals_is_not_learned(write):
    path = write("shop,a,y\nEsso,1,2.5\nShell,2,3.5\nTotal,3,6\n")
    with pytest.raises(InputError, match=r"line 4.*totals"):
        list(read(path))
    assert len(list(read(path, kinds={"shop": "category"}))) == 3
    assert len(list(read(write("shop,a,y\nTotal,1,2.5\nShell,2,3.5\nTotal,3,6\n")))) == 3


@pytest.mark.parametrize(
    "options",
    [{"target": "a"}, {"task": "regression"}, {"kinds": {"a": "category"}}, {"ignore": ["a"]}],
)
def test_options_cannot_contradict_a_saved_schema(write, options):
    reader = Reader(write("a,y\n1,0\n"))
    reader.close()
    Reader(reader.paths, Options(target="Y", kinds={"a": "number"}), schema=reader.schema)
    with pytest.raises(InputError, match="start a new model"):
        Reader(reader.paths, Options(**options), schema=reader.schema)

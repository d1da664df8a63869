import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamlearn._sources import InputError, Options, Reader, read
from streamlearn._sources.splitting import squeezed

from .test_positions import resume, rows_of

CARS = """18.0   8   130.0      3504.  1\t"big  red car"
 9.0   8   ?          998.   2\t"van, long"
24.5   4    95.00     2372.  3\t"small"
"""


@pytest.mark.parametrize("gap", ["\t", "   "])
@pytest.mark.parametrize("options", [{}, {"format": "aligned"}, {"delimiter": " "}])
def test_columns_lined_up_with_gaps_and_a_quoted_name(write, gap, options):
    rows = list(read(write(CARS.replace("\t", gap), "cars.data"), 1, **options))
    assert [y for _, y in rows] == [18, 9, 24.5]
    assert rows[1][0] == {"column2": 8, "column4": 998, "column5": 2, "column6": "van, long"}


def test_single_quotes_enclose_a_cell_too(write):
    rows = read(write("""1   'ford torino'\n2   "a 'b' c"\n3   o'neil\n"""), 1, header=False)
    assert [x["column2"] for x, _ in rows] == ["ford torino", "a 'b' c", "o'neil"]


def test_a_commented_header_is_not_a_row(write):
    rows = read(write("# a b y\n" + "1.5   -2  0\n10.5  3  1\n" * 2))
    assert [y for _, y in rows] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "    a     b  y\n  1.5  -2.0  0\n 10.5   3.0  1\n",
        "a b y\n1.5 -2 0\n10.5  3 1\n",
        "a\tb\ty\n1.5\t\t-2\t0\n10.5\t3\t1\n",
        "a     b    y   \r\n1,5   -2   0  \r\n\r\n10,5  3    1\r\n",
        "Sales report\n\na     b   y\n1.5   -2  0\n# checked\n10.5  3   1",
        "# made by a script\na     b   y\n1.5   -2  0\n10.5  3   1\n",
        "a     b   y\n----  --  -\n1.5   -2  0\n10.5  3   1\n",
        "a\xa0\xa0\xa0b\xa0 y\n1.5   -2  0\n10.5\xa0\xa03   1\n",
    ],
)
def test_any_run_of_blanks_parts_cells(write, text):
    assert list(read(write(text))) == [({"a": 1.5, "b": -2}, 0), ({"a": 10.5, "b": 3}, 1)]


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("a b y\n1  0\n2 3 1\n", {"a": 1}),
        ("a\tb\ty\n1\t\t0\n2\t3\t1\n", {"a": 1}),
        ("a,  b,  y\n1,  2,  0\n2,  3,  1\n", {"a": 1, "b": 2}),
        ("x  y,1,0\nx  z,2,1\n", {"column1": "x  y", "column2": 1}),
    ],
)
def test_delimited_text_is_not_taken_for_it(write, text, x):
    assert next(read(write(text))) == (x, 0)


def test_even_gaps_make_no_empty_columns_unless_a_model_may_have_learned_so(write):
    path = write("1  2  0\n3  4  1\n")
    assert list(Reader(path).schema.kinds) == ["column1", "column2", "column3"]
    with pytest.warns(UserWarning, match="like_train=True"):
        assert next(read(path)) == ({"column1": 1, "column3": 2}, 0)


def test_a_blank_for_a_gap_is_a_malformed_row(write):
    with pytest.raises(InputError, match=r"line 4.*2 of 3 cells.*write \? for a gap"):
        list(read(write("a   b   y\n1   22  0\n11  2   1\n3       1\n4  4  0\n")))


def test_it_resumes_and_reads_new_files(write, small_blocks):
    path = write("   a  n y\n" + "".join(f'{i:4}  "{i % 2} x" 0\n' for i in range(30)))
    reader = Reader(path)
    batches = list(reader.batches(7))
    assert len(rows_of(batches)) == 30
    for i, batch in enumerate(batches):
        assert rows_of(resume(reader, batch).batches()) == rows_of(batches[i + 1 :])
    new = Reader(write("  5  x\n", "new"), Options(), schema=reader.schema, labelled=False)
    assert rows_of(new.batches()) == [(1, 5)]


def test_a_quote_keeps_gaps_only_to_the_end_of_its_line():
    assert squeezed(b'1  "a  b"  2\n3  "c  d\n4  5\n') == b'1 "a  b" 2\n3 "c  d\n4 5\n'


@given(st.lists(st.text(" \ta1", max_size=8), max_size=4))
def test_squeezing_splits_as_python_does(lines):
    text = "".join(f"{line}\n" for line in lines)
    assert squeezed(text.encode()).decode() == "".join(f"{' '.join(s.split())}\n" for s in lines)

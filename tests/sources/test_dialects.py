import bz2
import gzip
import lzma
from datetime import datetime

import pyarrow as pa
import pytest

from streamlearn._sources import InputError, read

CLEAN = "city,price,day,sold\nOrléans,1234.5,2024-01-13,yes\nOslo,-2,2024-02-01,no\nOslo,,,no\n"
ROWS = [
    ({"city": "Orléans", "price": 1234.5, "day": datetime(2024, 1, 13)}, "yes"),
    ({"city": "Oslo", "price": -2.0, "day": datetime(2024, 2, 1)}, "no"),
    ({"city": "Oslo"}, "no"),
]
HEADER, BODY = CLEAN.split("\n", 1)


def dated(first, second):
    return CLEAN.replace("2024-01-13", first).replace("2024-02-01", second)


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal comma": CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thin spaces": CLEAN.replace("1234.5", "1\u202f234.5"),
    "accounts": CLEAN.replace("1234.5", "$1234.50").replace(",-2,", ",(2),"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Sales\nMade by, the shop\n\n" + CLEAN,
    "padded titles": "Sales,,,\nShop,North,,\n,,,\n" + CLEAN,
    "comment": "# a, b, c, d\n" + CLEAN.replace("yes\n", "yes\n# checked\n"),
    "blank rows": CLEAN.replace("yes\n", "yes\n\n,,,\n  \n") + "\n\n",
    "header again": CLEAN.replace("yes\n", f"yes\n{HEADER}\n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("Oslo,,,no", "OSLO,,,No"),
    "full stop": CLEAN.replace("Oslo,,,no", "Ｏｓｌｏ,,,no."),
    "missing": CLEAN.replace(",,,", ",N/A,NULL,"),
    "quoted": "".join('"' + '","'.join(line.split(",")) + '"\n' for line in CLEAN.splitlines()),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "day first": dated("13/01/2024", "01/02/2024"),
    "month first": dated("1/13/24", "2/1/24"),
    "dots": dated("13.01.2024", "01.02.2024"),
    "month names": dated("13 Jan 2024", '"February 1, 2024"'),
    "offsets": dated("2024-01-13T01:00+01:00", "2024-01-31 7:00 PM -0500"),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(CLEAN.encode()),
    **{f"bzip2 -{level}": bz2.compress(CLEAN.encode(), level) for level in range(1, 9)},
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(write, name):
    assert list(read(write(SAVED_AS[name]))) == ROWS


@pytest.mark.parametrize(
    ("content", "flag", "option", "value"),
    [
        ("a;y\n1.234;0\n", "--decimal", {"decimal": ","}, 1234),
        ("a\ty\n1,234\t0\n", "--decimal", {"decimal": ","}, 1.234),
        ("a,y\n01/02/2024,0\n", "--date-order", {"date_order": "mdy"}, datetime(2024, 1, 2)),
    ],
)
def test_an_ambiguous_cell_names_the_flag_that_settles_it(write, content, flag, option, value):
    with pytest.raises(InputError, match=f"line 2, column 'a'.*ambiguous.*{flag}"):
        list(read(write(content)))
    assert list(read(write(content), **option)) == [({"a": value}, 0)]


def test_a_first_row_of_data_is_not_lost_as_a_header(write):
    assert list(read(write("1,,0\n2,5,1\n"))) == [
        ({"column1": 1}, 0),
        ({"column1": 2, "column2": 5}, 1),
    ]
    assert [y for _, y in read(write("red,a\nred,b\nblue,a\n"))] == ["a", "b", "a"]


def test_stray_quotes_in_tsv_join_no_rows(write):
    path = write('a\t"one two\nb\tthree"\na\t"four" five\n', "data.tsv")
    rows = list(read(path, 1, header=False, kinds={"2": "category"}))
    assert [x["column2"] for x, _ in rows] == ['"one two', 'three"', '"four" five']


def test_a_named_encoding_is_used(write):
    path = write("a,y\nМир,0\n".encode("cp1251"))
    assert list(read(path, encoding="cp1251")) == [({"a": "Мир"}, 0)]


def test_ints_can_turn_into_floats_late(write, small_blocks):
    rows = list(read(write("a,y\n" + "1,0\n" * 50 + "1.7,1\n")))
    assert rows[-1] == ({"a": 1.7}, 1)


def test_a_mistyped_first_row_is_not_taken_for_a_header(write):
    with pytest.raises(InputError, match="line 1, column 'column1'"):
        list(read(write("12o.5,2,0\n1,2,0\n3,4,1\n")))


def test_years_can_name_columns(write):
    assert list(read(write("2019,2020,y\n1,2,a\n"))) == [({"2019": 1, "2020": 2}, "a")]


def test_a_table_with_spaced_bars_is_not_vowpal_wabbit(write):
    assert list(read(write("1 | 2 | 0\n", "data"))) == [({"column1": 1, "column2": 2}, 0)]

import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamlearn._sources import InputError, Options, Reader, Schema, read, read_batches


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def saved_schema(path, **options):
    reader = Reader(path, Options(**options))
    list(reader.batches())
    return Schema.from_dict(json.loads(json.dumps(reader.schema.to_dict())))


def features(reader):
    return [row for batch in reader.batches() for row in batch.features.to_pylist()]


@pytest.mark.parametrize(
    ("labels", "task", "label_type"),
    [
        ([0, 1], "classification", "int"),
        (["-1.0", "+1"], "classification", "int"),
        ([2, 4], "classification", "int"),
        (range(10), "classification", "int"),
        (["True", "false"], "classification", "bool"),
        (["none", "mild"], "classification", "str"),
        (range(3, 9), "regression", "float"),
        (range(60), "regression", "float"),
        ([0.5, 1, 2], "regression", "float"),
    ],
)
def test_the_labels_decide_the_task(write, labels, task, label_type):
    y = (list(labels) * 60)[:120]
    schema = saved_schema(write(table(a=range(120), y=y)))
    assert (schema.task, schema.label_type) == (task, label_type)


def test_each_kind_is_recognised_and_described(write):
    n = range(40)
    content = table(
        user_id=n,
        day_number=n,
        token=[f"x{i}f" for i in n],
        postcode=["01234", "75001"] * 20,
        rooms=["1", "2", "3+", "1"] * 10,
        seen=["2024-01-01"] * 40,
        note=[f"item {i} came late" for i in n],
        y=[0, 1] * 20,
    )
    assert saved_schema(write(content)).describe() == [
        "Format: csv",
        "Target: y (the last column; --target picks another)",
        "Task: classification (from the labels; --task overrules)",
        "Numbers: day_number",
        "Categories: postcode, rooms",
        "Dates: seen",
        "Free text, as word counts: note",
        "Ignored as identifiers: user_id, token",
    ]


def test_options_overrule(write):
    path = write("y,ad,note,junk,w\n1,7,Free FREE tea!,3,2\n,8,,4,\n")
    kinds = {"AD": "category", "note": "text"}
    rows = list(read(path, "Y", task="regression", kinds=kinds, ignore=["junk"], weight="w"))
    assert rows == [({"ad": "7", "note:free": 2, "note:tea": 1}, 1.0, 2.0), ({"ad": "8"}, None, 1)]


def test_letter_case_can_be_kept(write):
    path = write("x,y\n1,a\n2,A\n")
    assert [y for _, y in read(path)] == ["a", "a"]
    assert [y for _, y in read(path, keep_case=True)] == ["a", "A"]


def test_ids_and_times_come_beside_the_features(write):
    path = write("key,at,a,y\n007,1970-01-02,1,0\n")
    (batch,) = Reader(path, Options(id="key", time="at")).batches()
    assert (batch.ids.to_pylist(), batch.times.to_pylist()) == (["007"], [86400])
    assert batch.features.column_names == ["at", "a"]


def test_a_column_that_starts_empty_takes_the_kind_of_its_first_value(write, small_blocks):
    rows = list(read(write("a,b,c,y\n" + "1,,,0\n" * 30 + "1,red,2.5,1\n")))
    assert rows[-1] == ({"a": 1, "b": "red", "c": 2.5}, 1)


@pytest.mark.parametrize("spell", [int, "c{}".format])
def test_guessed_classes_are_limited(write, spell):
    path = write(table(a=range(1200), y=map(spell, [0] * 1000 + list(range(200)))))
    with pytest.raises(InputError, match=r"line 1102.*over 100 classes.*--task"):
        list(read(path))
    assert len(list(read(path, task="classification"))) == 1200


def test_a_guess_from_few_rows_says_so_and_is_soon_given_up(write, small_blocks):
    path = write(table(a=range(13), y=[2] * 10 + [150, 320, 410]))
    reader = Reader(path)
    assert (
        "Task: classification (from only 10 row(s); --task overrules)" in reader.schema.describe()
    )
    with pytest.raises(InputError, match=r"line 13.*'320'.*from 10 row.*--task"):
        list(reader.batches())


def test_the_words_for_a_missing_value_can_be_chosen(write):
    path = write("a,c,y\n-999,NA,NA\nNA,EU,EU\n1,void,void\n")
    reader = Reader(path)
    list(reader.batches())
    assert reader.notes == ["Labels taken as missing: 'NA' (--missing overrules)"]
    rows = [({"c": "NA"}, "NA"), ({"c": "EU"}, "EU"), ({"a": 1}, None)]
    assert list(read(path, missing="Void,-999")) == rows


def test_json_keys_are_ignored_with_what_nests_in_them_however_late(write, small_blocks):
    late = '{"amount": 2, "m": {"new": 1}, "leak": "x", "mass": 3, "y": 1}'
    path = write('{"amount": 1, "m": {"a": 1}, "y": 0}\n' * 30 + late, "data.jsonl")
    rows = list(read(path, ignore=["m", "leak"]))
    assert [rows[0][0], rows[-1][0]] == [{"amount": 1}, {"amount": 2, "mass": 3}]
    with pytest.raises(InputError, match="did you mean 'amount'"):
        read(path, ignore=["amont"])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("Colour;Unit Price;other\nRED;1,5;x\n", "new.csv"),
        ('{"colour": "red", "unit_price": 1.5}\n', "new.jsonl"),
        ("1.5,red\n", "new.csv"),
    ],
)
def test_a_saved_schema_reads_other_layouts_without_the_target(write, content, name):
    schema = saved_schema(write("unit_price,colour,y\n2.5,Red,0\n"))
    reader = Reader(write(content, name), schema=schema, labelled=False)
    assert features(reader) == [{"unit_price": 1.5, "colour": "Red"}]


def test_a_saved_schema_settles_what_a_new_file_leaves_open(write):
    schema = saved_schema(write("d;a;y\n13/01/2024;1,5;0\n"))
    reader = Reader(write("d;a\n01/02/2024;1.234\n"), schema=schema, labelled=False)
    assert features(reader) == [{"d": datetime(2024, 2, 1), "a": 1234}]


def test_a_lone_text_column_is_not_split_at_its_commas(write):
    schema = saved_schema(write("a\tone two three four\na\tfive six seven eight\n"), target=1)
    reader = Reader(write("yes, no\nup, down\n", "new.txt"), schema=schema, labelled=False)
    assert [len(row["column2"]) for row in features(reader)] == [2, 2]


def test_a_file_without_a_needed_column_is_refused(write):
    schema = saved_schema(write("a,b,y\n1,2,0\n"))
    with pytest.raises(InputError, match="no column 'b'"):
        features(Reader(write("a,y\n1,0\n"), schema=schema))


def test_svmlight_indices_are_names_wherever_they_start(write):
    schema = saved_schema(write("1 0:5 2:7\n", "zero.svm"))
    reader = Reader(write("1:6 2:7\n", "one.txt"), schema=schema, labelled=False)
    assert features(reader) == [{"*": [(1, 6), (2, 7)]}]


def test_vowpal_wabbit_keeps_namespaces_importances_and_tags(write):
    path = write("1 2 'first|user:2 age:3 new new |item age\n-1 | a\n| b\n", "data.txt")
    (batch,) = Reader(path).batches()
    assert batch.weights.tolist() == [2, 1, 1]
    assert batch.ids.to_pylist() == ["first", None, None]
    assert list(read(path)) == [
        ({"user^age": 6, "user^new": 4, "item^age": 1}, 1),
        ({"a": 1}, -1),
        ({"b": 1}, None),
    ]


def test_json_keys_can_nest_and_come_late(write, small_blocks):
    late = {"y": 1, "A": 2, "user": {"age": 3}, "tags": ["x"], "v": [4], "tone": "red"}
    path = write('{"a": 1, "y": 0}\n' * 30 + json.dumps(late), "data.jsonl")
    x = {"a": 2, "user.age": 3, "tags=x": 1, "v.0": 4, "tone=red": 1}
    assert list(read(path))[-1] == (x, 1)


@pytest.mark.parametrize("extra", [{}, {"v": [[1.5], []]}])
def test_parquet_keeps_its_types(tmp_path, extra):
    columns = {
        "n": pa.array([1, None], pa.int8()),
        "c": pa.array(["a", "b"]).dictionary_encode(),
        "t": [datetime(2024, 1, 2, 3), None],
        "s": [{"k": 2.5}, None],
    }
    pq.write_table(pa.table(columns | extra | {"y": [True, False]}), tmp_path / "data")
    x = {"n": 1, "c": "a", "t": datetime(2024, 1, 2, 3), "s.k": 2.5}
    x |= {"v.0": 1.5} if extra else {}
    assert list(read(tmp_path / "data")) == [(x, True), ({"c": "b"}, False)]


def test_river_data_sets_come_as_river_gives_them():
    from river import datasets

    assert list(read("river:phishing")) == list(datasets.Phishing())
    with pytest.raises(InputError, match=r"does not ship inside River.*Phishing"):
        read("river:Elec2")


def test_globs_are_read_in_natural_order(write, tmp_path):
    for part in (10, 2, 1):
        write(f"a,y\n{part},0\n", f"part{part}.csv")
    write("", "part0.csv")
    batches = read_batches(tmp_path / "part*.csv")
    assert [X["a"].to_pylist() for X, _ in batches] == [[1], [2], [10]]

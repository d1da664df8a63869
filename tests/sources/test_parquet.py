import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamlearn._sources import InputError, Options, Reader, parquet_columns, read

from .test_positions import resume, rows_of

FRAME = pd.DataFrame({"a": [0.5, 1.5, 2.5, 3.5], "y": [0, 1, 1, 0]})


@pytest.fixture
def save(tmp_path):
    def save(table, name="data.parquet"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), path, row_group_size=3)
        return path

    return save


def features(*sources, **options):
    batches = Reader(sources, Options(**options)).batches()
    return pa.concat_tables(batch.features for batch in batches).to_pydict()


@pytest.mark.parametrize("index", [["p", "q", "r", "s"], [7, 3, 9, 4], range(10, 18, 2)])
def test_a_named_index_is_the_row_s_id(save, index):
    path = save(FRAME.set_axis(pd.Index(index, name="key")))
    reader = Reader(path)
    assert reader.schema.kinds == {"a": "number", "y": "target", "key": "id"}
    assert [id for b in reader.batches() for id in b.ids.to_pylist()] == list(map(str, index))
    assert list(features(path, kinds={"key": "category"})) == ["a", "key"]
    assert Reader(path, Options(target="key", task="classification")).schema.id is None
    assert next(read(path)) == ({"a": 0.5}, 0)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(list("ppqq"), name="u"),
        pd.MultiIndex.from_product([list("pq"), list("rs")], names=["u", "v"]),
    ],
)
def test_an_index_that_cannot_be_an_id_is_features(save, index):
    assert list(features(save(FRAME.set_axis(index)))) == ["a", *index.names]


@pytest.mark.filterwarnings("ignore:'when' is given in UTC")
@pytest.mark.parametrize("target", [None, "y"])
@pytest.mark.parametrize("zone", [None, "Europe/Rome"])
def test_an_index_of_dates_is_the_id_and_a_feature(save, target, zone):
    frame = FRAME.set_axis(pd.date_range("2024-01-01", periods=4, tz=zone, name="when"))
    reader = Reader(path := save(frame), Options(target=target))
    assert reader.schema.kinds == {"a": "number", "y": "target", "when": "date"}
    assert next(reader.batches()).ids[1].as_py().startswith("2024-01-02")
    assert list(next(read(path, target))[0]) == ["a", "when"]
    assert list(features(path, id="when")) == list(features(path, ignore=["when"])) == ["a"]
    assert list(next(read(save(frame[["y"]]), target))[0]) == ["when"]


@pytest.fixture
def folder(save, tmp_path):
    for country in ("7", "c%C3%B4te", "__HIVE_DEFAULT_PARTITION__"):
        save(FRAME[:2], f"table/country={country}/year=2024/part-0.parquet")
    save(FRAME, "table/_temporary/part-0.parquet")
    save(FRAME, "table/.draft.parquet")
    (tmp_path / "table/README").write_text("notes")
    return tmp_path / "table"


def test_a_folder_is_one_table_with_its_partitions_as_columns(folder):
    found = features(folder)
    assert found["country"] == ["7", "7", None, None, "côte", "côte"]
    assert found["year"] == [2024] * 6
    assert features(folder / "country=*/*/*.parquet") == found
    assert next(read(folder)) == ({"a": 0.5, "country": "7", "year": 2024}, 0)
    assert [y for _, y in read(folder, "country")] == found["country"]


@pytest.mark.parametrize(
    ("values", "task", "may_be_quantity"),
    [
        (range(60, 141, 10), "regression", False),
        ([1, 1.5, 2], "regression", False),
        (range(1, 10), "classification", True),
        ([0, 1], "classification", False),
    ],
)
def test_every_partition_decides_the_task(save, tmp_path, values, task, may_be_quantity):
    for value in values:
        save({"a": np.arange(25.0)}, f"table/y={value}/part.parquet")
    schema = Reader(tmp_path / "table", Options(target="y")).schema
    assert (schema.task, schema.may_be_quantity) == (task, may_be_quantity)


def test_a_partition_of_ids_is_a_category(save, tmp_path):
    for store in (1, 2):
        save(FRAME[:1], f"table/store_id={store}/part.parquet")
    assert features(tmp_path / "table")["store_id"] == ["1", "2"]


def test_a_lone_file_gets_only_the_partitions_that_are_asked_for(folder):
    path = folder / "country=7/year=2024/part-0.parquet"
    assert list(features(path)) == ["a"]
    (batch,) = Reader(path, schema=Reader(folder).schema).batches()
    assert batch.features["country"].to_pylist() == ["7", "7"]


def test_a_folder_resumes_with_new_parts(folder, save):
    reader = Reader(folder)
    *_, last = reader.batches()
    save(FRAME[2:], "table/country=at/year=2025/000000_0")
    reader.paths = [folder]
    assert rows_of(resume(reader, last).batches()) == [(7, 2.5), (8, 3.5)]


def test_a_delta_table_is_refused(folder):
    (folder / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        read(folder)


@pytest.mark.parametrize(("unit", "ticks"), [("s", 90), ("ms", 90_000), ("ns", 90 * 10**9)])
def test_durations_are_seconds(save, unit, ticks):
    wait = pa.array([ticks], pa.duration(unit))
    assert features(save({"wait": wait, "y": [0]})) == {"wait": [90]}
    waits = pa.ListArray.from_arrays([0, 1], wait)
    assert features(save({"waits": waits, "y": [0]}))["waits.0"] == [90]


def test_what_models_of_the_release_learned_from_is_unchanged(save, tmp_path):
    frame = FRAME.assign(wait=np.array([1500] * 4, "m8[ms]")).set_axis([7, 3, 9, 4])
    for country in ("at", "be"):
        save(frame.rename_axis("key"), f"country={country}/part.parquet")
    files = tmp_path / "*/*.parquet"
    with (
        pytest.warns(UserWarning, match="'country' is left out"),
        pytest.warns(UserWarning, match="'wait' is given in ms.*seconds"),
    ):
        assert next(read(files, "y")) == ({"a": 0.5, "wait": 1500, "key": 7}, 0)
    old = Reader(files, Options(target="y", as_released=True)).schema
    batch = next(Reader(files, schema=old).batches())
    assert batch.features.to_pylist()[0] == {"a": 0.5, "wait": 1500, "key": 7}


@pytest.mark.parametrize("type", [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2)])
def test_bytes_are_text_or_else_hexadecimal_in_every_row_group(save, type):
    path = save({"b": pa.array([b"ok", b"\xff\x01", None, b"ok"], type), "y": FRAME["y"]})
    assert features(path) == {"b": ["ok", "ff01", None, "ok"]}


def test_uuids_are_spelled_as_usual(save):
    ids = pa.array([uuid.UUID(int=1).bytes], pa.uuid())
    assert features(save({"u": ids, "y": [0]})) == {"u": [str(uuid.UUID(int=1))]}


def test_a_tensor_is_spread_or_refused_by_name(save, monkeypatch):
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(24.0).reshape(4, 2, 3))
    path = save({"image": tensor, "a": FRAME["a"], "y": FRAME["y"]})
    assert features(path)["image.5"] == [5, 11, 17, 23]
    monkeypatch.setattr(parquet_columns, "MAX_COLUMNS", 5)
    with pytest.raises(InputError, match=r"column 'image'.*--ignore"):
        read(path)
    assert list(features(path, ignore=["image"])) == ["a"]

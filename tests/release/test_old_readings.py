"""Saved models read their input as they learned it."""

import pytest

import streamlearn as sl

from . import nameless, readings, records
from .test_old_files import every_format

FOLDER = records.FIXTURES / "format-1"
RECORDED = records.read(FOLDER / "readings.json")
NAMELESS = records.read(FOLDER / "nameless.json")


pytestmark = pytest.mark.filterwarnings("ignore:'at' is given in UTC")


@pytest.fixture(autouse=True)
def _with_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readings.write_file()


@every_format
@pytest.mark.parametrize("teacher", RECORDED)
def test_it_predicts_as_it_did_also_once_saved_again(folder, teacher):
    sl.load(folder / f"zoned-{teacher}.sl").save("again.sl")
    recorded = records.read(folder / "readings.json")[teacher]
    records.assert_matches(readings.predictions(teacher, "again.sl"), recorded, 1e-4)


@every_format
@pytest.mark.parametrize("teacher", NAMELESS)
def test_it_gets_nameless_values_as_it_learned_them(folder, teacher):
    nameless.write_file()
    sl.load(folder / f"nameless-{teacher}.sl").save("again.sl")
    recorded = records.read(folder / "nameless.json")[teacher]
    records.assert_matches(nameless.predictions(teacher, "again.sl"), recorded, 1e-7)


def test_the_command_s_model_keeps_utc_for_zoned_records():
    model = sl.load(FOLDER / "zoned-command.sl")
    found = [model.predict_one(x | {"rownames": i}) for i, x in enumerate(readings.ROWS[:8], 1)]
    assert found == pytest.approx(RECORDED["command"]["command"], abs=1e-4)


def test_it_is_not_merged_with_a_model_on_another_clock():
    new = sl.KernelRegressor()
    new.learn_many(readings.ROWS, readings.TARGETS)
    with pytest.raises(ValueError, match="read dates in different ways"):
        sl.merge([sl.load(FOLDER / "zoned-dicts.sl"), new])

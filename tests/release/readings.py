"""Models that learned zoned times and integer ids, by each way in."""

import datetime

import streamlearn as sl

from . import command, records
from .saved_runs import read_predictions, write_lines

ZONE = datetime.timezone(datetime.timedelta(hours=9))
START = datetime.datetime(2024, 1, 1, tzinfo=ZONE)
ROWS = [{"at": START + datetime.timedelta(hours=5 * i), "user_id": i % 9} for i in range(70)]
TARGETS = [(x["at"].hour < 12) + x["user_id"] / 4 for x in ROWS]


def write_file():
    pairs = enumerate(zip(ROWS, TARGETS, strict=True), 1)
    lines = (f"{i},{x['at'].isoformat()},{x['user_id']},{y}" for i, (x, y) in pairs)
    write_lines("rows.csv", ["rownames,at,user_id,y", *lines])


def teach(teacher, path):
    if teacher == "command":
        command.run(f"train rows.csv --model kernel --save {path}")
        return
    model = sl.KernelRegressor()
    for x, y in sl.read("rows.csv") if teacher == "read" else zip(ROWS, TARGETS, strict=True):
        model.learn_one(x, y)
    model.save(path)


def predictions(teacher, path):
    """For the first rows, by each way that served such a model."""
    model = sl.load(path)
    if teacher == "dicts":
        return {"dicts": [model.predict_one(x) for x in ROWS[:8]]}
    command.run(f"predict {path} rows.csv --output predictions.csv")
    return {
        "read": [model.predict_one(x) for x, _ in sl.read("rows.csv")][:8],
        "read_batches": model.predict_many(next(sl.read_batches("rows.csv"))[0])[:8],
        "command": [line[-1] for line in read_predictions("predictions.csv")[1:9]],
    }


def freeze(folder):
    """It works in the current folder."""
    write_file()
    paths = {teacher: folder / f"zoned-{teacher}.sl" for teacher in ("command", "read", "dicts")}
    for teacher, path in paths.items():
        teach(teacher, path)
    records.write(folder / "readings.json", {t: predictions(t, path) for t, path in paths.items()})

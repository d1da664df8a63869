"""Models that learned Vowpal Wabbit's nameless values, which format 1 added up."""

import streamlearn as sl

from . import command, records
from .saved_runs import read_predictions, write_lines


def write_file():
    rows = ((i % 5, i % 3, i % 4) for i in range(70))
    write_lines("rows.vw", [f"{a + b + c}.5 |n :{a} :{b} 1:{c} | :{c} :1" for a, b, c in rows])


def teach(teacher, path):
    if teacher == "command":
        command.run(f"train rows.vw --model linear --save {path}")
        return
    X, y = zip(*sl.read("rows.vw"), strict=True)
    model = sl.LinearRegressor() if teacher == "read" else sl.batch.ERMRegressor()
    (model.learn_many if teacher == "read" else model.fit)(list(X), list(y))
    model.save(path)


def predictions(teacher, path):
    """For the first rows, by each way that served such a model."""
    model, rows = sl.load(path), [x for x, _ in sl.read("rows.vw")][:8]
    if teacher == "batch":
        return {"read": model.predict(rows)}
    command.run(f"predict {path} rows.vw --output predictions.csv")
    return {
        "read": [model.predict_one(x) for x in rows],
        "list": model.predict_many(rows),
        "read_batches": model.predict_many(next(sl.read_batches("rows.vw"))[0])[:8],
        "command": [line[-1] for line in read_predictions("predictions.csv")[1:9]],
    }


def freeze(folder):
    """It works in the current folder."""
    write_file()
    paths = {teacher: folder / f"nameless-{teacher}.sl" for teacher in ("command", "read", "batch")}
    for teacher, path in paths.items():
        teach(teacher, path)
    records.write(folder / "nameless.json", {t: predictions(t, path) for t, path in paths.items()})

"""One table in every form that a model can be given it."""

import csv
import datetime
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import streamlearn as sl


def _text(value):
    return value.isoformat() if isinstance(value, datetime.date) else value


def write(path, records):
    if path.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.endswith(".jsonl"):
        Path(path).write_text("".join(json.dumps(row, default=_text) + "\n" for row in records))
    else:
        with Path(path).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(records[0]))
            writer.writeheader()
            writer.writerows({name: _text(v) for name, v in row.items()} for row in records)
    return path


def records_of(path):
    """As the file has them, target and all."""
    if path.endswith(".parquet"):
        return pq.read_table(path).to_pylist()
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(map(json.loads, file) if path.endswith(".jsonl") else csv.DictReader(file))


def frames_of(path):
    if path.endswith(".parquet"):
        return {"pandas": pd.read_parquet(path), "polars": pl.read_parquet(path)} | {
            "arrow": pq.read_table(path)
        }
    if path.endswith(".jsonl"):
        return {"pandas": pd.DataFrame(records_of(path))}
    return {"pandas": pd.read_csv(path), "strings": pd.read_csv(path, dtype=str)}


def by_command(cli, model_path, path):
    outcome = cli(f"predict {model_path} {path}")
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))["prediction"].to_numpy()


def by_reader(model, path, /, **options):
    batches = [model.predict_many(X) for X, _ in sl.read_batches(path, batch_size=7, **options)]
    return {
        "read": [model.predict_one(x) for x, _ in sl.read(path, **options)],
        "read_batches": np.concatenate(batches),
    }


def by_every_way(model, path, target="y"):
    found = by_records(model, path) | by_reader(model, path, target=target)
    return found | {
        f"{way}, like train": p for way, p in by_reader(model, path, like_train=True).items()
    }


def by_records(model, path):
    records = records_of(path)
    return {
        "records": [model.predict_one(x) for x in records],
        "list": model.predict_many(records),
        **{name: model.predict_many(frame) for name, frame in frames_of(path).items()},
    }


def assert_alike(predictions, expected, tolerance=1e-7):
    for way, found in predictions.items():
        np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=way)

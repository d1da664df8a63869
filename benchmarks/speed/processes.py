"""Whole processes, which may use every core."""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import compute, csv

from .data import gaussian_rows
from .race import Contender, Result, race

OUR_FIRST_PREDICTION = """
import streamlearn as sl
model = sl.{}Classifier()
"""
RIVERS_FIRST_PREDICTION = """
from river import linear_model, preprocessing
model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
"""
LEARN_AND_PREDICT = "model.learn_one({'a': 1.0}, True); model.predict_one({'a': 2.0})"
KEEPS_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # pip has compiled the peers, but not a checkout


def python(*args: str, error: Callable[[str], float] = lambda _: math.nan, **env: str) -> Contender:
    def run() -> Callable[[], float]:
        done = subprocess.run(
            [sys.executable, *args],
            capture_output=True,
            text=True,
            check=True,
            env=os.environ | KEEPS_BYTECODE | env,
        )
        return lambda: error(done.stdout + done.stderr)

    return run


def _write_files(folder: Path, n: int) -> None:
    """The same rows, to six significant digits, as CSV and in Vowpal Wabbit's format."""
    X, y = gaussian_rows(n, 10)
    plain = csv.WriteOptions(include_header=False, quoting_style="none")
    names = [f"x{j}" for j in range(10)]
    with (folder / "rows.csv").open("wb") as as_csv, (folder / "rows.vw").open("wb") as as_vw:
        as_csv.write(",".join([*names, "y\n"]).encode())
        for start in range(0, n, 500_000):
            span = slice(start, start + 500_000)
            cells = [pa.array(column).cast("string") for column in X[span].round(5).T]
            labels = pa.array(2 * y[span] - 1).cast("string")
            csv.write_csv(pa.table([*cells, labels], [*names, "y"]), as_csv, plain)
            pairs = [
                compute.binary_join_element_wise(*pair, ":")
                for pair in zip(names, cells, strict=True)
            ]
            lines = compute.binary_join_element_wise(labels, "|", *pairs, " ")
            csv.write_csv(pa.table([lines], ["line"]), as_vw, plain)


def command(options: argparse.Namespace) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_files(folder, options.rows)
        ours = python(
            *(
                "-m",
                "streamlearn",
                "train",
                str(folder / "rows.csv"),
                "--model",
                "linear",
                "--json",
            ),
            error=lambda printed: json.JSONDecoder().raw_decode(printed)[0]["error"],
        )
        theirs = python(
            *(
                "-m",
                "vowpalwabbit",
                "-d",
                str(folder / "rows.vw"),
                "--loss_function",
                "logistic",
                "--binary",
            ),
            error=lambda printed: float(re.findall(r"average loss = (\S+)", printed)[0]),
        )
        work = f"`train --model linear`, CSV of {options.rows:,} × 10"
        yield Result(work, "Vowpal Wabbit's command", *race(ours, theirs, rounds=3))


def start(_: argparse.Namespace) -> Iterator[Result]:
    ours = python("-c", OUR_FIRST_PREDICTION.format("Linear") + LEARN_AND_PREDICT)
    theirs = python("-c", RIVERS_FIRST_PREDICTION + LEARN_AND_PREDICT)
    yield Result("import to first prediction", "River, logistic regression", *race(ours, theirs))

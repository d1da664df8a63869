"""Real streams, and the test-then-train error that every comparison uses."""

import argparse
import collections
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import datasets

MOST_ROWS = 20_000
WARM_UP = 100  # rows that are learned but not scored

Sample = tuple[dict[Any, Any], Any]

RIVERS_OWN = ["Bananas", "Phishing", "ImageSegments", "Shuttle", "TrumpApproval", "ChickWeights"]


def add_stream_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--streams",
        type=Path,
        help="a folder of CSV files with a `target`, in place of packaged data",
    )
    parser.add_argument(
        "--quantities",
        nargs="*",
        default=[],
        metavar="NAME",
        help="those of its streams whose whole-number targets are not classes",
    )


def streams(options: argparse.Namespace) -> Iterator[tuple[str, list[Sample]]]:
    if options.streams is None:
        for name in RIVERS_OWN:
            dataset = getattr(datasets, name)()
            rows, y = zip(*dataset.take(MOST_ROWS), strict=True)
            yield name, _samples(rows, pd.Series(y), is_quantity=dataset.task == "Regression")
        return
    for path in sorted(options.streams.glob("*.csv*")):
        frame = pd.read_csv(path, nrows=MOST_ROWS)
        name, y = path.name.partition(".")[0], frame["target"]
        is_quantity = name in options.quantities or (y.dtype.kind == "f" and y.nunique() > 2)
        yield name, samples_of(frame, "target", is_quantity=is_quantity)


def samples_of(frame: pd.DataFrame, target: str, *, is_quantity: bool) -> list[Sample]:
    """Raw rows, without their missing cells."""
    records = frame.drop(columns=target).to_dict("records")
    rows = [{name: value for name, value in x.items() if not pd.isna(value)} for x in records]
    return _samples(rows, frame[target], is_quantity=is_quantity)


def _samples(rows: Sequence[Any], y: Any, *, is_quantity: bool) -> list[Sample]:
    """Quantities become floats, and two classes booleans."""
    if is_quantity:
        y = y.astype(float)
    elif y.nunique() == 2:
        y = y == y.max()
    return list(zip(rows, y.tolist(), strict=True))


def read_messages(path: Path) -> list[Sample]:
    """Word counts from lines of `label<TAB>text`."""
    pairs = [line.split("\t", 1) for line in path.read_text("utf-8").splitlines()]
    return [
        (dict(collections.Counter(re.findall(r"\w+", text.lower()))), label == "spam")
        for label, text in pairs
    ]


def is_regression(samples: list[Sample]) -> bool:
    return isinstance(samples[0][1], float)


def error_of(served: Sequence[Any], y: Sequence[Any]) -> float:
    """The error rate, or for quantities the RMSE."""
    served, y = served[WARM_UP:], y[WARM_UP:]
    if not isinstance(y[0], float):
        return float(np.mean([guess != label for guess, label in zip(served, y, strict=True)]))
    with np.errstate(all="ignore"):
        error = float(np.sqrt(np.mean(np.subtract(served, y) ** 2)))
    return error if math.isfinite(error) else math.inf


def prequential_error(model: Any, samples: list[Sample]) -> float:
    served = []
    try:
        for x, y in samples:
            served.append(model.predict_one(x))
            model.learn_one(x, y)
    except OverflowError:
        return math.inf
    return error_of(served, [y for _, y in samples])


def prequential_log_loss(model: Any, samples: list[Sample]) -> float:
    chances = []
    for x, y in samples:
        chances.append(model.predict_proba_one(x).get(y, 0.0))
        model.learn_one(x, y)
    # A forest's votes can be unanimous and wrong, which should cost it much but not everything.
    return float(-np.log(np.maximum(chances[WARM_UP:], 1e-6)).mean())


def print_row(*cells: str) -> None:
    """Of a Markdown table."""
    print(f"| {' | '.join(cells)} |", flush=True)

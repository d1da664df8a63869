"""Small seeded streams."""

import csv
from pathlib import Path

import numpy as np
import pytest


def rows(n, *, regression=False, third_class_from=None, seed=0):
    rng = np.random.default_rng(seed)
    made = []
    for i in range(n):
        a, b, noise = rng.normal(size=3).round(3).tolist()
        city = ["Lyon", "Oslo", "Pune"][rng.integers(3)]
        y = round(3 * a + (city == "Oslo") + noise, 3)
        if not regression:
            is_third = third_class_from is not None and i >= third_class_from and b > 1
            y = "eggs" if is_third else "spam" if y > 1.5 else "ham"
        made.append({"a": a, "b": b, "city": city, "y": y})
    return made


def write(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return rows


def read(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def features(row):
    return {name: row[name] for name in ("a", "b", "city")}


def loop(model, rows):
    """What a script would get: each row's prediction from before it was learned."""
    predictions = []
    for row in rows:
        predictions.append(model.predict_one(features(row)))
        if row["y"] is not None:
            model.learn_one(features(row), row["y"], row.get("w", 1.0))
    return predictions


def nearly(value):
    """Sums that are taken in another order may differ in the last digits."""
    if isinstance(value, dict):
        return {key: nearly(item) for key, item in value.items()}
    return pytest.approx(value, rel=1e-12) if isinstance(value, float) else value


def assert_same_results(found, expected):
    assert found == nearly(expected)

"""`predict_one` and `learn_one` on dicts."""

import argparse
import itertools
import statistics
from collections.abc import Iterator
from datetime import datetime, timedelta

from river import linear_model, preprocessing

import streamlearn as sl

from .. import peers, protocol
from .data import as_dicts, gaussian_rows, word_counts
from .race import Lap, Result, dict_loop, race


def dicts(_: argparse.Namespace) -> Iterator[Result]:
    def river() -> object:
        return preprocessing.StandardScaler() | linear_model.LogisticRegression()

    for n, d in [(30_000, 10), (10_000, 100)]:
        samples = as_dicts(*gaussian_rows(n, d))
        laps = race(dict_loop(sl.LinearClassifier, samples), dict_loop(river, samples))
        yield Result(f"dicts of {d} floats", "River, scaler and logistic regression", *laps, n)

    samples, start = as_dicts(*gaussian_rows(30_000, 10)), datetime(2024, 1, 1)
    times = (start + timedelta(seconds=997 * i) for i in itertools.count())
    dated = [(x | {"when": time}, y) for (x, y), time in zip(samples, times, strict=False)]
    laps = race(dict_loop(sl.LinearClassifier, dated), dict_loop(river, samples))
    yield Result("the 10 floats and a datetime", "River, on the floats alone", *laps, len(dated))


def words(options: argparse.Namespace) -> Iterator[Result]:
    if options.sms:
        work, samples = "word counts of SMS messages", protocol.read_messages(options.sms)
    else:
        work, samples = "word counts, synthetic", word_counts(6000, 10_000, 18, zipf=True)
    rivals = {
        "River, logistic regression": linear_model.LogisticRegression,
        "Vowpal Wabbit from Python": lambda: peers.VowpalWabbit([False, True]),
    }
    ours, *theirs = race(
        *(dict_loop(make, samples) for make in [sl.LinearClassifier, *rivals.values()]), rounds=9
    )
    for name, lap in zip(rivals, theirs, strict=True):
        yield Result(work, name, ours, lap, len(samples))


def auto(options: argparse.Namespace) -> Iterator[Result]:
    """Errors are given as ratios to the forest's, since the streams have different units."""
    laps = []
    for _, samples in protocol.streams(options):
        is_regression = protocol.is_regression(samples)
        ours = dict_loop(sl.AutoRegressor if is_regression else sl.AutoClassifier, samples)
        [lap] = race(ours, rounds=3)
        forest = dict_loop(lambda: peers.forest(is_regression), peers.one_hot(samples, dense=True))  # noqa: B023
        [rival] = race(forest, rounds=1)
        laps.append(
            (lap.seconds / len(samples), rival.seconds / len(samples), lap.error / rival.error)
        )
    mine, theirs, error = map(statistics.geometric_mean, zip(*laps, strict=True))
    work = f"Auto, geometric mean of {len(laps)} real streams"
    yield Result(work, "River, adaptive random forest", Lap(2 * mine, error), Lap(2 * theirs, 1), 2)

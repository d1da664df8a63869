"""Our defaults against the best of River and Vowpal Wabbit: `python -m benchmarks.accuracy`."""

import argparse
import statistics

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

import streamlearn as sl

from . import peers
from .protocol import (
    Sample,
    add_stream_options,
    is_regression,
    prequential_error,
    prequential_log_loss,
    print_row,
    streams,
)


def errors(options: argparse.Namespace) -> None:
    print("| stream | best linear peer | best peer | Linear | Kernel | Auto |\n|" + "---|" * 6)
    ratios = []
    for name, samples in streams(options):
        regresses = is_regression(samples)
        labels = [] if regresses else sorted({y for _, y in samples})
        dense = peers.one_hot(samples, dense=True)
        best_linear = min(
            prequential_error(peers.VowpalWabbit(labels), peers.one_hot(samples, dense=False)),
            *(prequential_error(model, dense) for model in peers.linear_grid(len(labels))),
        )
        others = peers.forest(regresses), peers.nearest_neighbours(regresses)
        best = min(best_linear, *(prequential_error(model, dense) for model in others))
        task = "Regressor" if regresses else "Classifier"
        rivals = {"Linear": best_linear, "Kernel": best, "Auto": best}
        ratios.append(
            [prequential_error(getattr(sl, k + task)(), samples) / v for k, v in rivals.items()]
        )
        print_row(name, f"{best_linear:.4g}", f"{best:.4g}", *(f"{r:.2f}" for r in ratios[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print_row("geometric mean", "", "", *(f"{mean:.3f}" for mean in means))


def probabilities(options: argparse.Namespace) -> None:
    print("| log loss | Auto | River's logistic regression | River's forest |\n|" + "---|" * 4)
    for name, samples in streams(options):
        if isinstance(samples[0][1], bool):
            dense = peers.one_hot(samples, dense=True)
            runs = [
                (sl.AutoClassifier(), samples),
                (peers.linear(2), dense),
                (peers.forest(False), dense),
            ]
            print_row(name, *(f"{prequential_log_loss(*run):.3f}" for run in runs))


def click_stream(n_fields: int, spread: float, exponent: float) -> list[Sample]:
    """Ids drawn by Zipf's law, each with a normal effect on the log-odds, and 0.5% positives."""
    rng = np.random.default_rng(0)
    ids = rng.zipf(exponent, (200_000, n_fields)) % 20_000
    scores = rng.normal(0, spread, (n_fields, 20_000))[np.arange(n_fields), ids].sum(axis=1)
    bias = brentq(lambda bias: expit(scores + bias).mean() - 0.005, -50, 50)
    rows = [{f"f{j}": str(code) for j, code in enumerate(row)} for row in ids.tolist()]
    return list(zip(rows, (rng.random(len(ids)) < expit(scores + bias)).tolist(), strict=True))


def clicks(_: argparse.Namespace) -> None:
    print("| log loss on clicks | Linear | Vowpal Wabbit |\n|" + "---|" * 3)
    for n_fields, spread, exponent in [(3, 1.0, 1.3), (8, 0.5, 1.2), (20, 0.3, 1.1)]:
        samples = click_stream(n_fields, spread, exponent)
        ours = prequential_log_loss(sl.LinearClassifier(), samples)
        theirs = prequential_log_loss(
            peers.VowpalWabbit([False, True]), peers.one_hot(samples, dense=False)
        )
        print_row(f"{n_fields} fields", f"{ours:.5f}", f"{theirs:.5f}")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (errors, probabilities, clicks)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy")
    parser.add_argument("--only", choices=tables)
    add_stream_options(parser)
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        tables[name](options)
        print()

"""The report's plots, each as an SVG element in which text stays text."""

from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib import ticker
from matplotlib.figure import Figure

from ..._plotting import BLUE, GREY, ORANGE, PALE, as_svg, count_rows, draw_risk
from ..._text import label_text, shortened
from .. import ranking
from ..metrics import MOST_CONFUSED, ClassMetrics, Metrics
from ..sample import row_numbers
from ..trace import Point
from .thresholds import thresholds

MOST_CLASSES, MOST_BARS = 30, 15
MOST_GROUPS, LEAST_IN_GROUP = 10, 20  # in a calibration plot, and rows of the rarer class in each
MOST_STRETCHES, LEAST_IN_STRETCH = 20, 25  # of sampled rows, for residuals over time
MARKED_COSTS = (0.1, 1, 10, 100)


@as_svg
def learning_curve(figure: Figure, points: list[Point], metrics: Metrics) -> None:
    axes = figure.subplots()
    rows, loss, weight = np.array([(p.row, p.loss, p.weight) for p in points if p.weight]).T
    error, baseline = metrics.measure.from_mean, metrics.scores()["baseline"]["error"]
    so_far = error(loss / weight)
    earlier = np.maximum(0, np.arange(len(rows)) - 4)  # about a sixth of the rows before
    lately = error((loss - loss[earlier]) / (weight - weight[earlier]))
    shown = rows >= min(20, rows[-1] / 10)
    settled = rows >= min(200, rows[-1] / 10)
    axes.plot(rows[settled], lately[settled], color=PALE, label="lately")
    axes.plot(rows[shown], so_far[shown], color=BLUE, linewidth=2, label="all rows so far")
    axes.axhline(baseline, color=GREY, linestyle="--", label="baseline, over the whole run")
    count_rows(axes)
    axes.set_ylim(bottom=0)
    if isinstance(metrics, ClassMetrics):
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_ylabel("error rate" if isinstance(metrics, ClassMetrics) else "RMSE")
    figure.legend(loc="outside upper center", ncols=3)


@as_svg
def risk(figure: Figure, points: Any, bound_name: str) -> None:
    draw_risk(figure.subplots(), points, bound_name)


@as_svg
def precision_against_recall(figure: Figure, ranks: ranking.Histogram) -> None:
    axes, (precision, recall) = figure.subplots(), ranking.precision_and_recall(ranks)
    axes.step([0, *recall], [precision[0], *precision], color=BLUE, linewidth=2, label="model")
    axes.axhline(precision[-1], color=GREY, linestyle="--", label="chance")
    for cost, _, own_precision, own_recall in thresholds(ranks):
        if cost in MARKED_COSTS:
            axes.plot(own_recall, own_precision, "o", color=ORANGE)
            axes.annotate(
                f"cost {cost:g}",
                (own_recall, own_precision),
                (-6, -4),
                textcoords="offset points",
                ha="right",
                va="top",
            )
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(ticker.PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)


@as_svg
def calibration(figure: Figure, ranks: ranking.Histogram) -> None:
    n_groups = int(np.clip(ranks.sum(axis=1).min() // LEAST_IN_GROUP, 2, MOST_GROUPS))
    axes, (given, found) = figure.subplots(), ranking.calibration(ranks, n_groups)
    top = min(1.02, 1.15 * max(given.max(), found.max()))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", label="perfect")
    axes.plot(given, found, "o-", color=BLUE, linewidth=2, label="model", clip_on=False)
    axes.set(xlabel="probability given", ylabel="share that had the class")
    axes.set(xlim=(0, top), ylim=(0, top))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(ticker.PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)


@as_svg
def confusion(figure: Figure, metrics: ClassMetrics) -> None:
    axes, classes = figure.subplots(), metrics.classes
    commonest = np.argsort(-metrics.totals[:MOST_CONFUSED], kind="stable")[:MOST_CLASSES]
    shown = sorted(commonest.tolist(), key=classes.__getitem__)
    names = [shortened(label_text(classes[i]), 16) for i in shown]
    groups = np.eye(MOST_CONFUSED + 1)[shown]
    if len(shown) < len(classes):
        groups, names = np.vstack([groups, 1 - groups.sum(axis=0)]), [*names, "(others)"]
    counts = groups @ metrics.confusion @ groups.T
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= 10:
        for (i, j), count in np.ndenumerate(counts):
            text = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
            color = "white" if shares[i, j] > 0.55 else "black"
            axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", color=color)
    middles, is_crowded = np.arange(len(names)) + 0.5, len(names) * max(map(len, names)) > 56
    axes.set_xticks(middles, names, rotation=90 * is_crowded)
    axes.set_yticks(middles, names)
    axes.tick_params(length=0, labelsize=9 if len(names) <= 15 else 7)
    axes.invert_yaxis()
    axes.set(xlabel="predicted", ylabel="true")


@as_svg
def residuals(figure: Figure, outcomes: pa.Table) -> None:
    axes, margin = figure.subplots(1, 2, sharey=True, width_ratios=[4, 1])
    _, predictions, errors = _predicted(outcomes)
    axes.plot(predictions, errors, ".", color=BLUE, alpha=0.4, markeredgewidth=0)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set(xlabel="prediction", ylabel="target − prediction")
    axes.locator_params(nbins=6)
    margin.hist(errors, bins=40, orientation="horizontal", color=PALE)
    margin.set_axis_off()


@as_svg
def residuals_over_time(figure: Figure, outcomes: pa.Table) -> None:
    axes, (rows, _, errors) = figure.subplots(), _predicted(outcomes)
    axes.plot(rows, errors, ".", color=BLUE, alpha=0.3, markeredgewidth=0)
    axes.axhline(0, color=GREY, linewidth=1)
    if (n_stretches := min(len(rows) // LEAST_IN_STRETCH, MOST_STRETCHES)) > 1:
        stretches = np.array_split(np.argsort(rows), n_stretches)
        middles = [rows[own].mean() for own in stretches]
        low, median, high = np.transpose(
            [np.quantile(errors[own], [0.1, 0.5, 0.9]) for own in stretches]
        )
        axes.fill_between(middles, low, high, color=PALE, alpha=0.5, lw=0, label="middle 80%")
        axes.plot(middles, median, color=ORANGE, linewidth=2, label="median")
        figure.legend(loc="outside upper center", ncols=2)
    axes.set(xlabel="row of the input", ylabel="target − prediction")
    axes.locator_params(nbins=6)
    axes.xaxis.set_major_formatter("{x:,.0f}")


@as_svg
def importances(figure: Figure, shifts: dict[str, float], classifies: bool) -> None:
    axes = figure.subplots()
    names = sorted(shifts, key=shifts.__getitem__, reverse=True)[:MOST_BARS]
    axes.barh(range(len(names)), [shifts[name] for name in names], color=BLUE)
    axes.set_yticks(range(len(names)), [shortened(name, 28) for name in names])
    axes.set_ylim(max(len(names), 6) - 0.4, -0.6)
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=6)
    if classifies:
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_xlabel(f"mean change in {'probability' if classifies else 'the prediction'}")


def _predicted(outcomes: pa.Table) -> tuple[Any, Any, Any]:
    """The numbers, the predictions and the residuals of the rows that had a prediction."""
    rows, predictions = row_numbers(outcomes).astype(float), outcomes["prediction"].to_numpy()
    errors, is_given = outcomes["target"].to_numpy() - predictions, ~np.isnan(predictions)
    return rows[is_given], predictions[is_given], errors[is_given]

"""The report's plots, each as an SVG element in which text stays text."""

import functools
import io
import re
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

import matplotlib.style
import numpy as np
import pyarrow as pa
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from ..._text import label_text, printable
from ..metrics import MOST_CONFUSED, ClassMetrics, Metrics
from ..trace import Point

BLUE, PALE, ORANGE, GREY = "#1f63b0", "#a3c4e8", "#d9730d", "#66717d"
MOST_CLASSES, MOST_BARS = 30, 15
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "streamlearn",  # the same run gives the same page
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}

P = ParamSpec("P")


def _svg(draw: Callable[Concatenate[Figure, P], None]) -> Callable[P, str]:
    @functools.wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> str:
        # The browser draws the text, so glyphs that matplotlib's font lacks are no loss.
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
            figure, text = Figure(figsize=(5.6, 4.2), layout="constrained"), io.StringIO()
            draw(figure, *args, **kwargs)
            unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(text, format="svg", metadata=unsigned)
        opening, rest = text.getvalue().split("<svg", 1)[1].split(">", 1)
        return "<svg" + re.sub(r' xmlns\S*="[^"]*"', "", opening) + ">" + rest

    return render


@_svg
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
    _count_rows(axes)
    axes.set_ylim(bottom=0)
    if isinstance(metrics, ClassMetrics):
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_ylabel("error rate" if isinstance(metrics, ClassMetrics) else "RMSE")
    figure.legend(loc="outside upper center", ncols=3)


@_svg
def certificate(figure: Figure, points: list[Point], geometry: str) -> None:
    top, bottom = figure.subplots(2, sharex=True)
    rows, risk, lower, bound = np.array(
        [(p.row, p.online_risk, p.lower_bound, p.bound) for p in _past_the_start(points)]
    ).T
    top.plot(rows, risk, color=BLUE, linewidth=2, label="online risk")
    top.plot(rows, lower, color=ORANGE, linewidth=2, label="lower bound")
    top.fill_between(rows, lower, risk, color=PALE, alpha=0.4, linewidth=0)
    top.set_ylim(bottom=min(0, 1.2 * lower[len(lower) // 2 :].min()), top=1.1 * risk.max() or 1)
    top.set_ylabel("mean loss, scaled")
    bottom.plot(rows, risk - lower, color=PALE, linewidth=2, label="gap")
    bound_name = "ℓ1 bound" if geometry == "l1" else "6GDR/√n"
    bottom.plot(rows, bound, color=GREY, linestyle="--", label=bound_name)
    if (bound > 0).any():
        bottom.set_yscale("log", nonpositive="mask")
        _plain_ticks(bottom.yaxis, "{x:g}")
    bottom.set_ylabel("gap")
    _count_rows(bottom)
    figure.legend(loc="outside upper center", ncols=4)


@_svg
def online_risk(figure: Figure, points: list[Point]) -> None:
    axes = figure.subplots()
    rows, risk = np.array([(p.row, p.online_risk) for p in _past_the_start(points)]).T
    axes.plot(rows, risk, color=BLUE, linewidth=2)
    axes.set(ylim=(0, None), ylabel="mean loss, scaled")
    _count_rows(axes)


@_svg
def confusion(figure: Figure, metrics: ClassMetrics) -> None:
    axes, classes = figure.subplots(), metrics.classes
    commonest = np.argsort(-metrics.totals[:MOST_CONFUSED], kind="stable")[:MOST_CLASSES]
    shown = sorted(commonest.tolist(), key=classes.__getitem__)
    names = [_short(label_text(classes[i]), 16) for i in shown]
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


@_svg
def residuals(figure: Figure, outcomes: pa.Table) -> None:
    axes, margin = figure.subplots(1, 2, sharey=True, width_ratios=[4, 1])
    predictions = outcomes["prediction"].to_numpy()
    errors = outcomes["target"].to_numpy() - predictions
    predictions, errors = (values[~np.isnan(predictions)] for values in (predictions, errors))
    axes.plot(predictions, errors, ".", color=BLUE, alpha=0.4, markeredgewidth=0)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set(xlabel="prediction", ylabel="target − prediction")
    axes.locator_params(nbins=6)
    margin.hist(errors, bins=40, orientation="horizontal", color=PALE)
    margin.set_axis_off()


@_svg
def importances(figure: Figure, shifts: dict[str, float], classifies: bool) -> None:
    axes = figure.subplots()
    names = sorted(shifts, key=shifts.__getitem__, reverse=True)[:MOST_BARS]
    axes.barh(range(len(names)), [shifts[name] for name in names], color=BLUE)
    axes.set_yticks(range(len(names)), [_short(name, 28) for name in names])
    axes.set_ylim(max(len(names), 6) - 0.4, -0.6)
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=6)
    if classifies:
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_xlabel(f"mean change in {'probability' if classifies else 'the prediction'}")


def _past_the_start(points: list[Point]) -> list[Point]:
    first = min(20, points[-1].row / 10)
    return [p for p in points[:-1] if p.n >= first] + points[-1:]


def _count_rows(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="rows")
    low, high = axes.get_xlim()
    if high < 300 * low:  # too few powers of ten to go by
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    _plain_ticks(axes.xaxis, "{x:,.0f}")


def _plain_ticks(axis: Axis, pattern: str) -> None:
    """Label a log axis with plain numbers, in place of powers of ten."""
    axis.set_major_formatter(pattern)
    axis.set_minor_formatter(ticker.NullFormatter())


def _short(name: str, width: int) -> str:
    text = printable(name)
    return text if len(text) <= width else text[: width - 1] + "…"

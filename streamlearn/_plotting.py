"""The look that all plots share, the plot of the certificate, and plots as SVG elements."""

import functools
import io
import re
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

BLUE, PALE, ORANGE, GREEN, GREY = "#1f63b0", "#a3c4e8", "#d9730d", "#2e8b57", "#66717d"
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


def as_svg(draw: Callable[Concatenate[Figure, P], None]) -> Callable[P, str]:
    """Turns a function that draws on a figure into one that returns it, with its text as text."""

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


def count_rows(axes: Axes) -> None:
    """Make the x axis a count of rows, on a log scale."""
    axes.set(xscale="log", xlabel="rows")
    _plain_ticks(axes.xaxis, "{x:,.0f}")


def draw_risk(axes: Axes, points: Any, bound_name: str) -> None:
    """Draw rows of (row, n, online risk, lower bound, bound, served risk). NaN is left out.

    The first few rows after each start of the report are too noisy to show.
    """
    rows, n, *curves = np.array(points, float).T
    is_shown = n >= min(20, n.max() / 10)
    is_shown[-1] = True
    rows, (risk, lower, bound, served) = rows[is_shown], np.array(curves)[:, is_shown]
    lower = np.maximum(lower, 0.0)  # an old checkpoint's may be negative
    axes.fill_between(rows, lower, risk, color=PALE, alpha=0.4, linewidth=0)
    curves_to_draw: list[tuple[Any, str, Any]] = [
        (bound, bound_name, {"color": GREY, "linestyle": "--"}),
        (risk, "online risk", {"color": BLUE, "linewidth": 2}),
        (served, "predictions served", {"color": GREEN, "linestyle": ":", "linewidth": 2.5}),
        (lower, "lower bound", {"color": ORANGE, "linewidth": 2}),
        (risk - lower, "gap", {"color": GREY}),
    ]
    for values, name, style in curves_to_draw:
        if not np.isnan(values).all():
            axes.plot(rows, values, label=name, marker="." if len(rows) == 1 else "", **style)
    count_rows(axes)
    axes.set_ylabel("mean loss, scaled")
    sizes = np.concatenate([risk, risk - lower, bound, served])  # the lower bound can be 1e-300
    if len(sizes := sizes[(sizes > 0) & np.isfinite(sizes)]):
        axes.set_yscale("log", nonpositive="clip")
        axes.set_ylim(sizes.min() / 3, sizes.max() * 1.5)
        _plain_ticks(axes.yaxis, "{x:g}")
    axes.legend(frameon=False)


def _plain_ticks(axis: Axis, pattern: str) -> None:
    """Label a log axis with plain numbers, in place of powers of ten."""
    low, high = axis.get_view_interval()
    if high < 300 * low:  # too few powers of ten to go by
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(pattern)
    axis.set_minor_formatter(ticker.NullFormatter())

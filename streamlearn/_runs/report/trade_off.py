"""The picture of a tuning: approximation error against estimation error."""

import io
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from ..._checks import is_number
from ..._plotting import BLUE, GREY, ORANGE, PALE, STYLE
from ..._tuning.search import Tuning

METRICS = {
    "error": "error rate",
    "log_loss": "log loss",
    "quantile": "pinball loss",
    "squared": "mean squared error",
    "absolute": "mean absolute error",
}


def picture(tuning: Tuning, format: str) -> bytes:
    with matplotlib.style.context(["default", STYLE]):
        figure, content = Figure(figsize=(7.2, 4.8), layout="constrained"), io.BytesIO()
        _draw(figure, tuning)
        figure.savefig(content, format=format, dpi=150)
    return content.getvalue()


def _draw(figure: Figure, tuning: Tuning) -> None:
    """Plot the losses along the grid's first option, with any others as they were chosen."""
    (name, chosen), *others = tuning.best.settings.items()
    line = [c for c in tuning.candidates if all(c.settings[k] == v for k, v in others)]
    if all(is_number(c.settings[name]) for c in line):
        line.sort(key=lambda c: c.settings[name])
    values = [c.settings[name] for c in line]
    is_scale = all(is_number(value) and value > 0 for value in values)
    x: Any = np.log(values) if is_scale else np.arange(len(values))
    fit, tune = np.array([(c.fit_loss, c.tune_loss) for c in line]).T
    best, (low, high) = x[values.index(chosen)], tuning.interval

    axes = figure.subplots()
    fitted = "on the rows fitted"
    if name == "radius":  # a ball holds the smaller balls' models, even if one pass missed them
        fit, fitted = np.minimum.accumulate(fit), "least on the rows fitted"
    axes.plot(x, fit, "o-", color=ORANGE, label=f"{fitted}: approximation error")
    gap = "the excess over that: estimation error"
    axes.fill_between(x, fit, np.maximum(fit, tune), color=PALE, alpha=0.5, lw=0, label=gap)
    axes.plot(x, tune, "o-", color=BLUE, label="on the rows that chose")
    axes.axvline(best, color=GREY, linestyle=":", linewidth=1)
    reach = [[tuning.loss - low], [high - tuning.loss]]
    assessed = f"the choice on further rows, {100 * tuning.level:g}% interval"
    axes.errorbar([best], [tuning.loss], reach, fmt="D", color="black", capsize=4, label=assessed)
    axes.set_xticks(x, map(_text, values))
    fixed = "".join(f", with {k} = {_text(v)}" for k, v in others)
    axes.set(xlabel=name + fixed, ylabel=METRICS[tuning.metric], ylim=(0, None))
    if tuning.metric == "error":
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)


def _text(value: Any) -> str:
    return f"{value:g}" if is_number(value) else str(value)

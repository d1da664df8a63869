"""A model's pictures: the plot of its risk, and its card in a notebook."""

import html

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._plotting import as_svg, draw_risk
from .._text import count, printable
from .risk import RiskReport
from .risk_text import as_html, bound_name


def plot_risk(history: list[RiskReport], axes: Axes | None) -> Axes:
    if not history:
        raise ValueError("there is no risk to plot, as no rows have been learned")
    if axes is None:
        from matplotlib import pyplot

        _, axes = pyplot.subplots(layout="constrained")
    draw_risk(axes, as_points(history), bound_name(history[-1].geometry))
    return axes


def as_points(history: list[RiskReport]) -> list[tuple[float, ...]]:
    """As `draw_risk` takes them."""
    return [
        (r.first_row + r.n - 1, r.n, r.online_risk, r.lower_bound, r.bound, r.served_risk)
        for r in history
    ]


def card(call: str, n_learned: int, history: list[RiskReport]) -> str:
    """HTML for a model that was made by this call."""
    title = f"<p><code>{html.escape(printable(call))}</code>, after {count(n_learned, 'row')}</p>"
    return f"<div>{title}{as_html(history[-1]) + _risk_picture(history) if history else ''}</div>"


@as_svg
def _risk_picture(figure: Figure, history: list[RiskReport]) -> None:
    plot_risk(history, figure.subplots())

"""One HTML page about a run, which needs nothing else: no script, no network."""

import html
import logging
from collections.abc import Iterable
from importlib import resources
from string import Template

from ... import __version__
from ..._sources.schema import listing
from ..._storage import atomic
from ..._text import printable
from .. import summary
from ..families import Model
from ..metrics import ClassMetrics
from ..run import Run
from ..trace import Point, point
from . import importance

SAMPLE_ROWS = 1000  # each feature's importance costs a prediction for each


def write(path: str, run: Run, sources: list[str], cure: str) -> None:
    """Write the page for a run that kept a trace and has learned some rows.

    `cure` is as for `summary.warning`.
    """
    warning = summary.warning(run, cure)
    scores = (
        f"<div><dt>{_text(name)}</dt><dd><b>{_text(value)}</b>{_text(meaning)}</dd></div>"
        for name, value, meaning in summary.scores_of(run)
    )
    page = Template(resources.files(__name__).joinpath("page.html").read_text("utf-8")).substitute(
        title=_text(f"Predicting {run.schema.target} from {listing(sources, 3, width=200)}"),
        headline=_text(" ".join(summary.headline(run))),
        warning=f"<aside><b>Warning:</b> {_text(warning)}</aside>" if warning else "",
        scores="".join(scores),
        figures="\n".join(_figures(run)),
        risk=_lines(str(run.model.risk).splitlines()),
        input=_lines([*run.schema.describe(), *(f"Skipped {p}" for p in run.skipped.listed)]),
        version=__version__,
    )
    atomic.write(path, page.encode())


def _figures(run: Run) -> list[str]:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it minds a read-only home
    from . import plots

    metrics, trace = run.metrics, run.trace
    assert trace
    assert run.sample
    assert run.position
    points = [*trace.points, point(run.position["rows"], metrics, run.model.risk)]
    features, outcomes = (table[:SAMPLE_ROWS] for table in run.sample.tables())
    shifts, n_tried, n_features = importance.shifts(run.model, features)
    sample = f"{len(outcomes):,} rows from all over the stream"
    tried = f" Only {n_tried:,} of their {n_features:,} features were tried." * (
        n_tried < n_features
    )
    risk = _risk_figure(run.model, points)
    features_that_matter = _figure(
        "Features that matter",
        plots.importances(shifts, isinstance(metrics, ClassMetrics)),
        f"How far the predictions move when one feature is shuffled among {sample}.{tried}",
    )
    if not metrics.weight:
        return [risk, features_that_matter]
    if isinstance(metrics, ClassMetrics):
        mistakes = _figure(
            "Confusion matrix",
            plots.confusion(metrics),
            "What was predicted for the rows of each class. The shade is the share of that class.",
        )
    else:
        mistakes = _figure("Residuals", plots.residuals(outcomes), f"For {sample}.")
    return [
        _figure(
            "Learning curve",
            plots.learning_curve(points, metrics),
            "Each row was predicted before it was learned, so this is the error on unseen rows.",
        ),
        risk,
        mistakes,
        features_that_matter,
    ]


def _risk_figure(model: Model, points: list[Point]) -> str:
    from . import plots

    if model.risk.geometry is None:
        caption = "This model is not convex, so there is no lower bound and no guarantee."
        return _figure("Online risk", plots.online_risk(points), caption)
    return _figure(
        "Online risk and its certificate",
        plots.certificate(points, model.risk.geometry),
        "No fixed predictor in the ball has a mean loss under the lower bound, "
        "so the gap is the most by which one could have done better."
        + " It is that of the blend's linear member, but may be a kernel's in the first rows."
        * hasattr(model, "members"),
    )


def _figure(title: str, svg: str, caption: str) -> str:
    return f"<figure><h2>{title}</h2>{svg}<figcaption>{caption}</figcaption></figure>"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(_text, lines))

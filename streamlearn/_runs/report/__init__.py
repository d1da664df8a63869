"""One HTML page about a run, which needs nothing else: no script, no network."""

import html
import logging
import math
from collections.abc import Iterable
from importlib import resources
from string import Template

import pyarrow as pa

from ... import __version__
from ..._estimators.risk_text import bound_name
from ..._sources.schema import listing
from ..._text import label_text, printable
from .. import summary
from ..metrics import ClassMetrics
from ..run import Run
from ..trace import point
from . import importance, thresholds
from .thresholds import CostSetting

SAMPLE_ROWS = 1000  # each feature's importance costs a prediction for each


def page(run: Run, sources: list[str], cure: str, cost_setting: CostSetting) -> str:
    """The page for a run that kept a trace and has learned some rows.

    `cure` is as for `summary.warning`, and `cost_setting` says how to give a label a cost.
    """
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it minds a read-only home
    warning = summary.warning(run, cure)
    scores = (
        f"<div><dt>{_text(name)}</dt><dd><b>{_text(value)}</b>{_text(meaning)}</dd></div>"
        for name, value, meaning in summary.scores_of(run)
    )
    return Template(resources.files(__name__).joinpath("page.html").read_text("utf-8")).substitute(
        title=_text(f"Predicting {run.schema.target} from {listing(sources, 3, width=200)}"),
        headline=_text(" ".join(summary.headline(run))),
        warning=f"<aside><b>Warning:</b> {_text(warning)}</aside>" if warning else "",
        scores="".join(scores),
        figures="\n".join(_figures(run, cost_setting)),
        risk=_lines(str(run.model.risk).splitlines()),
        input=_lines([*run.schema.describe(), *(f"Skipped {p}" for p in run.skipped.listed)]),
        version=__version__,
    )


def _figures(run: Run, cost_setting: CostSetting) -> list[str]:
    from . import plots

    metrics, trace = run.metrics, run.trace
    assert trace
    assert run.sample
    assert run.position
    features, outcomes = (table[:SAMPLE_ROWS] for table in run.sample.tables())
    shifts, n_tried, n_features = importance.shifts(run.model, features)
    sample = f"{len(outcomes):,} rows from all over the stream"
    tried = f" Only {n_tried:,} of their {n_features:,} features were tried." * (
        n_tried < n_features
    )
    risk = _risk_figure(run, trace.early_risk)
    features_that_matter = _figure(
        "Features that matter",
        plots.importances(shifts, isinstance(metrics, ClassMetrics)),
        f"How far the predictions move when one feature is shuffled among {sample}.{tried}",
    )
    if not metrics.weight:
        return [risk, features_that_matter]
    learning_curve = _figure(
        "Learning curve",
        plots.learning_curve([*trace.points, point(run.position["rows"], metrics)], metrics),
        "Each row was predicted before it was learned, so this is the error on unseen rows.",
    )
    if isinstance(metrics, ClassMetrics):
        mistakes = _class_figures(metrics, cost_setting)
    else:
        mistakes = _value_figures(outcomes, sample)
    return [learning_curve, risk, *mistakes, features_that_matter]


def _risk_figure(run: Run, early_risk: list[list[float]]) -> str:
    from ..._estimators.display import as_points
    from . import plots

    risk = (history := run.model.risk_history)[-1]
    points = [*((*own, math.nan) for own in early_risk), *as_points(history)]
    picture = plots.risk(points, bound_name(risk.geometry))
    if risk.geometry is None:
        caption = "This model is not convex, so there is no lower bound and no guarantee."
        return _figure("Online risk", picture, caption)
    return _figure(
        "Online risk and its certificate",
        picture,
        f"None of the {risk.predictors} in the ball has a mean loss under the lower bound, so the "
        "gap is the most by which one could have beaten the iterates."
        + f" Those are the blend's {risk.member} member's."
        * bool(risk.member),
    )


def _class_figures(metrics: ClassMetrics, cost_setting: CostSetting) -> list[str]:
    from . import plots

    confusion = _figure(
        "Confusion matrix",
        plots.confusion(metrics),
        "What was predicted for the rows of each class. The shade is the share of that class.",
    )
    if len(metrics.classes) != 2 or math.isnan(metrics.scores()["metrics"].get("pr_auc", math.nan)):
        return [confusion]
    label, ranks = metrics.positive_ranks()
    name = _text(repr(label_text(label)))
    return [
        _figure(
            "Precision against recall",
            plots.precision_against_recall(ranks),
            f"Of the rows flagged as {name}, the share that were; against the share of all "
            "such rows that were flagged.",
        ),
        _figure(
            "Thresholds",
            _table(thresholds.HEADINGS, thresholds.rows(metrics, cost_setting)),
            f"What each threshold on the probability of {name} would have given in this run. A "
            "cost changes the decisions, and not the probabilities, so it needs no new training.",
        ),
        _figure(
            "Calibration",
            plots.calibration(ranks),
            f"Rows are grouped by the probability of {name} that they were given.",
        ),
        confusion,
    ]


def _value_figures(outcomes: pa.Table, sample: str) -> list[str]:
    from . import plots

    return [
        _figure("Residuals", plots.residuals(outcomes), f"For {sample}."),
        _figure(
            "Residuals over time",
            plots.residuals_over_time(outcomes),
            "The same rows, in the input's order. A median that wanders shows a lag behind drift.",
        ),
    ]


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{_text(c)}</td>' for c in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def _figure(title: str, content: str, caption: str) -> str:
    return f"<figure><h2>{title}</h2>{content}<figcaption>{caption}</figcaption></figure>"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(_text, lines))

"""A run's results in words."""

import math
from typing import Any

from .._sources.schema import listing
from .._text import count, label_text
from .metrics import ClassMetrics, Metrics, Scores
from .run import Run

Row = tuple[str, str, str]  # a name, a value and what to make of it

LATE_COUNTS = {
    "matched": ("label", "matched"),
    "unmatched": ("label", "unmatched"),
    "defaulted": ("row", "given the default"),
    "waiting": ("row", "still waiting"),
    "dropped": ("row", "dropped"),
}
CAUSES = {
    "sorted": (
        "The rows seem sorted by {by}, so it has learned mostly the last of them. "
        "Unless their order is that of time, use {cure}."
    ),
    "drift": (
        "The data drifts along the input, and the model follows the last rows. "
        "That is expected if the order is that of time; if not, use {cure}."
    ),
    "unknown": "The rows were shuffled, so the last few may have thrown it off; look for outliers.",
}


def describe(run: Run, cure: str) -> list[str]:
    """The counts, the scores, the risk report and any `warning`."""
    lines = [*headline(run), *aligned(scores_of(run)), *str(run.model.risk).splitlines()]
    if text := warning(run, cure):
        lines.append(f"Warning: {text}")
    return lines


def warning(run: Run, cure: str) -> str | None:
    """What is wrong if the final check failed. `cure` is how the user can ask for a shuffle."""
    if run.check is None or run.check.cause is None:
        return None
    classifies = isinstance(run.metrics, ClassMetrics)
    name, shown = ("error rate", percent) if classifies else ("RMSE", number)
    cause = CAUSES[run.check.cause].format(cure=cure, by="class" if classifies else "target")
    return (
        f"the final model is much worse than it seemed during the run: its {name} is "
        f"{shown(run.check.error)} on {count(run.check.rows, 'row')} from all over the input, "
        f"against {shown(run.check.during_run)} then. {cause}"
    )


def headline(run: Run) -> list[str]:
    """What became of the rows."""
    name = type(run.model).__name__
    lines = [f"{name} learned {count(run.learned, 'row')}, predicting each first."]
    if run.unscored > bool(run.metrics.weight):  # a classifier's first row is not worth a line
        lines.append(
            f"Not scored, as nothing was learned before them: {count(run.unscored, 'row')}."
        )
    if n := run.predicted_only:
        lines.append(f"Only predicted, for want of a label or a weight: {count(n, 'row')}.")
    if run.late and any((late := run.late.waiting.counts()).values()):
        said = (
            f"{count(late[k], noun)} {how}" for k, (noun, how) in LATE_COUNTS.items() if late[k]
        )
        lines.append(f"Late labels: {', '.join(said)}.")
    if n := run.skipped.total:
        lines.append(f"Skipped as malformed: {count(n, 'row')}.")
    return lines


def scores_of(run: Run) -> list[Row]:
    return score_rows(run.schema.task, run.scores())


def score_rows(task: str, scores: Scores) -> list[Row]:
    error, baseline, metrics = scores["error"], scores["baseline"], scores["metrics"]
    if math.isnan(error):  # no row was scored
        return []
    if task == "regression":
        return [
            ("RMSE", number(error), f"baseline {number(baseline['error'])}, the running mean"),
            ("MAE", number(metrics["mae"]), "mean absolute error"),
            ("R²", number(metrics["r2"]), "1 is perfect, and 0 no better than the mean"),
            *_interval_rows(metrics),
        ]
    majority = f"always answering the majority class, {label_text(baseline['majority'])!r}"
    rows = [
        ("error rate", percent(error), f"baseline {percent(baseline['error'])}, {majority}"),
        ("log loss", number(metrics["log_loss"]), "of the probabilities; 0 is perfect"),
    ]
    if "positive" in metrics:
        about = f"for {label_text(metrics['positive'])!r}; chance gives"
        rows += [
            ("ROC AUC", number(metrics["roc_auc"]), f"{about} 0.5"),
            ("PR AUC", number(metrics["pr_auc"]), f"{about} {number(metrics['positive_share'])}"),
        ]
    return rows + _cost_rows(metrics)


def _cost_rows(metrics: dict[str, Any]) -> list[Row]:
    if "costs" not in metrics:
        return []
    costs = listing([f"{label}={cost:g}" for label, cost in metrics["costs"].items()])
    rows = [("costs", costs, "the decisions accept more errors, for fewer costly ones")]
    if "recall" in metrics:
        name = repr(label_text(metrics["positive"]))
        rows += [
            ("recall", percent(metrics["recall"]), f"of the rows of {name} were flagged"),
            ("precision", percent(metrics["precision"]), f"of the rows flagged were {name}"),
        ]
    return rows


def _interval_rows(metrics: dict[str, float]) -> list[Row]:
    if "level" not in metrics:
        return []
    if math.isnan(metrics["coverage"]):
        return [("coverage", "undefined", "too few rows for an interval to be finite")]
    aim = f"of targets were in their intervals; the aim is {100 * metrics['level']:.10g}%"
    return [
        ("coverage", percent(metrics["coverage"]), aim),
        ("mean width", number(metrics["mean_width"]), "of those intervals"),
    ]


def aligned(rows: list[Row]) -> list[str]:
    return [f"  {name:<12}{value:>10}  {meaning}" for name, value, meaning in rows]


def running_error(metrics: Metrics) -> str:
    if not metrics.weight:
        return ""
    error = metrics.measure.of(metrics.loss, metrics.weight)
    return (
        f"error {percent(error)}" if isinstance(metrics, ClassMetrics) else f"RMSE {number(error)}"
    )


def number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e8 else f"{value:.4g}"


def percent(share: float) -> str:
    if math.isnan(share):
        return "undefined"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.2%}"

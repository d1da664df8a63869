"""The figures by which a long run is monitored."""

from typing import NamedTuple

from . import internals
from .run import Run


class Vitals(NamedTuple):
    """A run at one moment. Another thread may read them while the run goes on."""

    learned: int
    predicted: int
    skipped: int
    error: float
    recent_error: float
    recent_loss: float
    gap: float
    bound: float
    drifts: int
    waiting: int = 0  # and the other counts of late labels
    matched: int = 0
    unmatched: int = 0
    defaulted: int = 0
    dropped: int = 0


def vitals(run: Run) -> Vitals:
    metrics, risk = run.metrics, run.model.risk
    recent_error, recent_loss = run.recent.error_and_loss(metrics.measure)
    return Vitals(
        learned=run.learned,
        predicted=run.learned + run.predicted_only,
        skipped=run.skipped.total,
        error=metrics.measure.of(metrics.loss, metrics.weight),
        recent_error=recent_error,
        recent_loss=recent_loss,
        gap=risk.gap,
        bound=risk.bound,
        drifts=internals.n_drifts(run.model),
        **(run.late.waiting.counts() if run.late else {}),
    )

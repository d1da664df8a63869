"""The table from which a user picks a threshold for two classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import ranking, summary
from ..metrics import ClassMetrics

COSTS = (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
HEADINGS = ("probability over", "rows flagged", "precision", "recall", "to get it")

CostSetting = Callable[[Any, float], str]


class Threshold(NamedTuple):
    """A cost c for missing the positive class flags the rows with a probability over 1/(1 + c)."""

    cost: float
    flagged: float
    precision: float
    recall: float


def thresholds(ranks: ranking.Histogram) -> list[Threshold]:
    """Without the costs that flag no row, or no more than the one before."""
    found = [Threshold(0, 0, 0, 0)]
    for cost in COSTS:
        false_alarms, hits = ranking.above(ranks, 1 / (1 + cost))
        if (flagged := (false_alarms + hits) / ranks.sum()) > found[-1].flagged:
            found.append(
                Threshold(cost, flagged, hits / (false_alarms + hits), hits / ranks[1].sum())
            )
    return found[1:]


def rows(metrics: ClassMetrics, setting: CostSetting) -> list[tuple[str, ...]]:
    """The cells under `HEADINGS`. `setting` says how to give a label a cost."""
    label, ranks = metrics.positive_ranks()
    return [
        (f"{1 / (1 + cost):.3g}", *map(summary.percent, shares), setting(label, cost))
        for cost, *shares in thresholds(ranks)
    ]


def costs_option(label: Any, cost: float) -> str:
    """The `CostSetting` of Python."""
    return f"costs={{{label!r}: {cost:g}}}"

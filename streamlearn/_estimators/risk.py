"""The risk report."""

import dataclasses
import math
from typing import Any

from .. import theory
from .._core.history import History
from .._core.learners.learner import Predictor, SgdLearner
from .._core.learners.mixture import Mixture
from .._core.ledger import scaled_dual
from . import risk_text
from .assembly import Assembly


@dataclasses.dataclass(frozen=True)
class RiskReport:
    """How a model's online loss compares with that of the best fixed predictor in a ball ‖θ‖ ≤ D.

    `model.risk` returns one. Printed, or in a notebook, it says in words what the numbers prove.
    The predictors in the ball are given what the model had beside θ: any trend, and any offsets for
    rare classes.

    The fields that end in `_loss` are in your units, and the other losses are in scaled units. With
    no rows, the means are NaN. With late labels, the fields that end in `_loss` are those of what
    the model would have predicted as each label came.

    Attributes:
        n: The number of rows that the certificate covers.
        online_risk: The mean loss of the iterates, each on the row that it was about to learn.
        lower_bound: No predictor in the ball has a mean loss under this on those rows. It is never
            negative.
        gap: `online_risk - lower_bound`: the most by which a predictor in the ball could have
            beaten the iterates.
        bound: 6GDR/√n. In the ℓ1 ball it is 6GDR√(log(2d)/n), for d weights.
        G: The Lipschitz constant of the loss.
        D: The radius of the ball, or without a radius the largest ‖θ‖ reached.
        R: The largest norm of a row's features. In the ℓ1 ball, G and R are in the ℓ∞ norm.
        guaranteed: Whether a theorem promises `gap <= bound` for the model's settings.
        progressive_loss: The mean test-then-train loss of all the model's predictions.
        recent_loss: The same over the last 500 to 1,000 rows.
        first_row: The first row covered, counted from 1. The report restarts at each new class
            after the second, each new target, and each new distance that a kernel learns. For a
            member of Auto that has slept, it is one more than the number of rows left out.
        geometry: The norm of the ball, "l2" or "l1". It is `None` for a model that learns its own
            features, as a network does. Such a model has no certificate, so `lower_bound`, `gap`,
            `bound`, `G`, `D` and `R` are NaN.
        predictors: The class of predictors that the ball is in, in words, such as "linear models".
            It is `None` without a certificate.
        is_under_bound: Whether `gap <= bound` in fact holds, guaranteed or not.
        why_not_guaranteed: What the theorem needs and the model lacks, in words. It is `None` if
            `guaranteed`.
        served_risk: The mean loss of the model's predictions, on the same rows and in the same
            units as `lower_bound`. If it is the lower of the two, they beat every predictor in the
            ball. It is NaN with late labels, and for Auto's nonlinear members.
        last_loss: The `progressive_loss` that the last iterate alone would have had.
        average_loss: The same for the average of the iterates; NaN if none is kept.
        member: The member of an Auto model that the certificate is about; `None` for other models.
    """

    n: int
    online_risk: float
    lower_bound: float
    gap: float
    bound: float
    G: float
    D: float
    R: float
    guaranteed: bool
    progressive_loss: float
    recent_loss: float
    first_row: int
    geometry: str | None = "l2"
    _: dataclasses.KW_ONLY
    predictors: str | None = None
    is_under_bound: bool = False
    why_not_guaranteed: str | None = None
    # These can be NaN in a full report, which would then be unequal to itself.
    served_risk: float = dataclasses.field(default=math.nan, compare=False)
    last_loss: float = dataclasses.field(default=math.nan, compare=False)
    average_loss: float = dataclasses.field(default=math.nan, compare=False)
    member: str | None = None

    # Only the wording needs these. They are not fields, so they stay out of `asdict` and of JSON.
    _has_gaps = False  # whether a member of Auto slept through some rows
    _is_scaled = False  # whether the two kinds of loss differ in their units
    _has_late_labels = False

    def __str__(self) -> str:
        return risk_text.as_text(self)

    def _repr_html_(self) -> str:
        return risk_text.as_html(self)


def report(assembly: Assembly, predictor: Predictor | None = None) -> RiskReport:
    """The report on one θ, by default the first, with the losses of all that has been served."""
    predictor = predictor or assembly.learner.predictors()[0]
    now = History(capacity=1)
    now.n_rows = assembly.n_learned
    now.add_point(predictor.learner, assembly.loop.served_loss)
    return _from_point(now.points[0], assembly, predictor)


def history(assembly: Assembly) -> list[RiskReport]:
    """The reports at the history's points, and then the present one."""
    if not assembly.n_learned:
        return []
    kept, predictor = assembly.loop.history, assembly.learner.predictors()[0]
    points = [point for point in kept.points[: kept.size] if point["row"] < assembly.n_learned]
    return [*(_from_point(point, assembly, predictor) for point in points), report(assembly)]


def _from_point(record: Any, assembly: Assembly, predictor: Predictor) -> RiskReport:
    point, learner = dict(zip(record.dtype.names, record.item(), strict=True)), predictor.learner
    n, G, D, R = point["n"], point["G"], point["D"], point["R"]
    lower_bound, bound = math.nan, math.inf
    if not learner.has_certificate:
        G = D = R = bound = math.nan
    elif n:
        lower_bound = scaled_dual(point["tangents"], point["entropic"], point["quadratic"])
        bound = theory.excess_risk_bound(G, D, R, n) * point["bound_factor"]
    gap = point["online_risk"] - lower_bound
    lack = _what_the_theorem_lacks(learner, point["is_intact"], bool(n) and math.isnan(gap))
    loop, is_first = assembly.loop, learner is assembly.learner.leader()
    is_late = loop.served_loss.has_late_labels
    knows_served = is_first and not is_late and point["served_risk"] < math.inf
    report = RiskReport(
        n=n,
        online_risk=point["online_risk"],
        lower_bound=lower_bound,
        gap=gap,
        bound=bound,
        G=G,
        D=D,
        R=R,
        guaranteed=lack is None,
        progressive_loss=point["progressive_loss"],
        recent_loss=point["recent_loss"],
        first_row=point["row"] - n + 1,
        geometry=learner.space.geometry if learner.has_certificate else None,
        predictors=_in_words(predictor) if learner.has_certificate else None,
        is_under_bound=gap <= bound,
        why_not_guaranteed=lack,
        served_risk=point["served_risk"] if knows_served else math.nan,
        last_loss=point["last_loss"],
        average_loss=point["average_loss"] if learner.sgd.average.is_kept else math.nan,
        member=learner.feature_map.name if isinstance(assembly.learner, Mixture) else None,
    )
    vars(report).update(
        _has_gaps=predictor.has_gaps,
        _is_scaled=loop.scaler.standardize_target and not loop.loss.classifies,
        _has_late_labels=is_late,
    )
    return report


def _what_the_theorem_lacks(
    learner: SgdLearner, is_intact: bool, has_overflowed: bool
) -> str | None:
    needs = {
        "a convex model": learner.has_certificate,
        "a fixed radius": math.isfinite(learner.space.radius),
        "the adaptive or sqrt step, with no l2 or half_life": learner.sgd.rule.is_covered_by_bound,
        "sample weights of 0 or 1, and a θ that was never merged or approximated": is_intact,
        "numbers that do not overflow": not has_overflowed,
    }
    return next((need for need, is_met in needs.items() if not is_met), None)


def _in_words(predictor: Predictor) -> str:
    words = predictor.learner.feature_map.span
    if predictor.bandwidth:
        words += f" of bandwidth {predictor.bandwidth:.3g}"
    if predictor.has_learned_distance:
        words += " under the distance that was learned from earlier rows"
    return words

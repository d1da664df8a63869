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
    """How a model's online loss compares with the best fixed predictor in the ball ‖θ‖ ≤ D.

    That predictor gets what the model had beside θ: a trend, or an offset for rare classes.

    The fields that end in `_loss` are in the user's units, and the other losses in scaled ones.
    With no rows, the means are NaN.

    Attributes:
        n: rows that the certificate covers.
        online_risk: mean loss of the iterates, each on the row that it had not yet learned.
        lower_bound: no predictor in the ball has a lower mean loss on those rows. It is never
            negative.
        gap: `online_risk - lower_bound`.
        bound: 6GDR/√n.
        G: the loss's Lipschitz constant.
        D: the radius, or without one the largest ‖θ‖ reached.
        R: the largest norm of a row's features.
        guaranteed: whether these settings make `gap <= bound` a theorem.
        progressive_loss: mean loss of all the predictions that were served.
        recent_loss: the same over the last 500 to 1,000 rows.
        first_row: the first row covered, counted from 1. Each class after the second restarts the
            report, as does each new distance that a kernel learns.
        geometry: the ball's norm. Under "l1", G and R are in the ℓ∞ norm, and the bound is
            6GDR√(log(2d)/n) for d weights. `None` for a model whose features change as it learns,
            as a network's do: it has no certificate, so `lower_bound`, `gap`, `bound`, `G`, `D`
            and `R` are NaN.
        predictors: in words, the class that the ball is in. `None` without a certificate.
        is_unbroken: whether the n rows are the latest ones. If not, they are those for which a
            member of Auto was awake, and `first_row` is one more than the number left out.
        is_under_bound: whether `gap <= bound` in fact holds, be it guaranteed or not.
        why_not_guaranteed: in words, what the theorem needs and lacks. `None` if it applies.
        served_risk: mean loss of the predictions served, on the same rows and in the same units as
            `lower_bound`. If it is lower, they beat every predictor in the ball.
        last_loss: the `progressive_loss` that the last iterate would have had, served alone.
        average_loss: the same for the average of the iterates; NaN if none is kept.
        member: the member of a blend that the certificate is about. `None` for other models.
        is_scaled: whether targets were scaled, so that the two kinds of loss differ in their units.
        has_late_labels: whether rows were learned some time after they were served. The fields that
            end in `_loss` are then of predictions as the labels came, and `served_risk` is NaN.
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
    predictors: str | None = None
    is_unbroken: bool = True
    is_under_bound: bool = False
    why_not_guaranteed: str | None = None
    # These can be NaN in a full report, which would then be unequal to itself.
    served_risk: float = dataclasses.field(default=math.nan, compare=False)
    last_loss: float = dataclasses.field(default=math.nan, compare=False)
    average_loss: float = dataclasses.field(default=math.nan, compare=False)
    member: str | None = None
    is_scaled: bool = False
    has_late_labels: bool = False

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
    return RiskReport(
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
        is_unbroken=not predictor.has_gaps,
        is_under_bound=gap <= bound,
        why_not_guaranteed=lack,
        served_risk=point["served_risk"] if knows_served else math.nan,
        last_loss=point["last_loss"],
        average_loss=point["average_loss"] if learner.sgd.average.is_kept else math.nan,
        member=learner.feature_map.name if isinstance(assembly.learner, Mixture) else None,
        is_scaled=loop.scaler.standardize_target and not loop.loss.classifies,
        has_late_labels=is_late,
    )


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

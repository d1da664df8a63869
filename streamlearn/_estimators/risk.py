"""The risk report."""

import dataclasses
import math

from .. import theory
from .._core.learners.learner import Predictor
from .._core.rows.loop import RowLoop


@dataclasses.dataclass(frozen=True)
class RiskReport:
    """How a model's online loss compares with the best fixed predictor in the ball ‖θ‖ ≤ D.

    That predictor gets what the model had beside θ: a trend, or an offset for rare classes.

    The two progressive losses are in the user's units, and the other losses in scaled ones. With
    no rows, the means are NaN.

    Attributes:
        n: rows that the certificate covers.
        online_risk: mean loss of the iterates, each on the row that it had not yet learned.
        lower_bound: no predictor in the ball has a lower mean loss on those rows.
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

    def __str__(self) -> str:
        if self.n == 0:
            return "No rows have been learned yet."
        span = f"{self.n:,} row{'s' * (self.n > 1)}"
        if not self.is_unbroken:
            span += f" (of {self.first_row + self.n - 1:,}, as this member was not always in use)"
        elif self.first_row > 1:
            cause = "a new class, target or distance"
            span += f" (from row {self.first_row:,}, when {cause} restarted the report)"
        norm, bound = ("‖θ‖₁", "ℓ1 bound") if self.geometry == "l1" else ("‖θ‖", "6GDR/√n")
        floor = f"no fixed predictor with {norm} ≤ {self.D:.3g} does better on these rows"
        if self.lower_bound <= 0:
            floor = f"under 0: too few rows to say anything about all of {norm} ≤ {self.D:.3g}"
        status = (
            "the gap is guaranteed to be under it"
            if self.guaranteed
            else "a yardstick only, with these settings"
        )
        lines = [
            (
                "served loss",
                self.progressive_loss,
                f"of the predictions made; lately {self.recent_loss:.4g}",
            ),
            ("online risk", self.online_risk, "mean loss of the iterates, each before its row"),
            ("lower bound", self.lower_bound, floor),
            ("gap", self.gap, "the most by which such a predictor could have beaten them"),
            (bound, self.bound, f"{status} (G = {self.G:.3g}, R = {self.R:.3g})"),
        ]
        body = (f"  {name:<12}{value:>10.4g}  {meaning}" for name, value, meaning in lines)
        if self.geometry is None:
            no_bound = (
                "  Learning features is not convex, so there is no lower bound and no guarantee."
            )
            return "\n".join([f"Risk over {span}:", *list(body)[:2], no_bound])
        return "\n".join([f"Risk over {span}:", *body, f"  The predictors are {self.predictors}."])


def report(predictor: Predictor, loop: RowLoop) -> RiskReport:
    """The report on one θ, with the losses of all that the loop has served."""
    learner = predictor.learner
    space, ledger, served = learner.space, learner.sgd.ledger, loop.served_loss
    online_risk = lower_bound = progressive_loss = recent_loss = math.nan
    if ledger.n:
        online_risk = ledger.loss / ledger.weight
        progressive_loss, recent_loss = served.mean, served.recent

    G = D = R = bound = math.nan
    if learner.has_certificate:
        D = space.radius if math.isfinite(space.radius) else math.sqrt(space.largest_norm2)
        R = math.sqrt(ledger.largest_features2)
        largest_target = math.sqrt(ledger.largest_target2)
        G = learner.sgd.loss.lipschitz(space.n_scores_in_gradient_norm(), D * R, largest_target)
        bound = math.inf
        if ledger.n:
            bound = theory.excess_risk_bound(G, D, R, ledger.n) * space.bound_factor()
            gradient_norm = space.retired_norm + space.gradient_norm()
            lower_bound = (ledger.tangents - D * gradient_norm) / ledger.weight

    gap = online_risk - lower_bound
    is_covered = math.isfinite(space.radius) and learner.sgd.rule.is_covered_by_bound
    is_intact = space.is_exact and ledger.is_unweighted and not (ledger.n and math.isnan(gap))
    return RiskReport(
        n=ledger.n,
        online_risk=online_risk,
        lower_bound=lower_bound,
        gap=gap,
        bound=bound,
        G=G,
        D=D,
        R=R,
        guaranteed=learner.has_certificate and is_covered and is_intact,
        progressive_loss=progressive_loss,
        recent_loss=recent_loss,
        first_row=loop.scaler.n_rows - ledger.n + 1,
        geometry=space.geometry if learner.has_certificate else None,
        predictors=_in_words(predictor) if learner.has_certificate else None,
        is_unbroken=not predictor.has_gaps,
    )


def _in_words(predictor: Predictor) -> str:
    words = predictor.learner.feature_map.span
    if predictor.bandwidth:
        words += f" of bandwidth {predictor.bandwidth:.3g}"
    if predictor.has_learned_distance:
        words += " under the distance that was learned from earlier rows"
    return words

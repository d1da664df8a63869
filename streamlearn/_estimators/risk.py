"""The risk report."""

import dataclasses
import math
from typing import Any

from .. import theory
from .._core.ledger import Progress
from .._core.mirror import MirrorWeights
from .._core.steps import Rule


@dataclasses.dataclass(frozen=True)
class RiskReport:
    """How a model's online loss compares with the best fixed predictor in the ball ‖θ‖ ≤ D.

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
        first_row: the first row covered, counted from 1. Each class after the second restarts it.
        geometry: the ball's norm. Under "l1", G and R are in the ℓ∞ norm, and the bound is
            6GDR√(log(2d)/n) for d weights. `None` for a model that is not convex: it has no
            certificate, so `lower_bound`, `gap`, `bound`, `G`, `D` and `R` are NaN.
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

    def __str__(self) -> str:
        if self.n == 0:
            return "No rows have been learned yet."
        span = f"{self.n:,} row{'s' * (self.n > 1)}"
        if self.first_row > 1:
            span += (
                f" (from row {self.first_row:,}, when a new class or target restarted the report)"
            )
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
            no_bound = "  This model is not convex, so there is no lower bound and no guarantee."
            return "\n".join([f"Risk over {span}:", *list(body)[:2], no_bound])
        return "\n".join([f"Risk over {span}:", *body])


def report(space: Any, progress: Progress, n_learned: int) -> RiskReport:
    """The report for a space of weights or an expansion."""
    sgd = space.sgd
    ledger, rule = sgd.ledger, sgd.rule
    has_radius = math.isfinite(rule.radius)
    D = rule.radius if has_radius else math.sqrt(sgd.largest_norm2)
    R = math.sqrt(ledger.largest_features2)
    is_l1 = isinstance(space, MirrorWeights)
    # In the ℓ∞ norm, a gradient is no larger than that of one score.
    G = sgd.loss.lipschitz(1 if is_l1 else sgd.n_scores, D * R, math.sqrt(ledger.largest_target2))
    bound = theory.excess_risk_bound(G, D, R, ledger.n) if ledger.n else math.inf
    if is_l1:
        bound *= math.sqrt(math.log(2 * space.dimension()))
    online_risk = lower_bound = gap = progressive_loss = recent_loss = math.nan
    if ledger.n:
        online_risk = ledger.loss / ledger.weight
        gradient_norm = ledger.retired_norm + space.gradient_norm()
        lower_bound = (ledger.tangents - D * gradient_norm) / ledger.weight
        gap = online_risk - lower_bound
        progressive_loss, recent_loss = progress.loss / progress.weight, progress.recent
    is_plain = rule.kind in (Rule.ADAPTIVE, Rule.SQRT) and rule.l2 == rule.forgetting == 0
    is_intact = sgd.is_exact and not (ledger.n and math.isnan(gap))
    return RiskReport(
        n=ledger.n,
        online_risk=online_risk,
        lower_bound=lower_bound,
        gap=gap,
        bound=bound,
        G=G,
        D=D,
        R=R,
        guaranteed=has_radius and is_plain and ledger.is_unweighted and is_intact,
        progressive_loss=progressive_loss,
        recent_loss=recent_loss,
        first_row=n_learned - ledger.n + 1,
        geometry="l1" if is_l1 else "l2",
    )

"""Merges the scalars of SGD: step sizes, averages and the risk ledger."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.blend import Blend
from .._core.ledger import Progress
from .._estimators.engine import Engine
from .parts import Part


def average(parts: list[Part], structs: Sequence[Any], merged: Any, *fields: str) -> None:
    for field in fields:
        terms = zip(parts, structs, strict=True)
        setattr(merged, field, sum(part.share * getattr(own, field) for part, own in terms))


def merge_sgd(parts: list[Part], spaces: Sequence[Any], merged: Any, norm2: float) -> None:
    """For a space whose vectors have just been set, to a θ with this squared norm."""
    sgd, sgds = merged.sgd, [space.sgd for space in spaces]
    rules, averagers = [own.rule for own in sgds], [own.averager for own in sgds]
    average(parts, rules, sgd.rule, "count", "gradients2", "travelled2", "reach2")
    average(parts, averagers, sgd.averager, "count", "mix", "mix_slopes2")
    heaviest = sgds[int(np.argmax([part.share for part in parts]))]
    sgd.watch, sgd.averager.watch = heaviest.watch, heaviest.averager.watch
    sgd.largest_norm2 = max(own.largest_norm2 for own in sgds)
    sgd.project(norm2)
    sgd.is_exact = False
    for part, own in zip(parts, sgds, strict=True):
        _add_ledger(part, own.ledger, sgd.ledger)


def _add_ledger(part: Part, own: Any, ledger: Any) -> None:
    """A tangent at one model's iterate bounds the loss of every predictor, so tangents add up.

    That takes the same classes and the same feature map. Other rows count with the bound that
    every loss has, which is 0.
    """
    ledger.largest_features2 = max(ledger.largest_features2, own.largest_features2)
    ledger.largest_target2 = max(ledger.largest_target2, own.largest_target2)
    if part.is_booked:
        ledger.n += own.n
        ledger.weight += own.weight
        ledger.loss += own.loss
        ledger.is_unweighted &= own.is_unweighted
    if part.is_comparable:
        ledger.tangents += own.tangents
        ledger.retired_norm += own.retired_norm


def merge_progress(parts: list[Part], merged: Progress) -> None:
    progresses = [part.engine.pipeline.progress for part in parts]
    for own in progresses:
        merged.previous_weight += own.previous_weight + own.current_weight
        merged.previous_loss += own.previous_loss + own.current_loss
    for part, own in zip(parts, progresses, strict=True):
        merged.weight += part.is_booked * own.weight
        merged.loss += part.is_booked * own.loss


def scale_clocks(engine: Engine, factor: float) -> None:
    """Make steps and averages go on as if there had been this many times the rows."""
    if engine.design.forgetting:  # their clocks stand still
        return
    head = engine.head
    for space in head.spaces() if isinstance(head, Blend) else [head.space()]:
        space.sgd.rule.count *= factor
        space.sgd.rule.gradients2 *= factor
        space.sgd.averager.count *= factor

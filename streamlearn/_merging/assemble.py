"""Makes one model's state from weighted parts."""

import copy
from typing import Any

from .._core.blend import Blend
from .._core.example import Example
from .._core.expansion import KernelMachine
from .._core.fourier import Fourier
from .._core.struct import Tree
from .._estimators.engine import Engine
from . import books
from .expansions import merge_machines
from .parts import Part, all_features, all_names
from .scales import Scale, Scales, pool_scales, target_ratio
from .vectors import merge_linear
from .waves import merge_waves


def assemble(parts: list[Part], *, rescales: bool) -> Engine:
    """With `rescales`, each θ is first rewritten for the pooled scales.

    Models from one start need none of that: their scales have moved no further than a single
    model's do under its θ.
    """
    merged = _blank(parts)
    _count_down_to_fold(parts, merged)
    for part in parts:
        part.align(merged)
    pool_scales(parts, merged)
    scales = None
    if rescales:
        pooled, owns = Scale.of(merged), [Scale.of(part.engine) for part in parts]
        scales = [
            Scales(own, pooled.at(part.places, own.numbers))
            for part, own in zip(parts, owns, strict=True)
        ]
        for part in parts:
            part.unit = target_ratio(part.engine, merged)
    _merge_heads(parts, merged, scales)
    books.merge_progress(parts, merged.pipeline.progress)
    return merged


def _blank(parts: list[Part]) -> Engine:
    """An engine that knows every feature and class, and has learned nothing."""
    first = parts[0].engine
    design, features, names = first.design, all_features(parts), all_names(parts)
    distance = first.distance + sum(p.share * (p.engine.distance - first.distance) for p in parts)
    merged = Engine(design)
    head: Any = design.head(distance)
    while head.space().sgd.n_scores < merged.codec.n_scores(len(names)):
        head.add_score()
    state: Tree = {
        "features": features,
        "names": names,
        "opening": None,
        "distance": distance,
        "warned": list(dict.fromkeys(topic for part in parts for topic in part.engine.warned)),
        "attachments": {k: v for k, v in first.attachments.items() if k == "schema"},
        "pipeline": design.pipeline().to_tree(),
        "head": head.to_tree(),
    }
    merged.restore(state)
    design.introduce(merged.head, dict(iter(merged.vocabulary)), merged.vocabulary)
    return merged


def _count_down_to_fold(parts: list[Part], merged: Engine) -> None:
    """Under `RandomFeatures(after=N)`, all fold once they have N rows between them."""
    head = merged.head
    if not isinstance(head, KernelMachine) or head.rows_left < 0:
        return
    head.rows_left = max(0, head.rows_left - sum(p.copies * p.engine.n_learned for p in parts))
    if head.rows_left > 0:
        return
    for part in parts:
        if isinstance(part.engine.head, KernelMachine):
            part.engine = copy.deepcopy(part.engine)
    for engine in (merged, *(part.engine for part in parts)):
        if isinstance(engine.head, KernelMachine):
            engine.head.rows_left = 0
            engine.make_room(Example(0, 0, 0))


def _merge_heads(parts: list[Part], merged: Engine, scales: list[Scales] | None) -> None:
    head: Any = merged.head
    heads: list[Any] = [part.engine.head for part in parts]
    if isinstance(head, Blend):
        merge_linear(parts, [own.linear.weights for own in heads], head.linear.weights, scales)
        merge_machines(parts, [own.machine for own in heads], head.machine, scales, head.max_points)
        mixtures = [own.mixture for own in heads]
        books.average(parts, mixtures, head.mixture, "regrets", "spread2", "shares")
    elif isinstance(head, KernelMachine):
        merge_machines(parts, heads, head, scales)
    elif isinstance(head, Fourier):
        merge_waves(parts, merged, scales)
    else:
        merge_linear(parts, [own.weights for own in heads], head.weights, scales)

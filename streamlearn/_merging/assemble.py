"""Makes one model's state from weighted parts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.learner import Learner, SgdLearner
from .._core.learners.mixture import Mixture
from .._core.maps.cells import Cells
from .._core.maps.factors import Factors
from .._core.maps.feature_map import Identity
from .._core.maps.fourier import FourierMap
from .._estimators.assembly import Assembly
from .distances import merge_distances
from .expansions import merge_machines
from .factors import merge_factors
from .forests import merge_forests
from .fourier import merge_fourier
from .meanings import respelled, shared_meanings
from .parts import Part, all_features, all_names
from .scalars import merge_fields, scale_clocks
from .scales import Scale, Scales, level_counts, target_ratio
from .trends import hold_alike, merge_trends
from .weights import merge_linear


def assemble(parts: list[Part], *, rescales: bool, clock_factor: float) -> Assembly:
    """With `rescales`, each θ is first rewritten for the pooled scales.

    Models from one start need none of that: their scales have moved no further than a single
    model's do under its θ. `clock_factor` is for `scale_clocks`.
    """
    merged = _blank(parts)
    _fold_if_due(parts, merged)
    _drop_members(parts, merged)
    for part in parts:
        part.align(merged)
    merge_distances(parts, merged)
    merge_fields(parts, [part.model.loop for part in parts], merged.loop)
    merged.loop.scaler.pool(
        [part.model.loop.scaler for part in parts],
        [part.places for part in parts],
        np.array([part.share for part in parts]),
        np.array([part.copies for part in parts]),
    )
    merge_trends(parts, merged.loop.scaler)
    if rescales:
        level_counts([part.model for part in parts], [part.share for part in parts], merged)
        pooled = Scale.of(merged)
        for part in parts:
            own = Scale.of(part.model)
            hold_alike(part, own, merged.loop.scaler.trend)
            part.scales = Scales(own, pooled.at(part.places, own.numbers))
            part.unit = target_ratio(part.model, merged)
    learners = [part.model.learner for part in parts]
    merge_fields(parts, learners, merged.learner)
    _merge_thetas(parts, learners, merged.learner)
    if not merged.spec.forgetting:  # or else the clocks stand still
        scale_clocks(merged.learner, clock_factor)
    return merged


def _blank(parts: list[Part]) -> Assembly:
    """An assembly that knows every feature and class, and has learned nothing."""
    first = parts[0].model
    distance = first.distance + sum(p.share * (p.model.distance - first.distance) for p in parts)
    vocabulary, codec = first.spec.vocabulary(), first.spec.codec().with_names(all_names(parts))
    vocabularies = [part.model.vocabulary for part in parts]
    vocabulary.read_by(shared_meanings(vocabularies))
    for part, features in zip(parts, respelled(vocabularies, vocabulary.meanings), strict=True):
        part.features = features
    n_scores = codec.n_scores(len(codec.names))
    vocabulary.add(all_features(parts, first.budget.affordable(n_scores)))
    if all(part.model.is_within_budget() for part in parts):
        first.budget.check(vocabulary.size, n_scores)
    return Assembly(first.spec, vocabulary, codec, distance, warmup=None)


def _fold_if_due(parts: list[Part], merged: Assembly) -> None:
    """Under `RandomFeatures(after=N)`, all fold once they have N rows between them."""
    if 0 < merged.spec.fold_after <= sum(part.copies * part.model.n_learned for part in parts):
        merged.fold()
        for part in parts:
            if isinstance(part.model.learner, KernelMachine):
                part.model = part.model.draft()
                part.model.fold()


def _drop_members(parts: list[Part], merged: Assembly) -> None:
    """The classes of all the models may be too many for members that each one has."""
    for part in parts:
        if len(part.model.learner.predictors()) > len(merged.learner.predictors()):
            part.model = part.model.draft()
            part.model.drop_members(merged.n_scores)


def _merge_thetas(parts: list[Part], learners: list[Any], merged: Learner) -> None:
    if isinstance(merged, Mixture):
        members = zip(merged.members, *(learner.members for learner in learners), strict=True)
        for member, *theirs in members:
            _merge_thetas(parts, theirs, member)
    elif isinstance(merged, KernelMachine):
        merge_machines(parts, learners, merged)
    elif isinstance(merged, SgdLearner) and type(merged.feature_map) in _BY_FEATURE_MAP:
        _BY_FEATURE_MAP[type(merged.feature_map)](parts, learners, merged)
    else:
        raise TypeError(f"a model with {merged.feature_maps()[0].name} features cannot be merged")


_BY_FEATURE_MAP: dict[type, Callable[[list[Part], list[Any], Any], None]] = {
    Identity: merge_linear,
    FourierMap: merge_fourier,
    Factors: merge_factors,
    Cells: merge_forests,
}

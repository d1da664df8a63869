"""What the input of a merged model means."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from .._encoding.decisions import Decisions
from .._encoding.features import Feature, Kind
from .._encoding.meanings import Meanings
from .._encoding.vocabulary import Vocabulary
from .._encoding.words import MAX_SPELLINGS, spelling_key


def shared_meanings(vocabularies: list[Vocabulary]) -> Meanings:
    """The calendar of the models that have learned times, and the first decisions about files."""
    calendars = {
        own.meanings.calendar
        for own in vocabularies
        if any(feature.kind == Kind.TIME for feature in own.features)
    }
    if len(calendars) > 1:
        raise ValueError(
            "these models cannot be merged, as they read dates in different ways: "
            "one was begun by an earlier release"
        )
    first = vocabularies[0].meanings
    decisions = [own.meanings.decisions for own in vocabularies if own.meanings.decisions]
    _check_kinds(decisions)
    return dataclasses.replace(
        first, calendar=next(iter(calendars), first.calendar), decisions=next(iter(decisions), None)
    )


def respelled(vocabularies: list[Vocabulary], meanings: Meanings) -> list[list[Feature]]:
    """Each model's features, with a file's categories in the spellings that came first."""
    if not (decisions := meanings.decisions) or decisions.keeps_case:
        return [own.features for own in vocabularies]
    spellings: dict[Any, dict[str, Feature]] = {
        name: {} for name, kind in decisions.kinds.items() if kind == "category"
    }

    def as_first_spelled(feature: Feature) -> Feature:
        if feature.kind != Kind.CATEGORY or feature.name not in spellings:
            return feature
        known, key = spellings[feature.name], spelling_key(feature.detail)
        return (
            known.setdefault(key, feature)
            if len(known) < MAX_SPELLINGS
            else known.get(key, feature)
        )

    return [list(map(as_first_spelled, own.features)) for own in vocabularies]


def check_classes(classes: list[Sequence[Any]], decisions: Decisions | None) -> None:
    """Refuse classes that one run over the models' files would have taken for one."""
    if not decisions or decisions.keeps_case:
        return
    earlier: dict[str, Any] = {}
    for own in classes:
        for label in own:
            if (other := earlier.setdefault(spelling_key(label), label)) not in own:
                raise ValueError(
                    f"models whose classes are spelled differently cannot be merged: {other!r} in "
                    f"one is {label!r} in another"
                )


def _check_kinds(decisions: list[Decisions]) -> None:
    kinds: dict[str, str] = {}
    for own in decisions:
        for name in own.features:
            if kinds.setdefault(name, own.kinds[name]) != own.kinds[name]:
                raise ValueError(
                    f"models that read a column differently cannot be merged: {name!r} is of the "
                    f"kind {kinds[name]} in one and {own.kinds[name]} in another; "
                    "train them with the same --kind"
                )

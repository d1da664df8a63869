"""What the input of a merged model means."""

import dataclasses

from .._encoding.features import Kind
from .._encoding.meanings import Meanings
from .._encoding.vocabulary import Vocabulary


def shared_meanings(vocabularies: list[Vocabulary]) -> Meanings:
    """The first model's, with the calendar of those that have learned times."""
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
    return dataclasses.replace(first, calendar=next(iter(calendars), first.calendar))

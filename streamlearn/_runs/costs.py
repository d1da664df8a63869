"""A run's costs, whose labels are typed as text."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from .._estimators.tasks import Classifier
from .._sources import Schema
from .._sources.convert import typed_label
from .._sources.schema import listing
from .._text import label_text
from . import errors
from .families import Model
from .metrics import find_label


def of(model: Model) -> dict[Any, float]:
    return (model.costs or {}) if isinstance(model, Classifier) else {}


def assign(
    model: Model,
    costs: Mapping[str, float],
    coming: Sequence[Any] = (),
    schema: Schema | None = None,
) -> None:
    """Replace the model's costs. `schema` types a label that is neither known nor `coming`."""
    if not isinstance(model, Classifier):
        raise errors.CostsWithoutClasses("only classification has costs")
    classes, by_label = [*model.classes, *coming], {}
    for text, cost in costs.items():
        if (place := find_label(text, classes)) is not None:
            by_label[classes[place]] = cost
        else:
            by_label[typed_label(text, schema, "a cost's label") if schema else text] = cost
    with warnings.catch_warnings(action="ignore"):  # `check_were_seen` has the last word
        model.costs = by_label


def check_were_seen(model: Model) -> None:
    """A cost for a label that is no class has changed nothing."""
    if isinstance(model, Classifier):
        for label in of(model).keys() - set(model.classes):
            known = listing([label_text(own) for own in model.classes])
            raise errors.CostNotSeen(f"{label_text(label)} is not a label; they are {known}")

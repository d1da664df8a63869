"""What a model file holds."""

import dataclasses
import heapq
from typing import Any, cast

from .._sources import Schema
from .._sources.schema import listing
from .._storage import trees
from .._text import count, label_text
from . import internals, intervals, position, summary
from .families import Model, classes_of, model_of, task_of
from .metrics import Scores

MOST_WEIGHTS = 10


class Inspection:
    """A saved model or a checkpoint. The scores are those of the model's last training run."""

    def __init__(self, path: str) -> None:
        predictor, extras = internals.load(path)
        self._model, self._level = model_of(predictor), intervals.level_of(predictor)
        attachments = internals.attachments(self._model)
        self._schema, self._scores = attachments.get("schema"), attachments.get("scores", {})
        self._score_rows: list[summary.Row] = []
        with trees.reading(path):
            if self._scores:
                task, scores = task_of(self._model), cast(Scores, self._scores)
                self._score_rows = summary.score_rows(task, scores)
            self._position = position.checked(extras["run"]["position"]) if "run" in extras else {}

    def facts(self) -> dict[str, Any]:
        """As JSON values."""
        model, place = self._model, self._position
        return {
            "task": task_of(model),
            "model": type(model).__name__,
            "options": plain_options(internals.options(model)),
            "interval": self._level,
            "rows": model.n_learned,
            "classes": classes_of(model),
            **{key: self._scores.get(key) for key in ("skipped", "error", "baseline", "metrics")},
            "risk": dataclasses.asdict(model.risk),
            "members": {member.name: member.weight for member in getattr(model, "members", ())},
            "largest_weights": _largest_weights(model),
            "input": self._schema,
            "checkpoint": {"rows": place["rows"], "sources": [*place["sources"]]}
            if place
            else None,
        }

    def describe(self) -> list[str]:
        """As lines of text."""
        facts = self.facts()
        options = ", ".join(f"{name}={value}" for name, value in facts["options"].items())
        lines = [f"{facts['model']}, after {count(facts['rows'], 'row')}", f"Options: {options}"]
        if self._level is not None:
            lines.append(f"Prediction intervals at level {self._level}")
        if classes := facts["classes"]:
            lines.append(f"Classes: {listing([label_text(label) for label in classes], 30)}")
        if place := facts["checkpoint"]:
            origin = "a server" if position.is_live(self._position) else listing(place["sources"])
            lines.append(f"Checkpoint: after row {place['rows']:,} of {origin}")
        if self._schema:
            lines += dataclasses.replace(Schema.from_dict(self._schema), guessed=[]).describe()
        if self._score_rows:
            lines += ["", "In its last training run:", *summary.aligned(self._score_rows)]
        tables = {"Shares of the blend": "members", "Largest weights": "largest_weights"}
        for title, key in tables.items():
            if facts[key]:
                rows = (f"  {value:>10.4g}  {name}" for name, value in facts[key].items())
                lines += ["", f"{title}:", *rows]
        return [*lines, "", *str(self._model.risk).splitlines()]


def plain_options(options: dict[str, Any]) -> dict[str, Any]:
    """As JSON values, in which a kernel or a compression is its `repr`."""
    return {name: repr(v) if dataclasses.is_dataclass(v) else v for name, v in options.items()}


def _largest_weights(model: Model) -> dict[str, float]:
    """A linear model's largest weights, in the user's units. Other models have none."""
    weights = getattr(model, "weights", {})
    by_class = weights if len(classes_of(model) or ()) > 2 else {None: weights}
    entries = ((w, name, label) for label, ours in by_class.items() for name, w in ours.items())
    largest = {}
    for weight, name, label in heapq.nlargest(MOST_WEIGHTS, entries, key=lambda e: abs(e[0])):
        feature = "=".join(map(str, name)) if isinstance(name, tuple) else str(name)
        largest[feature if label is None else f"{feature} (for {label_text(label)})"] = weight
    return largest

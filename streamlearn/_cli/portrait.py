"""What a model file holds."""

import dataclasses
import heapq
from typing import Any

from .._estimators.risk import RiskReport
from .._sources import Schema
from .._sources.schema import listing
from . import models, summary
from .console import count
from .serving import label_text

MOST_WEIGHTS = 10


def facts(model: Any, extras: dict[str, Any]) -> dict[str, Any]:
    """As JSON values. The scores are those of the model's last `train`."""
    last_run = models.attachments(model).get("scores", {})
    position = extras.get("run", {}).get("position")
    return {
        "task": models.task(model),
        "model": type(model).__name__,
        "options": {name: _plain(value) for name, value in model._options().items()},
        "rows": model.n_learned,
        "classes": models.classes(model),
        **{key: last_run.get(key) for key in ("skipped", "error", "baseline", "metrics")},
        "risk": dataclasses.asdict(model.risk),
        "members": {member.name: member.weight for member in getattr(model, "members", ())},
        "largest_weights": _largest_weights(model),
        "input": models.attachments(model).get("schema"),
        "checkpoint": position and {"rows": position["rows"], "sources": [*position["sources"]]},
    }


def describe(facts: dict[str, Any]) -> list[str]:
    options = ", ".join(f"{name}={value}" for name, value in facts["options"].items())
    lines = [f"{facts['model']}, after {count(facts['rows'], 'row')}", f"Options: {options}"]
    if facts["classes"]:
        lines.append(f"Classes: {listing([label_text(label) for label in facts['classes']], 30)}")
    if place := facts["checkpoint"]:
        lines.append(f"Checkpoint: after row {place['rows']:,} of {listing(place['sources'])}")
    if facts["input"]:
        lines += dataclasses.replace(Schema.from_dict(facts["input"]), guessed=[]).describe()
    if facts["metrics"]:
        lines += ["", "In its last training run:", *summary.aligned(summary.score_rows(facts))]
    for title, key in ("Shares of the blend", "members"), ("Largest weights", "largest_weights"):
        if facts[key]:
            rows = (f"  {value:>10.4g}  {name}" for name, value in facts[key].items())
            lines += ["", f"{title}:", *rows]
    return [*lines, "", *str(RiskReport(**facts["risk"])).splitlines()]


def _plain(option: Any) -> Any:
    return repr(option) if dataclasses.is_dataclass(option) else option


def _largest_weights(model: Any) -> dict[str, float]:
    """A linear model's, in the user's units."""
    weights = getattr(model, "weights", {})
    by_class = weights if len(models.classes(model) or ()) > 2 else {None: weights}
    entries = ((w, name, label) for label, ours in by_class.items() for name, w in ours.items())
    largest = {}
    for weight, name, label in heapq.nlargest(MOST_WEIGHTS, entries, key=lambda e: abs(e[0])):
        feature = "=".join(map(str, name)) if isinstance(name, tuple) else str(name)
        largest[feature if label is None else f"{feature} (for {label_text(label)})"] = weight
    return largest

"""Looks into River's pipelines, which to `isinstance` pass for their last step."""

from typing import Any

from river import base


def last_step(model: Any) -> Any:
    """A pipeline's, or else the model itself."""
    steps = vars(model).get("steps") if isinstance(model, base.Estimator) else None
    return last_step(list(steps.values())[-1]) if isinstance(steps, dict) and steps else model

"""Recorded results: JSON files with a line for each case."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "fixtures"


def read(path):
    return json.loads(path.read_text("utf-8"))


def write(path, cases):
    lines = (f"{json.dumps(name)}: {json.dumps(_plain(case))}" for name, case in cases.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def assert_matches(found, recorded, tolerance, renewed=None):
    """All that was recorded is still found, unless `renewed`. A later release may report more."""
    changes = differences(found, recorded, tolerance, renewed)
    assert not changes, changes


def differences(found, recorded, tolerance, renewed=None):
    found, recorded = dict(_leaves(_plain(found))), dict(_leaves(recorded))
    recorded |= _without_negative_bounds(recorded) | (renewed or {})
    return {
        path: {"was": old, "is": found.get(path, "absent")}
        for path, old in recorded.items()
        if path not in found or not _is_close(found[path], old, tolerance)
    }


def _without_negative_bounds(leaves):
    """Format 1's release reported a lower bound under 0 as it was. No loss is lower than 0."""
    changes = {}
    for path, value in leaves.items():
        if path.endswith("/risk/lower_bound") and value is not None and value < 0:
            report = path.removesuffix("lower_bound")
            changes |= {path: 0.0, f"{report}gap": leaves[f"{report}online_risk"]}
    return changes


def _is_close(new, old, tolerance):
    if isinstance(old, float):
        return new == pytest.approx(old, rel=tolerance, abs=tolerance, nan_ok=True)
    return new == old


def _plain(value):
    if dataclasses.is_dataclass(value):
        return _plain(dataclasses.asdict(value))
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return float(f"{value:.10g}") if isinstance(value, float) else value


def _leaves(tree, path=""):
    if isinstance(tree, list):
        tree = {"length": len(tree), **dict(enumerate(tree))}
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from _leaves(branch, f"{path}/{key}")
    else:
        yield path, tree

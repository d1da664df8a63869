"""Brings the tree of an older file up to the present format.

A migration is a function on plain trees. It imports nothing that a later release might change, and
has its own copy of any constant that it needs.
"""

from typing import Any

from . import from_format_1

_STEPS = {1: from_format_1.upgraded}  # each gives the next format

FORMAT = max(_STEPS) + 1


def upgraded(tree: dict[str, Any], version: int) -> dict[str, Any]:
    for older in range(version, FORMAT):
        tree = _STEPS[older](tree)
    return tree

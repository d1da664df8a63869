"""For migrations: the places in a file's tree."""

from collections.abc import Iterator
from typing import Any


def each_object(node: Any) -> Iterator[dict[str, Any]]:
    """A saved model, and the models, kernels and compressions among its options, at any depth."""
    if isinstance(node, dict):
        yield node
        for option in node["options"].values():
            yield from each_object(option)

"""For migrations: the places in a file's tree, and copies of its parts."""

from collections.abc import Iterator
from typing import Any

Tree = dict[str, Any]


def each_object(node: Any) -> Iterator[Tree]:
    """A saved model, and the models, kernels and compressions among its options, at any depth."""
    if isinstance(node, dict):
        yield node
        for option in node["options"].values():
            yield from each_object(option)


def picked(old: Tree, keys: str, **others: Any) -> Tree:
    return {key: old[key] for key in keys.split()} | others


def renamed(old: Tree, part: str) -> Tree:
    """The same fields, under a stable name."""
    return {"part": part} | {key: value for key, value in old.items() if key != "class"}

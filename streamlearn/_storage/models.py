"""Models as trees: the name of a public class, its options, and its state.

A class in the registry has `_options()`, `_state()` and `_restore(state)`, or is a plain dataclass.
"""

import dataclasses
import os
from typing import Any

from .._core.state import require
from . import atomic, container, registry, trees

Path = str | os.PathLike[str]


class _UnknownClassError(Exception):
    pass


def save(model: Any, path: Path, extras: dict[str, Any] | None = None) -> None:
    """`extras` are saved beside the model, as a checkpoint's place in its input is."""
    atomic.write(path, to_bytes(model, extras))


def to_bytes(model: Any, extras: dict[str, Any] | None = None) -> bytes:
    return container.to_bytes({"model": to_tree(model), "extras": extras or {}})


def load(path: Path) -> Any:
    """Open a saved model. It predicts, and goes on learning, exactly as the one that was saved.

    Loading runs no code from the file.

    Args:
        path: A file written by a model's `save` or by the command line, in this or any earlier
            release.

    Raises:
        ValueError: If the file is damaged, is not a model, or comes from a newer release.
    """
    return load_with_extras(path)[0]


def load_with_extras(path: Path) -> tuple[Any, dict[str, Any]]:
    tree = container.read(path)
    try:
        with trees.reading(os.fspath(path)):
            return from_tree(tree["model"]), dict(tree["extras"])
    except _UnknownClassError as error:
        raise ValueError(f"{path} holds a {error}, which needs a newer streamlearn") from None


def to_tree(value: Any) -> Any:
    if hasattr(value, "_restore"):
        options, state = value._options(), {"state": value._state()}
    elif dataclasses.is_dataclass(value):  # a kernel or a compression
        options, state = vars(value), {}
    else:
        return list(value.items()) if isinstance(value, dict) else value  # JSON's keys are strings
    options = {name: to_tree(option) for name, option in options.items()}
    return {"class": registry.name_of(type(value)), "options": options} | state


def from_tree(tree: Any) -> Any:
    if isinstance(tree, list | tuple):
        return tuple(map(from_tree, tree))
    if not isinstance(tree, dict):
        return tree
    cls = registry.class_named(tree["class"])
    if cls is None:
        raise _UnknownClassError(tree["class"])
    value = cls(**{name: from_tree(option) for name, option in tree["options"].items()})
    has_state = hasattr(value, "_restore")
    for name in value._options() if has_state else vars(value):
        require(name in tree["options"], f"the option {name} is missing")
    if has_state:
        value._restore(tree["state"])
    return value

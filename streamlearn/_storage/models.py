"""Models as trees: a public class's name, its options, and its state.

A class can be saved if it has `_options()`, `_state()` and `_restore(state)`.
"""

import dataclasses
import functools
import os
from typing import Any

import streamlearn

from .._encoding.features import from_json
from . import container

Path = str | os.PathLike[str]


def save(model: Any, path: Path, extras: dict[str, Any] | None = None) -> None:
    """`extras` are saved beside the model, as a checkpoint's place in its input is."""
    container.write(path, {"model": _to_tree(model), "extras": extras or {}})


def load(path: Path) -> Any:
    """Open a model written by `save` or by the command line. It goes on exactly where it stopped.

    Loading runs no code from the file. A damaged, foreign or newer file raises ValueError.
    """
    return load_with_extras(path)[0]


def load_with_extras(path: Path) -> tuple[Any, dict[str, Any]]:
    tree = container.read(path)
    return _from_tree(tree["model"], path), tree["extras"]


def _to_tree(value: Any) -> Any:
    if hasattr(value, "_restore"):
        options, state = value._options(), {"state": value._state()}
    elif dataclasses.is_dataclass(value):  # a kernel or a compression
        options, state = vars(value), {}
    else:
        return value
    options = {name: _to_tree(option) for name, option in options.items()}
    return {"class": _public_name(type(value)), "options": options} | state


def _from_tree(tree: Any, path: Path) -> Any:
    if not isinstance(tree, dict):
        return from_json(tree)
    cls = _public_class(tree["class"])
    if cls is None:
        raise ValueError(f"{path} holds a {tree['class']}, which needs a newer streamlearn")
    value = cls(**{name: _from_tree(option, path) for name, option in tree["options"].items()})
    if "state" in tree:
        value._restore(tree["state"])
    return value


def _public_name(cls: type) -> str:
    """As users import it. A user's own subclass is saved as the class that it extends."""
    ours = next(base for base in cls.__mro__ if base.__module__.startswith("streamlearn."))
    submodule = ours.__module__.split(".")[1]
    return ours.__name__ if submodule.startswith("_") else f"{submodule}.{ours.__name__}"


def _public_class(name: str) -> Any:
    def member(module: Any, part: str) -> Any:
        return getattr(module, part) if part in getattr(module, "__all__", ()) else None

    found = functools.reduce(member, name.split("."), streamlearn)
    return found if isinstance(found, type) else None

"""Checked reading of saved trees, whose checksum does not show that they make sense."""

import contextlib
from collections.abc import Iterator
from types import UnionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.state import require as require

Tree = dict[str, Any]  # JSON values and arrays
Kind = type | UnionType

NUMBER = int | float
LABEL = str | int | float


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn any fault that is met in a tree into a ValueError which says that `name` is damaged."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{name} is damaged: it lacks {error}") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def field(tree: Tree, key: str, kind: Kind) -> Any:
    require(isinstance(tree[key], kind), f"its {key!r} has the wrong type")
    return tree[key]


def items(tree: Tree, key: str, kind: Kind) -> list[Any]:
    """A list whose items are all of this kind."""
    values = field(tree, key, list)
    require(all(isinstance(v, kind) for v in values), f"one of its {key!r} has the wrong type")
    return values


def floats(tree: Tree, key: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    array = field(tree, key, np.ndarray)
    require((array.dtype, array.shape) == (np.float64, shape), f"its {key!r} has the wrong shape")
    return array

"""Compiled state as plain trees, and back, checked against its fields' declarations.

A struct is a dict of its saved fields, with its `saved_as` name under "part". An array of records
is a dict of its columns.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core.state import CLASSES, Saved, Sizes, State, require
from .._jit.arrays import resized
from .._jit.fields import ArrayField, Field, PartField, PartsField, ScalarField
from .trees import Tree

Part = TypeVar("Part", bound=State)

TAG = "part"


def to_tree(state: State) -> Tree:
    """A copy of the saved fields."""
    tree: Tree = {TAG: state.saved_as}
    for name, how in state.saved_fields.items():
        value = getattr(state, name)
        tree[how.name or name] = how.one_of[value] if how.one_of else _to_plain(value)
    return tree


def from_tree(tree: Tree, base: type[Part], sizes: Sizes) -> Part:
    """The struct, which is a `base`. No compiled code sees it before it has passed its checks.

    Raises ValueError, saying where, if it is not one that a model of these sizes can have.
    """
    cls = CLASSES.get(tree[TAG])
    if cls is None or not issubclass(cls, base):
        raise ValueError(f"a part {tree[TAG]!r} does not belong here")
    keys = {how.name or name: name for name, how in cls.saved_fields.items()}
    if odd := sorted(keys.keys() ^ (tree.keys() - {TAG})):
        raise ValueError(f"{odd[0]} is {'missing' if odd[0] in keys else 'unknown'}")

    state = cls.__new__(cls)
    for key, name in keys.items():
        try:
            value = _from_plain(tree[key], cls.fields[name], cls.saved_fields[name], sizes)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
        setattr(state, name, value)
    _check_sizes(state, sizes)
    state.check(sizes)
    state.rebuild()
    return state


def _to_plain(value: Any) -> Any:
    if isinstance(value, State):
        return to_tree(value)
    if isinstance(value, list | tuple):
        return [to_tree(part) for part in value]
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {name: np.array(value[name]) for name in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value + 0.0  # no −0.0, as a zero's sign may depend on the path that a row took
    return np.array(value) if isinstance(value, np.ndarray) else value


def _from_plain(value: Any, field: Field, how: Saved, sizes: Sizes) -> Any:
    match field:
        case ScalarField() if how.one_of:
            require(value in how.one_of, f"there is no {value!r}")
            return how.one_of.index(value)
        case ScalarField(kind=kind):
            require(type(value) is kind, f"it is not of type {kind.__name__}")
            require(kind is not int or 0 <= value < 2**63, "it is out of range")
            return value
        case ArrayField(dtype=dtype, ndim=ndim):
            array = _from_columns(value, dtype) if dtype.names else value
            is_array = isinstance(array, np.ndarray) and (array.dtype, array.ndim) == (dtype, ndim)
            require(is_array, f"it is not a {ndim}-dimensional array of {dtype}")
            return resized(array, len(array))  # an aligned copy
        case PartField(base=base):
            return from_tree(value, base, sizes)
        case PartsField(base=base):
            require(isinstance(value, list) and value, "it lists no parts")
            return [from_tree(part, base, sizes) for part in value]
    raise TypeError(f"{field} cannot be saved")


def _from_columns(columns: Tree, dtype: np.dtype[Any]) -> NDArray[Any]:
    require(sorted(columns) == sorted(dtype.names or ()), "it has other columns")
    lengths = {np.shape(column) for column in columns.values()}
    require(len(lengths) == 1, "its columns differ in length")
    records = np.zeros(lengths.pop(), dtype)
    for name, column in columns.items():
        require(column.dtype == dtype[name], f"{name} is not of type {dtype[name]}")
        records[name] = column
    return records


def _check_sizes(state: State, sizes: Sizes) -> None:
    known = dict(sizes)
    for name, how in state.saved_fields.items():
        if how.shape:
            for size, length in zip(how.shape, getattr(state, name).shape, strict=True):
                expected = known.setdefault(size, length)
                require(length == expected, f"{name} has {length} for {size}, not {expected}")
    for name, how in state.saved_fields.items():
        if how.most:
            most = known[how.most] if how.most in known else getattr(state, how.most)
            require(getattr(state, name) <= most, f"{name} is more than {how.most}")

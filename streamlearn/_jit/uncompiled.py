"""Runs compiled code as Python, for a debugger or for coverage.

That code sees structs, arrays and records through views, which make its numbers behave as they do
in Numba. They are NumPy scalars of 64 bits, so that dividing by zero gives inf or NaN, a uint64
wraps, and a uint32 less 1 can be negative. Results differ from compiled ones by rounding only.
An index out of bounds raises IndexError here, as does `math` outside a function's domain.
"""

import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np

from .cpython_llvm import OBJECT
from .fields import ArrayField, ObjectField, Part, PartField, ScalarField
from .struct_type import StructType

structs: weakref.WeakValueDictionary[int, Part] = weakref.WeakValueDictionary()  # by address

_WIDENED: dict[type, type] = {
    **dict.fromkeys([float, np.float32], np.float64),
    **dict.fromkeys([int, np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32], np.int64),
}


def entry_point(
    function: Callable[..., Any], signature: Sequence[numba.types.Type]
) -> Callable[..., Any]:
    """Takes and returns what the machine code would."""

    def enter(value: Any, kind: numba.types.Type) -> object:
        if kind == OBJECT:
            return value
        return _StructView(structs[value]) if isinstance(kind, StructType) else _view(value)

    def call(*args: object) -> object:
        with np.errstate(all="ignore"):
            return _plain(function(*(enter(*pair) for pair in zip(args, signature, strict=True))))

    return call


def _view(value: Any) -> Any:
    """A number, a record or an array as compiled code sees it."""
    if widen := _WIDENED.get(type(value)):
        return widen(value)
    if isinstance(value, np.void):
        return _RecordView(value)
    return value.view(_ArrayView) if isinstance(value, np.ndarray) else value


def _plain(result: object) -> object:
    if isinstance(result, tuple):
        return tuple(map(_plain, result))
    return result.item() if isinstance(result, np.generic) else result


class _StructView:
    """Has a struct's fields and compiled methods, and nothing else."""

    __struct: Part

    def __init__(self, struct: Part) -> None:
        object.__setattr__(self, "_StructView__struct", struct)

    def __repr__(self) -> str:
        return repr(self.__struct)

    def __dir__(self) -> list[str]:
        return list(self.__struct.fields)

    def __getattr__(self, name: str) -> object:
        struct = self.__struct
        if isinstance(struct.fields.get(name), ScalarField):
            return _view(getattr(struct, name))
        return vars(self).setdefault(name, self.__member(name))  # only Python replaces these

    def __member(self, name: str) -> object:
        struct = self.__struct
        if (field := struct.fields.get(name)) is None:
            if method := getattr(getattr(type(struct), name), "py_func", None):
                return types.MethodType(method, self)
            raise AttributeError(f"{type(struct).__name__}.{name} is not compiled")
        value = getattr(struct, name)
        if isinstance(field, ObjectField):
            return _view(field.refer_to(value)[0][0])
        if isinstance(field, ArrayField):
            return _view(value)
        return (
            _StructView(value) if isinstance(field, PartField) else tuple(map(_StructView, value))
        )

    def __setattr__(self, name: str, value: object) -> None:
        field = self.__struct.fields[name]
        if not isinstance(field, ScalarField):
            raise TypeError(f"only Python can replace {name}, because Python owns it")
        setattr(self.__struct, name, field.kind(value))


class _ArrayView(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _view(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value.record if isinstance(value, _RecordView) else value)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))


class _RecordView:
    """Unlike `np.record`, it has no methods to hide fields such as `mean`."""

    record: np.void

    def __init__(self, record: np.void) -> None:
        vars(self)["record"] = record

    def __repr__(self) -> str:
        return repr(self.record)

    def __getattr__(self, name: str) -> object:
        if name not in (self.record.dtype.names or ()):
            raise AttributeError(name)
        return _view(self.record[name])

    def __setattr__(self, name: str, value: Any) -> None:
        self.record[name] = value

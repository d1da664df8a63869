"""The kinds of field that a `Struct` can have: how each is laid out, typed and assigned."""

import abc
import ctypes
import dataclasses
import typing
from typing import Annotated, Any

import numba
import numpy as np

SCALARS: dict[type, tuple[Any, Any]] = {
    float: (ctypes.c_double, numba.float64),
    int: (ctypes.c_int64, numba.int64),
    bool: (ctypes.c_bool, numba.boolean),
}


class Field(abc.ABC):
    """Assigning a field writes the struct's C memory, and keeps alive whatever that points to.

    Both happen in one statement, so that no exception can leave a dangling pointer.
    """

    name: str

    @property
    @abc.abstractmethod
    def c_type(self) -> Any: ...

    @abc.abstractmethod
    def numba_type(self, value: Any) -> Any:
        """The type that compiled code sees, when the field holds this value."""

    @abc.abstractmethod
    def assign(self, memory: Any, owned: dict[str, Any], value: Any) -> None: ...


@dataclasses.dataclass(frozen=True)
class ScalarField(Field):
    name: str
    kind: type

    @property
    def c_type(self) -> Any:
        return SCALARS[self.kind][0]

    def numba_type(self, value: Any) -> Any:
        return SCALARS[self.kind][1]

    def assign(self, memory: Any, owned: dict[str, Any], value: Any) -> None:
        setattr(memory, self.name, value)


@dataclasses.dataclass(frozen=True)
class ArrayField(Field):
    """A contiguous array, laid out as its address and then its shape."""

    name: str
    dtype: np.dtype[Any]
    ndim: int

    @property
    def c_type(self) -> Any:
        return ctypes.c_ssize_t * (1 + self.ndim)

    def numba_type(self, value: Any) -> Any:
        return numba.types.Array(numba.from_dtype(self.dtype), self.ndim, "C")

    def assign(self, memory: Any, owned: dict[str, Any], value: Any) -> None:
        array = np.ascontiguousarray(value, self.dtype)
        words = array.ctypes.data, *array.shape  # ctypes refuses another number of dimensions
        getattr(memory, self.name)[:], owned[self.name] = words, array


@dataclasses.dataclass(frozen=True)
class PartField(Field):
    """Another struct, of class `base` or any subclass, laid out as its address."""

    name: str
    base: type

    @property
    def c_type(self) -> Any:
        return ctypes.c_ssize_t * 1

    def numba_type(self, value: Any) -> Any:
        return value.numba_type

    def assign(self, memory: Any, owned: dict[str, Any], value: Any) -> None:
        getattr(memory, self.name)[0], owned[self.name] = value.address, value


@dataclasses.dataclass(frozen=True)
class PartsField(Field):
    """One or more structs, laid out as an array of their addresses.

    In a list they all have one type. In a tuple each has its own, and compiled code loops over
    them with `unrolled`.
    """

    name: str
    base: type
    container: type

    @property
    def c_type(self) -> Any:
        return ctypes.c_ssize_t * 2

    def numba_type(self, value: Any) -> Any:
        kinds = [part.numba_type for part in value]
        if self.container is tuple:
            return numba.types.Tuple(kinds)
        if len(set(kinds)) != 1:
            raise TypeError(f"{self.name} must hold structs of one type, not {kinds}")
        return numba.types.Array(kinds[0], 1, "C")

    def assign(self, memory: Any, owned: dict[str, Any], value: Any) -> None:
        parts = self.container(value)
        addresses = np.array([part.address for part in parts], np.uintp)
        words, key = (addresses.ctypes.data, len(parts)), f"{self.name} addresses"
        getattr(memory, self.name)[:], owned[self.name], owned[key] = words, parts, addresses


def field_for(name: str, hint: Any) -> Field:
    """The field that a type annotation declares."""
    origin = typing.get_origin(hint)
    if origin is Annotated:
        dtype, ndim = hint.__metadata__
        return ArrayField(name, np.dtype(dtype), ndim)
    if origin in (list, tuple):
        return PartsField(name, typing.get_args(hint)[0], origin)
    return ScalarField(name, hint) if hint in SCALARS else PartField(name, hint)

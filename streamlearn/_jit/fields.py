"""The kinds of field that a `Struct` can have: how each is laid out, typed and assigned."""

import abc
import ctypes
import dataclasses
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Protocol

import numba
import numpy as np
from numba import types
from numpy.typing import ArrayLike

from .arrays import address_of

SCALARS: dict[type, tuple[type, types.Type]] = {
    float: (ctypes.c_double, numba.float64),
    int: (ctypes.c_int64, numba.int64),
    bool: (ctypes.c_bool, numba.boolean),
}


class Part(Protocol):
    """A `Struct`, as those that hold it see it."""

    @property
    def fields(self) -> Mapping[str, "Field"]: ...

    @property
    def address(self) -> int: ...

    @property
    def numba_type(self) -> types.Type: ...


@dataclasses.dataclass(frozen=True)
class Field(abc.ABC):
    name: str

    @property
    @abc.abstractmethod
    def c_type(self) -> type: ...

    @abc.abstractmethod
    def numba_type(self, value: Any) -> types.Type:
        """The type that compiled code sees, when the field holds this value."""

    @abc.abstractmethod
    def assign(self, memory: ctypes.Structure, owned: dict[str, object], value: Any) -> None:
        """Write the struct's C memory, and keep in `owned` whatever that points to.

        No call comes between the two, so no signal's handler can leave a dangling pointer.
        """


@dataclasses.dataclass(frozen=True)
class ScalarField(Field):
    kind: type

    @property
    def c_type(self) -> type:
        return SCALARS[self.kind][0]

    def numba_type(self, value: float) -> types.Type:
        return SCALARS[self.kind][1]

    def assign(self, memory: ctypes.Structure, owned: dict[str, object], value: float) -> None:
        setattr(memory, self.name, value)


@dataclasses.dataclass(frozen=True)
class ArrayField(Field):
    """A contiguous array, laid out as its address and then its shape."""

    dtype: np.dtype[Any]
    ndim: int

    @property
    def c_type(self) -> type:
        return ctypes.c_ssize_t * (1 + self.ndim)

    def numba_type(self, value: ArrayLike) -> types.Type:
        return types.Array(numba.from_dtype(self.dtype), self.ndim, "C")

    def assign(self, memory: ctypes.Structure, owned: dict[str, object], value: ArrayLike) -> None:
        array = np.ascontiguousarray(value, self.dtype)
        if array.ndim != self.ndim:
            raise ValueError(f"{self.name} must have {self.ndim} dimensions, not {array.ndim}")
        words = address_of(array), *array.shape
        getattr(memory, self.name)[:], owned[self.name] = words, array


@dataclasses.dataclass(frozen=True)
class PartField(Field):
    """Another struct, of class `base` or any subclass, laid out as its address."""

    base: type

    @property
    def c_type(self) -> type:
        return ctypes.c_ssize_t * 1

    def numba_type(self, value: Part) -> types.Type:
        return value.numba_type

    def assign(self, memory: ctypes.Structure, owned: dict[str, object], value: Part) -> None:
        getattr(memory, self.name)[0], owned[self.name] = value.address, value


@dataclasses.dataclass(frozen=True)
class PartsField(Field):
    """One or more structs, laid out as an array of their addresses.

    In a list they all have one type. In a tuple each has its own, and compiled code loops over
    them with `unrolled`. Compiled code does not see a list change in place: assign a new one.
    """

    base: type
    container: type

    @property
    def c_type(self) -> type:
        return ctypes.c_ssize_t * 2

    def numba_type(self, value: Sequence[Part]) -> types.Type:
        kinds = [part.numba_type for part in value]
        if self.container is tuple:
            return types.Tuple(kinds)
        if len(set(kinds)) != 1:
            raise TypeError(f"{self.name} must hold structs of one type, not {kinds}")
        return types.Array(kinds[0], 1, "C")

    def assign(
        self, memory: ctypes.Structure, owned: dict[str, object], value: Iterable[Part]
    ) -> None:
        parts = self.container(value)
        addresses = np.array([part.address for part in parts], np.uintp)
        words = address_of(addresses), len(parts)
        key, pointed_to = f"{self.name} in C", (addresses, *parts)  # even if the list loses one
        getattr(memory, self.name)[:], owned[self.name], owned[key] = words, parts, pointed_to


def field_for(name: str, hint: Any) -> Field:
    """The field that a type annotation declares."""
    origin = typing.get_origin(hint)
    if origin is Annotated:
        dtype, ndim = hint.__metadata__
        return ArrayField(name, np.dtype(dtype), ndim)
    if origin in (list, tuple):
        return PartsField(name, typing.get_args(hint)[0], origin)
    return ScalarField(name, hint) if hint in SCALARS else PartField(name, hint)

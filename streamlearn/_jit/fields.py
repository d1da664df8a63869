"""The kinds of field that a `Struct` can have: how each is laid out, typed and assigned."""

import abc
import ctypes
import dataclasses
import functools
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Protocol

import numba
import numpy as np
from numba import types
from numpy.typing import ArrayLike, NDArray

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
    def type_name(self) -> str: ...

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


@dataclasses.dataclass(frozen=True)
class ScalarField(Field):
    kind: type

    @property
    def c_type(self) -> type:
        return SCALARS[self.kind][0]

    def numba_type(self, value: float) -> types.Type:
        return SCALARS[self.kind][1]


@dataclasses.dataclass(frozen=True)
class Reference(Field):
    """A field that points to something, which the struct must then keep alive."""

    @abc.abstractmethod
    def refer_to(self, value: Any) -> tuple[Sequence[int], Any]:
        """The words to put in the struct's memory, and what to keep."""

    def blank(self) -> Any:
        """What is kept before the first assignment."""
        return None


@dataclasses.dataclass(frozen=True)
class ObjectField(Reference):
    """Any Python object. Compiled code sees its address, or 0 for `None`."""

    @property
    def c_type(self) -> type:
        return ctypes.c_ssize_t * 1

    def numba_type(self, value: object) -> types.Type:
        return numba.intp

    def refer_to(self, value: object) -> tuple[Sequence[int], Any]:
        return [0 if value is None else id(value)], value


@dataclasses.dataclass(frozen=True)
class ArrayField(Reference):
    """A contiguous array, laid out as its address and then its shape."""

    dtype: np.dtype[Any]
    ndim: int

    @property
    def c_type(self) -> type:
        return ctypes.c_ssize_t * (1 + self.ndim)

    def numba_type(self, value: ArrayLike) -> types.Type:
        return types.Array(numba.from_dtype(self.dtype), self.ndim, "C")

    def blank(self) -> NDArray[Any]:
        return _empty((0,) * self.ndim, self.dtype)

    def refer_to(self, value: ArrayLike) -> tuple[Sequence[int], Any]:
        array = np.ascontiguousarray(value, self.dtype)
        if len(shape := array.shape) != self.ndim:
            raise ValueError(f"{self.name} must have {self.ndim} dimensions, not {len(shape)}")
        if not (array.size or any(shape)):
            array = self.blank()
        return (address_of(array), *shape), array


@dataclasses.dataclass(frozen=True)
class PartField(Reference):
    """Another struct, of class `base` or any subclass, laid out as its address."""

    base: type

    @property
    def c_type(self) -> type:
        return ctypes.c_ssize_t * 1

    def numba_type(self, value: Part) -> types.Type:
        return value.numba_type

    def type_name(self, value: Part) -> str:
        """It stands for `numba_type`, and is much quicker to make."""
        return value.type_name

    def refer_to(self, value: Part) -> tuple[Sequence[int], Any]:
        return [value.address], value


@dataclasses.dataclass(frozen=True)
class PartsField(Reference):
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

    def type_name(self, value: Sequence[Part]) -> str:
        names = [part.type_name for part in value]
        if self.container is list:  # whose length is no part of its type
            names = sorted(set(names))
        return f"({', '.join(names)})"

    def refer_to(self, value: Iterable[Part]) -> tuple[Sequence[int], Any]:
        parts = self.container(value)
        addresses = np.array([part.address for part in parts], np.uintp)
        kept = parts, addresses, *parts  # the value first; the parts live on if it loses one
        return (address_of(addresses), len(parts)), kept


_empty = functools.cache(np.zeros)


def field_for(name: str, hint: Any) -> Field:
    """The field that a type annotation declares."""
    if hint is Any:
        return ObjectField(name)
    origin = typing.get_origin(hint)
    if origin is Annotated:
        dtype, ndim = hint.__metadata__
        return ArrayField(name, np.dtype(dtype), ndim)
    if origin in (list, tuple):
        return PartsField(name, typing.get_args(hint)[0], origin)
    return ScalarField(name, hint) if hint in SCALARS else PartField(name, hint)

"""State with named fields, shared by Python and compiled code.

Numba unboxes every array argument and counts references to it, which costs more than a whole SGD
step on a short row. A `Struct` is laid out like a C struct and passed as one pointer:

    class Mean(Struct):
        count: int
        totals: F64                  # arrays and other structs are owned by Python

        @compiled
        def add(self, row: F64) -> None: ...

Compiled methods can be called from both sides. Fields that start with an underscore are scratch
space: they are never saved, and `rebuild` makes them.
"""

import ctypes
import functools
import math
import operator
import typing
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.np.numpy_support import as_dtype
from numpy.typing import NDArray

from .compiler import entry_point
from .cpython import OBJECT
from .struct_type import StructType, register_method

F64 = Annotated[NDArray[np.float64], numba.float64[::1]]
F64x2 = Annotated[NDArray[np.float64], numba.float64[:, ::1]]
F32 = Annotated[NDArray[np.float32], numba.float32[::1]]
F32x2 = Annotated[NDArray[np.float32], numba.float32[:, ::1]]
F32x3 = Annotated[NDArray[np.float32], numba.float32[:, :, ::1]]
I64 = Annotated[NDArray[np.int64], numba.int64[::1]]
U64 = Annotated[NDArray[np.uint64], numba.uint64[::1]]
U32 = Annotated[NDArray[np.uint32], numba.uint32[::1]]  # unsigned indices skip a sign check
U16 = Annotated[NDArray[np.uint16], numba.uint16[::1]]
Flags = Annotated[NDArray[np.bool_], numba.boolean[::1]]

Tree = dict[str, Any]

CACHE_LINE = 64  # bytes

_SCALARS: dict[Any, Any] = {float: numba.float64, int: numba.int64, bool: numba.boolean}
_C_SCALARS: dict[Any, Any] = {
    numba.float64: ctypes.c_double,
    numba.int64: ctypes.c_int64,
    numba.boolean: ctypes.c_bool,
}


def records(dtype: np.dtype[Any]) -> Any:
    """The annotation of a one-dimensional array of records."""
    return numba.from_dtype(dtype)[::1]


class Struct:
    """Base class of compiled state. Scalars start at their default or zero, arrays empty."""

    classes: ClassVar[dict[str, type["Struct"]]] = {}
    numba_type: ClassVar[Any]
    _layout: ClassVar[Any]
    _setters: ClassVar[dict[str, Callable[["Struct", str, Any], None]]]
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        hints = typing.get_type_hints(cls, include_extras=True)
        fields = {
            name: _field_type(hint)
            for name, hint in hints.items()
            if typing.get_origin(hint) is not ClassVar
        }
        c_fields = [(name, _c_type(kind)) for name, kind in fields.items()]
        cls._layout = type(cls.__name__, (ctypes.Structure,), {"_fields_": c_fields})
        cls._defaults = cls._defaults | {k: v for k, v in vars(cls).items() if k in fields}
        for name, kind in fields.items():
            if kind in _C_SCALARS:
                setattr(cls, name, property(operator.attrgetter(f"_memory.{name}")))
            elif isinstance(kind, numba.types.Array) and not isinstance(kind.dtype, StructType):
                setattr(cls, name, np.zeros((0,) * kind.ndim, as_dtype(kind.dtype)))
        cls._setters = {name: _setter(kind) for name, kind in fields.items()}
        for name, member in list(vars(cls).items()):
            if isinstance(member, Dispatcher):
                register_method(name)
                setattr(cls, name, _Method(member))
        offsets = {name: getattr(cls._layout, name).offset for name in fields}
        cls.numba_type = StructType(cls, fields, offsets)
        Struct.classes[cls.__name__] = cls

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = super().__new__(cls)
        memory = cls._layout(**cls._defaults)
        vars(self).update(_memory=memory, address=ctypes.addressof(memory))
        return self

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
        self.rebuild()

    def rebuild(self) -> None:
        """Make the scratch fields from the saved ones."""

    def to_tree(self) -> Tree:
        """A copy of the saved fields, as nested dicts and lists of arrays and scalars."""
        saved = (name for name in self.numba_type.fields if not name.startswith("_"))
        return {"class": type(self).__name__} | {n: _to_tree(getattr(self, n)) for n in saved}

    @staticmethod
    def from_tree(tree: Tree) -> Any:
        cls = Struct.classes[tree["class"]]
        saved = (name for name in cls.numba_type.fields if not name.startswith("_"))
        struct = cls.__new__(cls)
        Struct.__init__(struct, **{name: _from_tree(tree[name]) for name in saved})
        return struct

    def __reduce__(self) -> tuple[Any, ...]:
        return Struct.from_tree, (self.to_tree(),)

    if TYPE_CHECKING:
        address: int
    else:

        def __setattr__(self, name, value):
            self._setters[name](self, name, value)


def machine_code(method: Any, *structs: Struct, objects: int) -> Callable[..., Any]:
    """The quickest way to call a compiled method, for a caller that keeps the structs alive.

    It takes their addresses, the method's owner first, and then this many Python objects.
    """
    signature = (*(struct.numba_type for struct in structs), *[OBJECT] * objects)
    return entry_point(method.dispatcher.py_func, signature)


def aligned_zeros(shape: Sequence[int], dtype: Any = np.float64) -> NDArray[Any]:
    """Starting on a cache line, so that no pack straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


def resized(array: NDArray[Any], length: int, axis: int = 0) -> NDArray[Any]:
    """A copy cut, or padded with zeros, to `length` along `axis`."""
    shape = list(array.shape)
    shape[axis] = length
    result = aligned_zeros(shape, array.dtype)
    common = tuple(slice(min(old, new)) for old, new in zip(array.shape, shape, strict=True))
    result[common] = array[common]
    return result


class _Method:
    """A compiled method. A call from Python compiles it for its arguments' types."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher

    def __get__(self, owner: Struct | None, _: type) -> Any:
        return self if owner is None else functools.partial(self, owner)

    def __call__(self, *args: Any) -> Any:
        signature = tuple(
            a.numba_type if isinstance(a, Struct) else _SCALARS.get(type(a)) or numba.typeof(a)
            for a in args
        )
        code = entry_point(self.dispatcher.py_func, signature)
        return code(*(a.address if isinstance(a, Struct) else a for a in args))


def _field_type(hint: Any) -> Any:
    if typing.get_origin(hint) is Annotated:
        return hint.__metadata__[0]
    if typing.get_origin(hint) is list:
        return numba.types.Array(typing.get_args(hint)[0].numba_type, 1, "C")
    return _SCALARS.get(hint) or hint.numba_type


def _c_type(kind: Any) -> Any:
    if isinstance(kind, numba.types.Array):
        return ctypes.c_ssize_t * (1 + kind.ndim)  # the address, then the shape
    return _C_SCALARS.get(kind, ctypes.c_void_p)


def _setter(kind: Any) -> Callable[[Any, str, Any], None]:
    """Assigning a field writes the C memory, and keeps alive whatever that points to."""

    def set_scalar(self: Any, name: str, value: Any) -> None:
        setattr(self._memory, name, value)

    def set_struct(self: Any, name: str, value: Struct) -> None:
        setattr(self._memory, name, _address_as(kind, value))
        vars(self)[name] = value

    def set_list(self: Any, name: str, value: list[Struct]) -> None:
        addresses = np.array([_address_as(kind.dtype, item) for item in value], np.uintp)
        getattr(self._memory, name)[:] = (addresses.ctypes.data, len(value))
        vars(self).update({name: value, f"{name} addresses": addresses})

    def set_array(self: Any, name: str, value: Any) -> None:
        array = np.ascontiguousarray(value, getattr(type(self), name).dtype)
        getattr(self._memory, name)[:] = (array.ctypes.data, *array.shape)  # checks the dimensions
        vars(self)[name] = array

    if isinstance(kind, numba.types.Array):
        return set_list if isinstance(kind.dtype, StructType) else set_array
    return set_struct if isinstance(kind, StructType) else set_scalar


def _address_as(kind: Any, struct: Struct) -> int:
    if struct.numba_type is not kind:
        raise TypeError(f"expected a {kind}, not a {struct.numba_type}")
    return struct.address


def _to_tree(value: Any) -> Any:
    if isinstance(value, Struct):
        return value.to_tree()
    if isinstance(value, list):
        return [item.to_tree() for item in value]
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {name: value[name].copy() for name in value.dtype.names}
    return value.copy() if isinstance(value, np.ndarray) else value


def _from_tree(value: Any) -> Any:
    if isinstance(value, list):
        return [Struct.from_tree(item) for item in value]
    if isinstance(value, dict) and "class" in value:
        return Struct.from_tree(value)
    if isinstance(value, dict):
        dtype = np.dtype([(name, column.dtype) for name, column in value.items()])
        return np.asarray(np.rec.fromarrays(list(value.values()), dtype))
    return value.copy() if isinstance(value, np.ndarray) else value

"""State with named fields, shared by Python and compiled code.

Numba unboxes every array argument and counts references to it, which costs more than a whole SGD
step on a short row. A `Struct` is laid out like a C struct and passed as one pointer:

    class Mean(Struct):
        count: int
        totals: F64                  # arrays and other structs are owned by Python

        @compiled
        def add(self, row: F64) -> None: ...

Compiled methods can be called from both sides. A field that is annotated with a struct's class may
hold any subclass, and code is compiled for the classes that are really there, as for a template.
"""

import collections
import ctypes
import dataclasses
import functools
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numba
import numpy as np

from . import uncompiled
from .compiler import IS_COMPILED, LazyMethod, entry_point
from .cpython_llvm import OBJECT
from .fields import SCALARS, Field, PartField, PartsField, Reference, ScalarField, field_for
from .struct_type import StructType, register_method

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound="Struct")
Function = TypeVar("Function", bound=Callable[..., Any])

unrolled = numba.literal_unroll  # `for part in unrolled(parts)`, over a tuple of mixed types

# Structs refer to their types by name, so that River does not count Numba in a model's size.
_TYPES: dict[str, StructType] = {}
_PREPARED: set[object] = set()
_DEFINITIONS: collections.Counter[str] = collections.Counter()  # of each class name
_RESERVED = {"address", "declarations", "fields", "numba_type", "type_name", "_kept", "_type_name"}


@dataclasses.dataclass(frozen=True)
class Declaration:
    """Stands where a field's default would. A subclass can say more about the field."""

    default: Any = 0
    is_constant: bool = False  # to compiled code, which may then keep what it has read and tested


if TYPE_CHECKING:  # ctypes' own stubs would allow any attribute
    _Memory = object
    _MemoryClass = type
else:
    _Memory, _MemoryClass = ctypes.Structure, type(ctypes.Structure)


class _StructClass(_MemoryClass):
    """A program may hold a model for each customer, so a struct is one object, without a dict."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> Any:
        return super().__new__(cls, name, bases, {"__slots__": ()} | body, **options)

    def __init__(cls, *definition: Any, **_: Any) -> None:
        super().__init__(*definition)
        cls._lay_out()  # type: ignore[attr-defined]


class Struct(_Memory, metaclass=_StructClass):
    """Base class of compiled state. Scalars start at their default or zero, arrays empty."""

    # What each `Reference` keeps alive, and its `type_name` once that has been asked for.
    __slots__ = ("__weakref__", "_kept", "_type_name")
    __hash__ = object.__hash__
    address = property(ctypes.addressof)

    fields: ClassVar[dict[str, Field]] = {}
    declarations: ClassVar[dict[str, Declaration]] = {}
    _class_name: ClassVar[str]
    _blank: ClassVar[tuple[bytes, tuple[Any, ...]]]  # a new struct's memory, and its `_kept`
    _parts: ClassVar[dict[str, PartField | PartsField]] = {}
    _places: ClassVar[dict[str, tuple[Reference, str, int]]]  # its name in C, its place in `_kept`

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        # A class that is defined again, as in a notebook, must not run code for the old layout.
        full_name = f"{cls.__module__}.{cls.__qualname__}"
        cls._class_name = full_name + "'" * _DEFINITIONS[full_name]
        _DEFINITIONS[full_name] += 1
        cls._declare_fields()
        for name, member in list(vars(cls).items()):
            if isinstance(member, LazyMethod):
                register_method(name)
                kind = _InterpretedMethod if isinstance(member, _Interpretable) else _Method
                setattr(cls, name, kind(member))

    @classmethod
    def _declare_fields(cls) -> None:
        hints = typing.get_type_hints(cls, include_extras=True)
        cls.fields = {
            name: field_for(name, hint)
            for name, hint in hints.items()
            if typing.get_origin(hint) is not ClassVar
        }
        if taken := _RESERVED & cls.fields.keys():
            raise TypeError(f"a struct cannot have a field called {min(taken)}")
        cls.declarations = cls.declarations | {
            name: value if isinstance(value, Declaration) else Declaration(value)
            for name, value in vars(cls).items()
            if name in cls.fields
        }
        cls._parts = {
            name: own for name, own in cls.fields.items() if isinstance(own, PartField | PartsField)
        }

    @classmethod
    def _lay_out(cls) -> None:
        """A subclass's fields follow those that it inherits. Scalars are read by ctypes itself."""
        inherited = getattr(cls.__base__, "fields", {})
        for name in vars(cls).keys() & cls.fields.keys():
            delattr(cls, name)  # its default
        own = [field for name, field in cls.fields.items() if name not in inherited]
        cls._fields_ = [(_c_name(field), field.c_type) for field in own]  # type: ignore[attr-defined]
        references = [field for field in cls.fields.values() if isinstance(field, Reference)]
        cls._places = {own.name: (own, _c_name(own), i) for i, own in enumerate(references)}
        for name, place in cls._places.items():
            setattr(cls, name, _property_for(*place))

        blank = _Memory.__new__(cls)
        for name, declaration in cls.declarations.items():
            if isinstance(cls.fields[name], ScalarField):
                setattr(blank, name, declaration.default)
        cls._blank = bytes(blank), tuple(field.blank() for field in references)  # type: ignore[call-overload]

    @classmethod
    def _made_of(cls, memory: Any, kept: tuple[Any, ...], type_name: str = "") -> Self:
        self = cls.from_buffer_copy(memory)  # type: ignore[attr-defined]
        self._kept, self._type_name = kept, type_name
        if not IS_COMPILED:
            uncompiled.structs[self.address] = self
        return self

    def __new__(cls, *_: object, **__: object) -> Self:
        return cls._made_of(*cls._blank)

    def __init__(self, **fields: object) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def __copy__(self) -> Self:
        """A struct with its own scalars, which shares this one's arrays and parts."""
        return self._made_of(self, self._kept, self._type_name)

    def replaced(self, **fields: object) -> Self:
        """A `__copy__` with these fields."""
        twin = self.__copy__()
        Struct.__init__(twin, **fields)
        return twin

    def _with_copies(self, names: list[str], copy: Callable[[Any], "Struct"]) -> Self:
        """A `__copy__` in which these parts are copies too, which have the originals' types."""
        twin = self._made_of(self, self._kept, self._type_name)
        if names:  # nothing else can reach the twin yet, so its `_kept` may lag behind
            kept = list(self._kept)
            for name in names:
                field, c_name, place = self._places[name]
                is_one = type(field) is PartField
                copied = copy(kept[place]) if is_one else map(copy, getattr(self, name))
                getattr(twin, c_name)[:], kept[place] = field.refer_to(copied)
            twin._kept = tuple(kept)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} holds addresses, so it cannot be pickled")

    @property
    def type_name(self) -> str:
        """Its class with the types of its parts. Once asked for, those cannot change."""
        if not self._type_name:
            cls, parts = type(self), []
            for name, field in cls._parts.items():
                if (part := getattr(self, name)) is None:
                    raise TypeError(f"{cls.__name__}.{name} must be set before compiled code runs")
                parts.append(field.type_name(part))
            self._type_name = _name_of_type(cls, *parts)
        return self._type_name

    @property
    def numba_type(self) -> StructType:
        if (name := self.type_name) not in _TYPES:
            cls = type(self)
            kinds = {key: field.numba_type(getattr(self, key)) for key, field in cls.fields.items()}
            offsets = {key: getattr(cls, _c_name(cls.fields[key])).offset for key in kinds}
            _TYPES.setdefault(name, StructType(name, cls, kinds, offsets))
        return _TYPES[name]

    if TYPE_CHECKING:
        _kept: tuple[Any, ...]
        _type_name: str


@functools.cache
def _name_of_type(cls: type[Struct], *parts: str) -> str:
    """Cached, so that all the structs of a type share one string."""
    return f"{cls._class_name}[{', '.join(parts)}]"


def _c_name(field: Field) -> str:
    return field.name if isinstance(field, ScalarField) else f"{field.name} in C"


def _property_for(field: Reference, c_name: str, place: int) -> property:
    is_part, refer_to = isinstance(field, PartField | PartsField), field.refer_to

    def assign(struct: Struct, value: Any) -> None:
        if is_part and struct._type_name:
            expected, given = struct.numba_type.fields[field.name], field.numba_type(value)
            if given != expected:
                raise TypeError(f"{field.name} must stay a {expected}, and cannot be a {given}")
        words, own = refer_to(value)
        changed = list(struct._kept)
        changed[place] = own
        kept = tuple(changed)
        # No call comes between the two, so no signal's handler can leave a dangling pointer.
        getattr(struct, c_name)[:], struct._kept = words, kept

    if isinstance(field, PartsField):
        return property(lambda struct: (kept := struct._kept[place]) and kept[0], assign)
    return property(lambda struct: struct._kept[place], assign)


def machine_code(
    method: Callable[..., Result], *structs: Struct, objects: int
) -> Callable[..., Result]:
    """The quickest way to call a compiled method, for a caller that keeps the structs alive.

    It takes their addresses, the method's owner first, and then this many Python objects.
    """
    signature = (*(struct.numba_type for struct in structs), *[OBJECT] * objects)
    return entry_point(typing.cast(_Method, method).py_func, signature)


def once_a_type(prepare: Callable[[Kind], None]) -> Callable[[Kind], None]:
    """For a function that compiles ahead. It is skipped for a type that has had it."""

    @functools.wraps(prepare)
    def run(struct: Kind) -> None:
        if (key := (prepare, struct.numba_type)) not in _PREPARED:
            prepare(struct)
            _PREPARED.add(key)

    return run


def interpretable(method: Function) -> Function:
    """As `inlined`, but Python runs the source. A few comparisons are not worth an entry point."""
    return typing.cast(Function, _Interpretable(method, forceinline=True))


class _Interpretable(LazyMethod):
    pass


class _Method:
    """A compiled method. A call from Python compiles it for its arguments' types."""

    def __init__(self, method: LazyMethod) -> None:
        self._method, self.py_func = method, method.py_func

    @property
    def dispatcher(self) -> object:
        return self._method.dispatcher

    def __get__(self, owner: Struct | None, _: type) -> Callable[..., object]:
        return self if owner is None else functools.partial(self, owner)

    def __call__(self, *args: object) -> object:
        code = entry_point(self.py_func, tuple(map(_type_of, args)))
        return code(*(a.address if isinstance(a, Struct) else a for a in args))


class _InterpretedMethod(_Method):
    def __get__(self, owner: Struct | None, _: type) -> Callable[..., object]:
        return self if owner is None else self.py_func.__get__(owner)


_ARRAY_TYPES: dict[object, numba.types.Type] = {}


def _type_of(value: object) -> numba.types.Type:
    if isinstance(value, Struct):
        return value.numba_type
    if type(value) is np.ndarray:  # Numba takes 10 µs to make such a type afresh
        kind = value.dtype, value.ndim, value.flags.num
        return _ARRAY_TYPES.get(kind) or _ARRAY_TYPES.setdefault(kind, numba.typeof(value))
    return SCALARS[type(value)][1] if type(value) in SCALARS else numba.typeof(value)

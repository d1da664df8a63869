"""Structs that are saved, and what each of their fields must say about itself.

    class Mean(State, saved_as="mean"):
        count: int = saved(most="rows", merge=Merge.COUNT)
        totals: F64 = saved(shape=("scores",), merge=Merge.MEAN)
        latest: F64 = scratch()

The model file, its checks, pickling and merging all work from these declarations, so none of them
lists a field.
"""

import dataclasses
import enum
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from .._jit.struct import Declaration, Struct

Sizes = Mapping[str, int]  # a model's numbers of "rows", "coordinates", "scores" and "targets"

CLASSES: dict[str, type["State"]] = {}  # by the names that files know them by

_draft_of = operator.methodcaller("draft")


class Merge(enum.Enum):
    """How a merged model's field comes from those of the models that are merged."""

    NEVER = enum.auto()  # a model with such a field cannot be merged
    SAME = enum.auto()  # it follows from the options and the features
    REFIT = enum.auto()  # it is fitted afresh with θ or the scales, by the code that merges those
    MEAN = enum.auto()  # weighted by the models' shares
    CLOCK = enum.auto()  # a mean that grows with the rows, and is then scaled to stand for them all
    REFIT_CLOCK = enum.auto()  # REFIT, and then scaled as a CLOCK is
    MAX = enum.auto()
    HEAVIEST = enum.auto()  # that of the model with the largest share
    SUM = enum.auto()
    COUNT = enum.auto()  # a sum in which a start that the models share counts once
    CLASS_COUNTS = enum.auto()  # a COUNT for each class, matched by name
    SCORES = enum.auto()  # a MEAN of numbers that are added to the classes' scores
    BOOKED_SUM = enum.auto()  # over the models whose rows enter the risk report
    BOOKED_ALL = enum.auto()
    COMPARABLE_SUM = enum.auto()  # over those whose tangents also bound the merged model's loss


@dataclasses.dataclass(frozen=True)
class Saved(Declaration):
    """A field that is in the model file.

    A size is a key of `Sizes`, an attribute of the struct, or a name that stands for one length
    wherever the struct uses it.

    Attributes:
        shape: an array's sizes.
        most: the size that an integer may not exceed. No saved integer is negative.
        one_of: the names that an integer stands for. The file has the name.
        merge: its rule. A part without one is merged field by field.
        name: its name in the file, if the field has been renamed since it was released.
    """

    shape: tuple[str, ...] = ()
    most: str | None = None
    one_of: Sequence[str] = ()
    merge: Merge = Merge.NEVER
    name: str | None = None


class Scratch(Declaration):
    """A field that is not saved, and that `rebuild` makes."""


def saved(default: Any = 0, **facts: Any) -> Any:
    """Declare a `Saved` field."""
    return Saved(default, **facts)


def setting(default: Any = 0, **facts: Any) -> Any:
    """Declare a saved field that learning does not change."""
    return Saved(default, is_constant=True, merge=Merge.SAME, **facts)


def scratch(default: Any = 0) -> Any:
    """Declare a `Scratch` field."""
    return Scratch(default)


def derived() -> Any:
    """Declare a `Scratch` field that follows from the settings."""
    return Scratch(is_constant=True)


def names_of(kinds: type[enum.IntEnum]) -> list[str]:
    """For `one_of`, from an enum that counts from 0."""
    return [kind.name.lower() for kind in kinds]


def require(holds: Any, otherwise: str) -> None:
    """For the checks of what a file holds."""
    if not holds:
        raise ValueError(otherwise)


class State(Struct):
    """A struct whose saved fields are all that is needed to make it again.

    Python changes a model on a `draft`, which shares the original's arrays and scratch space. So a
    Python method assigns new arrays, and never writes into those that it finds.
    """

    saved_as: ClassVar[str]
    saved_fields: ClassVar[dict[str, Saved]]
    _saved_parts: ClassVar[list[str]]

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        """Only a class that is never saved itself, but extended, needs no `saved_as`."""
        super().__init_subclass__()
        for name in cls.fields:
            if not isinstance(cls.declarations.get(name), Saved | Scratch):
                raise TypeError(f"{cls.__name__}.{name} must be declared as saved or scratch")
        cls.saved_fields = {
            name: how for name, how in cls.declarations.items() if isinstance(how, Saved)
        }
        cls._saved_parts = [name for name in cls._parts if name in cls.saved_fields]
        if saved_as:
            if CLASSES.setdefault(saved_as, cls) is not cls:
                raise TypeError(f"two classes are saved as {saved_as!r}")
            cls.saved_as = saved_as

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.rebuild()

    def rebuild(self) -> None:
        """Make the scratch fields from the saved ones."""

    def check(self, sizes: Sizes) -> None:
        """`require` what compiled code trusts of the saved fields, beyond their declarations."""

    def finish_merge(self) -> None:
        """Called once the fields have been merged by their rules."""

    def draft(self) -> Self:
        """A copy that Python can change, to be put in this one's place when it is complete."""
        return self._with_copies(self._saved_parts, _draft_of)

    def walk(self) -> Iterator["State"]:
        """This struct, and all the saved ones within it."""
        yield self
        for name in self._saved_parts:
            part = getattr(self, name)
            for item in [part] if isinstance(part, State) else part:
                yield from item.walk()

    def __reduce__(self) -> tuple[Any, ...]:
        return _remade, (type(self), {name: getattr(self, name) for name in self.saved_fields})


def _remade(cls: type[State], fields: dict[str, Any]) -> State:
    state = cls.__new__(cls)
    State.__init__(state, **fields)
    return state
